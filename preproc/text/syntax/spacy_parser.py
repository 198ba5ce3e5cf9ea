"""The default parser: a spaCy model's dependencies, projected to phrases."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from preproc.text.syntax.dependencies import Language, Word
from preproc.text.syntax.projection import project
from preproc.text.syntax.trees import UNKNOWN_TAG, Tree

_BATCH_SENTENCES = 32
_NO_SPACE_AFTER = re.compile(r"[(\[$£„]|\w+'")
_NO_SPACE_BEFORE = re.compile(r"[,.:;?!%)\]]|n?'\w+")


class SpacyParser(NamedTuple):
    pipeline: Any
    language: Language

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree | None]:
        respelled = [self.language.respell(sentence) for sentence in sentences]
        parsed = self.pipeline.pipe(map(self._document, respelled), batch_size=_BATCH_SENTENCES)
        return [self._tree(*pair) for pair in zip(parsed, respelled, strict=True)]

    def _document(self, respelled: list[str]) -> Any:
        from spacy.tokens import Doc

        tokens = " ".join(respelled).split()
        # Without `sent_starts`, the parser would cut a line into several sentences.
        starts: list[int | None] = [place == 0 for place in range(len(tokens))]
        return Doc(self.pipeline.vocab, tokens, _spaces_after(respelled), sent_starts=starts)

    def _tree(self, document: Any, respelled: list[str]) -> Tree | None:
        words = _words(document, [token for token in respelled if token])
        if sum(word.head is None for word in words) != 1:
            return None
        self.language.adapt(words)
        tree = project(words)
        if len(words) < len(respelled):
            _restore_hidden(tree, respelled)
        return tree


def _spaces_after(respelled: list[str]) -> list[bool]:
    """Whether running text would have a space after each token. spaCy's models look at that."""
    shown = [token for token in respelled if token]
    spaces: list[bool] = []
    quoted = False
    for token, following in zip(shown, [*shown[1:], "."], strict=True):
        quoted ^= token == '"'
        opens = quoted if token == '"' else _NO_SPACE_AFTER.fullmatch(token)
        closes = quoted if following == '"' else _NO_SPACE_BEFORE.fullmatch(following)
        spaces += [False] * token.count(" ") + [not opens and not closes]
    return spaces


def _words(document: Any, shown: list[str]) -> list[Word]:
    """The parse over whole tokens. A token cut for the model acts as its highest part."""
    owners = [index for index, text in enumerate(shown) for _ in text.split()]
    words: list[Word] = []
    heads: list[int] = []
    for index, group in groupby(document, lambda token: owners[token.i]):
        parts = list(group)
        top = min(parts, key=lambda part: len(list(part.ancestors))) if parts[1:] else parts[0]
        tag = "JJ" if parts[1:] and top.dep_ == "amod" else top.tag_ or top.pos_ or UNKNOWN_TAG
        words.append(Word(index, shown[index], tag, kind=tag, relation=top.dep_))
        heads.append(owners[top.head.i])
    for word, head in zip(words, heads, strict=True):
        if head != word.index:
            word.head = words[head]
    return words


def _restore_hidden(tree: Tree, respelled: list[str]) -> None:
    """Give each token that the model did not see a leaf, beside the token before it."""
    seen = accumulate(map(bool, respelled))
    leaves = tree.leaves()
    hosts = {leaves[count - 1] for count, token in zip(seen, respelled, strict=True) if not token}
    for node in list(tree.nodes()):
        children: list[Tree] = []
        for child in node.children:
            children += [child, Tree(child.label)] if child in hosts else [child]
        node.children = children
