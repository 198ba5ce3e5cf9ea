"""English: the projection reads this model's labels, so only its usual slips need mending."""

import re
from collections.abc import Sequence

from preproc.text.syntax.dependencies import (
    AUXILIARIES,
    SUBJECTS,
    VERBS,
    Language,
    Word,
    ancestors,
    attach,
    dependents,
)

_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")
_NOUN_PHRASE_SPINE = frozenset({"ROOT", "prep", "pobj", "conj"})
_HYPHENATED = re.compile(r"\w+(-[^\W\d]+){1,4}")
_CLITICS = frozenset({"s", "t", "re", "ve", "ll", "d", "m"})


def _respell(tokens: Sequence[str]) -> list[str]:
    """The tokens as the treebank has them: `do n't` and `well - known`.

    Moses cuts `don't` into `don 't` and `don’t` into three, and leaves `well-known` whole.
    """
    shown = [token.translate(_PLAIN_MARKS) for token in tokens]
    for place in range(1, len(shown)):
        following = shown[place + 1] if place + 1 < len(shown) else ""
        if tokens[place] == "’" and following.lower() in _CLITICS:
            shown[place : place + 2] = f"'{following}", ""
        stem = shown[place - 1]
        if shown[place].lower() == "'t" and len(stem) > 1 and stem[-1] in "nN":
            shown[place - 1 : place + 1] = stem[:-1], stem[-1] + shown[place]
    return [token.replace("-", " - ") if _HYPHENATED.fullmatch(token) else token for token in shown]


def _adapt(words: Sequence[Word]) -> None:
    _trust_relations_over_tags(words)
    _join_close_appositions(words)
    _join_two_word_prepositions(words)
    _find_main_verb(words)


def _trust_relations_over_tags(words: Sequence[Word]) -> None:
    """Make the head of an auxiliary a verb, and the adverb in `a lot` a noun."""
    for word in words:
        head = word.head
        if head and word.relation in AUXILIARIES and head.kind not in VERBS:
            head.kind = "VB"
        elif head and word.relation == "det" and head.relation == "advmod" and word.text == "a":
            head.kind, head.relation = "NN", "npadvmod"


def _join_close_appositions(words: Sequence[Word]) -> None:
    """Make `his partner Alan` one flat noun phrase."""
    for word in words:
        head = word.head
        if word.relation != "appos" or head is None or not word.kind.startswith("NN"):
            continue
        between = words[head.index + 1 : word.index]
        if head.index < word.index and all(other.relation == "compound" for other in between):
            attach(dependents(head, words), word)
            word.head, word.relation = head.head, head.relation
            head.head, head.relation = word, "compound"


def _join_two_word_prepositions(words: Sequence[Word]) -> None:
    """Make `because of` one preposition."""
    for word in words:
        if word.relation == "pcomp" and word.kind == "IN" and not dependents(word, words):
            word.relation = "case"


def _find_main_verb(words: Sequence[Word]) -> None:
    """Make the verb the root where the model took a caption, `A dog runs`, for a noun phrase."""
    root = ancestors(words[0])[-1]
    if not root.kind.startswith("NN") or any(
        word.relation in SUBJECTS for word in dependents(root, words)
    ):
        return
    # The verb may be the root itself, or lie below it through prepositions and conjuncts.
    spine = [
        word
        for word in words[root.index :]
        if all(above.relation in _NOUN_PHRASE_SPINE for above in ancestors(word)[1:])
    ]
    for word in spine:
        if _unmask_verb(word, words):
            break
    else:
        participles = [word for word in spine if word.kind == "VBG" and word.relation == "acl"]
        if not participles:
            return
        word = participles[-1]
    subject = ancestors(words[0])[-1]
    for other in words[word.index + 1 :]:
        if other.head and other.head.index < word.index:
            other.head = word
            if other.relation == "acl":
                other.relation = "advcl"
    subject.head, subject.relation = word, "nsubj"
    word.head, word.relation = None, "ROOT"


def _unmask_verb(word: Word, words: Sequence[Word]) -> bool:
    """Retag `runs` in `a dog runs` as a verb, and let `dog` head the phrase. True if it did."""
    noun = words[word.index - 1]
    if word.relation not in ("ROOT", "pobj", "conj") or noun.head is not word or noun.kind != "NN":
        return False
    before = [other for other in dependents(word, words) if other.index < noun.index]
    singular = any(other.text.lower() in ("a", "an", "one") for other in before)
    if not (word.kind == "VBZ" or (word.kind == "NNS" and singular)):
        return False
    attach(before, noun)
    noun.head, noun.relation = word.head, word.relation
    word.head = noun
    word.tag = word.kind = "VBZ"
    for other in dependents(word, words):
        if other.relation == "appos":
            other.relation = "dobj"
    return True


ENGLISH = Language("en_core_web_sm", _respell, _adapt)
