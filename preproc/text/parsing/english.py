"""English: the model's labels are the ones that the projection reads."""

from collections.abc import Sequence

from preproc.text.parsing.dependencies import Language, Word

_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")
_CLITICS = frozenset({"s", "t", "re", "ve", "ll", "d", "m"})


def _respell(tokens: Sequence[str]) -> list[str]:
    """Moses cuts `don't` into `don 't`, and `don’t` into three. The treebank has `do n't`."""
    shown = [token.translate(_PLAIN_MARKS) for token in tokens]
    for place in range(1, len(shown)):
        following = shown[place + 1] if place + 1 < len(shown) else ""
        if tokens[place] == "’" and following.lower() in _CLITICS:
            shown[place : place + 2] = f"'{following}", ""
        stem = shown[place - 1]
        if shown[place].lower() == "'t" and len(stem) > 1 and stem[-1] in "nN":
            shown[place - 1 : place + 1] = stem[:-1], stem[-1] + shown[place]
    return shown


def _adapt(words: Sequence[Word]) -> None:
    pass


ENGLISH = Language("en_core_web_sm", _respell, _adapt)
