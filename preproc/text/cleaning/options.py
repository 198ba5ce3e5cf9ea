"""Declaring a filter's options. One declaration gives the flag, its help and the recipe key."""

from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple


class Scale(NamedTuple):
    """The numbers that an option accepts, from `least` to `most`. None leaves an end open."""

    # The placeholder in `--help`.
    metavar: str
    least: float | None = None
    most: float | None = None
    is_whole: bool = False
    excludes_least: bool = False


COUNT, SHARE, NUMBER = Scale("N", 0, is_whole=True), Scale("SHARE", 0, 1), Scale("X")
# The type of an option that names data: a file for the command, a split or column in a recipe.
INPUT = "input"


class Limit(NamedTuple):
    """A limit that is set. It is inclusive: a pair whose measure equals `value` stays."""

    key: str
    value: float
    is_upper: bool
    # The name under which a dropped pair is counted and listed.
    reason: str
    # What is measured, as the title of its chart. A switch has no unit.
    unit: str
    scale: Scale = NUMBER

    @property
    def has_chart(self) -> bool:
        return bool(self.unit) and isfinite(self.value)

    def excess(self, values: Any) -> Any:
        """How far a number or an array lies beyond the limit. Above 0, a pair is dropped."""
        return values - self.value if self.is_upper else self.value - values


@dataclass
class Option:
    """A recipe key such as `max_copied`, which is also the flag `--max-copied`."""

    key: str
    # A `Scale`, `bool`, `str`, a `Literal` of choices, or INPUT.
    type: Any
    help: str
    # If the default is a tuple, the option takes several values.
    default: Any = None
    # The limit that the option sets, if any, with a dummy value. `limit_at` fills in the real one.
    limit: Limit | None = None
    # Whether 0 turns the limit off. One that is on by default needs this, as TOML has no None.
    zero_is_off: bool = False
    # The flag that sets a switch to False, if its default of None means a third thing.
    off_flag: str = ""

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")

    def limit_at(self, value: Any) -> Limit | None:
        """The limit that this value of the option sets, or None if it leaves the limit off."""
        if self.type is bool:
            return self.limit if value else None
        is_off = value is None or (self.zero_is_off and value == 0)
        return None if is_off or not self.limit else self.limit._replace(value=value)


def at_most(
    key: str, scale: Scale, *, reason: str, unit: str, help: str = "", **more: Any
) -> Option:
    """An upper limit: a pair whose measure is higher is dropped for `reason`.

    `unit` says what is measured, as in "share of digits in a side". `more` goes to `Option`.
    """
    limit = Limit(key, 0, True, reason, unit, scale)
    return Option(key, scale, help or f"Upper limit on the {unit}.", limit=limit, **more)


def at_least(
    key: str, scale: Scale, *, reason: str, unit: str, help: str = "", **more: Any
) -> Option:
    """A lower limit: a pair whose measure is lower is dropped. The arguments are `at_most`'s."""
    limit = Limit(key, 0, False, reason, unit, scale)
    return Option(key, scale, help or f"Lower limit on the {unit}.", limit=limit, **more)


def drop_if(key: str, *, reason: str, help: str) -> Option:
    """A switch: a pair whose measure is True is dropped. That is an upper limit of 0."""
    return Option(key, bool, help, False, Limit(key, 0, True, reason, ""))
