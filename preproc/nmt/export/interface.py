"""What an export format is given, and what it provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import ClassVar

from preproc.nmt.models.transformer import Transformer
from preproc.nmt.store.model_folder import ModelFolder

# The longest sentence that an export takes or writes, in subwords.
POSITIONS = 1024
# The logit of an id that must never be written. It is finite, even in float16.
NEVER = -1e4


@dataclass(frozen=True, kw_only=True)
class ExportedModel:
    """All that a format needs to write a model."""

    # The model's folder, set to its first direction.
    folder: ModelFolder
    model: Transformer
    # The SentencePiece models that do the work of all the model's steps, by file name. If this is
    # empty, the export takes and writes subwords with spaces between.
    pieces: dict[str, bytes]
    int8: bool


class ExportFormat(ABC):
    """Another library's format. A new one also needs an entry in `FORMATS`."""

    # The value of --format, which is also the extra that installs its libraries.
    name: ClassVar[str]
    # The library's name in messages.
    title: ClassVar[str]
    # What pip must install to run an export.
    requirements: ClassVar[tuple[str, ...]]
    # The most subwords that the hypotheses of one batch may hold in the export's script.
    batch_tokens: ClassVar[int]
    has_int8: ClassVar[bool] = False
    # Whether ids such as <pad> are banned by the exported weights, and not by a search option.
    bans_by_weights: ClassVar[bool] = False

    @abstractmethod
    def library(self) -> ModuleType:
        """Import the library, or say how to install it."""

    @abstractmethod
    def write(self, exported: ExportedModel, folder: Path) -> None:
        """Write the library's files into the folder, which already has `exported.pieces`."""

    @abstractmethod
    def tokenizer(self, folder: Path) -> Callable[[str], list[str]] | None:
        """How a user of the library alone splits a line into subwords, if the export can."""

    @abstractmethod
    def log_probabilities(
        self, folder: Path, sources: list[list[str]], targets: list[list[str]]
    ) -> list[list[float]]:
        """Load the export in `folder`, and score each token of each target, with its </s>."""
