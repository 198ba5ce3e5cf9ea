"""Projecting the phrases that no verb heads, such as NP, PP, ADJP and ADVP."""

from itertools import takewhile

from preproc.text.syntax.dependencies import PUNCTUATION, VERBS, Word, phrase, split_coordination
from preproc.text.syntax.trees import Tree

_FUNCTION_WORDS = frozenset(
    {"aux", "auxpass", "case", "cc", "det", "mark", "neg", "preconj", "predet", "punct", "quantmod"}
)
_NOUN_MODIFIERS = frozenset({"amod", "compound", "nmod", "nummod"})
_NOMINAL = frozenset({"nsubj", "nsubjpass", "dobj", "pobj", "expl", "appos", "poss", "attr"})
_ADJECTIVE_PHRASE_PARTS = frozenset({"advmod", "conj", "dobj", "prep"})
_WH_WORDS = frozenset({"WDT", "WP", "WP$", "WRB"})
_PREPOSITIONS = frozenset({"prep", "agent"})


def verbless_phrase(word: Word, leaf: Tree) -> list[Tree]:
    """The phrase that `word` heads, or loose leaves where the treebank leaves it flat."""
    right, joined, shared = split_coordination(word.right)
    label = _label(word)
    if not label:
        return [*phrase("", word.left, leaf, right, _loosened(joined), shared).children]
    if label in ("NP", "PP", "ADJP", "ADVP") and _is_wh(word):
        label = f"WH{label}"
    if not joined:
        return [_simple_phrase(label, word, leaf, right)]
    conjuncts = [other for other in joined if other.relation == "conj"]
    same = all(other.trees[0].label == label for other in conjuncts)
    if same and not right and _is_flat_coordination(conjuncts):
        whole = phrase(label, word.left, leaf, _loosened(joined))
    else:
        whole = phrase(label if same else "UCP", _simple_phrase(label, word, leaf, right), joined)
    return [_extended(whole, shared)]


def _simple_phrase(label: str, word: Word, leaf: Tree, right: list[Word]) -> Tree:
    """The phrase of a word with its left dependents and those in `right`, without conjuncts."""
    if label != "NP":
        return phrase(label, word.left, leaf, right)
    end = len([*takewhile(_joins_base, right)])
    inner: list[Tree | list[Word]] = [word.left, leaf]
    if word.kind == "CD" and any(other.relation in ("quantmod", "compound") for other in word.left):
        inner = [phrase("QP", *inner)]
    base = phrase("NP", *inner, right[:end])
    return _extended(base, right[end:])


def _joins_base(word: Word) -> bool:
    """Whether a word after a noun is part of the noun's innermost phrase."""
    if word.kind in PUNCTUATION:
        return word.kind == "''"
    if word.relation == "acl":
        return word.trees[0].label in ("S", "SBAR")
    return word.relation in ("case", "nummod", "compound", "amod") and not word.trees[0].children


def _extended(base: Tree, after: list[Word]) -> Tree:
    """The phrase with words added after it. More than punctuation needs a new bracket."""
    if all(word.kind in PUNCTUATION for word in after):
        return phrase(base.label, *base.children, after)
    return phrase(base.label, base, after)


def _is_flat_coordination(conjuncts: list[Word]) -> bool:
    """Whether the conjuncts are single words, with no inner brackets: `(NP cats and dogs)`."""
    return not any(word.left or word.right or word.kind == "PRP" for word in conjuncts)


def _loosened(joined: list[Word]) -> list[Word]:
    """Take the brackets off conjuncts that are single words."""
    for word in joined:
        if not word.left and not word.right:
            word.trees = word.trees[0].leaves()
    return joined


def _label(word: Word) -> str:
    """The phrase's label, or "" if the word and its dependents get no bracket."""
    alone = not word.left and not word.right
    relation, kind = word.relation, word.kind
    above = word.head.kind if word.head else ""
    if relation == "neg" and word.text == "never":
        return "ADVP"
    if relation in _FUNCTION_WORDS:
        return ""
    if relation == "prt":
        return "PRT"
    if relation == "poss":
        return "" if alone else "NP"
    if relation in _NOUN_MODIFIERS and word.precedes_head:
        if relation == "nummod":
            return "" if alone else "QP"
        return "ADJP" if relation == "amod" and word.has(_ADJECTIVE_PHRASE_PARTS) else ""
    if relation in _NOUN_MODIFIERS and alone:
        return ""
    if relation in _PREPOSITIONS or word.has({"pobj", "pcomp"}):
        return "PP"
    if relation in _NOMINAL and not (relation == "attr" and kind.startswith("JJ")):
        return "NP"
    if kind in PUNCTUATION:
        return ""
    # A lone adverb has no bracket, as in `very good`, unless it is a verb's or follows its noun.
    is_attached = above not in VERBS and (word.precedes_head or not above.startswith("NN"))
    if relation == "advmod" and alone and kind != "WRB" and is_attached:
        return ""
    if relation == "advmod" or kind.startswith("RB") or kind == "WRB":
        return "ADVP"
    if kind.startswith("JJ") or kind in VERBS:
        return "NP" if word.has({"det"}) else "ADJP"
    return {"IN": "PP", "TO": "PP", "UH": "INTJ", "RP": "PRT"}.get(kind, "NP")


def _is_wh(word: Word) -> bool:
    """Whether the phrase opens a relative clause or a question."""
    if word.kind in _WH_WORDS:
        return True
    if word.relation in _PREPOSITIONS:
        return any(other.trees[0].label == "WHNP" for other in word.right[:1])
    return any(other.kind in _WH_WORDS for other in word.left[:1])
