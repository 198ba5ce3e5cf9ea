"""The choice of engine: the compiled kernels, or the reference libraries that they match.

A command or an API object chooses once, with `using_engine`, and the runner hands that choice to
its workers. Code that has two implementations asks `uses_kernels` where it builds one.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from preproc import messages
from preproc.errors import check_known
from preproc.native.scan import COMPILED

ENGINES = NATIVE, REFERENCE = "native", "reference"


class _Choice(threading.local):
    engine = NATIVE


_choice = _Choice()


@contextmanager
def using_engine(engine: str | None) -> Iterator[None]:
    """Choose the engine for this thread, until the block ends. None keeps the present one."""
    before = _choice.engine
    engine = before if engine is None else engine
    check_known([engine], ENGINES, "engine")
    _choice.engine = engine
    try:
        yield
    finally:
        _choice.engine = before


def current_engine() -> str:
    """The chosen engine, or the reference engine if the kernels were not compiled."""
    if _choice.engine == NATIVE and not COMPILED:
        _warn_of_fallback()
        return REFERENCE
    return _choice.engine


def uses_kernels() -> bool:
    return current_engine() == NATIVE


@functools.cache
def _warn_of_fallback() -> None:
    messages.warn(
        "preproc was installed without a C compiler, so the slow reference engine runs; "
        "install a compiler, then preproc again"
    )
