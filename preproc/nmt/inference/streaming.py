"""`translate` and `generate` on a stream: lines are answered in order, as they arrive."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass

from preproc.files.options import ReadOptions
from preproc.files.output import Output, open_output
from preproc.files.paths import STANDARD_STREAM
from preproc.files.reader import read_blocks
from preproc.messages import note, say
from preproc.nmt.data.codec import Codec
from preproc.nmt.inference.continuation import Continuer
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.search.requests import Search
from preproc.progress import Progress
from preproc.text.lines import split_lines

# Enough lines to sort into even batches, and few enough that output starts soon.
BLOCK_BYTES = 128 << 10
LINES_AT_A_TIME = 2000


@dataclass(frozen=True)
class StreamOptions:
    source: str
    output: str
    reading: ReadOptions
    # Whether to write rows of line number, score and text, in place of plain lines.
    scored: bool
    verbose: bool
    timed: bool


class _Session:
    """Reads blocks of lines, and writes and counts their answers."""

    def __init__(self, options: StreamOptions, side: Codec, output: Output, bar: Progress) -> None:
        self.lines = 0
        self._options = options
        self._side = side
        self._output = output
        self._bar = bar
        self._subwords = 0
        self._seconds = 0.0

    def blocks(self) -> Iterator[list[str]]:
        for block in read_blocks(self._options.source, self._options.reading, BLOCK_BYTES):
            # Waiting for input is not counted.
            started, lines = time.perf_counter(), split_lines(block)
            for start in range(0, len(lines), LINES_AT_A_TIME):
                yield lines[start : start + LINES_AT_A_TIME]
            self._seconds += time.perf_counter() - started
        if not self.lines:
            note("the input is empty")
        if self._options.timed:
            seconds = self._seconds or 1
            say(
                f"{self.lines} lines and {self._subwords} subwords in {self._seconds:.2f} s: "
                f"{self.lines / seconds:.1f} lines/s, {self._subwords / seconds:.0f} subwords/s"
            )

    def answer(self, line: str, hypotheses: list[Hypothesis]) -> None:
        self.lines += 1
        self._subwords += len(hypotheses[0].subwords)
        if self._options.verbose:
            say(f"S-{self.lines}\t{' '.join([*self._side.tags, *self._side.segment([line])])}")
            for hypothesis in hypotheses:
                say(f"H-{self.lines}\t{hypothesis.score:.4f}\t{' '.join(hypothesis.subwords)}")
                if hypothesis.spans:
                    spans = (" ".join([label, *subwords]) for label, subwords in hypothesis.spans)
                    say(f"P-{self.lines}\t{' '.join(spans)}")
        rows = (
            f"{self.lines}\t{hypothesis.score:.4f}\t{hypothesis.text}\n"
            if self._options.scored
            else f"{hypothesis.text}\n"
            for hypothesis in hypotheses
        )
        self._output.write("".join(rows).encode())
        self._bar.update()


@contextmanager
def _session(name: str, options: StreamOptions, side: Codec) -> Iterator[_Session]:
    if not side.takes_raw_text:
        note("this model has no preprocessing, so its input must be split into subwords already")
    # A bar would get in the way of someone who types or reads lines on the terminal.
    hidden = os.isatty(0) and options.source == STANDARD_STREAM
    hidden |= os.isatty(1) and options.output == STANDARD_STREAM
    with open_output(options.output) as output, Progress(name, unit="line", hidden=hidden) as bar:
        yield _Session(options, side, output, bar)


def translate_lines(predictor: Predictor, search: Search, options: StreamOptions) -> None:
    with _session("translate", options, predictor.folder.source) as session:
        for lines in session.blocks():
            translations = predictor.translate(lines, search, session.lines)
            for line, hypotheses in zip(lines, translations, strict=True):
                session.answer(line, hypotheses)


def generate_lines(
    predictor: Predictor, search: Search, max_length: int, options: StreamOptions
) -> None:
    continuer = Continuer(predictor)

    async def answer_in_order(session: _Session, prompts: list[str]) -> None:
        first, early = session.lines, {}
        async with aclosing(continuer.as_completed(prompts, search, max_length, first)) as results:
            async for line, hypotheses in results:
                early[line] = hypotheses
                while session.lines in early:
                    session.answer(prompts[session.lines - first], early.pop(session.lines))

    with (
        _session("generate", options, predictor.folder.target) as session,
        asyncio.Runner() as runner,
    ):
        for prompts in session.blocks():
            runner.run(answer_in_order(session, prompts))
