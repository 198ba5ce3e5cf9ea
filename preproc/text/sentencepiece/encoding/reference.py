"""The reference engine: the library, a line at a time, and a sampler that can be seeded."""

from array import array
from collections.abc import Collection, Iterator
from itertools import groupby
from math import copysign, exp, log
from typing import Any

import sentencepiece

from preproc.errors import LineError
from preproc.text.draws import Draws, line_state
from preproc.text.lines import join_lines, split_lines
from preproc.text.sentencepiece.model_file import parse_model
from preproc.text.sentencepiece.schema import Piece, TrainerSpec
from preproc.text.sentencepiece.spelling import SPACE_MARK, as_byte_pieces
from preproc.text.transform import Transform

# These are explained in _viterbi.pyx.
UNKNOWN_PENALTY = 10
AVOIDANCE = 10_000


def _processor(model: bytes) -> Any:
    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(model)
    except (RuntimeError, ValueError, OSError):
        raise ValueError("the library cannot load it") from None
    return processor


def checked_algorithm(model: bytes) -> str:
    """The model's algorithm. Raises `ValueError` unless the library can load it."""
    _processor(model)
    return str(TrainerSpec.ModelType.Name(parse_model(model).trainer_spec.model_type)).lower()


def reference_encoder(
    model: bytes, ids: bool, alpha: float, stream: int, with_ids: Collection[bytes]
) -> Transform:
    """The transform of `EncoderSpec`. `stream` is the key of its seed and epoch."""
    processor = _processor(model)
    sampler = ReferenceSampler(parse_model(model), alpha, with_ids) if alpha else None

    def encode(line: str, index: int, first_line: int) -> str:
        if sampler:
            drawn = sampler(processor.normalize(line), line_state(stream, first_line + index))
            tokens = [piece_id if ids else piece for piece, piece_id in drawn]
        else:
            tokens = processor.encode(line, out_type=int if ids else str)
        if "\n" in (encoded := " ".join(map(str, tokens))):
            raise LineError(index, "the model's normalizer puts a line end into this line")
        return encoded

    return lambda text, first_line: join_lines(
        encode(line, index, first_line) for index, line in enumerate(split_lines(text))
    )


def reference_decoder(model: bytes, ids: bool, unmarks_unknown: bool) -> Transform:
    """The transform of `DecoderSpec`."""
    processor = _processor(model)
    size = len(processor)

    def id_of(token: str, index: int) -> int:
        digits = token.lstrip("0") or "0"
        if not (token.isascii() and token.isdigit() and len(digits) < 11 and int(digits) < size):
            raise LineError(index, f"{token[:60]!r} is no id from 0 to {size - 1}")
        return int(digits)

    def spelled(piece: str) -> str:
        if unmarks_unknown and SPACE_MARK in piece:
            number = processor.piece_to_id(piece)
            if number < 0 or processor.id_to_piece(number) != piece:
                return piece.replace(SPACE_MARK, " ")
        return piece

    def decode(index: int, line: str) -> str:
        tokens = [id_of(word, index) if ids else spelled(word) for word in line.split(" ") if word]
        # Pieces can spell a line end, which would shift the lines that follow.
        return str(processor.decode(tokens)).replace("\n", " ") if tokens else ""

    return lambda text, _: join_lines(decode(*entry) for entry in enumerate(split_lines(text)))


def _float32(number: float) -> float:
    return array("f", [number])[0]


class ReferenceSampler:
    """Draws as _viterbi.pyx and _merger.pyx do. The library cannot be seeded for each line."""

    def __init__(self, model: Any, alpha: float, with_ids: Collection[bytes]) -> None:
        self._alpha, self._draws = alpha, Draws()
        self._is_unigram = model.trainer_spec.model_type == TrainerSpec.UNIGRAM
        self._byte_fallback = model.trainer_spec.byte_fallback
        self._ids = {entry.piece: number for number, entry in enumerate(model.pieces)}
        of_type: dict[int, dict[str, float]] = {kind: {} for kind in Piece.Type.values()}
        for entry in model.pieces:
            of_type[entry.type][entry.piece] = entry.score
        normal, self._unused = of_type[Piece.NORMAL], of_type[Piece.UNUSED]
        self._symbols = of_type[Piece.USER_DEFINED]
        self._unknown_id = next(map(self._ids.get, of_type[Piece.UNKNOWN]), None)
        self._unknown_score = _float32(min(normal.values(), default=0) - UNKNOWN_PENALTY)
        self._scores = normal | {
            symbol: _float32(0.1 * (len(symbol.encode()) - 1)) for symbol in self._symbols
        }
        self._merge_scores = normal | self._unused | self._symbols
        self._longest = max(map(len, self._ids))
        self._avoided = {
            piece for piece in self._scores if with_ids and piece.encode() not in with_ids
        }

    def __call__(self, normalized: str, state: int) -> Iterator[tuple[str, int | None]]:
        """Yield a line's pieces with their ids. `state` seeds the line's random numbers."""
        self._draws.state = state
        pieces = self._unigram(normalized) if self._is_unigram else self._bpe(normalized)
        for known, run in groupby(pieces, self._scores.__contains__):
            if known:
                yield from ((piece, self._ids[piece]) for piece in run)
            elif self._byte_fallback:
                spelled = as_byte_pieces("".join(run))
                yield from ((piece, self._ids[piece]) for piece in spelled)
            else:
                yield "".join(run), self._unknown_id

    def _unigram(self, text: str) -> list[str]:
        """Sample the pieces of a unigram model."""
        # The paths that end at a position weigh total * exp(largest). `chosen` is the last piece
        # of the one that is drawn so far.
        largest, total = [0.0] * (len(text) + 1), [0.0] * (len(text) + 1)
        chosen = [""] * (len(text) + 1)
        for start in range(len(text)):
            before = largest[start] + log(total[start]) if start else 0.0
            for end in range(start + 1, min(start + self._longest, len(text)) + 1):
                if (piece := text[start:end]) in self._scores:
                    step = self._alpha * self._scores[piece] - AVOIDANCE * (piece in self._avoided)
                elif len(piece) == 1:
                    step = self._alpha * self._unknown_score - AVOIDANCE
                else:
                    continue
                if not total[end]:
                    largest[end], total[end], chosen[end] = before + step, 1.0, piece
                    continue
                if before + step > largest[end]:
                    total[end] *= exp(largest[end] - (before + step))
                    largest[end] = before + step
                weight = exp(before + step - largest[end])
                total[end] += weight
                if self._draws.random() * total[end] < weight:
                    chosen[end] = piece
        pieces, end = [], len(text)
        while end:
            pieces.append(chosen[end])
            end -= len(chosen[end])
        return pieces[::-1]

    def _bpe(self, text: str) -> Iterator[str]:
        """Apply a BPE model's merges, skipping each with the probability alpha."""
        # User-defined symbols are frozen: they merge with nothing.
        parts, frozen = [], []
        while text:
            symbol = max(filter(text.startswith, self._symbols), key=len, default="")
            parts.append(symbol or text[0])
            frozen.append(bool(symbol))
            text = text[len(parts[-1]) :]
        left_halves: dict[str, int] = {}

        def rank_at(left: int) -> tuple[float, float] | None:
            if left + 1 == len(parts) or frozen[left] or frozen[left + 1]:
                return None
            if (score := self._merge_scores.get(joined := parts[left] + parts[left + 1])) is None:
                return None
            left_halves[joined] = len(parts[left])
            return -score, -copysign(1, score)

        def split(piece: str) -> Iterator[str]:
            """Undo the merges of an unused piece, or of one without an id."""
            unwanted = piece in self._unused or piece in self._avoided
            if unwanted and piece in left_halves and piece not in self._symbols:
                yield from split(piece[: left_halves[piece]])
                yield from split(piece[left_halves[piece] :])
            else:
                yield piece

        ranks = [*map(rank_at, range(len(parts)))]
        while best := min(filter(None, ranks), default=None):
            left = ranks.index(best)
            if self._draws.random() < self._alpha:
                ranks[left] = None
                continue
            parts[left] += parts.pop(left + 1)
            del frozen[left + 1], ranks[left + 1]
            for place in range(max(left - 1, 0), left + 1):
                ranks[place] = rank_at(place)
        return (piece for part in parts for piece in split(part))
