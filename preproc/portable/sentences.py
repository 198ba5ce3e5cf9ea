"""Where sentences start and end."""

from collections.abc import Sequence

import sentencex


class SentenceRules:
    """Finds the sentences of one language. `prefixes` are lines of a nonbreaking-prefix file."""

    def __init__(self, language: str, prefixes: Sequence[str] = ()) -> None:
        self.language = language.lower().replace("_", "-").partition("-")[0]
        self.prefixes = frozenset(f"{prefix}." for prefix in prefixes)

    def spans(self, line: str) -> list[tuple[int, int]]:
        """The start and end of each sentence. Only whitespace lies outside them."""
        spans: list[tuple[int, int]] = []
        goes_on = False
        for found in sentencex.get_sentence_boundaries(self.language, line):
            text = found["text"]
            if words := text.split():
                start = found["start_index"] + len(text) - len(text.lstrip())
                end = found["start_index"] + len(text.rstrip())
                spans.append((spans.pop()[0] if goes_on else start, end))
            goes_on = bool(words) and words[-1] in self.prefixes
        return spans
