"""The reference engine's tokenizer: sacremoses, corrected, and bent to the other dialects."""

import re
from functools import cache, partial
from itertools import groupby

from sacremoses import MosesTokenizer

from preproc.native import classes
from preproc.text.lines import each_line
from preproc.text.moses import dialects
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.protection import squeeze
from preproc.text.transform import Transform

# Control characters are gone by the time dots are hidden, so no text can hold this one.
HIDDEN_DOT = "\x01"
WORD_MARKS = r"\s.'`,\-"
NO_RULE = re.compile("(?!)"), ""


class _Corrected(MosesTokenizer):  # type: ignore[misc]
    """sacremoses' tokenizer, with the corrections in docs/parity.md."""

    def __init__(self, options: TokenizerOptions) -> None:
        super().__init__(options.language)
        prefixes = classes.parse_prefixes(options.prefix_lines(), options.dialect == "perl")
        self.NONBREAKING_PREFIXES = set(prefixes)
        self.NUMERIC_ONLY_PREFIXES = {prefix for prefix in prefixes if prefixes[prefix]}
        self.lower, self.alpha = frozenset(self.IsLower), frozenset(self.IsAlpha)

    def replace_multidots(self, text: str) -> str:
        return re.sub(r"\.{2,}", lambda dots: f" {HIDDEN_DOT * len(dots[0])} ", text)

    def restore_multidots(self, text: str) -> str:
        return text.replace(HIDDEN_DOT, ".")

    # The library builds these sets anew for every word.
    def islower(self, text: str) -> bool:
        return self.lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self.alpha.isdisjoint(text)


@cache
def _members(table: bytes, wanted: int) -> frozenset[str]:
    return frozenset(classes.members(table, wanted))


@cache
def _ranges(table: bytes, wanted: int) -> str:
    """The characters of the wanted classes, as the inside of a regex class."""
    points = map(ord, classes.members(table, wanted))
    runs = [[*run] for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0])]
    return "".join(f"\\U{run[0][1]:08x}-\\U{run[-1][1]:08x}" for run in runs)


class _Dialect(_Corrected):
    """Runs sacremoses' steps with the dialect's character classes and splits."""

    def __init__(self, options: TokenizerOptions) -> None:
        super().__init__(options)
        self.table = classes.class_table(options.dialect, options.language)
        self.lower = _members(self.table, classes.LOWER)
        self.alpha = _members(self.table, classes.ALPHA)

        alnum = _ranges(self.table, classes.ALNUM)
        symbol = f"[^{alnum}{WORD_MARKS}]"
        if extends := _ranges(self.table, classes.EXTENDS):
            symbol = f"{symbol}(?:[{extends}]|(?<=\u200d){symbol})*"
        if mark := dialects.inner_mark(options.dialect, options.language):
            symbol = f"(?!{mark}){symbol}|{mark}(?![{_ranges(self.table, classes.SMALL_LETTER)}])"
        self.PAD_NOT_ISALNUM = re.compile(f"({symbol})"), r" \1 "
        self.AGGRESSIVE_HYPHEN_SPLIT = re.compile(f"([{alnum}])-(?=[{alnum}])"), r"\1 @-@ "

        # The library runs a list of rules only for English.
        self.lang = "en"
        self.COMMA_SEPARATE_1 = self.COMMA_SEPARATE_2 = self.COMMA_SEPARATE_3 = NO_RULE
        self.ENGLISH_SPECIFIC_APOSTROPHE = [
            (
                re.compile(f"({self.neighbour(left)}){mark}({self.neighbour(right)})"),
                rf"\1{' ' * left.spaced}{mark}{' ' * right.spaced}\2",
            )
            for left, mark, right in dialects.splits(options.dialect, options.language)
        ]

    def neighbour(self, side: dialects.Neighbour) -> str:
        """The regex for what must stand on one side of a mark."""
        if side.classes in (0, classes.END):
            return "$" if side.classes else ""
        return f"[{'' if side.present else '^'}{_ranges(self.table, side.classes)}]"


class _Perl(_Dialect):
    """Adds how Moses' Perl script treats blank lines and a line's last period."""

    def tokenize(self, text: str, **options: bool) -> str:
        # To Perl, U+001C to U+001F are control characters and no whitespace.
        if not re.search(r"[\S\x1c-\x1f]", text):
            return text
        return str(super().tokenize(squeeze(text, perl=True), **options))

    def handles_nonbreaking_prefixes(self, text: str) -> str:
        return re.sub(r"(?<=\S)\.$", " .", super().handles_nonbreaking_prefixes(text))


def reference_tokenizer(options: TokenizerOptions) -> Transform:
    kind = {"sacremoses": _Corrected, "perl": _Perl, "unicode": _Dialect}[options.dialect]
    return each_line(
        partial(
            kind(options).tokenize,
            aggressive_dash_splits=options.split_hyphens,
            escape=options.escape,
            return_str=True,
        )
    )
