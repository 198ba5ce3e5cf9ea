"""Encoding around protected matches, each of which becomes one piece."""

from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.protection.shield import Shield
from preproc.text.sentencepiece import SPACE_MARK
from preproc.text.sentencepiece.model_file import has_escapes, parse_model
from preproc.text.sentencepiece.schema import Piece
from preproc.text.sentencepiece.spelling import as_byte_pieces, escaped
from preproc.text.transform import Transform

PLACEHOLDER_AS_BYTES = " ".join(as_byte_pieces(PLACEHOLDER)).encode()


class PieceShield(Shield):
    def __init__(
        self,
        encode: Transform,
        content: bytes,
        *,
        patterns: tuple[str, ...],
        glossaries: tuple[str, ...],
        has_entities: bool,
    ) -> None:
        def transform(text: bytes, first_line: int) -> bytes:
            return encode(text, first_line).replace(PLACEHOLDER_AS_BYTES, PLACEHOLDER.encode())

        super().__init__(transform, patterns, glossaries, has_entities)
        model = parse_model(content)
        self._escapes_marks = has_escapes(model)
        # A match such as `<s>` would be decoded as that piece. Only bytes can spell it otherwise.
        reserved = (Piece.CONTROL, Piece.UNKNOWN, Piece.BYTE) * model.trainer_spec.byte_fallback
        self._reserved = {entry.piece for entry in model.pieces if entry.type in reserved}

    def _restore(self, line: str, pieces: list[str], index: int, first_line: int) -> str:
        pieces[1::2] = map(self._spelled, pieces[1::2])
        return super()._restore(line, pieces, index, first_line)

    def _spelled(self, match: str) -> str:
        if match in self._reserved:
            return " ".join(as_byte_pieces(match))
        return (escaped(match) if self._escapes_marks else match).replace(" ", SPACE_MARK)
