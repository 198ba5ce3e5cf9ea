"""The reference engine: the library, a line at a time."""

from collections.abc import Collection
from typing import Any

import sentencepiece

from preproc.errors import LineError
from preproc.text.draws import line_state
from preproc.text.lines import join_lines, split_lines
from preproc.text.sentencepiece import SPACE_MARK
from preproc.text.sentencepiece.encoding.reference_sampler import ReferenceSampler
from preproc.text.sentencepiece.model_file import parse_model
from preproc.text.sentencepiece.schema import TrainerSpec
from preproc.text.transform import Transform


def _processor(model: bytes) -> Any:
    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(model)
    except (RuntimeError, ValueError, OSError):
        raise ValueError("the library cannot load it") from None
    return processor


def checked_algorithm(model: bytes) -> str:
    _processor(model)
    return str(TrainerSpec.ModelType.Name(parse_model(model).trainer_spec.model_type)).lower()


def reference_encoder(
    model: bytes, ids: bool, alpha: float, stream: int, with_ids: Collection[bytes]
) -> Transform:
    processor = _processor(model)
    sampler = ReferenceSampler(parse_model(model), alpha, with_ids) if alpha else None

    def encode(line: str, number: int) -> str:
        if sampler:
            drawn = sampler(processor.normalize(line), line_state(stream, number))
            tokens = [entry[ids] for entry in drawn]
        else:
            tokens = processor.encode(line, out_type=int if ids else str)
        return " ".join(map(str, tokens))

    def transform(text: bytes, first_line: int) -> bytes:
        lines = [encode(line, number) for number, line in enumerate(split_lines(text), first_line)]
        for index, line in enumerate(lines):
            if "\n" in line:
                raise LineError(index, "the model's normalizer puts a line end into this line")
        return join_lines(lines)

    return transform


def reference_decoder(model: bytes, ids: bool, unmarks_unknown: bool) -> Transform:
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
