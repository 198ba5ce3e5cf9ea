"""What a model says about the dictionary that its pieces are binarized with."""

from collections.abc import Iterable, Mapping
from typing import Any

from preproc.errors import PreprocError
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.sentencepiece.model_file import parse_model
from preproc.text.sentencepiece.schema import Piece
from preproc.text.vocabulary.dictionary import EOS_TOKEN, UNK_TOKEN, Dictionary, Lexicon

WRITTEN_TYPES = (Piece.NORMAL, Piece.USER_DEFINED, Piece.BYTE)


def _writes_whitespace(model: Any) -> bool:
    """Whether a token may hold whitespace. Without byte fallback, unknown text is copied as is."""
    spelled = "".join([entry.piece for entry in model.pieces])
    return not model.trainer_spec.byte_fallback or spelled.split() != [spelled]


def lexicon_of(content: bytes) -> Lexicon:
    model = parse_model(content)
    pieces = [entry.piece for entry in model.pieces if entry.type in WRITTEN_TYPES]
    return Lexicon([piece for piece in pieces if piece != PLACEHOLDER], _writes_whitespace(model))


def unknown_runs(content: bytes, tokens: Iterable[str]) -> list[str]:
    """The tokens that are unknown text. One with a known character is a protected match."""
    pieces = {entry.piece for entry in parse_model(content).pieces if entry.type in WRITTEN_TYPES}
    return [token for token in tokens if pieces.isdisjoint([token, *token])]


def dictionary_of(content: bytes, counts: Mapping[bytes, int]) -> Dictionary:
    """The dictionary that stores each piece under the model's own id."""
    model = parse_model(content)
    end = model.trainer_spec.eos_piece
    roles = {end: EOS_TOKEN}
    roles |= {entry.piece: UNK_TOKEN for entry in model.pieces if entry.type == Piece.UNKNOWN}
    # An ordinary piece that is spelled `</s>` or `<unk>` must not be taken for that special token.
    roles = dict.fromkeys([EOS_TOKEN, UNK_TOKEN], "") | roles
    tokens = [roles.get(entry.piece, entry.piece) for entry in model.pieces]
    for special, name in (EOS_TOKEN, end), (UNK_TOKEN, "unknown text"):
        if special not in tokens:
            raise PreprocError(f"the model has no id for {name}, which binarized lines need")
    return Dictionary.with_stored_ids(tokens, counts, holds_whitespace=_writes_whitespace(model))
