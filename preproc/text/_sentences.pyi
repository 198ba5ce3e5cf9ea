SPACE: int
LOWERCASE: int
HAS_STAND_INS: int
STOPLESS: int
STOP: int
STAND_IN: int
OPENS: int
QUOTE: int
FIRST_BRACKET: int

class SentenceFinder:
    def __init__(self, judge: object) -> None: ...
    def split(self, block: bytes) -> bytes: ...
