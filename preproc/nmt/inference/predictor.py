"""A loaded model with its preprocessing: raw text in, translations out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.messages import warn
from preproc.nmt.data.codec import Codec
from preproc.nmt.devices import choose_device
from preproc.nmt.inference.eval_set import EvalText
from preproc.nmt.memory import shortage_explained
from preproc.nmt.search.decoder import BATCH_TOKENS, Decoder, translation_request
from preproc.nmt.search.requests import Candidate, Request, Search, check_count
from preproc.nmt.store.model_folder import ModelFolder
from preproc.text.vocabulary.dictionary import EOS

# Subwords. Decoding time grows with the square of this.
LONGEST_INPUT = 250


@dataclass(frozen=True)
class Hypothesis:
    text: str
    # The log-probability, divided by the length to the power of the length penalty.
    score: float
    subwords: list[str]


class Predictor:
    def __init__(
        self,
        folder: StrPath,
        device: str | None,
        batch_tokens: int | None,
        *,
        compose: bool = True,
        trust_code: bool,
    ) -> None:
        check_count("batch_tokens", batch_tokens)
        self.batch_tokens = batch_tokens or BATCH_TOKENS
        self.folder = ModelFolder.open(folder, compose=compose, trust_code=trust_code)
        self.folder.target.preprocessing.check_trusted()
        with shortage_explained():
            self.model = self.folder.load_model(choose_device(device))
        self.decoder = Decoder(self.model, self.folder.target.never_written, self.batch_tokens)

    def source_side(self) -> Codec:
        if self.folder.source is None:
            raise PreprocError(f"{self.folder.path} is a language model; use `preproc generate`")
        return self.folder.source

    def encode(self, text: EvalText) -> tuple[list[list[int]] | None, list[list[int]]]:
        sources = None if text.sources is None else self.source_side().encode(text.sources)
        return sources, self.folder.target.encode(text.references)

    def translate(
        self, lines: Sequence[str], search: Search, first_line: int = 0
    ) -> list[list[Candidate]]:
        """`search.nbest` candidates for each line, whatever is in it."""
        requests_by_line = [
            _translation_requests(line, ids[:-1])
            for line, ids in enumerate(self.source_side().encode(lines), first_line)
        ]
        found = iter(
            self.decoder.decode([t for requests in requests_by_line for t in requests], search)
        )
        return [
            _joined(list(islice(found, len(requests))), search.nbest)
            for requests in requests_by_line
        ]

    def hypotheses(self, found: Iterable[Sequence[Candidate]]) -> list[list[Hypothesis]]:
        found, target = list(found), self.folder.target
        texts = iter(target.to_text([one.ids for candidates in found for one in candidates]))
        return [
            [Hypothesis(next(texts), one.score, target.subwords(one.ids)) for one in candidates]
            for candidates in found
        ]


def _translation_requests(line: int, ids: list[int]) -> list[Request]:
    """The requests for one line: none if it is empty, and several if it is too long."""
    count = -(-len(ids) // LONGEST_INPUT)
    if count > 1:
        warn(
            f"line {line + 1} is too long, at {len(ids)} subwords, and is translated in {count} "
            "pieces; split it into sentences for a better result"
        )
    pieces = (ids[len(ids) * n // count : len(ids) * (n + 1) // count] for n in range(count))
    return [translation_request(line, [*piece, EOS]) for piece in pieces]


def _joined(pieces: list[list[Candidate]], nbest: int) -> list[Candidate]:
    if not pieces:
        return [Candidate([], 0.0)] * nbest
    return [
        Candidate(
            [token for piece in same_rank for token in piece.ids],
            sum(piece.score for piece in same_rank) / len(same_rank),
        )
        for same_rank in zip(*pieces, strict=False)
    ]
