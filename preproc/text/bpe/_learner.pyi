from preproc.text.vocabulary.counts import WordCounts

class Learner:
    def __init__(
        self, counts: WordCounts, min_frequency: int, word_end: bytes = ..., longest: int = 0
    ) -> None: ...
    def learn(self, merges: int) -> list[bytes]: ...
