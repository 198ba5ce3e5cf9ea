"""French: from Universal Dependencies, where content words are heads, to the English style."""

import re
from collections.abc import Sequence

from preproc.text.syntax.dependencies import (
    AUXILIARIES,
    SUBJECTS,
    VERBS,
    Language,
    Word,
    dependents,
    promote,
)

# The Penn tag for each universal tag. Any other counts as a noun.
_KINDS = {
    "ADJ": "JJ",
    "ADP": "IN",
    "ADV": "RB",
    "AUX": "VB",
    "CCONJ": "CC",
    "DET": "DT",
    "INTJ": "UH",
    "NUM": "CD",
    "PRON": "PRP",
    "PUNCT": ",",
    "SCONJ": "IN",
    "VERB": "VB",
}
_RELATIVE_PRONOUN = re.compile(r"qu[ie']|quoi|dont|où|(le|la|les|au|aux|du|des)quel(le)?s?")
_ELIDED = re.compile(r"[cdjlmnst]|\w*qu", re.IGNORECASE)
_RELATIONS = {
    "acl:relcl": "relcl",
    "aux:pass": "aux",
    "aux:tense": "aux",
    "expl:subj": "expl",
    "fixed": "case",
    "flat:foreign": "compound",
    "flat:name": "compound",
    "nmod": "dep",
    "nsubj:pass": "nsubj",
    "obj": "dobj",
}


def _respell(tokens: Sequence[str]) -> list[str]:
    """The tokens as the treebank has them: `l' eau`, where Moses cuts `l’eau` into three."""
    shown = [token.replace("’", "'") for token in tokens]
    for place in range(1, len(shown)):
        if shown[place] == "'" and _ELIDED.fullmatch(shown[place - 1]):
            shown[place - 1 : place + 1] = f"{shown[place - 1]}'", ""
    return shown


def _adapt(words: Sequence[Word]) -> None:
    for word in words:
        word.kind = _KINDS.get(word.tag, "NN")
        word.relation = _RELATIONS.get(word.relation, word.relation)
        if word.kind == "PRP" and _RELATIVE_PRONOUN.fullmatch(word.text.lower()):
            word.kind = "WP"
    for word in words:
        if word.relation == "cop" and word.head and word.precedes_head:
            _promote_copula(word, word.head, words)
    for word in reversed(words):
        if (
            word.tag == "ADP"
            and word.relation in ("case", "mark")
            and word.head
            and word.precedes_head
        ):
            promote(word, word.head, "pcomp" if word.head.kind in VERBS else "pobj", words)
    for word in words:
        head = word.head
        if head is None or not word.precedes_head:
            continue
        if head.relation == "conj" and head.head and word.relation in ("cc", "punct"):
            word.head = head.head
        elif head.kind in VERBS and word.relation not in SUBJECTS | AUXILIARIES:
            word.in_predicate = word.kind == "PRP" or word.text.lower() in ("ne", "n'")


def _promote_copula(copula: Word, predicate: Word, words: Sequence[Word]) -> None:
    """Make `est` the head in `il est grand`, with the dependents that belong to the clause."""
    promote(copula, predicate, "dep", words)
    copula.kind = "VB"
    # From the first further clause on, all dependents belong to the copula.
    of_clause = False
    for word in dependents(predicate, words):
        if word.index > predicate.index:
            of_clause |= word.relation in ("advcl", "parataxis") or (
                word.relation == "conj" and word.kind in VERBS
            )
        if of_clause or word.text in (".", "!", "?", "pas") or word.relation in SUBJECTS:
            word.head = copula


FRENCH = Language("fr_core_news_md", _respell, _adapt)
