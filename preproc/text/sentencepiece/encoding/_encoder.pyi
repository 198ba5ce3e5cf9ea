from collections.abc import Collection

from preproc.text.sentencepiece._model import Model

class Encoder:
    def __init__(
        self, model: Model, ids: bool, alpha: float, stream: int, with_ids: Collection[bytes]
    ) -> None: ...
    @property
    def caches_words(self) -> bool: ...
    def __call__(self, text: bytes, first_line: int) -> bytes: ...
