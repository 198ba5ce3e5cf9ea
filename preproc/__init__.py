"""Raw parallel text to a trained translation model.

The names in `__all__` are the public API. Every module below this one is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from preproc.api import BPE, Tokenizer, learn_bpe
    from preproc.errors import PreprocError
    from preproc.nmt.generator import Generator
    from preproc.nmt.training.launch import train
    from preproc.nmt.translator import Translator
    from preproc.recipe.run import run_recipe

__version__ = "0.1.0"
__all__ = [
    "BPE",
    "Generator",
    "PreprocError",
    "Tokenizer",
    "Translator",
    "learn_bpe",
    "run_recipe",
    "train",
]

_MODULES = {
    "BPE": "api",
    "Generator": "nmt.generator",
    "PreprocError": "errors",
    "Tokenizer": "api",
    "Translator": "nmt.translator",
    "learn_bpe": "api",
    "run_recipe": "recipe.run",
    "train": "nmt.training.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'preproc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"preproc.{_MODULES[name]}"), name)
