from collections.abc import Callable, Sequence

from preproc.text.bpe._merges import Merges
from preproc.text.bpe.options import SegmenterOptions

class Segmenter:
    def __init__(
        self,
        merges: Merges,
        options: SegmenterOptions,
        isolate: Callable[[bytes], Sequence[tuple[bytes, bool]] | None] | None,
        mend: Callable[[bytes], bytes],
        stream: int,
    ) -> None: ...
    def __call__(self, text: bytes, first_line: int) -> bytes: ...
