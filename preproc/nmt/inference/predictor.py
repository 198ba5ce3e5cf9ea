"""A loaded model with its preprocessing: raw text in, translations out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from preproc.dataset.mixture import Direction
from preproc.dataset.streams import SOURCE, SPANS, TARGET, holds_labels
from preproc.files.paths import StrPath
from preproc.messages import warn
from preproc.nmt.data.codec import Codec
from preproc.nmt.inference.copying import Copier
from preproc.nmt.inference.decoder import BATCH_TOKENS, LONGEST_INPUT, Decoder
from preproc.nmt.memory import choose_device, shortage_explained
from preproc.nmt.models.interface import Model
from preproc.nmt.search.requests import Candidate, Request, Search, check_count, translation_request
from preproc.nmt.store.model_folder import ModelFolder
from preproc.progress import Progress

LINES_AT_A_TIME = 1000

# For each line, by stream: the ids of its reference, and of the reference's annotations. SynST then
# takes these spans in place of predicting its own.
Gold = Sequence[Mapping[str, Sequence[int]]]


@dataclass(frozen=True)
class Hypothesis:
    """One translation of a line, or one continuation of a prompt."""

    text: str
    # The log-probability, divided by the length to the power of the length penalty.
    score: float
    subwords: list[str]
    # From SynST: each span's label, with the subwords that the model wrote in it.
    spans: list[tuple[str, list[str]]] = field(default_factory=list)


class Predictor:
    """A model, set to one direction.

    With `copy`, a source's protected text is put into its translation, and a line without letters
    is passed on untranslated.
    """

    def __init__(
        self,
        folder: ModelFolder,
        model: Model,
        batch_tokens: int | None = None,
        *,
        copy: bool = True,
    ) -> None:
        self.folder, self.model = folder, model
        folder.target.preprocessing.device = str(model.device)
        self.batch_tokens = batch_tokens or BATCH_TOKENS
        self.decoder = Decoder(model, folder.target.never_written, self.batch_tokens)
        # A model whose target is span labels has no place for copied text.
        copies = copy and folder.translates and not holds_labels(folder.target.name)
        self._copier = Copier(folder) if copies else None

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
    ) -> "Predictor":
        """Load the model in a folder, set to its first direction."""
        check_count("batch_tokens", batch_tokens)
        folder = ModelFolder.open(path, compose=compose, trust_code=trust_code)
        folder.target.preprocessing.check_trusted()
        with shortage_explained():
            model = folder.load_model(choose_device(device), checkpoint)
        return cls(folder, model, batch_tokens, copy=copy)

    def towards(self, direction: Direction, tag: str | None) -> "Predictor":
        """A predictor with the same weights for this direction and corpus tag."""
        folder = self.folder.towards(direction, tag)
        if folder.sides == self.folder.sides:
            return self
        return Predictor(folder, self.model, self.batch_tokens, copy=bool(self._copier))

    def steered(self, source: str | None, target: str | None, tag: str | None) -> "Predictor":
        """`towards`, from --from, --to and --tag. A language may be None if there is no choice."""
        direction = self.folder.stored.choose_direction(source, target)
        return self.towards(direction, self.folder.stored.choose_tag(tag, direction))

    def translate(
        self, lines: Sequence[str], search: Search, first_line: int = 0, gold: Gold = ()
    ) -> list[list[Hypothesis]]:
        """`search.nbest` translations of each line. Numbers from `first_line` on seed sampling."""
        if (copier := self._copier) is None:
            return self._hypotheses(self.search(lines, search, first_line, gold))
        sources = [*map(copier.prepare, lines)]
        searched = self.search([source.shown for source in sources], search, first_line, gold)
        translations = self._hypotheses(searched)
        # The translations that copying changes are segmented again, all in one call.
        changed = [
            (nbest, rank, text)
            for source, candidates, nbest in zip(sources, searched, translations, strict=True)
            for rank, candidate in enumerate(candidates)
            if (text := copier.complete(source, candidate.ids, nbest[rank].text))
            != nbest[rank].text
        ]
        target = self.folder.target
        segmented = target.segment([text for *_, text in changed])
        for (nbest, rank, text), line in zip(changed, segmented, strict=True):
            nbest[rank] = replace(nbest[rank], text=text, subwords=target.dictionary.split(line))
        return translations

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

    def search(
        self, lines: Sequence[str], search: Search, first_line: int = 0, gold: Gold = ()
    ) -> list[list[Candidate]]:
        """`search.nbest` candidates for each line as the model writes them, with nothing copied."""
        side = self.folder.source
        requests_by_line = [
            [_gold_request(line, side.tagged(ids), gold[line - first_line])]
            if gold
            else _translation_requests(line, ids[:-1], side)
            for line, ids in enumerate(side.encode(lines), first_line)
        ]
        results = iter(self.decoder.decode([*chain(*requests_by_line)], search))
        return [
            _joined(list(islice(results, len(requests))), search.nbest)
            for requests in requests_by_line
        ]

    def _hypotheses(self, searched: list[list[Candidate]]) -> list[list[Hypothesis]]:
        texts = iter(self.folder.target.to_text(candidate.ids for candidate in chain(*searched)))
        return [
            [self._hypothesis(next(texts), candidate) for candidate in nbest] for nbest in searched
        ]

    def _hypothesis(self, text: str, candidate: Candidate) -> Hypothesis:
        subwords = self.folder.target.subwords(candidate.ids)
        unplaced = iter(subwords)
        spans = [
            (self.folder.vocabularies[SPANS].tokens[label], [*islice(unplaced, size)])
            for label, size in candidate.spans
        ]
        return Hypothesis(text, candidate.score, subwords, spans)


def _gold_request(line: int, source: list[int], gold: Mapping[str, Sequence[int]]) -> Request:
    """The request for a line with gold annotations. A long line stays whole, to match them."""
    annotations = {stream: ids for stream, ids in gold.items() if stream != TARGET}
    return Request(line, annotations | {SOURCE: source}, (), len(gold[TARGET]) - 1)


def _translation_requests(line: int, ids: list[int], side: Codec) -> list[Request]:
    """The requests for one line: none if it is empty, and several if it is too long."""
    count = -(-len(ids) // LONGEST_INPUT)
    if count > 1:
        warn(
            f"line {line + 1} is too long, at {len(ids)} subwords, and is translated in {count} "
            "pieces; split it into sentences for a better result"
        )
    pieces = (ids[len(ids) * n // count : len(ids) * (n + 1) // count] for n in range(count))
    return [translation_request(line, side.ended(piece), side.tagged(())) for piece in pieces]


def _joined(pieces: list[list[Candidate]], nbest: int) -> list[Candidate]:
    """A line's candidates: the best of all its pieces joined, then the second best, and so on."""
    if not pieces:
        return [Candidate([], 0.0)] * nbest
    return [
        Candidate(
            [token for piece in same_rank for token in piece.ids],
            sum(piece.score for piece in same_rank) / len(same_rank),
            [span for piece in same_rank for span in piece.spans],
        )
        for same_rank in zip(*pieces, strict=False)
    ]
