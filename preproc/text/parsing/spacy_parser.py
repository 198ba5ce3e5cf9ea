"""The default parser: a spaCy model's dependencies, projected to phrases."""

import configparser
import importlib.util
import json
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from preproc.errors import PreprocError, import_extra
from preproc.text.parsing.dependencies import Language, Word
from preproc.text.parsing.english import ENGLISH
from preproc.text.parsing.french import FRENCH
from preproc.text.parsing.german import GERMAN
from preproc.text.parsing.projection import project
from preproc.text.trees import UNKNOWN_TAG, Tree

LANGUAGES = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH}

_UNUSED_COMPONENTS = ["attribute_ruler", "lemmatizer", "ner", "senter"]
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
)
_BATCH_SENTENCES = 32
# Loading changes the whole process for a moment, and a Dask worker has several threads.
_LOADING = threading.Lock()
_NO_SPACE_AFTER = re.compile(r"[(\[$£„]|\w+'")
_NO_SPACE_BEFORE = re.compile(r"[,.:;?!%)\]]|n?'\w+")


@dataclass(frozen=True)
class SpacyModel:
    """An installed model. Finding one is cheap, since it does not import spaCy."""

    language: str
    folder: str

    @classmethod
    def find(cls, language: str, model: str | None = None, start: Path = Path()) -> "SpacyModel":
        if language not in LANGUAGES:
            raise PreprocError(
                f"the built-in parser knows {', '.join(LANGUAGES)}, but not {language}; "
                "give an external parser as the command"
            )
        if importlib.util.find_spec("spacy") is None:
            import_extra("spacy", "parse")
        name = model or LANGUAGES[language].model
        folder = _model_folder(name, start)
        try:
            found = json.loads((folder / "meta.json").read_bytes())["lang"]
        except (OSError, ValueError, KeyError, TypeError):
            raise PreprocError(f"{name} is not a spaCy model: it has no valid meta.json") from None
        if found != language:
            raise PreprocError(f"{name} is a model for {found}, but the language is {language}")
        return cls(language, str(folder.resolve()))

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in Path(self.folder).rglob("*") if path.is_file())

    def load(self) -> "SpacyParser":
        try:
            needs_torch = "transformer" in Path(self.folder, "config.cfg").read_text("utf-8")
            with _LOADING, _lean_imports(needs_torch):
                spacy = import_extra("spacy", "parse")
                pipeline = spacy.load(self.folder, exclude=_UNUSED_COMPONENTS)
        except (OSError, ValueError, ImportError, configparser.Error) as error:
            reason = " ".join(str(error).split())[:300]
            raise PreprocError(f"cannot load the spaCy model in {self.folder}: {reason}") from None
        if not pipeline.has_pipe("parser"):
            raise PreprocError(f"the spaCy model in {self.folder} has no dependency parser")
        return SpacyParser(pipeline, LANGUAGES[self.language])


class SpacyParser:
    def __init__(self, pipeline: Any, language: Language) -> None:
        self._pipeline = pipeline
        self._language = language

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree | None]:
        respelled = [self._language.respell(sentence) for sentence in sentences]
        parsed = self._pipeline.pipe(map(self._document, respelled), batch_size=_BATCH_SENTENCES)
        return [self._tree(*pair) for pair in zip(parsed, respelled, strict=True)]

    def _document(self, respelled: list[str]) -> Any:
        from spacy.tokens import Doc

        tokens = " ".join(respelled).split()
        # Without `sent_starts`, the parser would cut a line into several sentences.
        starts: list[int | None] = [place == 0 for place in range(len(tokens))]
        return Doc(self._pipeline.vocab, tokens, _spaces_after(respelled), sent_starts=starts)

    def _tree(self, document: Any, respelled: list[str]) -> Tree | None:
        words = _words(document, [token for token in respelled if token])
        if sum(word.head is None for word in words) != 1:
            return None
        self._language.adapt(words)
        tree = project(words)
        if len(words) < len(respelled):
            _restore_hidden(tree, respelled)
        return tree


def _spaces_after(respelled: list[str]) -> list[bool]:
    """Where running text would have spaces, which is one of the things that the models look at."""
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
    """The parse over whole tokens. One that was cut for the model acts as its highest part."""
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
    leaves = tree.leaves()
    hosts = set()
    seen = 0
    for token in respelled:
        if token:
            seen += 1
        else:
            hosts.add(leaves[seen - 1])
    for node in list(tree.nodes()):
        children: list[Tree] = []
        for child in node.children:
            children += [child, Tree(child.label)] if child in hosts else [child]
        node.children = children


def _model_folder(name: str, start: Path) -> Path:
    """The folder that holds config.cfg, given it, the package around it, or the package's name."""
    if os.path.isdir(given := start / os.path.expanduser(name)):
        folder = given
    elif not name.isidentifier():
        raise PreprocError(f"there is no spaCy model at {given}: no such folder")
    elif (spec := importlib.util.find_spec(name)) and spec.origin:
        folder = Path(spec.origin).parent
    else:
        raise PreprocError(
            f"the spaCy model {name} is not installed; run: python -m spacy download {name} "
            f"(with conda: conda install -c conda-forge spacy-model-{name})"
        )
    for config in [folder / "config.cfg", *sorted(folder.glob("*/config.cfg"))]:
        if config.is_file():
            return config.parent
    raise PreprocError(f"{name} is not a spaCy model: it has no config.cfg")


@contextmanager
def _lean_imports(needs_torch: bool) -> Iterator[None]:
    """Keep libraries imported meanwhile to one thread, and keep spaCy from importing torch.

    It imports torch wherever that is installed, which more than doubles a worker's start-up.
    """
    saved = {name: os.environ.get(name) for name in _THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(saved, "1"))
    hide_torch = not needs_torch and "torch" not in sys.modules
    if hide_torch:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hide_torch:
            del sys.modules["torch"]
        for name, value in saved.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
