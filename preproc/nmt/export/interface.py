"""What an export format is given, and what it provides."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import ClassVar

from preproc.dataset.mixture import Direction
from preproc.nmt.data.codec import Codec
from preproc.nmt.models.transformer import Transformer

# The longest sentence that an export takes or writes, in subwords.
POSITIONS = 1024
# A logit that no search chooses, and that float16 can hold.
NEVER = -1e4
SOURCE_PIECES, TARGET_PIECES = "source.spm", "target.spm"


@dataclass(frozen=True, kw_only=True)
class ExportedModel:
    """All that a format needs to write a model."""

    model: Transformer
    # The sides of the first direction.
    source: Codec
    target: Codec
    # Each direction with the tag that its sources begin with, if there are several.
    directions: dict[Direction, str | None]
    corpus_tags: list[str]
    # The SentencePiece models that replace all steps, by file name. Without them, the export takes
    # and writes subwords with spaces between.
    pieces: dict[str, bytes]
    int8: bool


class ExportFormat:
    """Another library's format. A new one also needs an entry in `FORMATS`."""

    # The value of --format, which is also the extra that installs its libraries.
    name: ClassVar[str]
    title: ClassVar[str]
    # What pip must install to run an export.
    requirements: ClassVar[tuple[str, ...]]
    has_int8: ClassVar[bool] = False
    # Whether its weights give no probability to the ids that are never written.
    bans_by_weights: ClassVar[bool] = False

    def library(self) -> ModuleType:
        """Import the library, or say how to install it."""
        raise NotImplementedError

    def write(self, exported: ExportedModel, folder: Path) -> None:
        """Write the library's files into the folder, which has those of `exported.pieces`."""
        raise NotImplementedError

    def log_probabilities(
        self, folder: Path, sources: list[list[str]], targets: list[list[str]]
    ) -> list[list[float]]:
        """The library's log-probability for each target's tokens and its </s>."""
        raise NotImplementedError
