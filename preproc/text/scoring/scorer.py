"""The evidence that each pair of a block gives by itself, which posterior.py turns into scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.cleaning.checks.drift import size_codes
from preproc.text.repair.repairer import lines_in_mojibake
from preproc.text.scoring import _surface
from preproc.text.scoring._lexicon import Lexicon, Pairs
from preproc.text.scoring.classifier import FAULTS
from preproc.text.scoring.features import (
    Norms,
    SideAlignment,
    SideCounts,
    features_of,
    in_usual_spelling,
    without_spare_numbers,
)
from preproc.text.scoring.model import Knowledge, ScorerModel
from preproc.text.scoring.posterior import EVIDENCE, MOST_NATS, STEPS_PER_NAT
from preproc.text.scoring.spellings import in_minority_spelling
from preproc.text.scoring.terms import joined, terms_of
from preproc.text.scoring.trigrams import Trigrams

# Between varieties of one language, a pair with this share of its letters in shared words is not
# in a wrong language, and a whole copy has at least COPY_NATS of evidence for being good.
LEAST_SHARED, COPY_NATS = 0.4, 3


class PairReader:
    """Holds a block's tokens, and measures its pairs by what was learned."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._lexicon = Lexicon(knowledge.links, knowledge.term_counts)
        self._trigrams = knowledge.trigrams.astype(np.float32)
        self._spellings = {
            side: odds.astype(np.float32)
            for side, odds in enumerate(knowledge.spellings)
            if odds.any()
        }
        self._sides = TokenBlock(), TokenBlock()

    def measure(self, texts: Sequence[bytes]) -> tuple[SideCounts, SideAlignment]:
        """The counts and alignments of a block of sources and one of targets."""
        known = self._knowledge
        for side, text in zip(self._sides, texts, strict=True):
            side.load(text)
        pairs = Pairs(*map(joined, map(terms_of, self._sides), known.cohesion))
        # A pair that was learned from would vouch for itself, so its stored alignment is used.
        fingerprints = pairs.fingerprints()
        places = np.searchsorted(known.fingerprints, fingerprints) % len(known.fingerprints)
        is_new = known.fingerprints[places] != fingerprints
        alignments = self._lexicon.describe(pairs, is_new.view(np.uint8))
        alignments[~is_new] = known.alignments[places[~is_new]]
        counts = _surface.count_pairs(*self._sides, self._trigrams)
        return SideCounts.of(counts), SideAlignment.of(alignments)

    def features(
        self, counts: SideCounts, alignment: SideAlignment, norms: Norms
    ) -> NDArray[np.float32]:
        """The features of the last measured block. A minority spelling counts as the usual one."""
        is_respelled = np.zeros(counts.size.shape, bool)
        for side, odds in self._spellings.items():
            text = Trigrams(*_surface.trigrams_of(self._sides[side]))
            is_respelled[side] = in_minority_spelling(text, odds)
        if is_respelled.any():
            counts = in_usual_spelling(counts, is_respelled, norms)
        if (with_digits := is_respelled | norms.adds_numbers[:, None]).any():
            counts = without_spare_numbers(counts, with_digits)
        return features_of(counts, alignment, norms)


class PairScorer:
    """Applies a learned model to blocks of pairs."""

    def __init__(self, model: ScorerModel) -> None:
        self._model = model
        self._reader = PairReader(model.knowledge)

    def evidence(self, texts: Sequence[bytes]) -> NDArray[np.void]:
        """An `EVIDENCE` for each pair."""
        counts, alignment = self._reader.measure(texts)
        _, norms, classifier, leniency = self._model
        nats = classifier.evidence(self._reader.features(counts, alignment, norms))
        if leniency.one_language:
            _allow_copies(nats, counts)
        # A pair with an empty side is no translation.
        nats[:, counts.size.min(axis=0) == 0] = -MOST_NATS
        steps = np.rint(np.nan_to_num(nats).clip(-MOST_NATS, MOST_NATS) * STEPS_PER_NAT)
        evidence = np.zeros(steps.shape[1], EVIDENCE)
        evidence["steps"] = steps.T
        evidence["sizes"] = size_codes(counts.size).T
        terms = alignment.terms.mean(axis=0)
        is_short = (terms > 0) & (terms < leniency.enough_terms)
        evidence["doubt"][is_short] = np.rint(100 - 100 * terms[is_short] / leniency.enough_terms)
        for text in texts:
            evidence["mojibake"][lines_in_mojibake(text)] = True
        return evidence


def _allow_copies(nats: NDArray[np.float32], counts: SideCounts) -> None:
    """Raise the `nats` of pairs with shared words, which the classifier takes for untranslated."""
    shared = (counts.copied_words + counts.copied_names).sum(axis=0)
    letters = counts.letters.sum(axis=0)
    as_related = np.maximum(nats, nats[FAULTS.index("unrelated")])
    for fault in FAULTS.index("any"), FAULTS.index("language"):
        nats[fault] = np.where(shared >= LEAST_SHARED * letters, as_related[fault], nats[fault])
    is_copy = (shared == letters) & (counts.lone_numbers.sum(axis=0) == 0)
    nats[:, is_copy] = np.maximum(nats[:, is_copy], COPY_NATS)
