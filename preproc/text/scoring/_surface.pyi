import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock

def terms_of(block: TokenBlock) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def trigrams_of(block: TokenBlock) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
def count_pairs(
    source: TokenBlock, target: TokenBlock, tables: NDArray[np.float32]
) -> NDArray[np.float32]: ...
