"""Between raw text and ids, for the source or the target of a model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from preproc.nmt.data.batches import Ids
from preproc.steps.pipeline import Pipeline, PipelineFile
from preproc.steps.protected import Protected
from preproc.text.sentencepiece.spelling import join_pieces
from preproc.text.vocabulary.dictionary import BOS, EOS, PAD, SPECIALS, Dictionary


class AlreadySegmented(Pipeline):
    """For a data-bin folder that came alone: text goes in as it is, and subwords are joined."""

    def __init__(self) -> None:
        super().__init__(PipelineFile(protected=Protected(), steps={}), {})

    def to_tokens(self, lines: Iterable[str], name: str) -> list[str]:
        return [
            join_pieces(line).strip() if line.startswith("▁") else re.sub(r"@@( |$)", "", line)
            for line in lines
        ]

    decode = to_tokens


@dataclass(frozen=True)
class Codec:
    name: str
    dictionary: Dictionary
    preprocessing: Pipeline
    # All of the model's tags, and those that go before each sentence of this source.
    known_tags: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @cached_property
    def never_written(self) -> list[int]:
        """The specials and the tags that no text has, and the entries that are no tokens."""
        ids, entries = self.dictionary.ids, self.dictionary.entries
        tags = (ids[tag] for tag in self.known_tags if tag in ids)
        unseen = (number for number in tags if not entries[number - len(SPECIALS)][1])
        return [BOS, PAD, *self.dictionary.fillers, *unseen]

    def tagged(self, ids: Iterable[int]) -> list[int]:
        return [*(self.dictionary.ids[tag] for tag in self.tags), *ids]

    @property
    def takes_raw_text(self) -> bool:
        return not isinstance(self.preprocessing, AlreadySegmented)

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        return list(map(self.dictionary.encode_line, self.segment(lines)))

    def tokenize(self, lines: Sequence[str]) -> list[str]:
        """Raw text as tokens. Unlike ids, these keep the words that the dictionary lacks."""
        return self.preprocessing.to_tokens(self.segment(lines), self.name)

    def subwords(self, ids: Ids) -> list[str]:
        return [self.dictionary.tokens[number] for number in ids]

    def to_tokens(self, sentences: Iterable[Ids]) -> list[str]:
        return self.preprocessing.to_tokens(self.to_subword_lines(sentences), self.name)

    def to_text(self, sentences: Iterable[Ids]) -> list[str]:
        return self.preprocessing.decode(self.to_subword_lines(sentences), self.name)

    def to_subword_lines(self, sentences: Iterable[Ids]) -> list[str]:
        return [" ".join(self.subwords([n for n in ids if n != EOS])) for ids in sentences]

    def segment(self, lines: Sequence[str]) -> list[str]:
        return self.preprocessing.encode(lines, self.name)
