"""What a parser is shown of a line, and how its answer becomes a tree over the line's words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from preproc.messages import warn
from preproc.text.entities import ESCAPES
from preproc.text.sentencepiece import SPACE_MARK
from preproc.text.sentencepiece.spelling import join_pieces
from preproc.text.syntax.trees import Tree, escape_brackets, flat_tree

# A chart parser takes cubic time, and a longer line is seldom one sentence.
MAX_WORDS = 200

_MOSES_ESCAPES = {entity: character for character, entity in ESCAPES.items()} | {"@-@": "-"}
_MOSES_ESCAPE = re.compile("|".join(_MOSES_ESCAPES))
# A lone `@@` is a word, and joins nothing.
_BPE_JOINT = re.compile(r"(?<=\S)@@ ")


class Parser(Protocol):
    def parse(self, sentences: Sequence[Sequence[str]]) -> Sequence[Tree | None]:
        """Return a tree for each sentence, with a leaf for each word, or None where it failed."""


@dataclass
class ParseCounts:
    """How many lines held a sentence, and how many of those got a flat tree."""

    sentences: int = 0
    too_long: int = 0
    failed: int = 0

    def update(self, other: "ParseCounts") -> None:
        self.sentences += other.sentences
        self.too_long += other.too_long
        self.failed += other.failed

    def warn(self) -> None:
        if flat := self.too_long + self.failed:
            warn(
                f"{flat:,} of {self.sentences:,} sentences got a flat tree: "
                f"{self.too_long:,} too long (over {MAX_WORDS} words), {self.failed:,} failed"
            )


def words_of(line: str) -> list[str]:
    """The words of a tokenized line, with subword pieces joined."""
    tokens = line.split()
    if tokens and tokens[0].startswith(SPACE_MARK):
        return join_pieces(line).split() or tokens
    return _BPE_JOINT.sub("", " ".join(tokens)).split()


def unescape(word: str) -> str:
    return _MOSES_ESCAPE.sub(lambda escape: _MOSES_ESCAPES[escape[0]], word)


def parse_lines(
    parser: Parser, lines: Sequence[str], counts: ParseCounts, joins_subwords: bool = True
) -> list[str]:
    """A bracketed tree for each line, and nothing for a blank one."""
    sentences = [words_of(line) if joins_subwords else line.split() for line in lines]
    shown = {
        index: [unescape(word) for word in words]
        for index, words in enumerate(sentences)
        if 0 < len(words) <= MAX_WORDS
    }
    trees = dict(zip(shown, parser.parse(list(shown.values())), strict=True)) if shown else {}
    results = [""] * len(lines)
    for index, words in enumerate(sentences):
        if not words:
            continue
        counts.sentences += 1
        if tree := trees.get(index):
            for leaf, word in zip(tree.leaves(), words, strict=True):
                leaf.word = escape_brackets(word)
        else:
            tree = flat_tree(words)
            counts.failed += index in shown
            counts.too_long += index not in shown
        results[index] = str(tree)
    return results
