from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock

def measure(
    sides: Sequence[TokenBlock], scripts: Sequence[int], counts_repeats: bool
) -> NDArray[np.float64]: ...
def loosened(text: bytes) -> bytes: ...
