"""The class behind each value of `[model] architecture`."""

from collections.abc import Collection

from preproc.nmt.models.interface import Model
from preproc.nmt.models.synst import SynST
from preproc.nmt.models.transformer import LanguageModel, Transformer

# An architecture may have several classes. The data's streams choose among them.
ARCHITECTURES: dict[str, tuple[type[Model], ...]] = {
    "transformer": (Transformer, LanguageModel),
    "synst": (SynST,),
}


def model_class(architecture: str, streams: Collection[str]) -> type[Model] | None:
    """The architecture's class that reads just these streams, if it has one."""
    return next((cls for cls in ARCHITECTURES[architecture] if {*cls.streams} == {*streams}), None)
