"""An external parser: any program that reads a sentence and writes a tree on each line."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from preproc.errors import PreprocError
from preproc.files.programs import Program
from preproc.text.lines import join_lines
from preproc.text.syntax.sentences import Parser
from preproc.text.syntax.trees import MalformedTree, Tree, escape_brackets, read_tree

DEFAULT_TIMEOUT = 60.0
# Parsers respell quotes, brackets and slashes, so only letters and digits are compared.
_NOT_COMPARED = re.compile(r"-[lr][rsc]b-|[\W_]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class CommandParser(Program):
    def load(self) -> Parser:
        return self.parse

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree | None]:
        """A tree for each sentence, or None where the answer is no tree over its words."""
        lines = [_CONTROL.sub("_", escape_brackets(" ".join(words))) for words in sentences]
        asked = [_spelling(line.split(" ")) for line in lines]
        answers = self.run(join_lines(lines), "sentence").decode(errors="replace").split("\n")
        trees: list[Tree | None] = []
        for line, spelling, answer in zip(lines, asked, answers[:-1], strict=True):
            try:
                tree = read_tree(answer)
            except MalformedTree:
                trees.append(None)
                continue
            answered = _spelling(leaf.word for leaf in tree.leaves())
            if answered != spelling and any(answered) and answered in asked:
                raise PreprocError(
                    f"{self.arguments[0]} answered {line[:60]!r} with the tree of another sentence"
                )
            trees.append(tree if answered == spelling else None)
        return trees


def _spelling(words: Iterable[str]) -> list[str]:
    return [_NOT_COMPARED.sub("", word.lower()) for word in words]
