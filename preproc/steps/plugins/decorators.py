"""`preproc.step` and `preproc.pair_filter`. They only mark a function, which stays callable."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, overload

from preproc.errors import ArgumentError

LineFunction = TypeVar("LineFunction", bound=Callable[..., str])
PairFunction = TypeVar("PairFunction", bound=Callable[..., bool | float])
MARK = "_preproc_mark"


class Mark(NamedTuple):
    # What a recipe's `do` calls the function.
    kind: str
    # How many texts it takes before its options: a line, or a pair's sides and columns.
    text_count: int
    inverse: Callable[..., str] | None
    columns: tuple[str, ...]


@overload
def step(
    function: LineFunction, /, *, inverse: Callable[..., str] | None = None
) -> LineFunction: ...


@overload
def step(
    *, inverse: Callable[..., str] | None = None
) -> Callable[[LineFunction], LineFunction]: ...


def step(function: Any = None, /, *, inverse: Callable[..., str] | None = None) -> Any:
    """Offer `function(line, **keys) -> line` to recipes, under its name with dashes.

    `inverse` undoes it in translations, and may take any of the same keys.
    """
    if inverse is not None and not callable(inverse):
        raise ArgumentError(f"inverse must be the function that undoes the step, not {inverse!r}")
    if function is None:
        return lambda later: step(later, inverse=inverse)
    return _marked(function, 1, inverse, ())


@overload
def pair_filter(function: PairFunction, /, *, columns: Sequence[str] = ()) -> PairFunction: ...


@overload
def pair_filter(*, columns: Sequence[str] = ()) -> Callable[[PairFunction], PairFunction]: ...


def pair_filter(function: Any = None, /, *, columns: Sequence[str] = ()) -> Any:
    """Offer `function(source, target, **keys) -> bool` to recipes. True keeps the pair.

    One that returns a float gives a score, for the step's `min_score` or `keep_best`.
    After the target, it takes a string for each of these further `columns` of the corpus.
    """
    if not isinstance(columns, list | tuple) or not all(isinstance(it, str) for it in columns):
        raise ArgumentError(f"columns must be a list of names, not {columns!r}")
    if len({*columns}) < len(columns):
        raise ArgumentError("columns has a name twice")
    if function is None:
        return lambda later: pair_filter(later, columns=columns)
    return _marked(function, 2 + len(columns), None, (*columns,))


def mark_of(value: object) -> Mark | None:
    mark = getattr(value, "__dict__", {}).get(MARK) if callable(value) else None
    return mark if isinstance(mark, Mark) else None


def _marked(
    function: Any, text_count: int, inverse: Callable[..., str] | None, columns: tuple[str, ...]
) -> Any:
    name = getattr(function, "__name__", "").strip("_")
    if not (callable(function) and name.isidentifier() and hasattr(function, "__dict__")):
        raise ArgumentError(f"a step must be a function made with `def`, not {function!r}")
    setattr(function, MARK, Mark(name.replace("_", "-"), text_count, inverse, columns))
    return function
