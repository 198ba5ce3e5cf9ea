"""The recipe's [[steps]] tables. The key `do` says which kind each one is."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from preproc.settings.corpora import check_split_name, kind_of
from preproc.settings.model import Positive
from preproc.settings.training import Amount, Count

Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class Phrase(str):
    """Text that may name files, which then start at the recipe's folder."""

    folder = Path()


class StepSettings(
    msgspec.Struct,
    frozen=True,
    forbid_unknown_fields=True,
    kw_only=True,
    omit_defaults=True,
    tag_field="do",
):
    # A named step's text is kept, as text/SPLIT.NAME.LANG.
    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,99}\Z")] | None = None
    splits: Names | None = None
    languages: Names | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Lowercase(StepSettings, frozen=True, tag="lowercase"):
    pass


class RemoveNonPrinting(StepSettings, frozen=True, tag="remove-non-printing"):
    pass


class Normalize(StepSettings, frozen=True, kw_only=True, tag="normalize"):
    normalize_quote_commas: bool = True
    normalize_numbers: bool = True
    replace_unicode_puncts: bool = False
    remove_control_chars: bool = False
    compose: bool = True


class Replace(StepSettings, frozen=True, kw_only=True, tag="replace"):
    pattern: str
    replacement: str = ""


class Tokenize(StepSettings, frozen=True, kw_only=True, tag="tokenize"):
    dialect: Literal["sacremoses", "perl", "unicode"] = "sacremoses"
    aggressive_dash_splits: bool = False
    escape: bool = True
    compose: bool = True
    prefixes: Path | None = None


class Truecase(StepSettings, frozen=True, kw_only=True, tag="truecase"):
    learn_from: Names = ("train",)
    model: Path | None = None


class Bpe(StepSettings, frozen=True, kw_only=True, tag="bpe"):
    # Unset, 10,000 are learned, or all of `codes` are used.
    merges: Count | None = None
    joint: bool = True
    min_frequency: Positive = 2
    # Above 0, subwords that are rarer in a language's own text are split further.
    vocabulary_threshold: Count = 0
    learn_from: Names = ("train",)
    codes: Path | None = None


class SentencePiece(StepSettings, frozen=True, kw_only=True, tag="sentencepiece"):
    size: Positive = 8000
    algorithm: Literal["unigram", "bpe", "char", "word"] = "unigram"
    coverage: Annotated[float, msgspec.Meta(ge=0.98, le=1)] = 0.9995
    sample: Count = 0
    joint: bool = True
    learn_from: Names = ("train",)
    model: Path | None = None


class FilterSettings(StepSettings, frozen=True):
    def __post_init__(self) -> None:
        if any(kind_of(split) == "test" for split in self.splits or ()):
            raise ValueError("test sets are never filtered; take them out of `splits`")


class Drop(FilterSettings, frozen=True, kw_only=True, tag="drop"):
    patterns: Names


class Clean(FilterSettings, frozen=True, kw_only=True, tag="clean"):
    # 0 turns a limit off.
    min: Count = 1
    max: Count = 250
    ratio: Amount = 9.0
    max_word_length: Count = 0
    keep_identical: bool = False
    dedup: bool = False
    # Splits whose lines must not occur.
    exclude: tuple[str, ...] = ()
    lang_id: bool = False


class HoldOut(FilterSettings, frozen=True, kw_only=True, tag="hold-out"):
    into: str = "valid"
    every: Annotated[int, msgspec.Meta(ge=2)] | None = None
    size: Positive | None = None
    seed: Count = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_split_name(self.into)
        if (self.every is None) == (self.size is None):
            raise ValueError("give either `every` or `size`")
        if self.languages:
            raise ValueError("lines are held out on all sides; remove `languages`")


class Parse(StepSettings, frozen=True, kw_only=True, tag="parse"):
    model: Phrase | None = None
    command: Phrase | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 60.0


class Spans(StepSettings, frozen=True, kw_only=True, tag="spans"):
    span: Positive


# One line in, one line out.
LineSettings = (
    Lowercase | RemoveNonPrinting | Normalize | Replace | Tokenize | Truecase | Bpe | SentencePiece
)
AnyStep = LineSettings | Drop | Clean | HoldOut | Parse | Spans
