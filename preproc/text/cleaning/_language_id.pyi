import numpy as np
from numpy.typing import NDArray

class NaiveBayes:
    def __init__(
        self, moves: NDArray[np.uint32], states: NDArray[np.int32], weights: NDArray[np.int16]
    ) -> None: ...
    def add_weights(self, lines: list[bytes], sums: NDArray[np.float32]) -> None: ...
