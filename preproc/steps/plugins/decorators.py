"""`preproc.step` and `preproc.pair_filter`. They only mark a function, which stays callable."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar, overload

from preproc.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])
MARK = "_preproc_mark"


class Plugin(NamedTuple):
    """A marked function, with what its decorator said."""

    function: Callable[..., Any]
    # The function's name in a recipe's `do`.
    kind: str
    # How many parameters take text: one for a line, or a pair's two sides and its columns.
    text_count: int
    # The most lines in one call. If None, the function takes strings and not lists.
    batch: int | None
    inverse: Callable[..., Any] | None = None
    columns: tuple[str, ...] = ()


@overload
def step(
    function: Function, /, *, inverse: Callable[..., Any] | None = None, batch: int | None = None
) -> Function: ...


@overload
def step(
    *, inverse: Callable[..., Any] | None = None, batch: int | None = None
) -> Callable[[Function], Function]: ...


def step(
    function: Any = None, /, *, inverse: Callable[..., Any] | None = None, batch: int | None = None
) -> Any:
    """Offer `function(line, **keys) -> line` to recipes, under its name with dashes.

    `inverse` undoes it in translations, and may take any of the same keys. With `batch`, both
    take and return a list of up to that many lines, and a parameter `device` gets the run's device.
    """
    if inverse is not None and not callable(inverse):
        raise ArgumentError(f"inverse must be the function that undoes the step, not {inverse!r}")
    mark = partial(_marked, text_count=1, batch=batch, inverse=inverse)
    return mark if function is None else mark(function)


@overload
def pair_filter(
    function: Function, /, *, columns: Sequence[str] = (), batch: int | None = None
) -> Function: ...


@overload
def pair_filter(
    *, columns: Sequence[str] = (), batch: int | None = None
) -> Callable[[Function], Function]: ...


def pair_filter(
    function: Any = None, /, *, columns: Sequence[str] = (), batch: int | None = None
) -> Any:
    """Offer `function(source, target, **keys) -> bool` to recipes. True keeps the pair.

    A function that returns a float gives a score, for the step's `min_score` or `keep_best`.
    After the target, it takes a string for each of these further `columns` of the corpus.
    With `batch`, it takes lists of up to that many strings and returns a list, an array or a
    tensor, and a parameter `device` gets the run's device.
    """
    if not isinstance(columns, list | tuple) or not all(isinstance(name, str) for name in columns):
        raise ArgumentError(f"columns must be a list of names, not {columns!r}")
    if len({*columns}) < len(columns):
        raise ArgumentError("columns has a name twice")
    mark = partial(_marked, text_count=2 + len(columns), batch=batch, columns=(*columns,))
    return mark if function is None else mark(function)


def plugin_of(value: Any) -> Plugin | None:
    """The value as a plug-in, if it is a marked function or a `functools.wraps` around one."""
    plugin = getattr(value, "__dict__", {}).get(MARK) if callable(value) else None
    return plugin._replace(function=value) if isinstance(plugin, Plugin) else None


def _marked(function: Any, *, batch: int | None, **fields: Any) -> Any:
    """The function itself, with a `Plugin` of these fields attached."""
    name = getattr(function, "__name__", "").strip("_")
    if not (callable(function) and name.isidentifier() and hasattr(function, "__dict__")):
        raise ArgumentError(f"a step must be a function made with `def`, not {function!r}")
    if batch is not None and not (type(batch) is int and batch > 0):
        raise ArgumentError(f"batch must be the most lines in one call, such as 64, not {batch!r}")
    setattr(function, MARK, Plugin(function, name.replace("_", "-"), batch=batch, **fields))
    return function
