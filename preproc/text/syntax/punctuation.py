"""Moving punctuation between phrases. Dependency treebanks hang it from the nearest word."""

from collections.abc import Sequence

from preproc.text.syntax.dependencies import Word, ancestors, dependents, loose_punctuation

_CLOSING = {"(": ")", "[": "]", "„": "“", "‚": "‘", "«": "»", "»": "«", "“": "”", '"': '"'}


def reattach_punctuation(words: Sequence[Word]) -> None:
    """Hang each mark from the lowest word above both its neighbours. No other arcs may cross."""
    marks = loose_punctuation(words) | {word for word in words if _dangles(word, words)}
    others = [word for word in words if word not in marks]
    root = ancestors(others[0])[-1]
    before: Word | None = None
    waiting: list[Word] = []
    for word in words:
        if word in marks:
            word.head = root
            waiting.append(word)
            continue
        if before and waiting:
            above = set(ancestors(before))
            shared = next(other for other in ancestors(word) if other in above)
            for mark in waiting:
                mark.head = shared
        before, waiting = word, []

    unclosed: list[Word] = []
    for word in words:
        if word not in marks:
            continue
        if unclosed and _CLOSING[unclosed[-1].text] == word.text:
            _enclose(unclosed.pop(), word, words, marks)
        elif word.text in _CLOSING:
            unclosed.append(word)


def _dangles(word: Word, words: Sequence[Word]) -> bool:
    """Whether the word is a conjunction whose second half the model put elsewhere."""
    if word.relation != "cc" or word.head is None or word.index < word.head.index:
        return False
    later = dependents(word.head, words[word.index :])
    return not dependents(word, words) and all(other.relation != "conj" for other in later)


def _enclose(opening: Word, closing: Word, words: Sequence[Word], marks: set[Word]) -> None:
    """Put a pair of quotes or brackets into the phrase that they enclose, if there is one."""
    inside = set(words[opening.index : closing.index + 1])
    tops = [word for word in inside - marks if word.head not in inside]
    if len(tops) != 1:
        return
    # In `"Yes," he said` the comma belongs to the outer clause, and keeps the quote there too.
    if opening.text != "(" and words[closing.index - 1] in marks:
        marks = {mark for mark in marks if mark.index < tops[0].index}
    for mark in inside & marks:
        if mark.head not in inside:
            mark.head = tops[0]
