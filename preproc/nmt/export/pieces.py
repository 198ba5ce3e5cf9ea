"""Whether a model's steps can travel with an export, as SentencePiece's files."""

from preproc.nmt.data.codec import Codec
from preproc.nmt.data.protected_tokens import ProtectedTokens
from preproc.nmt.export.interface import PieceModels
from preproc.text.sentencepiece.model_file import parse_model, with_symbols
from preproc.text.sentencepiece.options import as_symbols


def piece_models(source: Codec, target: Codec, tags: list[str]) -> PieceModels | None:
    """None unless each side has only that step, besides those that leave clean text as it is."""
    found = []
    for side in source, target:
        steps = side.preprocessing.description.steps.get(side.name, [])
        needed = [bound for bound in steps if not bound.step.only_mends]
        if [bound.step.kind for bound in needed] != ["sentencepiece"]:
            return None
        content = side.preprocessing.read(needed[0].files["model"])
        found.append(with_symbols(content, _symbols(side, content, tags)))
    return PieceModels(*found)


def steps_left_out(*sides: Codec) -> list[str]:
    """The labels of those that an export with `piece_models` does without."""
    steps = (bound for side in sides for bound in side.preprocessing.description.steps[side.name])
    return [*dict.fromkeys(bound.label for bound in steps if bound.step.only_mends)]


def _symbols(side: Codec, content: bytes, tags: list[str]) -> list[str]:
    """The protected matches that the model has learned, which must stay one piece each.

    A symbol matches inside words too, so one that is part of another piece is left out.
    """
    if not side.preprocessing.description.protected:
        return []
    pieces = "\n".join(entry.piece for entry in parse_model(content).pieces)
    symbols = as_symbols([*tags, *ProtectedTokens(side).learned])
    return [symbol for symbol in symbols if symbol in side.dictionary.ids and symbol not in pieces]
