"""A dependency tree, and the rearrangements that prepare it for projection to phrases.

A sentence is a list of `Word`s, each of which points at its head.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile

from preproc.text.syntax.trees import Tree

PUNCTUATION = frozenset({",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"})
FINITE = frozenset({"VBD", "VBP", "VBZ", "MD"})
VERBS = FINITE | {"VB", "VBG", "VBN"}
SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"})
AUXILIARIES = frozenset({"aux", "auxpass"})


@dataclass(eq=False)
class Word:
    """A node of a dependency tree. `kind` and `relation` use English labels in any language."""

    index: int
    text: str
    tag: str  # the model's tag, which the tree's leaf gets
    kind: str  # the nearest Penn tag, which the rules look at
    relation: str
    head: "Word | None" = field(default=None, repr=False)
    # Whether it precedes its verb, yet belongs in the verb phrase: a clitic, or a German object.
    in_predicate: bool = False
    # Filled in by the projection: the dependents on each side, and the trees over its subtree.
    left: list["Word"] = field(default_factory=list, repr=False)
    right: list["Word"] = field(default_factory=list, repr=False)
    trees: list[Tree] = field(default_factory=list, repr=False)

    @property
    def precedes_head(self) -> bool:
        return self.head is not None and self.index < self.head.index

    def has(self, relations: Iterable[str]) -> bool:
        """Whether a dependent of this word has one of the relations."""
        return any(word.relation in relations for word in self.left + self.right)


@dataclass(frozen=True)
class Language:
    """What the built-in parser must know of a language."""

    # The name of the default spaCy model.
    model: str
    # Returns a string for each token, spelled as in the model's treebank. A string with spaces
    # cuts the token into several, and an empty one means that it was joined to the token before.
    respell: Callable[[Sequence[str]], list[str]]
    # Rewrites kinds, relations and heads in the style of the English model.
    adapt: Callable[[Sequence[Word]], None]


def phrase(label: str, *parts: Tree | Iterable[Word]) -> Tree:
    """A phrase whose children are these trees, and the `trees` of these runs of words."""
    children: list[Tree] = []
    for part in parts:
        children += [part] if isinstance(part, Tree) else chain(*(word.trees for word in part))
    return Tree(label, children)


def count_leading(words: Iterable[Word], kinds: Container[str]) -> int:
    """How many of the words, from the first on, have one of these kinds."""
    return len([*takewhile(lambda word: word.kind in kinds, words)])


def dependents(head: Word, words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.head is head]


def attach(words: Iterable[Word], head: Word) -> None:
    """Make the words dependents of `head`."""
    for word in words:
        word.head = head


def promote(word: Word, below: Word, relation: str, words: Sequence[Word]) -> None:
    """Swap a function word with its head `below`, which gets `relation`.

    The dependents that precede the function word move up with it.
    """
    attach(dependents(below, words[: word.index]), word)
    word.head, word.relation, word.in_predicate = below.head, below.relation, below.in_predicate
    below.head, below.relation, below.in_predicate = word, relation, False


def flatten_coordination(words: Sequence[Word]) -> None:
    """Hang a chain of conjuncts, and what stands between them, from the first.

    A chain stays nested where a clause is followed by a verb that shares its subject.
    """
    for word in words:
        if word.relation == "conj" and word.head and not word.precedes_head:
            _, joined, shared = split_coordination(dependents(word, words[word.index :]))
            with_subjects = {other.head for other in words if other.relation in SUBJECTS}
            if word not in with_subjects or not with_subjects.isdisjoint(joined):
                attach(joined + shared, word.head)


def split_coordination(right: list[Word]) -> tuple[list[Word], list[Word], list[Word]]:
    """Split a word's right dependents into those before, within and after a coordination.

    For `ate` in `ate fish and drank today`, these may be `fish`, `and drank`, and `today`.
    """
    places = [place for place, word in enumerate(right) if word.relation == "conj"]
    if not places:
        return right, [], []
    start, end = places[0], places[-1] + 1
    start = next((place for place in range(start) if right[place].relation == "cc"), start)
    start -= count_leading(reversed(right[:start]), (",", ":"))
    return right[:start], right[start:end], right[end:]


def lift_crossing_arcs(words: Sequence[Word]) -> None:
    """Move words up, the shortest arc first, until every subtree covers an unbroken run.

    Punctuation is passed over: it should break up no phrase, and is attached anew afterwards.
    """
    while True:
        marks = loose_punctuation(words)
        above = [set(ancestors(word)) for word in words]
        crossing = [
            (high - low, word.index, word.head.head)
            for word in words
            if word.head is not None and word not in marks
            for low, high in [sorted((word.index, word.head.index))]
            if any(
                word.head not in above[between.index] and between not in marks
                for between in words[low + 1 : high]
            )
        ]
        if not crossing:
            return
        _, index, grandparent = min(crossing)
        words[index].head = grandparent


def loose_punctuation(words: Sequence[Word]) -> set[Word]:
    """The punctuation marks that may be moved freely, since nothing depends on them."""
    marks = {word for word in words if word.relation == "punct" and word.head}
    return marks - {word.head for word in words}


def ancestors(word: Word) -> list[Word]:
    """The word and all above it, up to the root."""
    path = [word]
    while head := path[-1].head:
        path.append(head)
    return path
