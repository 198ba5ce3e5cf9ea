"""Segmenting around protected matches, which may end in the separator themselves."""

from preproc.text.bpe.mending import unambiguous
from preproc.text.bpe.options import SEPARATOR
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.protection.shield import Shield

JOINT = f"{SEPARATOR} "
SPLIT_SEPARATOR = JOINT.join(unambiguous(SEPARATOR, SEPARATOR))


class SubwordShield(Shield):
    """Splits an `@@` that ends a word of a match, since undoing BPE would take it for a joint."""

    def _restore(self, line: str, pieces: list[str], index: int, first_line: int) -> str:
        for at, after in zip(range(1, len(pieces), 2), line.split(PLACEHOLDER)[1:], strict=True):
            match = pieces[at].replace(JOINT, f"{SPLIT_SEPARATOR} ")
            ends_word = not after.startswith(JOINT)
            pieces[at] = JOINT.join(unambiguous(match, SEPARATOR)) if ends_word else match
        return super()._restore(line, pieces, index, first_line)
