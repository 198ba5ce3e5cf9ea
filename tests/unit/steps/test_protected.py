import re

from hypothesis import given
from hypothesis import strategies as st

from preproc.steps.protected import Protected

TEXT = st.text("ab+é中 ", min_size=1, max_size=4)


def whole_terms(terms, line):
    found, at = [], 0
    while at < len(line):
        fitting = [
            term
            for term in terms
            if line.startswith(term, at)
            and not (term[0] in "abé" and line[:at].endswith((*"abé",)))
            and not (term[-1] in "abé" and line[at + len(term) :].startswith((*"abé",)))
        ]
        found += [max(fitting, key=len)] if fitting else []
        at += len(found[-1]) if fitting else 1
    return found


@given(st.sets(TEXT, min_size=1, max_size=8), st.data())
def test_the_longest_whole_term_is_found(terms, data):
    line = "".join(data.draw(st.lists(TEXT | st.sampled_from(sorted(terms)))))
    (expression,) = Protected(terms=tuple(terms)).glossaries
    assert re.findall(expression, line) == whole_terms(terms, line)


def test_terms_may_extend_each_other_without_end():
    terms = ["中" * size for size in range(1, 600, 2)]
    (expression,) = Protected(terms=tuple(terms)).glossaries
    line = " ".join("中" * size for size in (2, 99, 102, 400, 700))
    assert re.findall(expression, line) == whole_terms(terms, line)
