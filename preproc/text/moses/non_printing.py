"""Removing the characters of Unicode's category C."""

import re
from dataclasses import dataclass
from functools import partial

from preproc.native import classes
from preproc.text.lines import each_line
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect
from preproc.text.transform import KernelSpec, Transform, unnumbered

# What becomes of a character. _normalizer.pyx has the same numbers.
DELETE, SPACE, KEEP, KEEP_BESIDE_UNSPACED, KEEP_WITH_RIGHT_TO_LEFT = range(5)
# The `unicode` dialect's exceptions, each with its ranges of code points.
EXCEPTIONS = {
    # Soft hyphens, word joiners and byte order marks stand inside words.
    DELETE: "00AD 2060 206A-206F FEFF",
    # Tabs and line breaks stand between words.
    SPACE: "0009 000B-000D 001C-001F 0085",
    # Joiners, the Mongolian vowel separator, the visible signs that span digits, the layout of
    # hieroglyphs, shorthand and music, and the tags of flag emoji.
    KEEP: "200C-200D 180E 0600-0605 06DD 070F 0890-0891 08E2 110BD 110CD 13430-1343F "
    "1BCA0-1BCA3 1D173-1D17A E0020-E007F",
    # The zero-width space, which divides the words of Khmer, Thai and their kin.
    KEEP_BESIDE_UNSPACED: "200B",
    # Marks of direction.
    KEEP_WITH_RIGHT_TO_LEFT: "061C 200E-200F 202A-202E 2066-2069",
}
# Unicode's blocks for right-to-left scripts. _normalizer.pyx has the same ranges.
RIGHT_TO_LEFT = (
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)


@dataclass(frozen=True)
class NonPrintingSpec(KernelSpec):
    name = "remove-non-printing"

    dialect: StepDialect = DEFAULT_DIALECT
    # Whether a character becomes a space, as in Moses' script, or is deleted.
    spaces: bool = True

    def kernel(self) -> Transform:
        from preproc.text.moses._normalizer import NonPrinting

        tables = classes.character_set("non-printing"), classes.length_table()
        return unnumbered(NonPrinting(*tables, *self._fates()))

    def reference(self) -> Transform:
        return each_line(partial(_cleaned, *self._fates()))

    def _fates(self) -> tuple[int, dict[int, int]]:
        """What becomes of a character by default, and of each code point that is an exception."""
        exceptions = {
            point: fate
            for fate, ranges in EXCEPTIONS.items()
            for ends in (entry.split("-") for entry in ranges.split())
            for point in range(int(ends[0], 16), int(ends[-1], 16) + 1)
        }
        return SPACE if self.spaces else DELETE, exceptions if self.dialect == "unicode" else {}


def _cleaned(usual: int, exceptions: dict[int, int], line: str) -> str:
    """One line without its non-printing characters. The arguments are the spec's `_fates`."""
    import regex

    from preproc.text.scripts import has_unspaced

    is_right_to_left = re.search(RIGHT_TO_LEFT, line)

    def replacement(match: "regex.Match[str]") -> str:
        fate = exceptions.get(ord(match[0]), usual)
        around = line[max(match.start() - 1, 0) : match.end() + 1]
        stays = (
            fate == KEEP
            or (fate == KEEP_BESIDE_UNSPACED and has_unspaced(around))
            or (fate == KEEP_WITH_RIGHT_TO_LEFT and is_right_to_left)
        )
        return match[0] if stays else " " if fate == SPACE else ""

    return regex.sub(r"\p{C}", replacement, line)
