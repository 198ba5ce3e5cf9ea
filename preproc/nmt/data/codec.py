"""Converting between raw text and ids, for one stream of a model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from preproc.nmt.data.batches import Ids
from preproc.steps.pipeline import Pipeline, PipelineFile
from preproc.steps.protected import Protected
from preproc.text.sentencepiece.spelling import join_pieces
from preproc.text.vocabulary.dictionary import Dictionary


class AlreadySegmented(Pipeline):
    """Stands in for a model's steps where text is split into subwords already.

    The subword steps of `joiner` join the output. A data-bin folder that came alone has none, and
    its subwords are joined by their marks, `▁` or `@@`.
    """

    def __init__(self, joiner: Pipeline | None = None) -> None:
        super().__init__(PipelineFile(protected=Protected(), steps={}), {})
        self._joiner = joiner

    def to_tokens(self, lines: Iterable[str], name: str) -> list[str]:
        if self._joiner and self._joiner.specs(name, "undo subwords"):
            return self._joiner.to_tokens(lines, name)
        return [
            join_pieces(line).strip() if line.startswith("▁") else re.sub(r"@@( |$)", "", line)
            for line in lines
        ]

    decode = to_tokens


@dataclass(frozen=True)
class Codec:
    """Converts one stream between its four forms: raw text, tokens (words), subwords, and ids."""

    # The language, or the name of an annotation.
    name: str
    dictionary: Dictionary
    preprocessing: Pipeline
    # All of the model's tags, such as <2de>.
    known_tags: tuple[str, ...] = ()
    # The tags that go before each sentence of this source.
    tags: tuple[str, ...] = ()

    @cached_property
    def never_written(self) -> list[int]:
        """The ids that no search may choose: <s>, <pad>, fillers, and tags that no text has."""
        dictionary, special = self.dictionary, self.dictionary.special_ids
        tags = (dictionary.ids[tag] for tag in self.known_tags if tag in dictionary.ids)
        unseen = (number for number in tags if not dictionary.counts[number])
        ids = special.bos, special.pad, *dictionary.fillers, *unseen
        return [number for number in ids if number is not None]

    def ended(self, ids: Iterable[int]) -> list[int]:
        """The ids, and then </s>."""
        return [*ids, self.dictionary.special_ids.eos]

    def tagged(self, ids: Iterable[int]) -> list[int]:
        """The ids of `tags`, and then these ids."""
        return [*(self.dictionary.ids[tag] for tag in self.tags), *ids]

    @property
    def takes_raw_text(self) -> bool:
        return not isinstance(self.preprocessing, AlreadySegmented)

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Raw text as ids, with </s> and without tags."""
        return list(map(self.dictionary.encode_line, self.segment(lines)))

    def tokenize(self, lines: Sequence[str]) -> list[str]:
        """Raw text as tokens. Unlike ids, these keep the words that the dictionary lacks."""
        return self.preprocessing.to_tokens(self.segment(lines), self.name)

    def subwords(self, ids: Ids) -> list[str]:
        return [self.dictionary.tokens[number] for number in ids]

    def to_text(self, sentences: Iterable[Ids]) -> list[str]:
        return self.preprocessing.decode(self.to_subword_lines(sentences), self.name)

    def to_subword_lines(self, sentences: Iterable[Ids]) -> list[str]:
        eos = self.dictionary.special_ids.eos
        return [" ".join(self.subwords([n for n in ids if n != eos])) for ids in sentences]

    def segment(self, lines: Sequence[str]) -> list[str]:
        """Raw text as lines of subwords."""
        return self.preprocessing.encode(lines, self.name)
