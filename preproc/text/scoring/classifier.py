"""The small network that weighs a pair's features.

Its shipped weights are in weights.json, which `make scorer-weights` fits with tools/scorer/fit.py.
"""

import json
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HIDDEN = 48
# The network has an output for each fault: the log-likelihood ratio of a good pair to a faulty one.
# "any" is a bad pair as the web has them. In the others, the sides have nothing to do with each
# other, a side says only a part, or a side is in a wrong language.
FAULTS = "any", "unrelated", "partial", "language"
# The highest median evidence, in nats, that randomly joined sides may have for being related.
MOST_AT_RANDOM = -3


class Classifier(NamedTuple):
    """One hidden layer, which sees the pair both ways round, so the sides can be swapped."""

    # The weights of each feature's sum over the two sides, and then those of its difference.
    hidden: NDArray[np.float32]
    hidden_bias: NDArray[np.float32]
    output: NDArray[np.float32]
    output_bias: NDArray[np.float32]

    @classmethod
    def shipped(cls) -> "Classifier":
        stored = json.loads(resources.files(__package__).joinpath("weights.json").read_bytes())
        return cls._make(np.array(stored[name], np.float32) for name in cls._fields)

    def calibrated(self, unrelated: NDArray[np.float32]) -> "Classifier":
        """A copy with a lower bias, if it takes randomly joined sides for translations.

        `unrelated` has the features of such pairs. The classifier mistakes them where a corpus has
        too few true pairs to show what one looks like.
        """
        output, bias = FAULTS.index("unrelated"), self.output_bias.copy()
        bias[output] -= max(float(np.median(self.evidence(unrelated)[output])) - MOST_AT_RANDOM, 0)
        return self._replace(output_bias=bias)

    def evidence(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """The log-likelihood ratios, of shape (faults, pairs)."""
        from preproc.text.scoring._classifier import classify

        sums = classify(features, self.hidden, self.hidden_bias, self.output)
        return sums + self.output_bias[:, None]
