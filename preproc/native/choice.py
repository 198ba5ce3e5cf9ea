"""The choice of engine: the compiled kernels, or the reference libraries that they match.

A command or an API object chooses once, with `using_engine`, and the runner hands that choice to
its workers. A transform with two implementations is a `KernelSpec`; other code asks `uses_kernels`.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from preproc import messages
from preproc.errors import check_known
from preproc.native.scan import COMPILED

ENGINES = NATIVE, REFERENCE = "native", "reference"

_engine = ContextVar("engine", default=NATIVE)


@contextmanager
def using_engine(engine: str | None) -> Iterator[None]:
    """Choose the engine for this thread, until the block ends. None keeps the present one."""
    before = _engine.get()
    engine = before if engine is None else engine
    check_known([engine], ENGINES, "engine")
    _engine.set(engine)
    try:
        yield
    finally:
        _engine.set(before)


def current_engine() -> str:
    """The chosen engine, or the reference engine if the kernels were not compiled."""
    if _engine.get() == NATIVE and not COMPILED:
        _warn_of_fallback()
        return REFERENCE
    return _engine.get()


def uses_kernels() -> bool:
    return current_engine() == NATIVE


@functools.cache
def _warn_of_fallback() -> None:
    messages.warn(
        "preproc was installed without a C compiler, so the slow reference engine runs; "
        "install a compiler, then preproc again"
    )
