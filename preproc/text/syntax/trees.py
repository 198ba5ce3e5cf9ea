"""Penn-bracketed trees. Nothing here recurses, so a tree may have any depth."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

ROOT = "ROOT"
UNKNOWN_TAG = "XX"
# What treebanks and parsers call the outermost bracket.
_ROOT_LABELS = frozenset({"", ROOT, "TOP", "S1", "VROOT"})
# A bracket or a word, and after an opening bracket its label. Only ASCII blanks separate: CoreNLP
# writes `1 1/2` as one leaf, with a no-break space.
_TOKEN = re.compile(r"([()]|[^()\s]+)(?:(?<=\()\s*([^()\s]*))?", re.ASCII)


class MalformedTree(ValueError):
    """A line that is not exactly one bracketed tree."""


@dataclass(eq=False, repr=False, slots=True)
class Tree:
    """A phrase with its children, or a leaf: a tag with its word."""

    label: str
    children: Sequence["Tree"] = ()
    word: str = ""

    def nodes(self) -> Iterator["Tree"]:
        """Every node, each before its children, from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def leaves(self) -> list["Tree"]:
        return [node for node in self.nodes() if not node.children]

    def __str__(self) -> str:
        parts: list[str] = []
        pending: list[Tree | None] = [self]
        while pending:
            node = pending.pop()
            if node is None:
                parts.append(")")
            elif node.children:
                parts.append(f" ({node.label}")
                pending.append(None)
                pending.extend(reversed(node.children))
            else:
                parts.append(f" ({node.label} {node.word})")
        return "".join(parts)[1:]


def escape_brackets(text: str) -> str:
    return text.replace("(", "-LRB-").replace(")", "-RRB-")


def escape_word(word: str) -> str:
    """A word as a leaf. A no-break space in it becomes `-U+00A0-`, or readers would cut there."""
    return re.sub(r"\s", lambda space: f"-U+{ord(space[0]):04X}-", escape_brackets(word))


def restore_word(leaf: str) -> str:
    """Undo `escape_word`."""
    word = re.sub("-[LR]RB-", lambda match: "(" if match[0] == "-LRB-" else ")", leaf)
    return re.sub(
        r"-U\+(0085|00A0|1680|20[0-5][0-9A-F]|3000)-", lambda code: chr(int(code[1], 16)), word
    )


def flat_tree(words: Iterable[str]) -> Tree:
    """The tree of a sentence that has no parse."""
    leaves = [Tree(UNKNOWN_TAG, word=escape_word(word)) for word in words]
    return Tree(ROOT, [Tree("X", leaves)])


def read_tree(line: str) -> Tree:
    """Read one tree. Its top is always ROOT, and a word without a tag gets UNKNOWN_TAG."""
    tree: Tree | None = None
    # Each open bracket's column and label, and the trees and words in it so far.
    unclosed: list[tuple[int, str, list[Tree | str]]] = []
    for match in _TOKEN.finditer(line):
        token, label = match.groups()
        if token == "(" and tree is None:
            unclosed.append((match.start() + 1, label, []))
        elif not unclosed:
            where = "before the tree's first bracket" if tree is None else "after the tree's end"
            raise MalformedTree(f"{token[:20]!r} in column {match.start() + 1} stands {where}")
        elif token != ")" or len(unclosed) > 1:
            item = _node(*unclosed.pop()) if token == ")" else token
            unclosed[-1][-1].append(item)
        else:
            column, label, items = unclosed.pop()
            tree = _node(column, ROOT if label in _ROOT_LABELS else label, items)
    if unclosed:
        raise MalformedTree(f"the bracket in column {unclosed[-1][0]} is never closed")
    if tree is None:
        raise MalformedTree("there is no tree")
    return tree if tree.label == ROOT else Tree(ROOT, [tree])


def _node(column: int, label: str, items: list[Tree | str]) -> Tree:
    """The leaf or phrase of a closed bracket."""
    if not items:
        raise MalformedTree(f"the bracket in column {column} holds no word")
    if not label:
        raise MalformedTree(f"the bracket in column {column} has no label")
    if len(items) == 1 and isinstance(items[0], str) and label != ROOT:
        return Tree(label, word=items[0])
    return Tree(
        label, [Tree(UNKNOWN_TAG, word=item) if isinstance(item, str) else item for item in items]
    )
