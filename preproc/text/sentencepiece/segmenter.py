"""Splitting lines into a SentencePiece model's pieces, and joining them again."""

from typing import Any

from preproc.errors import PreprocError, import_extra
from preproc.text.lines import each_line
from preproc.text.transform import Transform

WORD_START = "▁"


def load_processor(model: bytes, name: str = "this") -> Any:
    processor = import_extra("sentencepiece", "sentencepiece").SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(model)
    except (RuntimeError, ValueError, OSError):
        raise PreprocError(f"{name} is not a SentencePiece model; give its .model file") from None
    return processor


def load_piece_encoder(model: bytes, between: str = " ") -> Transform:
    encode = load_processor(model).encode
    return each_line(lambda line: between.join(encode(line, out_type=str)))


def load_piece_decoder(model: bytes) -> Transform:
    decode = load_processor(model).decode_pieces

    def join(line: str) -> str:
        pieces = [*filter(None, line.split(" "))]
        text: str = decode(pieces) if pieces else ""
        # Byte pieces can spell a line end, and an unknown piece, such as a match, keeps its marks.
        return text.replace("\n", " ").replace(WORD_START, " ")

    return each_line(join)
