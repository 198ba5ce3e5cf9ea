"""The options for learning a model. Names and defaults are those of the library's trainer."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from preproc.errors import PreprocError
from preproc.text.sentencepiece.spelling import SPACE_MARK

Algorithm = Literal["unigram", "bpe", "char", "word"]
Normalization = Literal["identity", "nfkc", "nfkc_cf", "nmt_nfkc", "nmt_nfkc_cf"]
MAX_SIZE = 10**7
MIN_COVERAGE = 0.98
MAX_ALPHA = 100
# A symbol's most characters, so that it stays below the library's limit of 8,000 bytes.
MAX_SYMBOL = 1000
# The defaults of `learn-sentencepiece` and of recipes, which lose no text.
LOSSLESS_NORMALIZATION: Normalization = "identity"
LOSSLESS_BYTE_FALLBACK = True
# The fields of `LearningOptions` that the library lacks.
PREPROC_OPTIONS = ("escapes_marks", "names")


@dataclass(frozen=True, kw_only=True)
class LearningOptions:
    vocab_size: int = 8000
    model_type: Algorithm = "unigram"
    character_coverage: float = 0.9995
    required_chars: str = ""
    byte_fallback: bool = False
    hard_vocab_limit: bool = True
    use_all_vocab: bool = False

    input_sentence_size: int = 0
    shuffle_input_sentence: bool = True
    random_seed: int = 1

    normalization_rule_name: Normalization = "nmt_nfkc"
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True

    max_sentencepiece_length: int = 16
    split_digits: bool = False
    split_by_number: bool = True
    split_by_unicode_script: bool = True
    split_by_whitespace: bool = True
    treat_whitespace_as_suffix: bool = False
    allow_whitespace_only_pieces: bool = False

    user_defined_symbols: tuple[str, ...] = ()
    control_symbols: tuple[str, ...] = ()
    unk_id: int = 0
    bos_id: int = 1
    eos_id: int = 2
    pad_id: int = -1
    unk_piece: str = "<unk>"
    bos_piece: str = "<s>"
    eos_piece: str = "</s>"
    pad_piece: str = "<pad>"
    unk_surface: str = " \u2047 "

    # Whether a U+2581 in the text is escaped, so that it does not become a space.
    escapes_marks: bool = False
    # Each field's name in messages, if that is not its flag.
    names: Mapping[str, str] = field(default_factory=dict, repr=False)

    def name(self, option: str) -> str:
        """What the user calls the option: a flag or a recipe's key."""
        return self.names.get(option, f"--{option}")

    def too_high(self, most: int) -> PreprocError:
        """The error for a `vocab_size` above the most pieces that the text gives."""
        return PreprocError(
            f"{self.name('vocab_size')} is {self.vocab_size}, but this text gives at most "
            f"{most} pieces; lower it, or learn from more text"
        )

    def too_low(self, least: int) -> PreprocError:
        """The error for a `vocab_size` below the fewest pieces that the text needs."""
        return PreprocError(
            f"{self.name('vocab_size')} is {self.vocab_size}, but this text needs at least {least} "
            f"pieces for its characters, {'256 bytes ' if self.byte_fallback else ''}and symbols; "
            f"raise it, or lower {self.name('character_coverage')}"
        )


def as_symbols(texts: Iterable[str]) -> tuple[str, ...]:
    """The texts as user-defined symbols, in which a space is written `▁`."""
    return tuple(dict.fromkeys(text.replace(" ", SPACE_MARK) for text in texts))


def check_symbol(symbol: str, option: str) -> None:
    if not 0 < len(symbol) <= MAX_SYMBOL or re.search("[\0\r\n\ud800-\udfff]", symbol):
        raise PreprocError(
            f"{option} cannot hold {symbol[:60]!r}: a symbol has 1 to {MAX_SYMBOL:,} characters, "
            "and no line end"
        )
