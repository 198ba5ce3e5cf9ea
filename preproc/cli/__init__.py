"""The click commands, loaded lazily, and how the process ends when a signal stops it.

Ctrl-C may come while `main` is still being imported, so the hooks that keep it quiet are here.
"""

import os
import sys

# The signals that `main` has turned into a `KeyboardInterrupt`.
received_signals: list[int] = []

_report, _report_unraisable = sys.excepthook, sys.unraisablehook


def end_by_signal(number: int | None = None) -> None:
    """Die of a signal, so that shells and make know that the command was stopped.

    The default is the last of `received_signals`, or else SIGINT.
    """
    import signal

    number = number or [signal.SIGINT, *received_signals][-1]
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)


def _end_if_interrupted(error: BaseException | None) -> None:
    if error and KeyboardInterrupt in (type(error), type(error.__cause__)):
        end_by_signal()


def _on_uncaught(kind: type[BaseException], error: BaseException, trace: object) -> None:
    _end_if_interrupted(error)
    _report(kind, error, error.__traceback__)


def _on_unraisable(failure: "sys.UnraisableHookArgs") -> None:
    # Python drops what a finalizer raises, and the run would go on.
    _end_if_interrupted(failure.exc_value)
    _report_unraisable(failure)


sys.excepthook, sys.unraisablehook = _on_uncaught, _on_unraisable
