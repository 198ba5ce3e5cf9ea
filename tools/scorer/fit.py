"""Fits preproc/text/scoring/weights.json, the scorer's shipped weights: `make scorer-weights`.

The labels are those of ParaCrawl v3's human evaluation, by Prompsit Language Engineering and
Translated S.r.l. (2019, CC BY-SA 4.0). Noise that is made of the same pairs adds the faults and
the scripts that they lack. No other text is used.
"""

import argparse
import json
import random
from pathlib import Path

import numpy as np
import torch

from preproc.text.lines import join_lines
from preproc.text.scoring import TooFewPairs
from preproc.text.scoring.classifier import FAULTS, HIDDEN, Classifier
from preproc.text.scoring.features import FEATURES, FLAWS, MERITS, features_of
from preproc.text.scoring.learner import learn_model
from preproc.text.scoring.scorer import PairReader
from tests.corpora import labelled_pairs
from tools.scorer.noise import as_labelled, made_up_corpus

CREDIT = (
    "Fitted on ParaCrawl v3's human evaluation, labelled by Prompsit Language Engineering and "
    "Translated S.r.l. (2019, CC BY-SA 4.0), and on noise made of its pairs."
)
MADE_UP_CORPORA = 60
# The labelled pairs' share of the loss. The rest is on the made-up corpora.
LABELLED_SHARE = 0.7
FIRST_OUTPUT_WEIGHT = 4
UPDATES, BATCH = 3000, 1024
UNFITTED = Classifier._make(
    np.zeros(shape, np.float32)
    for shape in ((FEATURES, 2, HIDDEN), HIDDEN, (len(FAULTS), HIDDEN), len(FAULTS))
)


def examples_of(corpus, lessons=()):
    """Features by pair, as the scorer has them after learning from this corpus, and targets."""
    sample = [(row.source.encode(), row.target.encode()) for row in corpus]
    sample += [(source.encode(), target.encode()) for source, target in lessons]
    model = learn_model(sample, UNFITTED)
    texts = [join_lines(row[side] for row in corpus) for side in (0, 1)]
    features = features_of(*PairReader(model.knowledge).measure(texts), model.norms)
    return features.transpose(2, 0, 1), np.array([_targets(row.kind) for row in corpus], np.float32)


def _targets(kind):
    """Each output's training target: 1 to pass the pair, 0 to object, and None for either."""
    if kind in (None, "good"):
        return [1 if kind else None] * len(FAULTS)
    return [0 if fault in (kind, "any") else None for fault in FAULTS]


def all_examples(data):
    """Maps each language to the examples of its labelled pairs and of its made-up corpora."""
    languages = {language: as_labelled(rows) for language, rows in labelled_pairs(data)}
    examples = {}
    for language, rows in languages.items():
        draws, made_up = random.Random(language), []
        while len(made_up) < MADE_UP_CORPORA:
            other = languages[draws.choice(sorted(languages.keys() - {language}))]
            try:
                corpus = made_up_corpus(rows, [row.target for row in other], draws)
                made_up.append(examples_of(*corpus))
            except TooFewPairs:
                continue
        examples[language] = examples_of(rows), _joined(made_up)
    return examples


def _joined(parts):
    return [*map(np.concatenate, zip(*parts, strict=True))]


def fit(examples):
    """Train a classifier on `examples`, which are values of `all_examples`."""
    torch.manual_seed(1)
    labelled, made_up = map(_joined, zip(*examples, strict=True))
    features, targets = map(torch.from_numpy, _joined([labelled, made_up]))
    weights = torch.cat(
        [_weights(labelled[1], LABELLED_SHARE), _weights(made_up[1], 1 - LABELLED_SHARE)]
    )
    # Each class weighs the same in all, which makes an output a likelihood ratio.
    for wanted in 0, 1:
        chosen = targets == wanted
        weights = torch.where(chosen, weights / (weights * chosen).sum(0), weights)
    weights[:, 0] *= FIRST_OUTPUT_WEIGHT
    chances = weights.sum(1)
    mean, spread = features.mean((0, 2)), features.std((0, 2))
    source, target = ((features - mean[:, None]) / spread[:, None]).unbind(2)
    even, odd = (torch.nn.Linear(len(mean), HIDDEN, bias=bias) for bias in (True, False))
    output = torch.nn.Linear(HIDDEN, len(FAULTS))
    parameters = [each for layer in (even, odd, output) for each in layer.parameters()]
    optimizer = torch.optim.Adam(parameters, 0.01, weight_decay=3e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, UPDATES)
    for batch in torch.multinomial(chances, UPDATES * BATCH, replacement=True).split(BATCH):
        same, apart = even(source[batch] + target[batch]), odd(source[batch] - target[batch])
        hidden = torch.dropout((same + apart).relu() + (same - apart).relu(), 0.1, True)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            output(hidden), targets[batch].nan_to_num(), weights[batch] / chances[batch, None]
        )
        optimizer.zero_grad()
        (len(FAULTS) * loss).backward()
        optimizer.step()
        schedule.step()
        _keep_monotone(even, odd, output)
    # The features' standardizing moves into the weights.
    hidden = torch.stack([even.weight.T, odd.weight.T], 1) / spread[:, None, None]
    arrays = hidden, even.bias - 2 * mean @ hidden[:, 0], output.weight, output.bias
    return Classifier._make(np.ascontiguousarray(each.detach().numpy().round(5)) for each in arrays)


@torch.no_grad()
def _keep_monotone(even, odd, output):
    """Half the hidden units speak for a pair and half against. Each heeds the features' signs."""
    units = torch.arange(HIDDEN) % 2 * 2 - 1
    signs = units[:, None] * torch.tensor(
        [1] * MERITS + [-1] * FLAWS + [0] * (FEATURES - MERITS - FLAWS)
    )
    by_side = even.weight + odd.weight, even.weight - odd.weight
    source, target = (torch.where(side * signs < 0, 0, side) for side in by_side)
    even.weight[:], odd.weight[:] = (source + target) / 2, (source - target) / 2
    output.weight[:] = torch.where(output.weight * units < 0, 0, output.weight)


def _weights(targets, share):
    """Loss weights that add up to `share` in each class of each output."""
    targets = torch.from_numpy(targets)
    return sum(share * (targets == it) / (targets == it).sum(0).clamp(min=1) for it in (0, 1))


def as_json(classifier):
    """The text of weights.json, with a line for each array."""
    lines = [f'"credit": {json.dumps(CREDIT)}', '"script": "tools/scorer/fit.py"']
    for name, array in classifier._asdict().items():
        lines.append(f'"{name}": {json.dumps(array.astype(float).round(5).tolist())}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tests' real corpora")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    arguments.output.write_text(as_json(fit(all_examples(arguments.data).values())))
