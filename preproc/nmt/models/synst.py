"""SynST, the syntactically supervised Transformer of Akoury, Krishna and Iyyer (ACL 2019).

A small causal decoder predicts the target's spans, such as `<NP2> <VP1>`. Each span is laid out as
its label and a mask for each of its subwords, and a second decoder fills all masks in one pass.
A sentence's sequence of spans is its outline.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from preproc.dataset.streams import SOURCE, SPANS, TARGET
from preproc.nmt.data.batches import Batch, Corpus, Ids, Integers, padded
from preproc.nmt.models.base import (
    EncoderDecoder,
    causal_axes,
    decoder_input,
    predict_next,
    teacher_forced,
)
from preproc.nmt.models.interface import TOKEN, AttentionKind, Prediction, Sentence, Vocabularies
from preproc.nmt.modules.dropout import SPAN_DECODER
from preproc.nmt.modules.stack import Memory, Stack, Stepper, padding_bias
from preproc.nmt.search.requests import Candidate, Request, Search
from preproc.nmt.search.stepwise import SearchResults, likeliest, search_stepwise
from preproc.nmt.settings import ModelSettings
from preproc.text.vocabulary.dictionary import SpecialIds

SPAN = "span"
# The batch's key of the number of subwords before each span.
STARTS = "starts"
# The batch's keys of the arrays that `_lay_out` returns.
LABELS, IS_MASK, POSITIONS, MASKS = "labels", "is mask", "positions", "masks"
# `fault_of` samples this many lines. In this share of them, the spans may miscount the subwords.
CHECKED_LINES, MISFIT_SHARE = 1000, 0.1
# Layouts that are filled together differ in length by less than this factor.
LENGTH_RATIO = 1.3

# Each span's label id, and its number of subwords.
Spans = Sequence[tuple[int, int]]


class _Outline(NamedTuple):
    spans: Spans
    log_probability: float


class _SpanStepper(Stepper):
    """The span decoder. A span's position is the number of subwords before it."""

    def __init__(
        self, stack: Stack, memory: Memory, table: nn.Embedding, sizes: Tensor, eos: int
    ) -> None:
        super().__init__(stack, memory, embedding=table, output=table.weight, eos=eos)
        self._sizes, self._subwords = sizes, sizes.new_zeros(1, 1)

    def select(self, rows: Tensor, sentences: Tensor | None) -> None:
        super().select(rows, sentences)
        self._subwords = self._subwords[rows]

    def _positions(self, tokens: Tensor) -> Tensor:
        self._subwords = self._subwords + self._sizes[tokens]
        return self._subwords


class SynST(EncoderDecoder):
    title = "a SynST model"
    streams = SOURCE, TARGET, SPANS
    losses = SPAN, TOKEN
    stacks: ClassVar = EncoderDecoder.stacks | {
        "span_decoder": decoder_input(SPANS),
        "decoder": LABELS,
    }
    attention: ClassVar = EncoderDecoder.attention | {
        "span_decoder": AttentionKind(
            "span_decoder", "self_attention", decoder_input(SPANS), decoder_input(SPANS)
        ),
        "span_cross": AttentionKind("span_decoder", "cross_attention", SPANS, SOURCE),
        "decoder": AttentionKind("decoder", "self_attention", LABELS, LABELS),
        "cross": AttentionKind("decoder", "cross_attention", LABELS, SOURCE),
    }
    places_per_token = 2
    # SynST is chosen for its speed, which a beam halves.
    default_beam = 1

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__(settings, vocabularies)
        self.span_embedding = self._table(SPANS)
        self.span_decoder = Stack(
            settings, settings.span_layers, place=SPAN_DECODER, reads_memory=True
        )
        # Each label has a mask of its own, so that a mask need not look for its label.
        self.label_embedding, self.mask_embedding = self._table(SPANS), self._table(SPANS)
        self._initialize()
        # By label, the span's subwords. Special tokens and fillers have 0, and are never written.
        self._sizes = [*map(_size_of, vocabularies[SPANS].tokens)]
        self._span_ids = self.special_ids(SPANS)
        self._sizeless = [label for label, size in enumerate(self._sizes) if not size]
        self._sizeless.remove(self._span_ids.eos)

    @classmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        by_span = dict.fromkeys(["span_embedding", "label_embedding", "mask_embedding"], SPANS)
        return super().tables(settings, vocabularies) | by_span

    def collate(
        self, sentences: Sequence[Sentence], choices: Integers | None
    ) -> dict[str, Integers]:
        cuts = [-1] * len(sentences) if choices is None else choices.tolist()
        spans = [*map(self._gold_spans, sentences, cuts)]
        layout = _lay_out(spans, self._span_ids)
        target = np.zeros_like(layout[LABELS])
        target.flat[layout[MASKS]] = np.concatenate([sentence[TARGET] for sentence in sentences])
        starts = [[*accumulate((size for _, size in cut), initial=0)] for cut in spans]
        return {
            SOURCE: self._padded_sources(sentences),
            TARGET: target,
            **teacher_forced(SPANS, [*map(self._labels, spans)], self._span_ids),
            STARTS: padded(starts, 0),
            **layout,
        }

    def forward(self, batch: Batch) -> dict[str, Prediction]:
        memory = self.encode(batch[SOURCE], batch.noise.get(SOURCE))
        spans = predict_next(
            batch,
            SPANS,
            memory=memory,
            decoder=self.span_decoder,
            embedding=self.span_embedding,
            weight=self.span_embedding.weight,
            positions=batch[STARTS],
        )
        states, weight = self._fill(batch, memory), self.embedding.weight
        tokens = Prediction.at(batch[MASKS], states, weight=weight, targets=batch[TARGET])
        return {SPAN: spans, TOKEN: tokens}

    def search(self, requests: Sequence[Request], search: Search, banned: Tensor) -> SearchResults:
        """Fill each outline in the beam, and rank the results by their spans and words together."""
        self._require_search_room(requests, search, stack=self.span_decoder, stream=SPANS)
        memory = self._encode_requests(requests)
        outlines = self._outlines(requests, search, memory)
        for group in _grouped_by_length(outlines):
            sources = Memory(memory.states[group], memory.bias[group])
            ranked = self._ranked([outlines[at] for at in group], sources, search, banned)
            yield from zip((requests[at] for at in group), ranked, strict=True)

    def axes(self, sentence: Sentence) -> dict[str, list[str]]:
        """On the axis of `LABELS`, a mask is named for the subword that belongs there."""
        spans = self._gold_spans(sentence, -1)
        labels = self._tokens(SPANS, self._labels(spans))
        words = iter(self._tokens(TARGET, sentence[TARGET]))
        places = (
            [label, *islice(words, size)] for label, (_, size) in zip(labels, spans, strict=False)
        )
        return {
            SOURCE: self._tokens(SOURCE, sentence[SOURCE]),
            LABELS: [*chain(*places), *words],
            **causal_axes(SPANS, labels),
        }

    def fault_of(self, corpus: Corpus) -> str | None:
        def miscounts(sentence: Sentence) -> bool:
            sizes = [self._sizes[label] for label in sentence[SPANS][:-1]]
            return all(sizes) and sum(sizes) % max(1, len(sentence[TARGET]) - 1) > 0

        rows = range(0, len(corpus), len(corpus) // CHECKED_LINES + 1)
        misfits = [row for row in rows if miscounts(corpus.sentence(row))]
        if len(misfits) <= MISFIT_SHARE * len(rows):
            return None
        return (
            f"the sizes of the spans do not add up to the target's subwords, as in line "
            f"{misfits[0] + 1}: they count other subwords"
        )

    def _labels(self, spans: Spans) -> list[int]:
        """The spans' label ids, and then </s>."""
        return [*(label for label, _ in spans), self._span_ids.eos]

    def _gold_spans(self, sentence: Sentence, choice: int) -> Spans:
        """The target's spans, from the data.

        A training line has several cuts of its tree end to end, and `choice` picks one, modulo
        their number. The last cut has the largest spans.
        """
        labels, length = [*map(int, sentence[SPANS][:-1])], len(sentence[TARGET]) - 1
        ends = [*accumulate(self._sizes[label] for label in labels)]
        if length and ends and (count := round(ends[-1] / length)) > 1:
            start = choice % count * length
            labels = labels[bisect_right(ends, start) : bisect_right(ends, start + length)]
        return self._fitted(labels, length)

    def _fitted(self, labels: Ids, length: int) -> Spans:
        """The labels with sizes that add up to `length`. Unknown spans share what is missing."""
        labels = [*labels] or [self._sizeless[-1]]
        sizes = [self._sizes[label] for label in labels]
        unknown = [at for at, size in enumerate(sizes) if not size] or [-1]
        for turn in range(length - sum(sizes)):
            sizes[unknown[turn % len(unknown)]] += 1
        *spans, (last, _) = _beginning_within([*zip(labels, sizes, strict=True)], length or 1)
        return [*spans, (last, length - sum(size for _, size in spans))] if length else []

    def _outlines(
        self, requests: Sequence[Request], search: Search, memory: Memory
    ) -> list[list[_Outline]]:
        """Each request's best outlines, or else its given spans, fitted to its `max_length`."""
        if SPANS in requests[0].streams:
            gold = (
                self._fitted(request.streams[SPANS][:-1], request.max_length)
                for request in requests
            )
            return [[_Outline(spans, 0.0)] for spans in gold]
        sizes = torch.tensor(self._sizes, device=self.device)
        table, eos = self.span_embedding, self._span_ids.eos
        start = partial(_SpanStepper, self.span_decoder, memory, table, sizes, eos)
        banned = torch.tensor(self._sizeless, device=self.device)
        whole_beam = replace(search, nbest=max(search.width, search.nbest))
        candidates = dict(search_stepwise(start, requests, whole_beam, banned=banned))

        def outline(candidate: Candidate, max_length: int) -> _Outline:
            spans = [(label, self._sizes[label]) for label in candidate.ids]
            log_probability = candidate.score / search.score(1, len(spans) + 1)
            return _Outline(_beginning_within(spans, max_length), log_probability)

        return [
            [outline(candidate, request.max_length) for candidate in candidates[request]]
            for request in requests
        ]

    def _ranked(
        self, outlines: Sequence[list[_Outline]], memory: Memory, search: Search, banned: Tensor
    ) -> Iterator[list[Candidate]]:
        """Fill the outlines, and yield each sentence's best candidates."""
        # Cross-attention needs the same number of rows for each sentence, so outlines are repeated.
        width = max(map(len, outlines))
        rows = [beam[min(at, len(beam) - 1)].spans for beam in outlines for at in range(width)]
        written = self._predict_words(rows, memory, banned)
        for beam in outlines:
            filled = zip(beam, [*islice(written, width)], strict=False)
            candidates = [
                Candidate(ids, search.score(span_score + word_score, len(ids) + 1), spans)
                for (spans, span_score), (ids, word_score) in filled
            ]
            yield sorted(candidates, key=lambda candidate: -candidate.score)[: search.nbest]

    def _predict_words(
        self, rows: Sequence[Spans], memory: Memory, banned: Tensor
    ) -> Iterator[tuple[list[int], float]]:
        """Yield for each row its masks' likeliest subwords, and their total log-probability."""
        # A row's last mask is that of </s>.
        masks = [sum(size for _, size in spans) + 1 for spans in rows]
        self.require_batch_room(np.array(masks))
        arrays = _lay_out(rows, self._span_ids)
        layout = {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}
        states = self._fill(Batch(layout, {}), memory).flatten(0, 1)[layout[MASKS]]
        banned = torch.cat([banned, banned.new_tensor([self.special_ids(TARGET).eos])])
        scores, ids = likeliest(states, self.embedding.weight, banned)
        for start, stop in pairwise(accumulate(masks, initial=0)):
            yield ids[start : stop - 1], sum(scores[start : stop - 1])

    def _fill(self, batch: Batch, memory: Memory) -> Tensor:
        """The second decoder's states, for a batch with the arrays of `_lay_out`."""
        labels, is_mask = batch[LABELS], batch[IS_MASK][..., None] == 1
        embedded = torch.where(is_mask, self.mask_embedding(labels), self.label_embedding(labels))
        states: Tensor = self.decoder(
            embedded,
            padding_bias(labels, self._span_ids.pad, embedded),
            memory,
            noise=batch.noise.get(LABELS),
            positions=batch[POSITIONS],
        )
        return states


def _size_of(token: str) -> int:
    """2 for `<NP2>`, and 0 for a token without a size."""
    match = re.fullmatch(r"<.*?([0-9]{1,10})>", token)
    return int(match[1]) if match else 0


def _beginning_within(spans: Spans, length: int) -> Spans:
    """The spans that begin within the first `length` subwords."""
    return spans[: bisect_left([*accumulate(size for _, size in spans)], length) + 1]


def _grouped_by_length(outlines: Sequence[list[_Outline]]) -> list[list[int]]:
    """The sentences' numbers, grouped by length, so that one long outline does not pad them all."""
    groups = defaultdict(list)
    for at, beam in enumerate(outlines):
        places = 1 + max(sum(1 + size for _, size in outline.spans) for outline in beam)
        groups[int(math.log(places, LENGTH_RATIO))].append(at)
    return [*groups.values()]


def _lay_out(sentences: Sequence[Spans], ids: SpecialIds) -> dict[str, Integers]:
    """The second decoder's input: each label before its masks, and at the end a mask for </s>.

    Positions count subwords alone, so that a word has the same one however its sentence is cut.
    """
    rows: list[list[tuple[int, int, int]]] = []
    for spans in sentences:
        row, start = [], 0
        for label, size in spans:
            row += [(label, 0, start), *((label, 1, start + at) for at in range(size))]
            start += size
        rows.append([*row, (ids.eos, 1, start)])
    places = np.full((len(rows), max(map(len, rows)), 3), (ids.pad, 0, 0), np.int64)
    for padded_row, row in zip(places, rows, strict=True):
        padded_row[: len(row)] = row
    labels, is_mask, positions = places.transpose(2, 0, 1)
    return {LABELS: labels, IS_MASK: is_mask, POSITIONS: positions, MASKS: np.flatnonzero(is_mask)}
