"""`translate` and `generate` on a stream: lines are answered in order, as they arrive."""

import os
import time
from collections.abc import Callable, Iterable, Iterator

from preproc.files.paths import STANDARD_STREAM, StrPath
from preproc.files.writing.output import open_output
from preproc.messages import note, say
from preproc.nmt.data.codec import Codec
from preproc.nmt.inference.predictor import Hypothesis
from preproc.progress import Progress
from preproc.text.lines import split_lines

# Enough lines to sort into even batches, and few enough that output starts soon.
BLOCK_BYTES = 128 << 10
LINES_AT_A_TIME = 2000


def answer_lines(
    name: str,
    answer: Callable[..., list[list[Hypothesis]]],
    side: Codec,
    blocks: Iterable[bytes],
    *,
    source: StrPath,
    output: StrPath,
    scored: bool = False,
    verbose: bool = False,
    timed: bool = False,
) -> int:
    """Write to `output` what `answer(lines, first_line=N)` gives for the `blocks` of `source`.

    `name` is the command's, and `side` is the side of the model that reads the input. `scored`
    writes rows of line number, score and text, in place of plain lines. Returns the line count.
    """
    if not side.takes_raw_text:
        note("this model has no preprocessing, so its input must be split into subwords already")
    # A bar would get in the way of someone who types or reads lines on the terminal.
    hidden = any(
        path == STANDARD_STREAM and os.isatty(fd) for fd, path in ((0, source), (1, output))
    )
    row = "{0}\t{1.score:.4f}\t{1.text}\n" if scored else "{1.text}\n"
    subwords, seconds = 0, 0.0
    with open_output(output) as file, Progress(name, unit="line", hidden=hidden) as bar:
        for lines in _batches(blocks):
            started = time.perf_counter()  # waiting for input is not counted
            for line, hypotheses in zip(lines, answer(lines, first_line=bar.done), strict=True):
                bar.update()
                subwords += len(hypotheses[0].subwords)
                if verbose:
                    sentences = side.segment(hypotheses[0].sources or [line])
                    read = [part for sentence in sentences for part in (*side.tags, sentence)]
                    _show_subwords(bar.done, read, hypotheses)
                file.write("".join(row.format(bar.done, result) for result in hypotheses).encode())
            seconds += time.perf_counter() - started
        if not bar.done:
            note("the input is empty")
        if timed:
            say(
                f"{bar.done} lines and {subwords} subwords in {seconds:.2f} s: "
                f"{bar.done / (seconds or 1):.1f} lines/s, "
                f"{subwords / (seconds or 1):.0f} subwords/s"
            )
    return bar.done


def _batches(blocks: Iterable[bytes]) -> Iterator[list[str]]:
    for lines in map(split_lines, blocks):
        for start in range(0, len(lines), LINES_AT_A_TIME):
            yield lines[start : start + LINES_AT_A_TIME]


def _show_subwords(number: int, source: list[str], hypotheses: list[Hypothesis]) -> None:
    """Print a line's source (S), hypotheses (H) and SynST's spans (P), as the model has them."""
    say(f"S-{number}\t{' '.join(source)}")
    for hypothesis in hypotheses:
        say(f"H-{number}\t{hypothesis.score:.4f}\t{' '.join(hypothesis.subwords)}")
        if hypothesis.spans:
            spans = (" ".join([label, *subwords]) for label, subwords in hypothesis.spans)
            say(f"P-{number}\t{' '.join(spans)}")
