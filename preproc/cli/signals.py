"""Ending on Ctrl-C and SIGTERM: after the cleanup, by that signal, and without a traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """In the block, SIGINT and SIGTERM raise `KeyboardInterrupt`. After it they kill at once."""
    received: list[int] = []
    raising = True

    def stop(number: int, frame: object) -> None:
        received.append(number)
        if raising:
            raise KeyboardInterrupt
        end_by(number)

    def report_unraisable(failure: "sys.UnraisableHookArgs") -> None:
        # Python drops what a finalizer raises, and the run would go on.
        if received and isinstance(failure.exc_value, KeyboardInterrupt):
            end_by(received[-1])
        sys.__unraisablehook__(failure)

    # A shell's background job ignores Ctrl-C, and goes on doing so.
    ignores_ctrl_c = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    numbers = [signal.SIGTERM] if ignores_ctrl_c else [signal.SIGTERM, signal.SIGINT]
    sys.unraisablehook = report_unraisable
    try:
        try:
            for number in numbers:
                signal.signal(number, stop)
            yield
        finally:
            raising = False
    except KeyboardInterrupt:
        received = received or [signal.SIGINT]
    finally:
        # Also after another exception: an import that is interrupted may raise anything.
        if received:
            end_by(received[-1])
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def end_by(number: int) -> NoReturn:
    """Die of the signal, so that shells and make know that the command was stopped."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)
