import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.modules import linear, loss
from preproc.nmt.modules.dropout import DECODER, Noise
from preproc.nmt.modules.stack import Layer, Memory
from preproc.nmt.settings import ModelSettings
from tests.unit.nmt.plain import EOS, logits_of, pad, stepper_of

CPU = torch.device("cpu")


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("scale", [1.0, 60.0], ids=["usual", "underflowing"])
def test_fused_loss_and_gradients_equal_torchs(smoothing, scale):
    torch.manual_seed(0)
    # Several blocks, the last one partial, and large enough for oneDNN.
    states = (torch.randn(300, 16) * scale).requires_grad_()
    weight = (torch.randn(9000, 16) / 4).requires_grad_()
    targets = torch.randint(50, (300,))

    ours, nll = loss.cross_entropy(states, weight, targets, smoothing)
    logits = states.double() @ weight.double().T
    theirs = functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
    plain = functional.cross_entropy(logits, targets, reduction="sum").item()

    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    assert nll.sum().item() == pytest.approx(plain, rel=1e-5)
    assert loss.total_nll(states, weight, targets) == pytest.approx(plain, rel=1e-5)
    gradients = (torch.autograd.grad(total * 0.5, (states, weight)) for total in (ours, theirs))
    for got, wanted in zip(*gradients, strict=True):
        torch.testing.assert_close(got, wanted, rtol=1e-3, atol=1e-4 * scale)


def test_fused_loss_in_bfloat16_is_close_to_float32():
    torch.manual_seed(0)
    states, weight = torch.randn(64, 16, requires_grad=True), torch.randn(200, 16) / 4
    targets = torch.randint(200, (64,))
    exact, _ = loss.cross_entropy(states, weight, targets, 0.1)
    with torch.autocast("cpu"):
        mixed, _ = loss.cross_entropy(states, weight, targets, 0.1)

    assert mixed.item() != exact.item()
    assert mixed.item() == pytest.approx(exact.item(), rel=5e-3)
    got, wanted = (torch.autograd.grad(total, states)[0] for total in (mixed, exact))
    torch.testing.assert_close(got, wanted, atol=0.01, rtol=0)


def test_entropy_by_hand_and_at_zero_probability():
    logits = torch.tensor([[0, -1e4, -1e4, -1e4], np.log([0.1, 0.2, 0.3, 0.4]).tolist()])
    assert loss.total_entropy(logits[:1], torch.eye(4)) == 0
    assert loss.total_entropy(logits, torch.eye(4)) == pytest.approx(1.27985, abs=1e-5)


@pytest.mark.parametrize(("inputs", "outputs"), [(128, 384), (256, 128)])
def test_linear_equals_torchs(inputs, outputs):
    torch.manual_seed(0)
    layer = linear.Linear(inputs, outputs)
    rows = torch.randn(20, 15, inputs, requires_grad=True)
    upstream = torch.randn(20, 15, outputs)
    results = layer(rows), functional.linear(rows, layer.weight, layer.bias)

    assert ("Product" in results[0].grad_fn.next_functions[0][0].name()) == linear.HAS_AVX512
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    gradients = (
        torch.autograd.grad(y, (rows, layer.weight, layer.bias), upstream) for y in results
    )
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "operator", [None, lambda rows, *_: rows], ids=["uncallable", "other meaning"]
)
def test_a_torch_that_changed_its_private_operator_is_not_trusted(monkeypatch, request, operator):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", operator, raising=False)
    monkeypatch.setattr(linear, "HAS_AVX512", True)
    linear._onednn_works.cache_clear()
    request.addfinalizer(linear._onednn_works.cache_clear)
    rows, weight = torch.randn(300, 128), torch.randn(384, 128)
    assert torch.equal(linear.product(rows, weight), rows @ weight.T)


def masks(rate=0.3, seed=1, step=1, place=0):
    noise = Noise.draw(ModelSettings(dropout=rate), seed, step, CPU)
    own = noise.for_stack(np.arange(100), 20, place=DECODER, depth=4, reads_memory=True)
    return own.layers[0].outputs.masks(128)[place]


def correlation(first, second):
    return abs(np.corrcoef(first.flatten(), second.flatten())[0, 1])


@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_dropout_has_the_distribution_of_torchs(rate):
    torch.manual_seed(0)
    ours = masks(rate).numpy()
    theirs = functional.dropout(torch.ones(ours.shape), rate).numpy()

    assert np.unique(ours) == pytest.approx(np.unique(theirs))
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.01)
    # The spread of tokens' and of features' means would show dependence within either.
    assert ours.mean(2).std() == pytest.approx(theirs.mean(2).std(), rel=0.15)
    assert ours.mean((0, 1)).std() == pytest.approx(theirs.mean((0, 1)).std(), rel=0.3)


def test_dropout_is_independent_between_places_and_repeatable():
    mask = masks()
    assert torch.equal(mask, masks())
    for other in (
        masks(seed=2),
        masks(step=2),
        masks(place=1),
        *(mask.roll(1, d) for d in range(3)),
    ):
        assert correlation(mask, other) < 0.015


@pytest.mark.parametrize("norm", ["pre", "post"])
@pytest.mark.parametrize("length", [5, 20, 100], ids=["scalar", "short", "fused"])
def test_layer_equals_torchs(norm, length):
    torch.manual_seed(0)
    ours = Layer(ModelSettings(width=16, heads=2, feed_forward=32, norm=norm), reads_memory=True)
    theirs = nn.TransformerDecoderLayer(16, 2, 32, 0, batch_first=True, norm_first=norm == "pre")
    own, cross = ours.self_attention, ours.cross_attention
    for part in ("weight", "bias"):
        stacked = torch.cat([getattr(cross.query, part), getattr(cross.key_value, part)])
        getattr(theirs.multihead_attn, f"in_proj_{part}").data = stacked.data
        setattr(theirs.self_attn, f"in_proj_{part}", getattr(own.query_key_value, part))
    theirs.self_attn.out_proj, theirs.multihead_attn.out_proj = own.output, cross.output
    theirs.linear1, theirs.linear2 = ours.feed_forward.inner, ours.feed_forward.output

    states, memory = torch.randn(3, length, 16), torch.randn(3, length + 2, 16)
    future = nn.Transformer.generate_square_subsequent_mask(length)
    padding = torch.zeros(3, length + 2)
    padding[1, 3:] = -math.inf
    got = ours(states, future, Memory(memory, padding[:, None, None]), None, (None, None))
    torch.testing.assert_close(got, theirs(states, memory, future, memory_key_padding_mask=padding))


@pytest.mark.parametrize(
    ("source_size", "tied", "tables"),
    [(24, True, 1), (32, True, 2), (24, False, 3), (None, True, 1), (None, False, 2)],
)
def test_embeddings_are_tied_as_far_as_the_dictionaries_allow(
    make_model, source_size, tied, tables
):
    model = make_model(source_size, tie_embeddings=tied)
    assert sum(isinstance(module, nn.Embedding) for module in model.modules()) == tables


def test_tiny_has_its_published_size(make_model):
    tiny = {"encoder_layers": 4, "decoder_layers": 4, "width": 128, "feed_forward": 256}
    model = make_model(9712, 9712, heads=4, **tiny)
    assert round(sum(parameter.numel() for parameter in model.parameters()), -5) == 2_600_000


@pytest.mark.parametrize("norm", ["pre", "post"])
@pytest.mark.parametrize("with_source", [True, False])
def test_cached_steps_equal_one_uncached_pass(make_model, make_corpus, norm, with_source):
    model = make_model(24 if with_source else None, norm=norm)
    source, target = (pad(make_corpus().streams[it][:6], CPU) for it in (SOURCE, TARGET))
    source = source if with_source else None
    previous = torch.cat([torch.full((6, 1), EOS), target[:, :-1]], 1)
    with torch.no_grad():
        uncached, decoder = logits_of(model, source, target), stepper_of(model, source)
        for tokens in previous.tensor_split([3, 4, 6, 7], 1):
            torch.testing.assert_close(decoder.step(tokens), uncached[:, decoder.length - 1])


@pytest.mark.parametrize("source_size", [24, 32])
@pytest.mark.parametrize(
    "changes", [{}, {"tie_embeddings": False, "norm": "post", "span_layers": 3}]
)
def test_a_models_size_and_needs_are_known_before_it_is_built(
    make_model, architecture, source_size, changes
):
    model = make_model(source_size, architecture=architecture, **changes)
    size = sum(parameter.numel() for parameter in model.parameters())
    assert model.parameter_count(model.settings, model.vocabularies) == size
    assert model.streams == (SOURCE, TARGET, *model.settings.annotations)
