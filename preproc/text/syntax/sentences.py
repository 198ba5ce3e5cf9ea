"""What a parser is shown of a line, and how its answer becomes a tree over the line's words."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from preproc.messages import warn
from preproc.text.entities import unescape
from preproc.text.sentencepiece.spelling import SPACE_MARK, join_pieces
from preproc.text.syntax.trees import Tree, escape_word, flat_tree

# A chart parser takes cubic time, and a longer line is seldom one sentence.
MAX_WORDS = 200

# A lone `@@` is a word, and joins nothing.
_BPE_JOINT = re.compile(r"(?<=\S)@@ ")
# A no-break space and its like belong to their word, as they do for subwords and dictionaries.
_WHOLE_WORD = re.compile(r"[^\t-\r\x1c-\x20]+")

# Takes sentences as lists of words. Returns for each a tree with a leaf for each word, or None.
Parser = Callable[[Sequence[Sequence[str]]], Sequence[Tree | None]]


def warn_of_flat_trees(counts: Counter[str]) -> None:
    """Warn if the `counts` of `parse_lines` show sentences that got no parse."""
    if flat := counts["too_long"] + counts["failed"]:
        warn(
            f"{flat:,} of {counts['sentences']:,} sentences got a flat tree: "
            f"{counts['too_long']:,} too long (over {MAX_WORDS} words), {counts['failed']:,} failed"
        )


def words_of(line: str) -> list[str]:
    """The words of a tokenized line, with subword pieces joined."""
    tokens = line.split()
    if tokens and tokens[0].startswith(SPACE_MARK):
        return join_pieces(line).split() or tokens
    return _BPE_JOINT.sub("", " ".join(tokens)).split()


def plain_word(word: str) -> str:
    """A token without Moses' escapes, as parsers were trained on."""
    return unescape(word.encode()).decode().replace("@-@", "-")


def parse_lines(
    parse: Parser, lines: Sequence[str], counts: Counter[str], joins_subwords: bool = True
) -> list[str]:
    """A bracketed tree for each line, and "" for a blank one.

    `counts` gains the "sentences", and those with a flat tree for being "too_long" or "failed".
    """
    sentences = [words_of(line) if joins_subwords else _WHOLE_WORD.findall(line) for line in lines]
    # A parser would cut a word at a no-break space, so it is shown none.
    shown = {
        index: ["".join(plain_word(word).split()) or "_" for word in words]
        for index, words in enumerate(sentences)
        if 0 < len(words) <= MAX_WORDS
    }
    trees = dict(zip(shown, parse(list(shown.values())), strict=True)) if shown else {}
    results = [""] * len(lines)
    for index, words in enumerate(sentences):
        if not words:
            continue
        counts["sentences"] += 1
        if tree := trees.get(index):
            for leaf, word in zip(tree.leaves(), words, strict=True):
                leaf.word = escape_word(word)
        else:
            tree = flat_tree(words)
            counts["failed" if index in shown else "too_long"] += 1
        results[index] = str(tree)
    return results
