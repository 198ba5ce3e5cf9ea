import numpy as np
from numpy.typing import NDArray

class Course:
    def __init__(self, change_cost: float) -> None: ...
    def advance(
        self,
        source: NDArray[np.float32],
        target: NDArray[np.float32],
        in_step: NDArray[np.float32] | None,
        correlation: float,
        unrelated: float,
    ) -> None: ...
    def path(self) -> list[tuple[int, int, int]]: ...
