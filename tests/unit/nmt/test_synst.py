from collections import Counter
from itertools import chain

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from preproc.dataset.streams import SOURCE, SPANS, TARGET
from preproc.nmt.analysis.attention import axes_of, visit_maps
from preproc.nmt.data.batches import Corpus
from preproc.nmt.evaluation.likelihood import measure
from preproc.nmt.evaluation.text_metrics import span_accuracy
from preproc.nmt.inference.decoder import Decoder
from preproc.nmt.memory import Splitter
from preproc.nmt.models.synst import IS_MASK, LABELS, POSITIONS
from preproc.nmt.modules.dropout import Noise
from preproc.nmt.search.requests import Request, Search
from preproc.nmt.settings import TrainingSettings
from preproc.nmt.training.gradients import Accumulator, Update
from preproc.nmt.training.ranks import Ranks
from tests.unit.nmt.plain import BOS, EOS, PAD, UNK

BANNED = [BOS, PAD]
NP1, NP2, NP3, VP1, VP2, VP3 = range(4, 10)
SIZES = {NP1: 1, NP2: 2, NP3: 3, VP1: 1, VP2: 2, VP3: 3}


@pytest.fixture
def model(make_model):
    return make_model(architecture="synst")


def corpus_of(*sentences):
    """From pairs of target and spans."""
    targets, spans = ([[*ids, EOS] for ids in own] for own in zip(*sentences, strict=True))
    return Corpus.of({SOURCE: [[5, 6, EOS]] * len(targets), TARGET: targets, SPANS: spans})


def test_each_span_is_laid_out_as_its_label_and_its_masks(model):
    corpus = corpus_of(([11, 12, 13], [NP2, VP1]), ([14], [VP1]))
    batch = model.batch(corpus, np.arange(2))
    assert batch[LABELS].tolist() == [[NP2] * 3 + [VP1] * 2 + [EOS], [VP1, VP1, EOS] + [PAD] * 3]
    assert batch[IS_MASK].tolist() == [[0, 1, 1, 0, 1, 1], [0, 1, 1, 0, 0, 0]]
    assert batch[POSITIONS][0].tolist() == [0, 0, 1, 2, 2, 3]
    wanted = {name: it.targets.tolist() for name, it in model(batch).items()}
    assert wanted == {"span": [NP2, VP1, EOS, VP1, EOS], "token": [11, 12, 13, EOS, 14, EOS]}
    assert axes_of(model, corpus, 0)["cross"][0] == ["<NP2>", "11", "12", "<VP1>", "13", "</s>"]


def test_words_see_all_spans_and_no_word_while_spans_see_only_earlier_ones(model):
    def states(*sentence):
        found = model(model.batch(corpus_of(sentence), np.arange(1)))
        return found["span"].states, found["token"].states

    spans, tokens = states([11, 12, 13], [NP2, VP1])
    assert torch.equal(tokens, states([20, 21, 22], [NP2, VP1])[1])
    other_spans, other_tokens = states([11, 12, 13], [NP2, NP1])
    assert torch.equal(spans[:2], other_spans[:2]) and not torch.equal(spans[2], other_spans[2])
    assert not torch.allclose(tokens[0], other_tokens[0])


def test_the_largest_span_is_drawn_for_each_sentence_and_update(model):
    cuts = [NP1] * 6, [NP2] * 3, [NP3] * 2
    corpus, rows = corpus_of(*[([11] * 6, [*chain(*cuts)])] * 600), np.arange(600)

    def drawn(step, rows=rows):
        noise = step and Noise.draw(model.settings, 1, step, model.device)
        spans = model.batch(corpus, rows, noise)[SPANS].tolist()
        return [cuts.index(own[: own.index(EOS)]) for own in spans]

    first = drawn(1)
    assert Counter(first) == pytest.approx({0: 200, 1: 200, 2: 200}, abs=40)
    assert drawn(1, rows[::-7]) == first[::-7]
    assert np.mean(np.equal(first, drawn(2))) == pytest.approx(1 / 3, abs=0.07)
    assert set(drawn(None)) == {2}


def test_the_gradient_is_that_of_both_losses_for_each_target_token(model, make_corpus):
    corpus, rows = make_corpus(), np.arange(20)
    accumulator = Accumulator(model, TrainingSettings(), Splitter(60), Ranks())
    totals = accumulator.accumulate(Update(1, corpus, [rows], ends=[5, 20]))

    found = model(model.batch(corpus, rows, Noise.draw(model.settings, 1, 1, model.device)))
    plain, smoothed = (
        {
            name: functional.cross_entropy(
                it.states @ it.weight.T, it.targets, reduction="sum", label_smoothing=smoothing
            )
            for name, it in found.items()
        }
        for smoothing in (0, 0.1)
    )
    tokens = [*map(len, corpus.streams[TARGET])]
    wanted = torch.autograd.grad(sum(smoothed.values()) / sum(tokens), model.parameters())
    torch.testing.assert_close(
        [it.grad for it in model.parameters()], [*wanted], atol=1e-6, rtol=1e-4
    )
    nll = sum(plain.values()).item()
    assert totals.likelihood.nll == pytest.approx(nll / sum(tokens))
    means = {f"{name}_nll": plain[name].item() / len(it.targets) for name, it in found.items()}
    assert totals.likelihood.by_loss == pytest.approx(means)
    assert [own[:2] for own in totals.by_corpus] == [[5, sum(tokens[:5])], [15, sum(tokens[5:])]]
    assert sum(own[2] for own in totals.by_corpus) == pytest.approx(nll)


@pytest.mark.parametrize(
    "search", [Search(beam=1), Search(beam=4, nbest=4), Search(top_k=5, nbest=3, temperature=2)]
)
def test_batch_size_changes_nothing_and_the_spans_add_up_to_the_length(model, make_corpus, search):
    model.requires_grad_(False).span_embedding.weight[EOS] *= 2
    sources = make_corpus(12, 8).streams[SOURCE]
    requests = [Request(line, {SOURCE: ids}, (), 12) for line, ids in enumerate(sources)]
    alone, together = (Decoder(model, BANNED, size).decode(requests, search) for size in (1, 9999))
    assert [[(it.ids, it.spans) for it in own] for own in alone] == [
        [(it.ids, it.spans) for it in own] for own in together
    ]
    for own in together:
        assert len(own) == search.nbest and sorted(own, key=lambda it: -it.score) == own
        for it in own:
            assert 0 < len(it.ids) == sum(SIZES[label] for label, _ in it.spans) < 12 + 3
            assert not {*it.ids} & {*BANNED, EOS}


def test_one_long_outline_pads_no_other(model):
    shapes, counts = [], [2] * 9 + [50] + [2] * 9
    model.decoder.register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape[:2]))
    requests = [
        Request(line, {SOURCE: [5, EOS], SPANS: [NP1] * count + [EOS]}, (), count)
        for line, count in enumerate(counts)
    ]
    assert [len(it.ids) for (it,) in Decoder(model, BANNED).decode(requests, Search())] == counts
    assert sorted(shapes) == [(1, 101), (18, 5)]


def test_a_score_is_the_likelihood_of_spans_and_words(model):
    model.requires_grad_(False).span_decoder.norm.bias += 6 * model.span_embedding.weight[EOS]
    request = Request(0, {SOURCE: [5, 6, EOS]}, (), 200)
    (found,) = Decoder(model, BANNED).decode([request], Search(beam=4, nbest=4, length_penalty=0))
    assert len({tuple(it.spans) for it in found}) == 4
    for it in found:
        corpus = corpus_of((it.ids, [label for label, _ in it.spans]))
        likelihood = measure(model, corpus, np.arange(1), Splitter(999))
        last = model(model.batch(corpus, np.arange(1)))["token"]
        # The spans decide where a sentence ends, so the last mask is not scored.
        end = (last.states[-1] @ last.weight.T).log_softmax(0)[EOS]
        assert it.score == pytest.approx(-likelihood.nll * likelihood.tokens - end.item(), abs=1e-3)


def test_true_spans_give_the_true_length_whatever_is_wrong_with_them(model):
    @given(st.lists(st.sampled_from([*SIZES, UNK]), max_size=6), st.integers(0, 9))
    def check(spans, length):
        request = Request(0, {SOURCE: [5, EOS], SPANS: [*spans, EOS]}, (), length)
        ((found,),) = Decoder(model, BANNED).decode([request], Search())
        assert len(found.ids) == length == sum(size for _, size in found.spans)
        if UNK not in spans and sum(map(SIZES.get, spans)) == length:
            assert found.spans == [(label, SIZES[label]) for label in spans]
        likelihood = measure(model, corpus_of(([11] * length, spans)), np.arange(1), Splitter(99))
        assert likelihood.tokens == length + 1 and np.isfinite(likelihood.nll)

    check()


def test_an_unknown_span_has_the_words_that_the_others_leave(model):
    request = Request(0, {SOURCE: [5, EOS], SPANS: [NP2, UNK, VP1, EOS]}, (), 8)
    ((found,),) = Decoder(model, BANNED).decode([request], Search())
    assert found.spans == [(NP2, 2), (UNK, 5), (VP1, 1)]


def test_spans_of_other_subwords_are_found_out(model):
    good, bad = ([11] * 3, [NP1, NP1, NP1, NP2, VP1]), ([11] * 3, [NP2])
    assert model.fault_of(corpus_of(*[good] * 19, bad)) is None
    assert "as in line 4:" in model.fault_of(corpus_of(*[good] * 3, bad))


def test_attention_maps_have_no_padding(model, make_corpus):
    corpus, alone, together = make_corpus(8), {}, {}
    visit_maps(model.double(), corpus, Splitter(1), alone.__setitem__)
    visit_maps(model, corpus, Splitter(9999), together.__setitem__)
    for row, maps in together.items():
        assert [*maps] == ["encoder", "span_decoder", "span_cross", "decoder", "cross"]
        assert not np.triu(maps["span_decoder"], 1).any() and maps["decoder"].all()
        for kind, weights in maps.items():
            np.testing.assert_allclose(weights.sum(-1), 1)
            np.testing.assert_allclose(weights, alone[row][kind], atol=1e-12)


def test_span_accuracy_by_hand():
    predicted, true = [["a", "b"], ["a", "a", "c"], []], [["a", "b"], ["c", "a"], ["d"]]
    assert span_accuracy(predicted, true) == pytest.approx({"span_f1": 80, "span_exact": 100 / 3})
