"""The click commands, loaded lazily."""

import sys
from types import TracebackType

_report = sys.excepthook


def _report_all_but_ctrl_c(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Ctrl-C may come while `main` is still being imported. Python then dies of the signal."""
    if KeyboardInterrupt not in (kind, type(error.__cause__)):
        _report(kind, error, trace)


sys.excepthook = _report_all_but_ctrl_c
