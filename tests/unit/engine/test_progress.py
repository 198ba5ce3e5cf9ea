import io
import logging
import sys

import pyte

from preproc import messages, progress


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        screen = pyte.Screen(200, 20)
        pyte.Stream(screen).feed(self.getvalue().replace("\n", "\r\n"))
        return [line.split(":")[0].strip() for line in screen.display if line.strip()]


def test_bars_nest_and_the_wrapping_lifts(monkeypatch):
    terminal, logger = Terminal(), logging.getLogger("test_progress")
    monkeypatch.setattr(progress, "BAR_DELAY_SECONDS", 0)
    monkeypatch.setattr(messages, "quiet", False)
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler(terminal)])

    with progress.Progress("train", 9, "update") as outer:
        outer.update()
        with progress.Progress("validate", 2, "batch") as inner:
            inner.update()
            print("half", end=" ")
            logger.warning("a line")
            print("of one")
            assert terminal.lines() == ["a line", "half of one", "train", "validate"]
        print("last", end="")

    assert sys.stdout is sys.stderr is logger.handlers[0].stream is terminal
    assert terminal.lines() == ["a line", "half of one", "train", "last"]
