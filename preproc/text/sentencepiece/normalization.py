"""Finding the lines that a normalization rule changes."""

from dataclasses import dataclass

import sentencepiece

from preproc.text.lines import each_line
from preproc.text.transform import Transform, TransformSpec


@dataclass(frozen=True)
class ChangedLinesSpec(TransformSpec):
    """A line becomes 1 if more than its runs of spaces change, and else 0."""

    name = "check normalizing"

    rule: str

    def load(self, native: bool) -> Transform:
        normalize = sentencepiece.SentencePieceNormalizer(
            rule_name=self.rule, add_dummy_prefix=False, escape_whitespaces=False
        ).normalize

        def is_changed(line: str) -> bool:
            if line.isascii() and line.isprintable():
                return False
            return [*filter(None, normalize(line).split(" "))] != [*filter(None, line.split(" "))]

        return each_line(lambda line: "01"[is_changed(line)])
