SPACE: int
LOWERCASE: int
HAS_STAND_INS: int
STOP: int
STAND_IN: int
STOPLESS: int
OPENS: int
FIRST_BRACKET: int

class SentenceFinder:
    def __init__(self, judge: object) -> None: ...
    def sentences(self, line: str) -> list[str]: ...
