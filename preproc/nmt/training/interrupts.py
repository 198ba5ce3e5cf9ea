"""Holding Ctrl-C and SIGTERM back until the run is saved."""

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
    # The signal that came, or 0.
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
    """Note a signal, and deliver it when the block ends. A second Ctrl-C does not wait."""
    interrupt = Interrupt()
    numbers = (signal.SIGINT, signal.SIGTERM)
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, interrupt.receive) for n in numbers if on_main_thread}
    try:
        yield interrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupt.number:
        signal.raise_signal(interrupt.number)
        # The signal is ignored in a shell's background jobs, but the run is not finished.
        raise KeyboardInterrupt
