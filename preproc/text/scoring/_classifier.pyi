import numpy as np
from numpy.typing import NDArray

def classify(
    features: NDArray[np.float32],
    hidden: NDArray[np.float32],
    bias: NDArray[np.float32],
    output: NDArray[np.float32],
) -> NDArray[np.float32]: ...
