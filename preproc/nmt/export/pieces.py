"""Replacing a model's steps by SentencePiece's files, so that an export can take plain text.

Protected matches then become SentencePiece's user-defined symbols.
"""

import re

import sentencepiece

from preproc.errors import PreprocError
from preproc.messages import note
from preproc.nmt.data.codec import Codec
from preproc.nmt.data.protected_tokens import ProtectedTokens
from preproc.nmt.store.model_folder import ModelFolder
from preproc.steps.interfaces.subword import SubwordStep
from preproc.text.sentencepiece.model_file import with_symbols
from preproc.text.sentencepiece.options import as_symbols

# A symbol matches inside other tokens too, and cuts them. At most this share of tokens may be cut.
MOST_SPOILED = 1e-4


def piece_models(folder: ModelFolder) -> dict[str, bytes]:
    """The SentencePiece models of both sides by file name, or none if they would not suffice.

    They suffice if each side has no other step, besides those that leave clean text as it is. All
    source languages must share one model, and so must all targets.
    """
    models, tags = {}, folder.tags()
    directed = [folder.towards(direction, None) for direction in folder.description.directions]
    sources, targets = zip(*(view.sides for view in directed), strict=True)
    for name, sides in ("source.spm", sources), ("target.spm", targets):
        contents = {only_pieces(side) for side in sides}
        if (content := contents.pop()) is None or contents:
            return {}
        matches = _learned_matches(sides[0], tags)
        if unfit := _unfit_symbol(sides[0], content, matches):
            note(f"SentencePiece cannot protect {unfit[:60]!r} as preproc does")
            return {}
        models[name] = with_symbols(content, as_symbols(matches))
    return models


def only_pieces(side: Codec) -> bytes | None:
    """The side's SentencePiece model, if no other step changes clean text."""
    steps = side.preprocessing.description.steps.get(side.name, [])
    needed = [bound for bound in steps if not bound.step.only_mends]
    step = needed[0].step if len(needed) == 1 else None
    if not (isinstance(step, SubwordStep) and step.library == "sentencepiece"):
        return None
    return side.preprocessing.read(*needed[0].files.values())


def _learned_matches(side: Codec, tags: list[str]) -> list[str]:
    """The protected matches that the model has learned as single pieces."""
    if not side.preprocessing.description.protected:
        return []
    matches = dict.fromkeys([*tags, *ProtectedTokens(side).learned])
    return [match for match in matches if as_symbols([match])[0] in side.dictionary.ids]


def _unfit_symbol(side: Codec, content: bytes, matches: list[str]) -> str | None:
    """A match that, as a SentencePiece symbol, would give other pieces than training had."""
    if not matches:
        return None
    symbols, counts = as_symbols(matches), dict(side.dictionary.entries)
    inside = re.compile("|".join(map(re.escape, symbols)))
    spoiled = {token: counts[token] for token in counts.keys() - {*symbols} if inside.search(token)}
    if sum(spoiled.values()) > MOST_SPOILED * sum(counts.values()):
        return str(inside.findall(max(sorted(spoiled), key=spoiled.__getitem__))[0])
    try:
        library = sentencepiece.SentencePieceProcessor(model_proto=with_symbols(content, symbols))
    except PreprocError:  # a match is spelled like a special piece
        return matches[0]
    lines = [f"{match} a {match} , {match}" for match in matches]
    for match, line, expected in zip(matches, lines, side.segment(lines), strict=True):
        if library.encode(line, out_type=str) != side.dictionary.split(expected):
            return match
    return None
