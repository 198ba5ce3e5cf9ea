"""Delaying Ctrl-C and SIGTERM until the run is saved."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# `timeout` and some shells deliver one request twice, within moments.
ECHO_SECONDS = 1.0


@dataclass
class Interrupt:
    """The first signal that the process got. `receive` is its handler."""

    # The signal's number, or 0 if none has come.
    number: int = 0
    # When it came, by the monotonic clock.
    time: float = 0.0

    def receive(self, number: int, _frame: object = None) -> None:
        if not self.number:
            self.number, self.time = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() > self.time + ECHO_SECONDS:
            raise KeyboardInterrupt


@contextmanager
def deferred_interrupts() -> Iterator[Interrupt]:
    """Record a signal, and deliver it when the block ends. A second Ctrl-C does not wait."""
    interrupt = Interrupt()
    before = {
        number: signal.signal(number, interrupt.receive)
        for number in (signal.SIGINT, signal.SIGTERM)
        if threading.current_thread() is threading.main_thread()
    }
    try:
        yield interrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupt.number:
        signal.raise_signal(interrupt.number)
        # A shell's background job ignores SIGINT and gets here, but must not seem to have finished.
        raise KeyboardInterrupt
