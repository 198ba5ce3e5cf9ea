"""Delaying Ctrl-C and SIGTERM until the run is saved."""

import signal
import threading
import time

# `timeout` and some shells deliver one request twice, within moments.
ECHO_SECONDS = 1.0


class DeferredInterrupt:
    """A block in which a signal is only recorded, and then delivered when the block ends.

    A second Ctrl-C does not wait.
    """

    # The number of the first signal, or 0 if none has come.
    number = 0
    # When it came, by the monotonic clock.
    _time = 0.0

    def __enter__(self) -> "DeferredInterrupt":
        self._old_handlers = {
            number: signal.signal(number, self.receive)
            for number in (signal.SIGINT, signal.SIGTERM)
            if threading.current_thread() is threading.main_thread()
        }
        return self

    def receive(self, number: int, _frame: object = None) -> None:
        if not self.number:
            self.number, self._time = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() > self._time + ECHO_SECONDS:
            raise KeyboardInterrupt

    def __exit__(self, error_type: object, *_: object) -> None:
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)
        if self.number and error_type is None:
            signal.raise_signal(self.number)
            # A shell's background job ignores SIGINT and gets here, but has not finished its run.
            raise KeyboardInterrupt
