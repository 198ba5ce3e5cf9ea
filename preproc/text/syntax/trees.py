"""Penn-bracketed trees. Nothing here recurses, so a tree may have any depth."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

ROOT = "ROOT"
UNKNOWN_TAG = "XX"
# What treebanks and parsers call the outermost bracket.
_ROOT_LABELS = frozenset({"", ROOT, "TOP", "S1", "VROOT"})
# Only ASCII blanks separate: CoreNLP writes `1 1/2` as one leaf, with a no-break space.
_TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)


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


def restore_brackets(text: str) -> str:
    return re.sub("-[LR]RB-", lambda match: "(" if match[0] == "-LRB-" else ")", text)


def flat_tree(words: Iterable[str]) -> Tree:
    """The tree of a sentence that has no parse."""
    leaves = [Tree(UNKNOWN_TAG, word=escape_brackets(word)) for word in words]
    return Tree(ROOT, [Tree("X", leaves)])


def read_tree(line: str) -> Tree:
    """Read one tree. Its top is always ROOT, and a word with no tag of its own gets one."""
    tree: Tree | None = None
    unclosed: list[_Bracket] = []
    previous = ""
    for match in _TOKEN.finditer(line):
        token = match[0]
        if token == "(" and tree is None:
            unclosed.append(_Bracket(match.start() + 1))
        elif not unclosed:
            where = "before the tree's first bracket" if tree is None else "after the tree's end"
            raise MalformedTree(f"{token[:20]!r} in column {match.start() + 1} stands {where}")
        elif token == ")":
            node = unclosed.pop().close(outermost=not unclosed)
            if unclosed:
                unclosed[-1].items.append(node)
            else:
                tree = node
        elif previous == "(":
            unclosed[-1].label = token
        else:
            unclosed[-1].items.append(token)
        previous = token
    if unclosed:
        raise MalformedTree(f"the bracket in column {unclosed[-1].column} is never closed")
    if tree is None:
        raise MalformedTree("there is no tree")
    return tree


@dataclass(slots=True)
class _Bracket:
    """A bracket that is being read."""

    column: int
    label: str = ""
    items: list[Tree | str] = field(default_factory=list)

    def close(self, outermost: bool) -> Tree:
        if not self.items:
            raise MalformedTree(f"the bracket in column {self.column} holds no word")
        if self.label == ROOT or (outermost and self.label in _ROOT_LABELS):
            return Tree(ROOT, self._children())
        if not self.label:
            raise MalformedTree(f"the bracket in column {self.column} has no label")
        if len(self.items) == 1 and isinstance(self.items[0], str):
            node = Tree(self.label, word=self.items[0])
        else:
            node = Tree(self.label, self._children())
        return Tree(ROOT, [node]) if outermost else node

    def _children(self) -> list[Tree]:
        return [
            Tree(UNKNOWN_TAG, word=item) if isinstance(item, str) else item for item in self.items
        ]
