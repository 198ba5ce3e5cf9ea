"""The kinds of corpus transform. A file here is named for the corpus's key that turns it on."""

import importlib
from typing import Any

from preproc.corpus.settings import CorpusSettings
from preproc.recipe.corpus_transforms.interface import CorpusTransform


def transforms_of(corpus: CorpusSettings) -> dict[str, tuple[type[CorpusTransform], Any]]:
    """Each transform's kind and the value of its key, by key, in the order in which they run."""
    return {
        key: (importlib.import_module(f"{__name__}.{key}").KIND, getattr(corpus, key))
        for key in corpus.transform_keys
    }
