"""A dependency tree, and the moves that prepare it for projection."""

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
    tag: str  # as the model gave it, which the leaf shows
    kind: str  # a Penn tag
    relation: str
    head: "Word | None" = field(default=None, repr=False)
    # Whether it precedes its verb, yet belongs in the verb phrase: a clitic, or a German object.
    in_predicate: bool = False
    # Filled in by the projection: the words below this one, and what the whole subtree became.
    left: list["Word"] = field(default_factory=list, repr=False)
    right: list["Word"] = field(default_factory=list, repr=False)
    trees: list[Tree] = field(default_factory=list, repr=False)

    def has(self, relations: Iterable[str]) -> bool:
        """Whether a dependent of this word has one of the relations."""
        return any(word.relation in relations for word in self.left + self.right)


@dataclass(frozen=True)
class Language:
    """What the built-in parser must know of a language."""

    # The name of the default spaCy model.
    model: str
    # Spells each token as the model's treebank does. Spaces cut it into several, and an empty
    # string says that it was joined to the one before.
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


def promote(word: Word, relation: str, words: Sequence[Word]) -> None:
    """Swap a function word with its head, which gets `relation`. Earlier siblings move up too."""
    below = word.head
    assert below is not None
    for sibling in dependents(below, words):
        if sibling.index < word.index:
            sibling.head = word
    word.head, word.relation, word.in_predicate = below.head, below.relation, below.in_predicate
    below.head, below.relation, below.in_predicate = word, relation, False


def flatten_coordination(words: Sequence[Word]) -> None:
    """Hang a chain of conjuncts, and what stands between them, from the first.

    A chain stays nested where a clause is followed by a verb that shares its subject.
    """
    for word in words:
        if word.relation != "conj" or word.head is None or word.head.index > word.index:
            continue
        below = dependents(word, words)
        right = [other for other in below if other.index > word.index]
        joined = split_coordination(right)[1]
        if any(other.relation in SUBJECTS for other in below) and not any(
            other.relation in SUBJECTS and other.head in joined for other in words
        ):
            continue
        for other in right:
            if joined and other.index >= joined[0].index:
                other.head = word.head


def split_coordination(right: list[Word]) -> tuple[list[Word], list[Word], list[Word]]:
    """Split a word's right dependents into those before, within and after a coordination."""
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
            (high - low, word.index)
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
        word = words[min(crossing)[1]]
        assert word.head is not None
        word.head = word.head.head


def loose_punctuation(words: Sequence[Word]) -> set[Word]:
    """The marks that may be moved freely, since nothing depends on them."""
    marks = {word for word in words if word.relation == "punct" and word.head}
    return marks - {word.head for word in words}


def ancestors(word: Word) -> list[Word]:
    """The word and all above it, up to the root."""
    path = [word]
    while head := path[-1].head:
        path.append(head)
    return path
