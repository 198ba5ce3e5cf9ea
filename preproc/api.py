"""The Python API for text and recipes, which `preproc` exports. It imports no torch."""

import os
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from preproc.arguments import checked, fitted, is_collection
from preproc.corpus.download.hub import local_file
from preproc.engine.options import RunOptions
from preproc.errors import ArgumentError, PreprocError, check_known
from preproc.files.paths import StrPath, stands_for
from preproc.files.reading.reader import parse_file, read_bytes
from preproc.files.writing.output import open_output
from preproc.limits import MAX_COUNT
from preproc.native.choice import using_engine
from preproc.nmt import require_torch
from preproc.portable.matching.patterns import expand_lists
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
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, check_model
from preproc.text.transform import TransformSpec, fuse
from preproc.text.vocabulary.counts import merged
from preproc.upgrade import FORMAT_VERSION

if TYPE_CHECKING:
    from preproc.workdir import WorkFolder

# A pickle from 0.1.0 imports this module, and then looks for its transform under these names.
for _name in ("preproc.stages.tokenize", "preproc.stages.bpe"):
    sys.modules[_name] = ModuleType(_name)
    vars(sys.modules[_name]).update(Tokenize=TokenizerSpec, Segment=SegmenterSpec)


class _LineFunction:
    """The base of the classes that process lines. Threads may share one, and it can be pickled."""

    def __init__(self, specs: tuple[TransformSpec, ...], engine: str | None) -> None:
        self._specs, self._engine = specs, engine
        with using_engine(engine):
            self._transform = fuse(specs)
        self._lock = threading.Lock()

    def __getstate__(self) -> tuple[Any, ...]:
        return self._specs, self._engine

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        specs, engine = state
        # 0.1.0 stored just one transform.
        _LineFunction.__init__(self, specs if isinstance(specs, tuple) else (specs,), engine)

    def __call__(self, line: str) -> str:
        """Process one line. A line end is allowed at its end, and is not returned."""
        return self._apply([line if isinstance(line, str) else fitted(line, str, "line")])[0]

    def lines(self, lines: Iterable[str]) -> list[str]:
        """Process many lines at once, which is faster."""
        listed = [*lines] if is_collection(lines) else lines
        if not isinstance(listed, list) or not {str}.issuperset(map(type, listed)):
            listed = fitted(listed, Iterable[str], "lines")  # slow, so only if a type is odd
        return self._apply(listed)

    def _apply(self, lines: Iterable[str]) -> list[str]:
        bare = [line.removesuffix("\n").rstrip("\r") for line in lines]
        text = join_lines(bare)
        if text.count(b"\n") != len(bare):
            raise PreprocError("a line holds an LF; pass each line by itself")
        with self._lock:
            return split_lines(self._transform(text, 0)) if text else []


class Tokenizer(_LineFunction):
    """The Moses tokenizer: `Tokenizer("en")("Isn't it?")` gives `Isn &apos;t it ?`."""

    @checked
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
        patterns = expand_lists(protected_patterns)
        check_patterns(patterns, "protected_patterns")
        options = TokenizerOptions(
            language_code(language),
            cast(Dialect, dialect),
            aggressive_dash_splits,
            escape,
            patterns,
        )
        super().__init__((TokenizerSpec(options, compose),), engine)


class SentenceSplitter:
    """Finds sentences: `SentenceSplitter("en")("Go. Ask Dr. Li.")` gives `["Go.", "Ask Dr. Li."]`.

    Threads may share one, and it can be pickled.
    """

    @checked
    def __init__(self, language: str = "en", *, engine: str | None = None) -> None:
        self.__setstate__((language_code(language), engine))

    def __getstate__(self) -> tuple[str, str | None]:
        return self._language, self._engine

    def __setstate__(self, state: tuple[str, str | None]) -> None:
        from preproc.text.sentences import sentence_splitter

        self._language, self._engine = state
        with using_engine(self._engine):
            self._split = sentence_splitter(self._language)

    def __call__(self, text: str) -> list[str]:
        """The text's sentences. A blank line ends one, and a single line break does not."""
        return self._split(text if type(text) is str else str(fitted(text, str, "text")))


class BPE(_LineFunction):
    """Splits tokenized text into subwords, by a codes file."""

    @checked
    def __init__(
        self,
        codes: StrPath,
        *,
        separator: str = SEPARATOR,
        glossaries: Sequence[str] = (),
        engine: str | None = None,
    ) -> None:
        options = SegmenterOptions(
            parse_file(codes, parse_codes), separator, glossaries=tuple(glossaries)
        )
        super().__init__((SegmenterSpec(options),), engine)


class SentencePiece(_LineFunction):
    """Splits raw text into a model's pieces or ids, with spaces between. `undo` joins them."""

    @checked
    def __init__(
        self, model: StrPath, *, ids: bool = False, undo: bool = False, engine: str | None = None
    ) -> None:
        content = check_model(read_bytes(local_file(model)), os.fspath(model))
        super().__init__(((DecoderSpec if undo else EncoderSpec)(content, ids),), engine)


class Preprocessor(_LineFunction):
    """Prepares text with the steps that a work folder or a model has stored, as `apply` does."""

    @checked
    def __init__(
        self,
        folder: StrPath,
        language: str | None = None,
        *,
        undo: bool = False,
        trust_code: bool = False,
        device: str | None = None,
        engine: str | None = None,
    ) -> None:
        from preproc.recipe.stored import stored_transforms

        specs = stored_transforms(folder, language, undo=undo, trust_code=trust_code, device=device)
        super().__init__(specs, engine)

    def __getstate__(self) -> tuple[Any, ...]:
        return *super().__getstate__(), FORMAT_VERSION

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        specs, engine = state[:2]
        version = state[2] if len(state) > 2 else 2  # 0.2.0 stored no version
        super().__setstate__((tuple(spec.from_version(version) for spec in specs), engine))


@checked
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
    if max(symbols, min_frequency) > MAX_COUNT:
        raise ArgumentError(f"symbols and min_frequency must be at most {MAX_COUNT:,}")
    options = RunOptions(jobs=jobs)
    if any(stands_for(path, output) for path in paths):
        raise PreprocError(f"{output} is an input, and would be written over; give another output")
    with (
        using_engine(engine),
        open_output(output) as file,
        counted(paths, options, output) as counts,
    ):
        codes = learn_codes(merged(counts), symbols, min_frequency=min_frequency)
        file.write(codes.to_bytes())


@checked
def run_recipe(
    path: StrPath | Mapping[str, Any],
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    jobs: int | None = None,
    device: str | None = None,
    trust_code: bool = False,
) -> "WorkFolder":
    """Do what `preproc run` does, for a recipe's file or its table as a dict.

    `overrides` are values by key, or strings as for `--set`. The result has the paths `workdir`
    and `data_bin`, and the content of report.json as `report`.
    """
    from preproc.recipe.execute import prepare
    from preproc.recipe.load import load_recipe

    recipe = load_recipe(path, overrides, data=data, workdir=workdir, trust_code=trust_code)
    return prepare(recipe, RunOptions(jobs=jobs), device)


@checked
def train(
    recipe: StrPath | Mapping[str, Any],
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    data_bin: StrPath | None = None,
    device: str | None = None,
    max_memory: int | None = None,
    deterministic: bool = False,
    trust_code: bool = False,
) -> Path:
    """Prepare a recipe's data, train its model or resume that, and return the model folder.

    The recipe and `overrides` are as for `run_recipe`, and `max_memory` is in bytes.

    >>> train("recipe.toml", overrides={"train.epochs": 3})
    """
    require_torch()
    from preproc.recipe.load import load_recipe
    from preproc.recipe.train import launch

    loaded = load_recipe(recipe, overrides, data=data, workdir=workdir, trust_code=trust_code)
    return launch(
        loaded,
        RunOptions(),
        data_bin=data_bin,
        device=device,
        max_memory=max_memory,
        deterministic=deterministic,
    )
