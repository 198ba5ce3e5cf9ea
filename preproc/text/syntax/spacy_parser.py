"""The default parser: a spaCy model's dependencies, projected to phrases."""

import re
from collections.abc import Sequence
from itertools import accumulate, chain, groupby
from typing import Any

from preproc.text.syntax.dependencies import Language, Word
from preproc.text.syntax.projection import project
from preproc.text.syntax.trees import UNKNOWN_TAG, Tree

_BATCH_SENTENCES = 32
_NO_SPACE_AFTER = re.compile(r"[(\[$£„]|\w+'")
_NO_SPACE_BEFORE = re.compile(r"[,.:;?!%)\]]|n?'\w+")


def parse_with_spacy(
    pipeline: Any, language: Language, sentences: Sequence[Sequence[str]]
) -> list[Tree | None]:
    """A tree for each sentence, or None where the model gave it no single root."""
    respelled = [language.respell(sentence) for sentence in sentences]
    parsed = pipeline.pipe(
        (_document(pipeline, tokens) for tokens in respelled), batch_size=_BATCH_SENTENCES
    )
    return [_tree(*pair, language) for pair in zip(parsed, respelled, strict=True)]


def _document(pipeline: Any, respelled: list[str]) -> Any:
    from spacy.tokens import Doc

    tokens = " ".join(respelled).split()
    # Without `sent_starts`, the parser would cut a line into several sentences.
    starts: list[int | None] = [place == 0 for place in range(len(tokens))]
    return Doc(pipeline.vocab, tokens, _spaces_after(respelled), sent_starts=starts)


def _tree(document: Any, respelled: list[str], language: Language) -> Tree | None:
    words = _words(document, [token for token in respelled if token])
    if sum(word.head is None for word in words) != 1:
        return None
    language.adapt(words)
    tree = project(words)
    if len(words) < len(respelled):
        _restore_joined(tree, respelled)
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
    """A `Word` for each shown token. A token that was cut up acts as its highest part."""
    # For each of the document's tokens, the index of the shown token that it is a part of.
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


def _restore_joined(tree: Tree, respelled: list[str]) -> None:
    """Give a leaf to each token that was joined to the one before, next to that one's leaf."""
    seen = accumulate(map(bool, respelled))
    leaves = tree.leaves()
    hosts = {leaves[count - 1] for count, token in zip(seen, respelled, strict=True) if not token}
    for node in list(tree.nodes()):
        runs = (
            [child, Tree(child.label)] if child in hosts else [child] for child in node.children
        )
        node.children = [*chain(*runs)]
