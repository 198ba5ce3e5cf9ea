"""Running an export in its own library, beside the model that it was made from."""

import runpy
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import MissingExtra, PreprocError
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.protected_tokens import ProtectedTokens
from preproc.nmt.export.interface import NEVER, ExportedModel, ExportFormat
from preproc.nmt.inference.decoder import Decoder
from preproc.nmt.inference.profiles import profile_of
from preproc.nmt.models.interface import TOKEN, Prediction
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.search.requests import ORDINARY_LENGTH, Search, translation_request
from preproc.nmt.store.metrics import MetricsTable

SCRIPT = "translate.py"
# How many sentences are compared.
SENTENCES = 8
# Limits on the mean difference of log-probabilities. A wrong weight exceeds even int8's by far.
TOLERANCE, INT8_TOLERANCE = 1e-3, 0.25
# How many translations may differ, since rounding can decide a tie the other way.
OTHER_TRANSLATIONS = 2
URL = "https://example.org/a?b=1"


def check_export(exported: ExportedModel, format: ExportFormat, folder: Path) -> str:
    """Refuse the export in `folder` unless it agrees with the model. Return how well, as text."""
    source, target = exported.folder.sides
    script = runpy.run_path(str(folder / SCRIPT))
    sources = _sentences(exported)
    # The sentences take turns through the targets' tags, and through the corpora's.
    description = exported.folder.description
    turns = zip(
        cycle([*description.target_tags.values()] or [""]), cycle(["", *description.corpus_tags])
    )
    tags = [[*filter(None, next(turns))] for _ in sources]
    requests = [
        translation_request(line, ids, [source.dictionary.ids[tag] for tag in tags[line]])
        for line, ids in enumerate(sources)
    ]
    tagged = [[*request.streams[SOURCE]] for request in requests]
    searched = Decoder(exported.model, target.never_written).decode(requests, Search(beam=1))
    targets = [target.ended(best.ids) for (best,) in searched]
    inputs = [source.subwords(ids[:-1]) for ids in tagged]
    outputs = [target.subwords(ids[:-1]) for ids in targets]

    # The export's tokenizer is tried on each source whose text gives the same ids again.
    lines = source.to_text(sources) if exported.pieces else source.to_subword_lines(sources)
    again = source.encode(lines) if exported.pieces else sources
    protected = ProtectedTokens(source)
    splitters = [*filter(None, [format.tokenizer(folder)])]
    if exported.pieces:
        splitters.append(lambda line: source.dictionary.split(*script["encode"]([line])))
    for line, ids, encoded in zip(lines, sources, again, strict=True):
        # A protected term may be split otherwise inside a word. `piece_models` bounds how often.
        is_plain = not protected.find(line) and not any(term in line for term in protected.terms)
        subwords = source.subwords(ids[:-1])
        if ids == encoded and is_plain and any(split(line) != subwords for split in splitters):
            raise _differs(format, f"it splits {line[:60]!r} into other subwords")

    theirs = np.concatenate(format.log_probabilities(folder, inputs, outputs))
    banned = target.never_written if format.bans_by_weights else []
    ours = _log_probabilities(exported.model, Corpus.of({SOURCE: tagged, TARGET: targets}), banned)
    difference = float(np.abs(theirs - ours).mean())
    if not difference <= (INT8_TOLERANCE if exported.int8 else TOLERANCE):
        remedy = "; leave out --int8" if exported.int8 else ""
        raise _differs(format, f"its log-probabilities are off by {difference:.2g}{remedy}")
    same = 0
    for ids, of_line, output in zip(sources, tags, outputs, strict=True):
        (((written, _),),) = script["exported"].search([source.subwords(ids[:-1])], 1, of_line)
        same += written == output
    if not exported.int8 and same < len(outputs) - OTHER_TRANSLATIONS:
        raise _differs(format, f"only {same} of {len(outputs)} translations are the same")
    with suppress(MissingExtra):  # which a step may need
        _check_whole_path(exported, format, script["translate"], source.to_text(sources[:2]))
    return (
        f"{same} of {len(outputs)} greedy translations are the same, "
        f"and log-probabilities differ by {difference:.1g}"
    )


def _check_whole_path(
    exported: ExportedModel, format: ExportFormat, translate: Any, sentences: list[str]
) -> None:
    """Have the script translate a line with two sentences and a URL, which must come through."""
    source, target = exported.folder.sides
    is_raw = target.takes_raw_text and not target.preprocessing.user_code
    line = f"{sentences[0]}. {sentences[1]} {URL}"
    (translation,) = translate([line], 1, target.name, source=source.name, raw=is_raw)
    if is_raw and profile_of(exported.folder).is_for_words and translation.count(URL) != 1:
        raise _differs(format, f"{SCRIPT} turns {line[-60:]!r} into {translation[-60:]!r}")


def _differs(format: ExportFormat, problem: str) -> PreprocError:
    return PreprocError(
        f"{format.title} does not compute this model: {problem}; nothing was written"
    )


def _sentences(exported: ExportedModel) -> list[list[int]]:
    """The ids of test sources: the run's samples, then tokens drawn at random by frequency."""
    source, real, unk = (
        exported.folder.source,
        [],
        exported.folder.source.dictionary.special_ids.unk,
    )
    with suppress(PreprocError):
        real = source.encode(
            [
                row["source"]
                for row in MetricsTable(exported.folder.path, "samples").latest("source")
            ]
        )
    samples = [ids for ids in real if 1 < len(ids) <= ORDINARY_LENGTH and unk not in ids]
    weights = np.maximum(source.dictionary.counts, 0) + 1e-9
    weights[[*source.never_written, *source.dictionary.special_ids.tokens]] = 0
    weights[unk] = not weights.any()  # for a dictionary without any other token
    random = np.random.default_rng(0)
    drawn = [
        source.ended(random.choice(len(weights), 4 + number, p=weights / weights.sum()).tolist())
        for number in range(SENTENCES - len(samples))
    ]
    if exported.pieces:  # segment the drawn text anew, as SentencePiece would
        drawn = [
            ids if len(ids) > 1 else original
            for ids, original in zip(source.encode(source.to_text(drawn)), drawn, strict=True)
        ]
    return samples[:SENTENCES] + drawn


@torch.no_grad()
def _log_probabilities(model: Transformer, corpus: Corpus, banned: list[int]) -> np.ndarray:
    """The model's log-probability of each target token, with the `banned` ids ruled out."""
    prediction: Prediction = model(model.batch(corpus, np.arange(len(corpus))))[TOKEN]
    logits = prediction.states @ prediction.weight.T
    logits[:, banned] = NEVER
    return logits.log_softmax(1).gather(1, prediction.targets[:, None]).flatten().numpy()
