"""The click commands, loaded lazily.

Ctrl-C may come while `main` is still being imported, so the hooks that keep it quiet are here.
"""

import sys

_report, _report_unraisable = sys.excepthook, sys.unraisablehook


def _end_if_ctrl_c(error: BaseException | None) -> None:
    if error and KeyboardInterrupt in (type(error), type(error.__cause__)):
        import signal

        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)


def _on_uncaught(kind: type[BaseException], error: BaseException, trace: object) -> None:
    _end_if_ctrl_c(error)
    _report(kind, error, error.__traceback__)


def _on_unraisable(failure: "sys.UnraisableHookArgs") -> None:
    _end_if_ctrl_c(failure.exc_value)
    _report_unraisable(failure)


sys.excepthook, sys.unraisablehook = _on_uncaught, _on_unraisable
