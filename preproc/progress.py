"""Progress on stderr, and printing that leaves it whole."""

import io
import sys
import time
from contextlib import ExitStack
from typing import Any, TextIO

from preproc import messages

# Importing tqdm takes as long as a small job, so a bar appears only once it is worth reading.
BAR_DELAY_SECONDS = 0.5
# The time between two plain lines, where stderr is no terminal.
LOG_SECONDS = 15
# A bar format that leaves room for a status on 80 columns.
NARROW_BAR = "{desc} {bar} {n_fmt}/{total_fmt} <{remaining}{postfix}"


class Progress(ExitStack):
    """A tqdm bar on a terminal, an occasional plain line elsewhere, nothing when quiet.

    Use it as a context manager, inside which prints appear above the bar. Bars may be nested.
    `initial` is the amount that was done before, as by a run that is being resumed.
    """

    def __init__(
        self,
        description: str,
        total: int | None = None,
        unit: str = "B",
        initial: int = 0,
        hidden: bool = False,
    ) -> None:
        super().__init__()
        self._description = messages.printable(description)
        self._total = total
        self._unit = unit
        self._initial = self.done = initial
        self._status = ""
        self._bar: Any = None
        self._hidden = hidden or messages.quiet or sys.stderr is None
        self._stream = sys.stderr.stream if isinstance(sys.stderr, _WholeLines) else sys.stderr
        self._on_terminal = not self._hidden and self._stream.isatty()
        self._started = time.monotonic()
        self._due = self._started + (BAR_DELAY_SECONDS if self._on_terminal else LOG_SECONDS)

    def __enter__(self) -> "Progress":
        if self._on_terminal and not isinstance(sys.stderr, _WholeLines):
            # Prints, warnings and log records are to appear above the bars.
            plain = sys.stdout, sys.stderr
            wrapped = _WholeLines(sys.stdout), _WholeLines(sys.stderr)
            _redirect(plain, wrapped)
            self.callback(_redirect, wrapped, plain)
            for stream in reversed(wrapped):
                self.callback(stream.finish)
        return self

    def update(self, amount: int = 1, status: str | None = None) -> None:
        """Advance by `amount`. `status` replaces the text after the figures."""
        self.done += amount
        self._status = self._status if status is None else messages.printable(status)
        if self._bar is not None:
            self._bar.set_postfix_str(self._status, refresh=False)
            self._bar.update(amount)
        elif not self._hidden and time.monotonic() >= self._due:
            self._show()

    def _show(self) -> None:
        from tqdm import tqdm

        style: dict[str, Any] = {
            "total": self._total,
            "unit": self._unit,
            "unit_scale": self._unit == "B",
            "postfix": self._status or None,
        }
        if self._on_terminal:
            tqdm.monitor_interval = 0  # no thread, since the pool forks
            self._bar = tqdm(
                desc=self._description,
                initial=self.done,
                file=self._stream,
                dynamic_ncols=True,
                bar_format=NARROW_BAR if self._status else None,
                miniters=0,
                leave=None,  # only the outermost bar stays
                **style,
            )
            self.callback(self._bar.close)
            return
        elapsed = time.monotonic() - self._started
        line = tqdm.format_meter(
            self.done, elapsed=elapsed, ncols=0, prefix=self._description, initial=0,
            rate=(self.done - self._initial) / elapsed or None, **style,
        )  # fmt: skip
        messages.say(line)
        self._due = time.monotonic() + LOG_SECONDS


class _WholeLines(io.TextIOBase):
    """Writes only whole lines, each with the bars cleared before it and redrawn after it."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self._unfinished = ""

    def write(self, text: str) -> int:
        lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
        if end:
            tqdm = sys.modules.get("tqdm")
            bars = list(tqdm.tqdm._instances) if tqdm else []
            for bar in bars:
                bar.clear()
            self.stream.write(lines + end)
            self.stream.flush()
            for bar in bars:
                bar.refresh()
        return len(text)

    def finish(self) -> None:
        if self._unfinished:
            self.write("\n")

    def fileno(self) -> int:
        return self.stream.fileno()


def _redirect(old: tuple[Any, Any], new: tuple[Any, Any]) -> None:
    """Replace the standard streams, also in the log handlers that hold on to them."""
    sys.stdout, sys.stderr = new
    if not (logging := sys.modules.get("logging")):
        return
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        for handler in getattr(logger, "handlers", ()):
            for before, after in zip(old[::-1], new[::-1], strict=True):
                if before is not None and vars(handler).get("stream") is before:
                    handler.setStream(after)
