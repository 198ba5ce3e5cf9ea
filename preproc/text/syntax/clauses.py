"""Projecting a verb and its dependents to a clause or a verb phrase."""

from preproc.text.syntax.dependencies import (
    AUXILIARIES,
    FINITE,
    PUNCTUATION,
    SUBJECTS,
    VERBS,
    Word,
    count_leading,
    phrase,
    split_coordination,
)
from preproc.text.syntax.trees import Tree

_WH_PHRASES = frozenset({"WHNP", "WHADVP", "WHADJP", "WHPP"})


def clause(verb: Word, leaf: Tree) -> Tree:
    """The clause or verb phrase that `verb` heads. Its dependents are already projected."""
    # Closing punctuation and coordinated clauses stay outside the verb phrase.
    body_end = len(verb.right) - count_leading(reversed(verb.right), PUNCTUATION)
    closing = verb.right[body_end:]
    right, clauses = _split_later_clauses(verb.right[:body_end])
    if _is_inverted_report(verb, right):
        return phrase("SINV", verb.left, phrase("VP", leaf), right, clauses, closing)
    opening, left = _split_opening(verb)
    front, predicate = _predicate(verb, leaf, left, right)
    if _is_bare_predicate(verb) and not opening:
        return phrase("VP", front, *predicate.children, clauses, closing)

    label = "SQ" if any(word.relation in AUXILIARIES for word in front) else "S"  # a question
    if opening:
        outer = "SBARQ" if verb.head is None and _is_wh(opening[-1]) else "SBAR"
        inner = phrase("SQ" if outer == "SBARQ" else label, front, predicate)
        return phrase(outer, opening, phrase("S", inner, clauses) if clauses else inner, closing)
    if clauses:
        lead = count_leading(front, ("``", "CC"))
        body = phrase("S", front[:lead], phrase(label, front[lead:], predicate), clauses, closing)
    elif (end := _end_of_earlier_clause(front)) > 0:
        body = phrase("S", front[:end], phrase(label, front[end:], predicate), closing)
    else:
        body = phrase(label, front, predicate, closing)
    return phrase("SBAR", body) if _lacks_complementizer(verb) else body


def _split_later_clauses(right: list[Word]) -> tuple[list[Word], list[Word]]:
    """Split the right dependents before the first conjunct that has its own subject."""
    for place, word in enumerate(right):
        if word.relation == "conj" and word.has(SUBJECTS):
            place -= count_leading(reversed(right[:place]), ("CC", ",", ":", "``", "''"))
            return right[:place], right[place:]
    return right, []


def _split_opening(verb: Word) -> tuple[list[Word], list[Word]]:
    """Split the left dependents after a complementizer or a fronted wh-phrase, if there is one."""
    end = 0
    for count, word in enumerate(verb.left, 1):
        if _is_wh(word) or word.relation == "mark":
            end = count
        if _is_wh(word) or word.relation in SUBJECTS | AUXILIARIES:
            break
    return verb.left[:end], verb.left[end:]


def _predicate(
    verb: Word, leaf: Tree, left: list[Word], right: list[Word]
) -> tuple[list[Word], Tree]:
    """The words before the verb phrase, and the verb phrase: one level for each auxiliary."""
    verbless = verb.kind not in VERBS
    # The verb phrase starts at the first word after the subject that belongs in it.
    start = len(left)
    for place in reversed(range(len(left))):
        if left[place].relation in SUBJECTS:
            break
        if left[place].relation in AUXILIARIES or left[place].in_predicate or verbless:
            start = place
    inner = left[start:]
    complements, joined, shared = split_coordination(right)
    # `has come and gone` shares its auxiliary, and `has come and will go` does not.
    below_auxiliary = bool(joined) and not any(
        word.relation == "conj" and (word.kind in FINITE or word.has(AUXILIARIES))
        for word in joined
    )
    auxiliaries = [place for place, word in enumerate(inner) if word.relation in AUXILIARIES]
    # The innermost phrase starts at `end`, and each auxiliary then wraps what follows it.
    end = auxiliaries[-1] + 1 if auxiliaries else 0
    while auxiliaries and end < len(inner) and not inner[end].in_predicate:
        end += 1
    tree = phrase(_label(verb), inner[end:], leaf, complements)
    if below_auxiliary:
        tree = phrase("VP", tree, joined, shared)
    for place in reversed(auxiliaries):
        place = 0 if place == auxiliaries[0] else place
        tree = phrase("VP", inner[place:end], tree)
        end = place
    if joined and not below_auxiliary:
        tree = phrase("VP", tree, joined, shared)
    return left[:start], tree


def _label(predicate: Word) -> str:
    """VP, or else NP or ADJP for the predicate of a small clause, as in `made it easy`."""
    if predicate.kind.startswith("NN"):
        return "NP"
    return "ADJP" if predicate.kind.startswith("JJ") else "VP"


def _is_wh(word: Word) -> bool:
    return word.trees[0].label in _WH_PHRASES


def _is_finite(verb: Word) -> bool:
    return verb.kind in FINITE or any(
        word.relation in AUXILIARIES and word.kind in FINITE for word in verb.left
    )


def _is_bare_predicate(verb: Word) -> bool:
    """Whether the verb heads a verb phrase with no clause around it."""
    if verb.has(SUBJECTS):
        return False
    if verb.relation == "acl":
        return not any(word.kind == "TO" for word in verb.left)
    return verb.relation in ("conj", "predicate")


def _is_inverted_report(verb: Word, right: list[Word]) -> bool:
    """Whether the subject follows the verb of speech, as in `"Yes," said the minister`."""
    return (
        bool(right)
        and right[0].relation in SUBJECTS
        and any(word.relation == "ccomp" for word in verb.left)
    )


def _end_of_earlier_clause(front: list[Word]) -> int:
    """Where the verb's own clause starts, if `;` or `, but` ties another one before it."""
    if not front or front[0].relation != "ccomp":
        return 0
    place = 1 + count_leading(front[1:], (",",))
    return place + 1 if place < len(front) - 1 and front[place].kind in (":", "CC") else 0


def _lacks_complementizer(verb: Word) -> bool:
    """Whether `that` is understood, as in `said he left` and `the man I saw`."""
    if verb.relation == "relcl":
        return True
    if verb.relation not in ("ccomp", "acl") or verb.head is None or not _is_finite(verb):
        return False
    between = [word for word in verb.head.right if word.index < verb.index]
    quoted = any(word.kind in ("``", ":") for word in between[-2:] + verb.left[:1])
    return not verb.precedes_head and not quoted
