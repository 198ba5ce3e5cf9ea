"""A loaded model with its preprocessing: raw text in, translations out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, count, islice
from typing import NamedTuple

from preproc.dataset.mixture import Direction
from preproc.dataset.streams import SOURCE, SPANS, TARGET
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.nmt.inference.decoder import BATCH_TOKENS, Decoder
from preproc.nmt.inference.profiles import profile_of
from preproc.nmt.memory import choose_device, shortage_explained
from preproc.nmt.models.interface import Model
from preproc.nmt.search.requests import Candidate, Request, Search, check_count, translation_request
from preproc.nmt.store.model_folder import ModelFolder
from preproc.portable.choosing import Draft
from preproc.portable.matching.patterns import expand_lists
from preproc.portable.translation import Handling, Job, LineTranslator, Translation
from preproc.progress import Progress
from preproc.text.protection.patterns import check_patterns

LINES_AT_A_TIME = 1000

# For each line, by stream: the ids of its reference, and of the reference's annotations. SynST then
# takes these spans in place of predicting its own.
Gold = Sequence[Mapping[str, Sequence[int]]]
# Gives pairs of terms for a source and a target language.
Terms = Callable[[str, str], Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class Hypothesis:
    """One translation of a line, or one continuation of a prompt."""

    text: str
    # The log-probability, divided by the length to the power of the length penalty.
    score: float
    subwords: list[str]
    # From SynST: each span's label, with the subwords that the model wrote in it.
    spans: list[tuple[str, list[str]]] = field(default_factory=list)
    # The text that the model read for each sentence, recased and with stand-ins.
    sources: Sequence[str] = field(default=(), compare=False, repr=False)


class Searched(NamedTuple):
    """A draft's details."""

    source: str
    candidate: Candidate


class Predictor:
    """A model, set to one direction."""

    def __init__(
        self,
        folder: ModelFolder,
        model: Model,
        batch_tokens: int | None = None,
        handling: Handling | None = None,
        glossaries: Sequence[Terms] = (),
    ) -> None:
        self.folder, self.model = folder, model
        folder.target.preprocessing.device = str(model.device)
        self.batch_tokens = batch_tokens or BATCH_TOKENS
        self.decoder = Decoder(model, folder.target.never_written, self.batch_tokens)
        self._handling, self._glossaries = handling or Handling(), glossaries

    @classmethod
    def open(
        cls,
        path: StrPath,
        device: str | None,
        batch_tokens: int | None,
        *,
        trust_code: bool,
        checkpoint: int | None = None,
        compose: bool = True,
        copy: bool = True,
        split: bool = True,
        recase: bool = True,
        keep_loops: bool = False,
        protect: Sequence[str] = (),
        glossaries: Sequence[StrPath | Mapping[str, str]] = (),
    ) -> "Predictor":
        """Load the model in a folder, set to its first direction."""
        check_count("batch_tokens", batch_tokens)
        check_patterns(patterns := expand_lists(protect), "protect")
        folder = ModelFolder.open(path, compose=compose, trust_code=trust_code)
        folder.target.preprocessing.check_trusted()
        if (patterns or glossaries) and not folder.target.takes_raw_text:
            raise PreprocError(
                f"{folder.path} takes subwords, in which no term or pattern can be found"
            )
        with shortage_explained():
            model = folder.load_model(choose_device(device), checkpoint)
        handling = Handling(
            split=split, recase=recase, copy=copy, keep_loops=keep_loops, protect=patterns
        )
        return cls(folder, model, batch_tokens, handling, [*map(_terms_of, glossaries)])

    def towards(self, direction: Direction, tag: str | None) -> "Predictor":
        """A predictor with the same weights for this direction and corpus tag."""
        folder = self.folder.towards(direction, tag)
        if folder.sides == self.folder.sides:
            return self
        return Predictor(folder, self.model, self.batch_tokens, self._handling, self._glossaries)

    def steered(self, source: str | None, target: str | None, tag: str | None) -> "Predictor":
        """`towards`, from --from, --to and --tag. A language may be None if there is no choice."""
        direction = self.folder.stored.choose_direction(source, target)
        return self.towards(direction, self.folder.stored.choose_tag(tag, direction))

    def translate(
        self, lines: Sequence[str], search: Search, first_line: int = 0, gold: Gold = ()
    ) -> list[list[Hypothesis]]:
        """`search.nbest` translations of each line. Numbers from `first_line` on seed sampling."""
        if gold:
            requests = map(_gold_request, count(first_line), self._encode(lines), gold)
            translations = [
                [Translation(draft.text, [draft]) for draft in drafts]
                for drafts in self._drafts(lines, [*requests], search)
            ]
        else:
            searcher = partial(self._search, search=search)
            translations = self._translator.translate(lines, searcher, search.nbest, first_line)
        # The translations that the model did not write as they are get segmented, in one call.
        target = self.folder.target
        changed = [result.text for result in chain(*translations) if not _is_as_written(result)]
        segmented = iter(target.segment(changed))

        def hypothesis(result: Translation) -> Hypothesis:
            candidate = _joined(result)
            subwords, text = target.subwords(candidate.ids), result.text
            spans = self._spans(candidate, subwords)
            if not _is_as_written(result):
                subwords = target.dictionary.split(next(segmented))
            if not result.drafts and not target.takes_raw_text:
                (text,) = self.folder.source.tokenize([text])
            sources = [draft.details.source for draft in result.drafts]
            return Hypothesis(text, candidate.score, subwords, spans, sources)

        return [[*map(hypothesis, nbest)] for nbest in translations]

    def translate_all(
        self, lines: Sequence[str], search: Search, *, shown: bool = True, gold: Gold = ()
    ) -> list[Hypothesis]:
        """The best translation of each line, with a progress bar if `shown`."""
        best_of_lines: list[Hypothesis] = []
        with Progress("translate", len(lines), "line", hidden=not shown) as bar:
            for start in range(0, len(lines), LINES_AT_A_TIME):
                block = slice(start, start + LINES_AT_A_TIME)
                translations = self.translate(lines[block], search, start, gold[block])
                best_of_lines += [best for best, *_ in translations]
                bar.update(len(translations))
        return best_of_lines

    def candidates(self, lines: Sequence[str], search: Search) -> list[Candidate]:
        """The model's own ids for each line, which is only cut if it is too long."""
        plain = Handling(split=False, recase=False, copy=False, keep_loops=True)
        translator = LineTranslator(profile_of(self.folder), self._segment, plain)
        translations = translator.translate(lines, partial(self._search, search=search))
        return [_joined(best) for (best,) in translations]

    @cached_property
    def _translator(self) -> LineTranslator:
        languages = self.folder.source.name, self.folder.target.name
        pairs = [pair for terms in self._glossaries for pair in terms(*languages)]
        handling = replace(self._handling, glossary=pairs)
        return LineTranslator(profile_of(self.folder), self._segment, handling)

    def _segment(self, texts: Sequence[str]) -> list[list[str]]:
        source = self.folder.source
        return [*map(source.dictionary.split, source.segment(texts))]

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [*map(self.folder.source.tagged, self.folder.source.encode(texts))]

    def _search(self, jobs: Sequence[Job], search: Search) -> list[list[Draft]]:
        """Each job's whole beam, since the best hypothesis may not be sound."""
        search, source = search.with_default_beam(self.model.default_beam), self.folder.source
        texts, tags = [job.text for job in jobs], source.tagged(())
        requests = [
            translation_request(job.line, ids, tags, can_be_cut=True)
            for job, ids in zip(jobs, source.encode(texts), strict=True)
        ]
        return self._drafts(texts, requests, replace(search, nbest=max(search.nbest, search.width)))

    def _drafts(
        self, sources: Sequence[str], requests: Sequence[Request], search: Search
    ) -> list[list[Draft]]:
        searched = self.decoder.decode(requests, search)
        texts = iter(self.folder.target.to_text(candidate.ids for candidate in chain(*searched)))
        return [
            [Draft(next(texts), found.score, Searched(source, found)) for found in nbest]
            for source, nbest in zip(sources, searched, strict=True)
        ]

    def _spans(self, candidate: Candidate, subwords: list[str]) -> list[tuple[str, list[str]]]:
        unplaced = iter(subwords)
        return [
            (self.folder.vocabularies[SPANS].tokens[label], [*islice(unplaced, size)])
            for label, size in candidate.spans
        ]


def _terms_of(glossary: StrPath | Mapping[str, str]) -> Terms:
    if isinstance(glossary, Mapping):
        return lambda source, target: [*glossary.items()]
    from preproc.corpus.glossaries import GlossaryFile

    return GlossaryFile(glossary).pairs


def _gold_request(line: int, source: list[int], gold: Mapping[str, Sequence[int]]) -> Request:
    """The request for a line with gold annotations. A long line stays whole, to match them."""
    annotations = {stream: ids for stream, ids in gold.items() if stream != TARGET}
    return Request(line, annotations | {SOURCE: source}, (), len(gold[TARGET]) - 1)


def _is_as_written(translation: Translation) -> bool:
    return [draft.text for draft in translation.drafts] == [translation.text]


def _joined(translation: Translation) -> Candidate:
    """The candidates of a line's sentences, end to end."""
    parts: list[Candidate] = [draft.details.candidate for draft in translation.drafts]
    return Candidate(
        [token for part in parts for token in part.ids],
        translation.score,
        [span for part in parts for span in part.spans],
    )
