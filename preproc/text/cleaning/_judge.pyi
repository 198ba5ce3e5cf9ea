from collections.abc import Sequence

from preproc.text.cleaning.rules import Rules

class Judge:
    def __init__(self, rules: Rules, verdicts: Sequence[str], lengths: bytes | None) -> None: ...
    def __call__(self, texts: Sequence[bytes]) -> bytearray: ...

def measure(
    texts: Sequence[bytes], longest: int, ratio_edges: Sequence[float]
) -> tuple[list[list[int]], list[int]]: ...
