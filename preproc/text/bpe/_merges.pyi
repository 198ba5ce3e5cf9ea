class Merges:
    def __init__(
        self, merges: bytes, separate_end: bool, dropout: float, reversible: bool
    ) -> None: ...
