"""Stages for testing the engine. They live in a module of their own, so workers can import them."""

import logging
import os
import signal
import sys
import time
from dataclasses import dataclass

from preproc.engine.stage import Stage, Worker


@dataclass(frozen=True)
class Obey(Stage):
    """Numbers its lines, sums their lengths, and does what certain lines tell it to."""

    seconds_a_block: float = 0.0
    numbering: bool = True
    name = "obey"

    @property
    def numbered(self):
        return self.numbering

    def load(self):
        return _Obeying(self)

    def new_total(self):
        return []

    def merge(self, total, summary):
        total.append(summary)


class _Obeying(Worker):
    def __init__(self, stage):
        self.stage = stage
        self.size = 0

    def process(self, block):
        time.sleep(self.stage.seconds_a_block)
        self.size += sum(map(len, block.texts))
        return [b"".join(self.lines(text, block.first_line)) for text in block.texts]

    def lines(self, text, first_line):
        for number, line in enumerate(text.split(b"\n")[:-1], first_line):
            match line.split():
                case [b"die"]:
                    os.kill(os.getpid(), signal.SIGKILL)
                case [b"exit"]:
                    sys.exit(0)
                case [b"die-once", witness] if not os.path.exists(witness):
                    open(witness, "w").close()
                    os.kill(os.getpid(), signal.SIGKILL)
                case [b"hang", witness]:
                    open(witness, "w").close()
                    sum(range(10**12))  # with the GIL held
                case [b"import", module]:
                    __import__(module.decode())
                case [b"raise"]:
                    raise ZeroDivisionError("asked to")
                case [b"vanish"]:
                    continue
                case [b"talk", name]:
                    print("printed", name.decode())
                    logging.warning("logged %s", name.decode())
                    os.write(1, b"written %b\n" % name)
            yield b"%d %b\n" % (number, line) if self.stage.numbered else line.upper() + b"\n"

    def summarize(self):
        size, self.size = self.size, 0
        return size


if __name__ == "__main__":
    from preproc.engine.options import RunOptions
    from preproc.engine.runner import run
    from tests import stages

    seconds, source, output = sys.argv[1:]
    run(stages.Obey(float(seconds)), [source], [output], RunOptions(jobs=2, chunk_size=64))
