"""The text half of the Python API. `preproc` exports it."""

import os
import threading
from collections.abc import Iterable, Sequence

from preproc.engine.options import RunOptions, use_native
from preproc.errors import PreprocError
from preproc.files.output import open_output
from preproc.files.paths import StrPath
from preproc.stages.bpe import Segment, learn
from preproc.stages.lines import counted
from preproc.stages.step import Step
from preproc.stages.tokenize import Tokenize
from preproc.text.bpe.codes import read_codes
from preproc.text.bpe.segmenter import SEPARATOR, SegmenterOptions
from preproc.text.counts import merged
from preproc.text.languages import language_code
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.dialects import DIALECTS
from preproc.text.moses.protection import check_patterns
from preproc.text.moses.tokenizer import TokenizerOptions


class _LineFunction:
    """A step on strings. It may be shared by threads, and pickled for other processes."""

    def __init__(self, step: Step, engine: str | None) -> None:
        self.__setstate__((step, engine))

    def __getstate__(self) -> tuple[Step, str | None]:
        return self._step, self._engine

    def __setstate__(self, state: tuple[Step, str | None]) -> None:
        self._step, self._engine = state
        self._transform = self._step.load(use_native(self._engine))
        self._lock = threading.Lock()

    def __call__(self, line: str) -> str:
        """Process one line. A line end is allowed at its end, and is not returned."""
        return self.lines([line])[0]

    def lines(self, lines: Iterable[str]) -> list[str]:
        """Process many lines at once, which is faster."""
        bare = [line.removesuffix("\n").rstrip("\r") for line in _sequence(lines, "lines")]
        text = join_lines(bare)
        if text.count(b"\n") != len(bare):
            raise PreprocError("a line holds an LF; pass each line by itself")
        with self._lock:
            return split_lines(self._transform(text, 0))


class Tokenizer(_LineFunction):
    """The Moses tokenizer: `Tokenizer("en")("Isn't it?")` gives `Isn &apos;t it ?`."""

    def __init__(
        self,
        language: str = "en",
        *,
        dialect: str = "sacremoses",
        aggressive_dash_splits: bool = False,
        escape: bool = True,
        protected_patterns: Sequence[str] = (),
        compose: bool = True,
        engine: str | None = None,
    ) -> None:
        if dialect not in DIALECTS:
            raise PreprocError(f"unknown dialect {dialect!r}; choose one of {', '.join(DIALECTS)}")
        patterns = _sequence(protected_patterns, "protected_patterns")
        check_patterns(patterns, "protected_patterns")
        options = TokenizerOptions(
            language_code(language), dialect, aggressive_dash_splits, escape, patterns
        )
        super().__init__(Tokenize(options, compose), engine)


class BPE(_LineFunction):
    """Splits tokenized text into subwords, by a codes file."""

    def __init__(
        self,
        codes: StrPath,
        *,
        separator: str = SEPARATOR,
        glossaries: Sequence[str] = (),
        engine: str | None = None,
    ) -> None:
        terms = _sequence(glossaries, "glossaries")
        options = SegmenterOptions(read_codes(codes), separator, glossaries=terms)
        super().__init__(Segment(options), engine)


def learn_bpe(
    inputs: StrPath | Iterable[StrPath],
    output: StrPath,
    symbols: int = 10000,
    *,
    min_frequency: int = 2,
    jobs: int | None = None,
    engine: str | None = None,
) -> None:
    """Learn joint merges from files of tokenized text, and write a codes file."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not paths or symbols < 0:
        raise PreprocError("learn_bpe needs at least one input, and no fewer than 0 symbols")
    options = RunOptions(jobs=jobs, native=use_native(engine))
    with open_output(output) as file, counted(paths, options, output) as counts:
        codes = learn(merged(counts, options.native), symbols, options.native, min_frequency)
        file.write(codes.to_bytes())


def _sequence(strings: Iterable[str], name: str) -> tuple[str, ...]:
    if isinstance(strings, str):
        raise TypeError(f"{name} takes a list of strings, not one string")
    return tuple(strings)
