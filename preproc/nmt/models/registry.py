"""The class behind each value of `[model] architecture`."""

from collections.abc import Collection

from preproc.nmt.models.interface import Model
from preproc.nmt.models.language_model import LanguageModel
from preproc.nmt.models.synst import SynST
from preproc.nmt.models.transformer import Transformer

# The streams at hand choose among an architecture's models.
ARCHITECTURES: dict[str, tuple[type[Model], ...]] = {
    "transformer": (Transformer, LanguageModel),
    "synst": (SynST,),
}


def model_class(architecture: str, streams: Collection[str]) -> type[Model] | None:
    return next((it for it in ARCHITECTURES[architecture] if {*it.streams} == {*streams}), None)
