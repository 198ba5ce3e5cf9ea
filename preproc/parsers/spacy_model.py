"""Finding and loading a spaCy model."""

import configparser
import importlib.util
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from preproc.errors import PreprocError, import_extra
from preproc.text.syntax.english import ENGLISH
from preproc.text.syntax.french import FRENCH
from preproc.text.syntax.german import GERMAN
from preproc.text.syntax.sentences import Parser
from preproc.text.syntax.spacy_parser import parse_with_spacy

LANGUAGES = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH}

_UNUSED_COMPONENTS = ["attribute_ruler", "lemmatizer", "ner", "senter"]
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
)
# Loading changes the whole process for a moment, and a Dask worker has several threads.
_LOADING = threading.Lock()


@dataclass(frozen=True)
class SpacyModel:
    """An installed spaCy model. Finding one is cheap, since that does not import spaCy."""

    language: str
    folder: str

    @classmethod
    def find(cls, language: str, model: str | None = None, start: Path = Path()) -> "SpacyModel":
        """Find the language's default model, or `model`: a package, or a folder from `start`."""
        if language not in LANGUAGES:
            raise PreprocError(
                f"the built-in parser knows {', '.join(LANGUAGES)}, but not {language}; "
                "give an external parser as the command, or parse only the other language"
            )
        if importlib.util.find_spec("spacy") is None:
            import_extra("spacy", "parse")  # raises, with advice
        name = model or LANGUAGES[language].model
        folder = _model_folder(name, start)
        try:
            model_language = json.loads((folder / "meta.json").read_bytes())["lang"]
        except (OSError, ValueError, KeyError, TypeError):
            raise PreprocError(f"{name} is not a spaCy model: it has no valid meta.json") from None
        if model_language != language:
            raise PreprocError(
                f"{name} is a model for {model_language}, but the language is {language}"
            )
        return cls(language, str(folder.resolve()))

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in Path(self.folder).rglob("*") if path.is_file())

    def load(self) -> Parser:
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
        return partial(parse_with_spacy, pipeline, LANGUAGES[self.language])


def _model_folder(name: str, start: Path) -> Path:
    """The folder with config.cfg. `name` is that folder, its parent, or an installed package."""
    if os.path.isdir(path := start / os.path.expanduser(name)):
        folder = path
    elif not name.isidentifier():
        raise PreprocError(f"there is no spaCy model at {path}: no such folder")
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

    spaCy imports torch wherever that is installed, which more than doubles a worker's start-up.
    """
    saved = {name: os.environ[name] for name in _THREAD_VARIABLES if name in os.environ}
    with ExitStack() as undo:
        undo.callback(os.environ.update, saved)
        for name in _THREAD_VARIABLES:
            os.environ[name] = "1"
            undo.callback(os.environ.pop, name)
        if not needs_torch and "torch" not in sys.modules:
            sys.modules["torch"] = None  # type: ignore[assignment]
            undo.callback(sys.modules.pop, "torch")
        yield
