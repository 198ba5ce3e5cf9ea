from collections.abc import Callable, Sequence

from preproc.text.bpe._merges import Merges

class Segmenter:
    def __init__(
        self,
        merges: Merges,
        separator: bytes,
        vocabulary: Sequence[bytes],
        isolate: Callable[[bytes], Sequence[tuple[bytes, bool]] | None] | None,
        stream: int,
    ) -> None: ...
    def __call__(self, text: bytes, first_line: int) -> bytes: ...
