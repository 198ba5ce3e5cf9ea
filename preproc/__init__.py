"""Raw parallel text to a trained translation model.

The names in `__all__` are the public API. Every module below this one is private.
"""

import importlib

# Not typing's, since Ctrl-C during that import would come before `cli` can keep it quiet.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from preproc.api import (
        BPE,
        Preprocessor,
        SentencePiece,
        SentenceSplitter,
        Tokenizer,
        learn_bpe,
        run_recipe,
        train,
    )
    from preproc.errors import PreprocError
    from preproc.nmt.api import Generator, Translator
    from preproc.steps.plugins.decorators import pair_filter, step

__version__ = "0.3.0"
__all__ = [
    "BPE",
    "Generator",
    "PreprocError",
    "Preprocessor",
    "SentencePiece",
    "SentenceSplitter",
    "Tokenizer",
    "Translator",
    "learn_bpe",
    "pair_filter",
    "run_recipe",
    "step",
    "train",
]

# The modules of the public names that are not in `api`. Each is imported on first use.
_MODULES = {
    "Generator": "nmt.api",
    "PreprocError": "errors",
    "Translator": "nmt.api",
    "pair_filter": "steps.plugins.decorators",
    "step": "steps.plugins.decorators",
}


def __getattr__(name: str) -> "Any":
    if name not in __all__:
        raise AttributeError(f"module 'preproc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"preproc.{_MODULES.get(name, 'api')}"), name)
