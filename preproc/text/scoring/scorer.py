"""The evidence that each pair of a block gives by itself."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.cleaning.checks.drift import size_codes
from preproc.text.repair.suspects import lines_in_mojibake
from preproc.text.scoring import _surface
from preproc.text.scoring._lexicon import Lexicon, Pairs
from preproc.text.scoring.features import SideAlignment, SideCounts, features_of
from preproc.text.scoring.model import Knowledge, ScorerModel
from preproc.text.scoring.posterior import EVIDENCE, MOST_NATS, STEPS_PER_NAT
from preproc.text.scoring.terms import TERM, Terms, joined


def terms_of(block: TokenBlock) -> Terms:
    terms, starts = _surface.terms_of(block)
    return Terms(terms.view(TERM), starts)


class PairReader:
    """Holds a block's tokens, and measures its pairs by what was learned."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._lexicon = Lexicon(knowledge.links, knowledge.term_counts)
        self._trigrams = knowledge.trigrams.astype(np.float32)
        self._sides = TokenBlock(), TokenBlock()

    def measure(self, texts: Sequence[bytes]) -> tuple[SideCounts, SideAlignment]:
        known = self._knowledge
        for side, text in zip(self._sides, texts, strict=True):
            side.load(text)
        pairs = Pairs(*map(joined, map(terms_of, self._sides), known.cohesion))
        fingerprints = pairs.fingerprints()
        places = np.searchsorted(known.fingerprints, fingerprints) % len(known.fingerprints)
        is_new = known.fingerprints[places] != fingerprints
        alignments = self._lexicon.describe(pairs, is_new.view(np.uint8))
        alignments[~is_new] = known.alignments[places[~is_new]]
        counts = _surface.count_pairs(*self._sides, self._trigrams)
        return SideCounts.of(counts), SideAlignment.of(alignments)


class PairScorer:
    def __init__(self, model: ScorerModel) -> None:
        self._model = model
        self._reader = PairReader(model.knowledge)

    def evidence(self, texts: Sequence[bytes]) -> NDArray[np.void]:
        """An `EVIDENCE` for each pair."""
        counts, alignment = self._reader.measure(texts)
        nats = self._model.classifier.evidence(features_of(counts, alignment, self._model.norms))
        # No pair of a translation has one side empty.
        nats[:, counts.size.min(axis=0) == 0] = -MOST_NATS
        steps = np.rint(np.nan_to_num(nats).clip(-MOST_NATS, MOST_NATS) * STEPS_PER_NAT)
        evidence = np.zeros(steps.shape[1], EVIDENCE)
        evidence["steps"] = steps.T
        evidence["sizes"] = size_codes(counts.size).T
        for text in texts:
            evidence["mojibake"][lines_in_mojibake(text)] = True
        return evidence
