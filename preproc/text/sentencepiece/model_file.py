"""Reading and writing model files with protobuf. The kernels have a faster reader, _model.pyx."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from itertools import count
from typing import Any

import sentencepiece
from google.protobuf.message import DecodeError

from preproc.errors import PreprocError
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.sentencepiece.options import LearningOptions, check_symbol
from preproc.text.sentencepiece.schema import ModelProto, NormalizerSpec, Piece, TrainerSpec
from preproc.text.sentencepiece.spelling import ESCAPES, SPACE_MARK, as_byte_pieces, escaped
from preproc.text.vocabulary.dictionary import EOS_TOKEN, UNK_TOKEN, Dictionary, Lexicon

# The library's log level.
ERRORS_ONLY = 2
# The types of the pieces that encoding can give.
WRITTEN_TYPES = (Piece.NORMAL, Piece.USER_DEFINED, Piece.BYTE)


def parse_model(content: bytes) -> Any:
    try:
        return ModelProto.FromString(content)
    except DecodeError:
        raise PreprocError("this is not a SentencePiece model; give its .model file") from None


def vocab_listing(content: bytes) -> bytes:
    """The .vocab file: a piece, a tab and its score on each line."""
    pieces = parse_model(content).pieces
    return "".join([f"{entry.piece}\t{entry.score:g}\n" for entry in pieces]).encode()


def reserved_pieces(options: LearningOptions) -> dict[int, tuple[str, int]]:
    """The special, user-defined and byte pieces with their types, at the library's ids."""
    reserved: dict[int, tuple[str, int]] = {}
    ids: dict[str, int] = {}
    for role in ("unk", "bos", "eos", "pad"):
        number, piece = getattr(options, f"{role}_id"), getattr(options, f"{role}_piece")
        if number >= 0:
            check_symbol(piece, options.name(f"{role}_piece"))
            if number in reserved or piece in ids:
                raise PreprocError(f"{piece} has the id or the spelling of another special piece")
            reserved[number] = piece, Piece.UNKNOWN if role == "unk" else Piece.CONTROL
            ids[piece] = number
    if options.unk_id < 0 and not options.byte_fallback:
        raise PreprocError(f"a model without {options.name('byte_fallback')} needs an unknown id")

    free = (number for number in count() if number not in reserved)
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256 * options.byte_fallback)]
    taken = {options.unk_piece, *byte_pieces}
    for option, kind in ("control", Piece.CONTROL), ("user_defined", Piece.USER_DEFINED):
        name = options.name(f"{option}_symbols")
        for symbol in getattr(options, f"{option}_symbols"):
            check_symbol(symbol, name)
            if symbol in taken:
                raise PreprocError(f"{name} cannot hold {symbol!r}, which the model has already")
            taken.add(symbol)
            reserved[ids[symbol] if symbol in ids else next(free)] = symbol, kind
    for piece in byte_pieces:
        reserved[next(free)] = piece, Piece.BYTE
    if (last := max(ids.values(), default=0)) >= options.vocab_size and last >= len(reserved):
        raise PreprocError(f"the id {last} is beyond {options.name('vocab_size')}")
    return reserved


def trainer_settings(options: LearningOptions) -> dict[str, Any]:
    """The options that a model records."""
    return {
        field.name: getattr(options, field.name)
        for field in fields(options)
        if field.name in TrainerSpec.DESCRIPTOR.fields_by_name
    }


def empty_model(options: LearningOptions) -> Any:
    """A model with its settings and its normalizer, and no piece yet."""
    settings = trainer_settings(options) | {"model_type": options.model_type.upper()}
    model = ModelProto(
        trainer_spec=TrainerSpec(**settings),
        normalizer_spec=NormalizerSpec(
            name=options.normalization_rule_name,
            precompiled_charsmap=_table(rule_name=options.normalization_rule_name),
            add_dummy_prefix=options.add_dummy_prefix,
            remove_extra_whitespaces=options.remove_extra_whitespaces,
        ),
    )
    if options.escapes_marks:
        add_escapes(model)
    return model


def add_escapes(model: Any) -> None:
    """Make a model keep a `▁` of the text, by `ESCAPES`. This replaces its normalization rules."""
    model.normalizer_spec.precompiled_charsmap = _table(norm_map=[*ESCAPES.items()])
    undo = model.denormalizer_spec
    # The mark before an unknown word is spelled in bytes, and so is decoded as itself.
    by_words = model.trainer_spec.model_type == TrainerSpec.WORD
    rules = [pair[::-1] for pair in ESCAPES.items()] + [(SPACE_MARK, " ")] * by_words
    undo.precompiled_charsmap, undo.remove_extra_whitespaces = _table(norm_map=rules), by_words
    undo.add_dummy_prefix = undo.escape_whitespaces = False


def with_symbols(content: bytes, symbols: Iterable[str]) -> bytes:
    """The model with each symbol as a user-defined piece. No piece's id changes."""
    model = parse_model(content)
    pieces = {entry.piece: entry for entry in model.pieces}
    for symbol in symbols:
        if symbol not in pieces:
            pieces[symbol] = model.pieces.add(piece=symbol, score=0)
        elif pieces[symbol].type not in (Piece.NORMAL, Piece.USER_DEFINED):
            raise PreprocError(
                f"{symbol!r} cannot be a symbol, as the model has another use for it"
            )
        pieces[symbol].type = Piece.USER_DEFINED
    return content if model == parse_model(content) else bytes(model.SerializeToString())


def match_speller(content: bytes) -> Callable[[str, str], str]:
    """The `respell` of a `Shield`: it writes a protected match so that the model decodes it."""
    model = parse_model(content)
    # After `add_escapes`, the compiled table has the escapes as plain text.
    has_escapes = ESCAPES[SPACE_MARK].encode() in model.normalizer_spec.precompiled_charsmap
    # A match such as `<s>` would be decoded as that piece. Only bytes can spell it otherwise.
    special_types = (Piece.CONTROL, Piece.UNKNOWN, Piece.BYTE)
    specials = {entry.piece for entry in model.pieces if entry.type in special_types}

    def respell(match: str, after: str) -> str:
        if match in specials and model.trainer_spec.byte_fallback:
            return " ".join(as_byte_pieces(match))
        return (escaped(match) if has_escapes else match).replace(" ", SPACE_MARK)

    return respell


def _table(**rules: Any) -> bytes:
    """Have the library compile normalization rules."""
    sentencepiece.set_min_log_level(ERRORS_ONLY)
    spec = sentencepiece.SentencePieceNormalizer(**rules).serialized_normalizer_spec()
    return bytes(NormalizerSpec.FromString(spec).precompiled_charsmap)


def model_of(options: LearningOptions, learned: Iterable[tuple[str, float]]) -> bytes:
    """A model file, in which the learned pieces and scores take the unreserved ids in order."""
    pieces = [{"piece": piece, "score": score} for piece, score in learned]
    reserved = reserved_pieces(options)
    size = len(pieces) + len(reserved)
    if max(reserved, default=0) >= size:
        raise options.too_high(size)
    for number, (piece, kind) in sorted(reserved.items()):
        pieces.insert(number, {"piece": piece, "score": 0, "type": kind})
    model = empty_model(options)
    for entry in pieces:
        model.pieces.add(**entry)
    model.trainer_spec.vocab_size = size
    return bytes(model.SerializeToString())


def _writes_whitespace(model: Any) -> bool:
    """Whether a token may hold whitespace. Without byte fallback, unknown text is copied as is."""
    spelled = "".join([entry.piece for entry in model.pieces])
    return not model.trainer_spec.byte_fallback or spelled.split() != [spelled]


def lexicon_of(content: bytes) -> Lexicon:
    """The pieces that the model can write, which all need ids."""
    model = parse_model(content)
    pieces = [entry.piece for entry in model.pieces if entry.type in WRITTEN_TYPES]
    return Lexicon([piece for piece in pieces if piece != PLACEHOLDER], _writes_whitespace(model))


def unknown_runs(content: bytes, tokens: Iterable[str]) -> list[str]:
    """The tokens that are runs of unknown characters, which encoding copies from the text.

    A token that is no piece, but has a known character, is a protected match.
    """
    pieces = {entry.piece for entry in parse_model(content).pieces if entry.type in WRITTEN_TYPES}
    return [token for token in tokens if pieces.isdisjoint([token, *token])]


def dictionary_of(content: bytes, counts: Mapping[bytes, int]) -> Dictionary:
    """The dictionary that stores each piece under the model's own id."""
    model = parse_model(content)
    end = model.trainer_spec.eos_piece
    unknown = {entry.piece: UNK_TOKEN for entry in model.pieces if entry.type == Piece.UNKNOWN}
    # An ordinary piece that is spelled `</s>` or `<unk>` must not be taken for that special token.
    renamed = {EOS_TOKEN: "", UNK_TOKEN: ""} | {end: EOS_TOKEN} | unknown
    tokens = [renamed.get(entry.piece, entry.piece) for entry in model.pieces]
    for special, name in (EOS_TOKEN, end), (UNK_TOKEN, "unknown text"):
        if special not in tokens:
            raise PreprocError(f"the model has no id for {name}, which binarized lines need")
    return Dictionary.with_stored_ids(tokens, counts, holds_whitespace=_writes_whitespace(model))
