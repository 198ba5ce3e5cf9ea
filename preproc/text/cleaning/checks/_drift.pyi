import numpy as np
from numpy.typing import NDArray

class Course:
    def __init__(self, change_cost: float) -> None: ...
    def advance(
        self,
        source: NDArray[np.float32],
        target: NDArray[np.float32],
        in_step: NDArray[np.float32] | None,
        numbers: NDArray[np.int64],
        correlation: float,
    ) -> None: ...
    def path(self, end: int) -> list[tuple[int, int, int]]: ...
