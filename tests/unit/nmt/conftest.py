import numpy as np
import pytest
import torch

from preproc.dataset.streams import SOURCE, SPANS, TARGET
from preproc.nmt.data.batches import Corpus
from preproc.nmt.models.registry import model_class
from preproc.nmt.settings import ModelSettings
from preproc.text.vocabulary.dictionary import Dictionary
from tests.unit.nmt.plain import EOS

VOCABULARY = 24
# A span of size n has the id 3 + n, or 6 + n.
SPAN_TOKENS = [*(f"<{label}{n}>" for label in ("NP", "VP") for n in (1, 2, 3)), "filler"]

# The models are tiny, and other tests run beside these.
torch.set_num_threads(1)


@pytest.fixture(params=["transformer", "synst"])
def architecture(request):
    return request.param


@pytest.fixture
def make_model():
    def make(source_size=VOCABULARY, target_size=VOCABULARY, **changes):
        shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 16, "feed_forward": 32}
        torch.manual_seed(0)
        settings = ModelSettings(**{**shape, "heads": 2, "dropout": 0.0, **changes})
        sizes = {SOURCE: source_size, TARGET: target_size}
        tokens = {stream: [*map(str, range(4, size))] for stream, size in sizes.items() if size}
        tokens |= dict.fromkeys(settings.annotations, SPAN_TOKENS)
        vocabularies = {
            stream: Dictionary(tuple((token, 1) for token in tokens[stream])) for stream in tokens
        }
        return model_class(settings.architecture, tokens)(settings, vocabularies)

    return make


def cuts(length):
    """At the limits 1, 2 and 3."""
    limits = range(1, min(length, 3) + 1)
    return [3 + min(limit, length - at) for limit in limits for at in range(0, length, limit)]


@pytest.fixture
def make_corpus():
    """It has every stream, and a model reads those that it needs."""

    def make(count=20, longest=20):
        random = np.random.default_rng(0)

        def side():
            lengths = random.integers(1, longest, count)
            return [[*random.integers(4, VOCABULARY, length).tolist(), EOS] for length in lengths]

        source, target = side(), side()
        spans = [[*cuts(len(ids) - 1), EOS] for ids in target]
        return Corpus.of({SOURCE: source, TARGET: target, SPANS: spans})

    return make
