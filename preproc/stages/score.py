"""Learning a scorer from files of pairs, and writing a score for each pair."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.files.paths import StrPath
from preproc.files.writing.output import Output
from preproc.native.scan import require_kernels
from preproc.stages.sample import SampleSize, SampleStage
from preproc.text.cleaning.checks.drift import Drift
from preproc.text.corpus_ranges import CorpusRanges
from preproc.text.scoring.classifier import Classifier
from preproc.text.scoring.model import parse_model
from preproc.text.scoring.posterior import EVIDENCE, Evidence, count_low, scores_of
from preproc.text.transform import Tally

# The size of the sample that the scorer learns from, of all corpora together.
SAMPLE = SampleSize(100_000, 16 << 20)
PAIRS_AT_ONCE = 1 << 16


def learn_scorer(
    corpora: Sequence[Sequence[StrPath]],
    options: RunOptions,
    *,
    seed: int,
    one_language: bool = False,
) -> bytes:
    """Return the content of a scorer's model. Each corpus is a source and a target file.

    The corpora get equal parts of the sample, as far as they go. `one_language` says that the sides
    are varieties of one language, so that a copy is a good pair.
    """
    require_kernels("the scorer")
    from preproc.text.scoring.learner import learn_model

    stage = SampleStage(SAMPLE, seed)
    samples = [run(stage, sides, [], options).total[0].in_order().pairs for sides in corpora]
    sample = [*filter(None, chain(*zip_longest(*samples)))][: SAMPLE.pairs]
    del samples  # to free the pairs that were not taken
    return learn_model(sample, Classifier.shipped(), one_language=one_language).to_bytes()


@dataclass(frozen=True)
class EvidenceStage(Stage[Tally]):
    """Writes an `EVIDENCE` record for each pair of the chosen corpora, and counts mojibake."""

    name = "score"
    numbered = True
    aligned = False
    chunk_size = 512 << 10

    model: bytes = field(repr=False)
    # The model's digest, which stands for it in the stage's repr.
    digest: str
    corpora: CorpusRanges

    def load(self) -> Worker:
        from preproc.text.scoring.scorer import PairScorer

        scorer = PairScorer(parse_model(self.model))

        def weigh(block: Block, tally: Tally) -> Sequence[bytes]:
            parts = self.corpora.map(lambda part: part, block.texts, block.first_line)
            evidence = [scorer.evidence(part.texts) for part in parts if part.is_chosen]
            tally["mojibake"] += sum(int(rows["mojibake"].sum()) for rows in evidence)
            return [b"".join(rows.tobytes() for rows in evidence)]

        return GatheringWorker(weigh, self.new_total)


class Scored(NamedTuple):
    """What `write_scores` found."""

    lines: int
    in_mojibake: int
    # How many pairs score under 0.5.
    low: int
    # For each corpus, where it is out of step, counted from its first line.
    drifts: list[list[Drift]]


def write_scores(
    model: bytes,
    sides: Sequence[StrPath],
    output: Output,
    options: RunOptions,
    *,
    scratch: StrPath,
    corpora: CorpusRanges = CorpusRanges(),  # noqa: B008
) -> Scored:
    """Write a line with each pair's score, or an empty one if its corpus is not chosen.

    `scratch` is a folder that all workers can reach.
    """
    require_kernels("the scorer")
    path = os.path.join(scratch, "evidence")
    stage = EvidenceStage(model, sha256(model).hexdigest(), corpora)
    lines, tally = run(stage, sides, [path], options)
    drifts: list[list[Drift]] = []
    done = low = 0
    for corpus, is_chosen in zip(corpora.ranges(), corpora.chosen, strict=True):
        size = len(corpus[:lines])
        if is_chosen:
            corpus_drifts, blocks = scores_of(
                partial(_read_evidence, path, range(done, done + size))
            )
            done += size
        else:
            corpus_drifts, blocks = [], (b"\n" * len(part) for part in _parts(range(size)))
        drifts.append(corpus_drifts)
        for block in blocks:
            output.write(block)
            low += count_low(block) if is_chosen else 0
    os.remove(path)
    return Scored(lines, tally["mojibake"], low, drifts)


def _parts(pairs: range) -> Iterator[range]:
    return (pairs[at : at + PAIRS_AT_ONCE] for at in range(0, len(pairs), PAIRS_AT_ONCE))


def _read_evidence(path: str, pairs: range) -> Iterator[Evidence]:
    for part in _parts(pairs):
        yield np.fromfile(path, EVIDENCE, len(part), offset=part.start * EVIDENCE.itemsize)
