"""The Python API, but for the classes around a model. `preproc` exports it."""

import os
import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

from preproc.engine.options import RunOptions, use_native
from preproc.errors import PreprocError, check_known
from preproc.files.output import open_output
from preproc.files.paths import StrPath
from preproc.files.reader import parse_file
from preproc.nmt import require_torch
from preproc.stages.lines import counted
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.learner import DEFAULT_MERGES, MIN_FREQUENCY, learn_codes
from preproc.text.bpe.options import SEPARATOR, SegmenterOptions
from preproc.text.bpe.segmenter import SegmenterSpec
from preproc.text.languages import language_code
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.dialects import DIALECTS, Dialect
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.tokenizer import TokenizerSpec
from preproc.text.protection.patterns import check_patterns
from preproc.text.transform import TransformSpec
from preproc.text.vocabulary.counts import merged

if TYPE_CHECKING:
    from preproc.workdir import WorkFolder

# A pickle from 0.1.0 imports this module, and then looks for its transform under these names.
for _name in ("preproc.stages.tokenize", "preproc.stages.bpe"):
    sys.modules[_name] = ModuleType(_name)
    vars(sys.modules[_name]).update(Tokenize=TokenizerSpec, Segment=SegmenterSpec)


class _LineFunction:
    """A transform on strings. It may be shared by threads, and pickled for other processes."""

    def __init__(self, spec: TransformSpec, engine: str | None) -> None:
        self.__setstate__((spec, engine))

    def __getstate__(self) -> tuple[TransformSpec, str | None]:
        return self._spec, self._engine

    def __setstate__(self, state: tuple[TransformSpec, str | None]) -> None:
        self._spec, self._engine = state
        self._transform = self._spec.load(use_native(self._engine))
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
        language: str = TokenizerOptions.language,
        *,
        dialect: str = TokenizerOptions.dialect,
        aggressive_dash_splits: bool = TokenizerOptions.split_hyphens,
        escape: bool = TokenizerOptions.escape,
        protected_patterns: Sequence[str] = (),
        compose: bool = TokenizerSpec.compose,
        engine: str | None = None,
    ) -> None:
        check_known([dialect], DIALECTS, "dialect")
        patterns = _sequence(protected_patterns, "protected_patterns")
        check_patterns(patterns, "protected_patterns")
        code, known = language_code(language), cast(Dialect, dialect)
        options = TokenizerOptions(code, known, aggressive_dash_splits, escape, patterns)
        super().__init__(TokenizerSpec(options, compose), engine)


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
        options = SegmenterOptions(parse_file(codes, parse_codes), separator, glossaries=terms)
        super().__init__(SegmenterSpec(options), engine)


def learn_bpe(
    inputs: StrPath | Iterable[StrPath],
    output: StrPath,
    symbols: int = DEFAULT_MERGES,
    *,
    min_frequency: int = MIN_FREQUENCY,
    jobs: int | None = None,
    engine: str | None = None,
) -> None:
    """Learn joint merges from files of tokenized text, and write a codes file."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not paths or symbols < 0:
        raise PreprocError("learn_bpe needs at least one input, and no fewer than 0 symbols")
    options = RunOptions(jobs=jobs, native=use_native(engine))
    with open_output(output) as file, counted(paths, options, output) as counts:
        words = merged(counts, options.native)
        codes = learn_codes(words, symbols, options.native, min_frequency=min_frequency)
        file.write(codes.to_bytes())


def run_recipe(
    path: StrPath,
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    overrides: Iterable[str] = (),
    jobs: int | None = None,
) -> "WorkFolder":
    """Do what `preproc run` does. Each of `overrides` is a `KEY=VALUE`, as for `--set`."""
    from preproc.recipe.execute import prepare
    from preproc.recipe.load import load_recipe

    options = RunOptions(jobs=jobs, native=use_native(None))
    return prepare(load_recipe(path, overrides, data=data, workdir=workdir), options)


def train(
    recipe: StrPath,
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    overrides: Sequence[str] = (),
    data_bin: StrPath | None = None,
    device: str | None = None,
    max_memory: int | None = None,
    deterministic: bool = False,
) -> Path:
    """Prepare a recipe's data, train its model or resume that, and return the model folder.

    `overrides` are settings such as "train.max_updates=100", and `max_memory` is in bytes.

    >>> train("recipe.toml", overrides=["train.epochs=3"])
    """
    require_torch()
    from preproc.recipe.load import load_recipe
    from preproc.recipe.train import launch

    options = RunOptions(native=use_native(None))
    loaded = load_recipe(recipe, overrides, data=data, workdir=workdir)
    return launch(
        loaded,
        options,
        data_bin=data_bin,
        device=device,
        max_memory=max_memory,
        deterministic=deterministic,
    )


def _sequence(strings: Iterable[str], name: str) -> tuple[str, ...]:
    if isinstance(strings, str):
        raise TypeError(f"{name} takes a list of strings, not one string")
    return tuple(strings)
