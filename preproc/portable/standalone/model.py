"""An exported model: `LineTranslator` around the search and the subwords of another library."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..choosing import Draft
from ..matching.marks import edited
from ..matching.matcher import Matcher
from ..matching.patterns import expand_lists
from ..profile import Profile, Segmenter, longest_output
from ..translation import Handling, Job, LineTranslator
from . import InputError
from .description import ExportDescription

# Converts each line: from raw text to subwords with spaces between, or back.
Convert = Callable[[list[str]], list[str]]
# For a source language, a target language and --trust-code: the conversions there and back.
Steps = Callable[[str, str, bool], tuple[Convert, Convert]]
# A hypothesis's subwords, and their mean log-probability.
Scored = tuple[list[str], float]
# For a batch of sources, a beam and the most subwords to write: each source's whole beam.
LibrarySearch = Callable[[list[list[str]], int, int], list[list[Scored]]]


class StandaloneModel:
    """`steps` is None if the model has none. A batch writes at most `batch_tokens` subwords."""

    def __init__(
        self, folder: Path, search: LibrarySearch, steps: Steps | None, batch_tokens: int
    ) -> None:
        self.description = ExportDescription.load(folder)
        self._library_search, self._steps, self._batch_tokens = search, steps, batch_tokens
        self._prepared = lru_cache(maxsize=16)(self._prepare)

    def translate(
        self,
        lines: Sequence[str],
        beam: int | None = None,
        to: str | None = None,
        tag: str | None = None,
        *,
        source: str | None = None,
        split: bool = True,
        recase: bool = True,
        copy: bool = True,
        keep_loops: bool = False,
        protect: Sequence[str] = (),
        glossary: Mapping[str, str] | None = None,
        raw: bool = False,
        trust_code: bool = False,
    ) -> list[str]:
        """A translation of each line. The options are the command's, and `source` is --from."""
        if isinstance(lines, str) or isinstance(protect, str):
            raise TypeError("`lines` and `protect` must be lists of strings")
        beam = self.description.default_beam if beam is None else beam
        if beam < 1:
            raise InputError("the beam must be at least 1")
        (source, *others), to = self.description.choose(source, to)
        tags = self.description.tags_for(to, tag)
        if others:
            choice = f"--from must say which of {', '.join([source, *others])} the text is in"
            if raw and not self.description.takes_raw_text:
                raise InputError(choice)
            if self.description.takes_raw_text:
                warnings.warn(f"{choice}; without it, the rules for {source} apply", stacklevel=2)
        raw |= self.description.takes_raw_text
        handling = Handling(
            split=split,
            recase=recase,
            copy=copy,
            keep_loops=keep_loops,
            protect=expand_lists(protect),
        )
        terms = tuple((glossary or {}).items())
        translator, segment, decode = self._prepared(source, to, raw, trust_code, handling, terms)

        def search(jobs: Sequence[Job]) -> list[list[Draft]]:
            beams = self.search(segment([job.text for job in jobs]), beam, tags)
            texts = iter(decode([" ".join(tokens) for nbest in beams for tokens, _ in nbest]))
            return [[Draft(next(texts), score) for _, score in nbest] for nbest in beams]

        return [best.text for best, *_ in translator.translate([*lines], search)]

    def search(
        self, sources: Sequence[list[str]], beam: int, tags: Sequence[str] = ()
    ) -> list[list[Scored]]:
        """Each source's hypotheses from the best on, or none if the library cannot hold it."""
        reserved, unknown = self.description.reserved, self.description.unknown
        limits = [longest_output(len(tokens) + 1) for tokens in sources]
        results: list[list[Scored]] = [[] for _ in sources]
        for batch in self._batches(limits, beam):
            inputs = [
                [*tags, *(unknown if token in reserved else token for token in sources[index])]
                for index in batch
            ]
            beams = self._library_search(inputs, beam, limits[batch[0]])
            for index, nbest in zip(batch, beams, strict=True):
                results[index] = [(tokens[: limits[index]], score) for tokens, score in nbest]
        return results

    def _segmenter(self, profile: Profile, encode: Convert) -> Segmenter:
        """From texts to subwords, in which each protected match is one, as it was in training."""
        shield, pieces = self.description.shield, self.description.shield_pieces
        matcher = Matcher(profile.patterns, [*profile.term_patterns, shield], built_in=False)

        def shielded(text: str) -> str:
            matches = matcher.find(text)
            (line,) = encode([edited(text, ((*match[:2], shield) for match in matches))])
            spelled = (match.text.replace(" ", "▁") for match in matches)
            return re.sub(shield, lambda _: next(spelled, shield), line.replace(pieces, shield))

        def segment(texts: Sequence[str]) -> list[list[str]]:
            texts = [text.replace("\n", " ") for text in texts]
            if squeezed := self.description.squeezed:
                texts = [re.sub(f"[{squeezed}]+", " ", text).strip(" ") for text in texts]
            lines = map(shielded, texts) if shield else encode(texts)
            return [[*filter(None, line.split(self.description.separator))] for line in lines]

        return segment

    def _prepare(
        self,
        source: str,
        target: str,
        raw: bool,
        trust_code: bool,
        handling: Handling,
        terms: tuple[tuple[str, str], ...],
    ) -> tuple[LineTranslator, Segmenter, Convert]:
        if raw and not self._steps:
            raise InputError("this model has no steps, so its input must be subwords already")
        if not raw and (handling.protect or terms):
            remedy = "; give raw text, and pass --raw" if self._steps else ""
            raise InputError(f"no term or pattern can be found in subwords{remedy}")
        for pattern in handling.protect:
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise InputError(f"{pattern!r} is no regular expression: {error}") from None
        profile = self.description.profile_for(source, target, raw=raw)
        steps = self._steps(source, target, trust_code) if raw and self._steps else (list, list)
        encode, decode = steps
        segment = self._segmenter(profile, encode)
        handling = replace(handling, glossary=terms)
        return LineTranslator(profile, segment, handling), segment, decode

    def _batches(self, limits: Sequence[int], beam: int) -> Iterator[list[int]]:
        """The numbers of sources of like length, from the longest that fits on."""
        fitting = (n for n, limit in enumerate(limits) if limit < self.description.positions)
        order, start = sorted(fitting, key=lambda index: -limits[index]), 0
        while start < len(order):
            size = max(1, self._batch_tokens // (beam * limits[order[start]]))
            yield order[start : start + size]
            start += size
