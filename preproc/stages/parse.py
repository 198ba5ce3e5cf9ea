"""The stage that parses tokenized text, and writes a bracketed tree for each line."""

from dataclasses import dataclass
from pathlib import Path

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.errors import PreprocError
from preproc.files.fingerprint import stamp_of
from preproc.parsers.command import DEFAULT_TIMEOUT, CommandParser
from preproc.parsers.spacy_model import SpacyModel
from preproc.text.lines import join_lines, split_lines
from preproc.text.syntax.sentences import parse_lines
from preproc.text.transform import Tally, TransformSpec, fuse


@dataclass(frozen=True)
class ParseStage(Stage[Tally]):
    name = "parse"

    parser: SpacyModel | CommandParser
    # The sizes and times of the parser's files, so that no run is resumed with another parser.
    versions: tuple[tuple[int, int], ...]
    # The transforms that join subwords into words. Without them, `@@` and `▁` are taken as marks.
    joiners: tuple[TransformSpec, ...] | None = None

    @property
    def chunk_size(self) -> int:
        # spaCy takes half a second for its chunk. A command starts anew for each, so gets more.
        return 16 << 10 if isinstance(self.parser, SpacyModel) else 64 << 10

    def load(self) -> Worker:
        parser, join = self.parser.load(), fuse(self.joiners or ())

        def parse(block: Block, counts: Tally) -> list[bytes]:
            lines = split_lines(join(block.texts[0], 0))
            return [join_lines(parse_lines(parser, lines, counts, self.joiners is None))]

        return GatheringWorker(parse, Tally)


def parse_stage(
    language: str,
    model: str | None = None,
    command: str | None = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    folder: Path = Path(),
) -> ParseStage:
    """Find the parser, without loading it. Paths in `model` and `command` start at `folder`."""
    parser: SpacyModel | CommandParser
    if command is None:
        parser = SpacyModel.find(language, model, folder)
    elif model is None:
        parser = CommandParser.find(command, timeout, folder)
    else:
        raise PreprocError("give either a spaCy model or a parser command, not both")
    return ParseStage(parser, tuple(stamp_of(path).version for path in parser.files))
