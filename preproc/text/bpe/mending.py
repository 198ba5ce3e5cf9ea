"""What the lossless dialect changes in subword-nmt's subwords of a word, in both engines."""

from collections.abc import Iterator
from itertools import chain

from preproc.text.bpe.options import SegmenterOptions


def unambiguous(subword: str, separator: str) -> list[str]:
    """A word's last subword, split so that no separator ends it: `x@@` gives `x@` and `@`.

    Undoing BPE would otherwise join the word to the next. Where the separator is one character,
    only an empty subword can end such a word.
    """
    if not (separator and subword.endswith(separator)):
        return [subword]
    return [subword[:-1], subword[-1]] if len(separator) > 1 else [subword, ""]


class Mender:
    """Takes one segmented word, such as `ca@@ ts`, and splits it further where it must.

    That is at an ending that looks like a separator, and with `only_known` in unknown subwords.
    """

    def __init__(self, options: SegmenterOptions) -> None:
        self._separator, self._ambiguous = options.separator, options.ambiguous_ending
        self._known = {known.decode() for known in options.vocabulary if options.only_known}

    def __call__(self, segmented: bytes) -> bytes:
        joint = f"{self._separator} "
        subwords = segmented.decode().split(joint)
        if self._known:
            # Undoing a merge of version 0.1 can leave an empty subword, which no id can store.
            subwords = [*filter(None, subwords)]
        subwords[-1:] = unambiguous(subwords[-1], self._ambiguous)
        if self._known:
            endings = [self._separator] * (len(subwords) - 1) + [""]
            subwords = [*chain(*map(self._known_parts, subwords, endings))]
        return joint.join(subwords).encode()

    def _known_parts(self, subword: str, ending: str) -> Iterator[str]:
        """Split greedily: each part is the longest known prefix of the rest, or else one letter."""
        while len(subword) > 1 and subword + ending not in self._known:
            sizes = range(len(subword) - 1, 1, -1)
            size = next((n for n in sizes if subword[:n] + self._separator in self._known), 1)
            yield subword[:size]
            subword = subword[size:]
        yield subword
