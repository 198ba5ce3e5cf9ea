"""A causal model's predictions by the plainest route, with no cache and no fused loss."""

import torch

from preproc.nmt.data.batches import padded
from preproc.nmt.modules.stack import future_bias
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS

PAD, EOS, UNK, BOS = FAIRSEQ_IDS


def pad(sentences, device):
    return torch.from_numpy(padded(sentences, PAD)).to(device)


def logits_of(model, source, target):
    """For each place of the padded target. A language model is given no source."""
    previous = target.roll(1, 1)
    previous[:, 0] = EOS
    embedded, memory = model.embedding(previous), None if source is None else model.encode(source)
    return model.decoder(embedded, future_bias(embedded), memory) @ model.output_weight.T


def stepper_of(model, source):
    return model.start() if source is None else model.start(model.encode(source))
