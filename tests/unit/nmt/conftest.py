import numpy as np
import pytest
import torch

from preproc.nmt.data.batches import Corpus
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.settings import ModelSettings
from preproc.text.vocabulary.dictionary import EOS

VOCABULARY = 24

# The models are tiny, and other tests run beside these.
torch.set_num_threads(1)


@pytest.fixture
def make_model():
    def make(source_size=VOCABULARY, target_size=VOCABULARY, **changes):
        shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 16, "feed_forward": 32}
        torch.manual_seed(0)
        settings = ModelSettings(**{**shape, "heads": 2, "dropout": 0.0, **changes})
        return Transformer(settings, source_size, target_size, source_size == target_size)

    return make


@pytest.fixture
def make_corpus():
    def make(count=20, longest=20, with_source=True):
        random = np.random.default_rng(0)

        def side():
            lengths = random.integers(1, longest, count)
            return [[*random.integers(4, VOCABULARY, length).tolist(), EOS] for length in lengths]

        return Corpus.of(side() if with_source else None, side())

    return make
