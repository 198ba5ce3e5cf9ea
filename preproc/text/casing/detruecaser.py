"""Capitalizing the starts of sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from preproc.native import classes
from preproc.portable.orthography import DOTLESS_I
from preproc.text.lines import each_line
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect
from preproc.text.transform import KernelSpec, Transform, unnumbered

# These four exceptions hold in the `unicode` dialect. No capital suits an address, µm or α-Helix.
NEVER_CAPITALIZED = r"https?$|www\.|[^@]+(?:://|@\w)|[µŉ]|[α-ω]-[A-Za-z]"
# Languages that capitalize a name's prefix at a sentence's start: uMandela, UMandela.
CAPITAL_PREFIXES = ("nd", "nr", "ss", "xh", "zu")
# Words that, after an apostrophe, leave the capital to the next word: 's Ochtends, 'n Man.
CLITICS = {"nl": "k m n s t", "af": "k n t"}
# Languages that go on in lower case after a colon, unless a quotation follows.
SMALL_AFTER_COLON = ("es", "fi", "fr", "it", "pl", "pt", "ru", "uk")


@dataclass(frozen=True)
class DetruecaserSpec(KernelSpec):
    name = "detruecase"

    # Whether to capitalize all words but the small ones, as English headlines do.
    headline: bool = False
    language: str = ""
    dialect: StepDialect = DEFAULT_DIALECT

    def load(self) -> Transform:
        capitalize = super().load()
        if self.language not in DOTLESS_I:
            return capitalize
        # `str.lower` leaves İ a combining dot, which the capital already has.
        twice, once = "İ\u0307".encode(), "İ".encode()
        return lambda text, first_line: bytes(capitalize(text, first_line)).replace(twice, once)

    def kernel(self) -> Transform:
        from preproc.text.casing._truecaser import Detruecaser

        return unnumbered(Detruecaser(self._rules(), self.headline, self._capitalized))

    def reference(self) -> Transform:
        rules = self._rules()
        return each_line(lambda line: " ".join(self._recased(rules, line.split())))

    def _rules(self) -> dict[str, list[str]]:
        """Lists of tokens by kind: the dialect's exceptions, and three lists of sacremoses.

        `ends` end a sentence, `delays` may precede its first word, and headlines leave `small`.
        """
        exceptions = {
            "quotes": '" &quot;',
            "exclamations": "? !",
            "apostrophes": "' &apos;",
            "clitics": CLITICS.get(self.language, ""),
            "colons": ":" if self.language in SMALL_AFTER_COLON else "",
        }
        is_unicode = self.dialect == "unicode"
        listed = {kind: tokens.split() if is_unicode else [] for kind, tokens in exceptions.items()}
        return {**classes.rules("casing"), **listed}

    def _recased(self, rules: dict[str, list[str]], tokens: list[str]) -> Iterator[str]:
        """Yield a line's tokens with their capitals, as the kernel does."""
        at_start, quoting = True, False
        for previous, token in zip(["", *tokens], tokens, strict=False):
            if previous in rules["apostrophes"] and token in rules["clitics"]:
                yield token
                continue
            if token in rules["quotes"]:
                at_start &= not (quoting and previous in rules["exclamations"])  # "Why?" he asked
                quoting = not quoting
            elif previous in rules["colons"] and token not in rules["delays"]:
                at_start = False
            gets_capital = at_start or (self.headline and token not in rules["small"])
            yield self._capitalized(token) if gets_capital else token
            at_start = token in rules["ends"] or (at_start and token in rules["delays"])

    def _capitalized(self, word: str) -> str:
        """The word as it is written at a sentence's start."""
        letter, rest = word[0], word[1:]
        if letter == letter.upper():
            return word
        if self.dialect == "unicode":
            if self._stays_small(word):
                return word
            if self.language == "nl" and word.startswith("ij"):
                return f"IJ{word[2:]}"
        if letter == "i" and self.language in DOTLESS_I:
            return f"İ{rest}"
        # Upper case would give Georgian capitals, and ԵՒ for և.
        return letter.title() + rest

    def _stays_small(self, word: str) -> bool:
        if word.isalpha() and word.islower() and word[0] not in "hµŉ":  # most words, and quickly
            return False
        if re.match(NEVER_CAPITALIZED, word):
            return True
        # iPhone and mRNA, but not anti-Trump.
        first_part = re.split(r"\W", word, maxsplit=1)[0]
        return first_part != first_part.lower() and self.language not in CAPITAL_PREFIXES
