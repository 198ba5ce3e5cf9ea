"""German: from the TIGER treebank's tags and relations to the English model's."""

from collections.abc import Sequence

from preproc.text.syntax.dependencies import (
    FINITE,
    VERBS,
    Language,
    Word,
    dependents,
    lift_crossing_arcs,
    promote,
)

# The STTS tags that each Penn tag stands for. Any other counts as a noun.
_TAGS_OF_KIND = {
    "VBZ": "VAFIN VMFIN VVFIN VAIMP VVIMP",
    "VB": "VAINF VMINF VVINF VVIZU",
    "VBN": "VAPP VMPP VVPP",
    "JJ": "ADJA ADJD",
    "RB": "ADV PROAV PTKA PTKNEG",
    "IN": "APPO APPR APPRART APZR KOKOM KOUI KOUS",
    "DT": "ART PDAT PIAT PPOSAT",
    "PRP": "PPER PRF",
    "WP": "PRELS PWS",
    "WP$": "PRELAT PWAT",
    "WRB": "PWAV",
    "CD": "CARD",
    "CC": "KON",
    "UH": "ITJ PTKANT",
    "RP": "PTKVZ",
    "TO": "PTKZU",
    ",": "$,",
    ".": "$.",
    ":": "$(",
}
_KINDS = {tag: kind for kind, tags in _TAGS_OF_KIND.items() for tag in tags.split()}
_RELATIONS = {
    "ac": "case",
    "adc": "compound",
    "app": "appos",
    "avc": "advmod",
    "cd": "cc",
    "cj": "conj",
    "cm": "case",
    "cp": "mark",
    "da": "dobj",
    "ep": "expl",
    "ju": "cc",
    "ng": "neg",
    "nmc": "compound",
    "oa": "dobj",
    "og": "dobj",
    "pm": "case",
    "pnc": "compound",
    "punct": "punct",
    "rc": "relcl",
    "sb": "nsubj",
    "svp": "prt",
    "uc": "compound",
}


def _adapt(words: Sequence[Word]) -> None:
    for word in words:
        word.kind = _KINDS.get(word.tag, "NN")
    for word in words:
        if word.head is not None:
            word.relation = _relation(word, word.head)
    for word in words:
        # TIGER hangs a conjunct from its conjunction, and `als` and `wie` from their noun.
        head = word.head
        if head and head.head and head.relation == "cc" and head.index < word.index:
            word.head = head.head
        elif head and word.tag == "KOKOM" and word.relation == "case" and word.precedes_head:
            if head.kind in VERBS:
                word.relation = "mark"
            else:
                promote(word, head, "pobj", words)
    lift_crossing_arcs(words)
    for word in words:
        if word.kind in VERBS:
            _mark_middle_field(word, words)


def _relation(word: Word, head: Word) -> str:
    """The English relation for the word's TIGER relation."""
    if word.relation in _RELATIONS:
        return _RELATIONS[word.relation]
    if word.relation == "nk":
        if head.kind == "IN":
            return "pobj"
        return {"DT": "det", "WP$": "det", "JJ": "amod", "CD": "nummod"}.get(word.kind, "compound")
    if word.relation == "ag":
        return "poss" if word.precedes_head else "appos"
    if word.kind in VERBS:
        if word.relation == "oc" and word.kind not in FINITE and head.tag.startswith(("VA", "VM")):
            return "predicate"
        return "advcl"
    if word.kind == "IN":
        return "prep"
    return "advmod" if word.relation == "mo" and word.kind in ("JJ", "RB", "WRB") else "dep"


def _mark_middle_field(verb: Word, words: Sequence[Word]) -> None:
    """If the verb comes last, put the words between it and the subject into its phrase."""
    left = dependents(verb, words[: verb.index])
    subordinate = verb.relation == "relcl" or any(word.relation == "mark" for word in left)
    if subordinate or verb.kind not in FINITE:
        for word in left:
            word.in_predicate = word.relation != "punct"


GERMAN = Language("de_core_news_sm", list, _adapt)
