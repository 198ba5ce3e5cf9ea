from preproc.text.vocabulary.counts import WordCounts

class Lattice:
    def __init__(
        self, units: WordCounts, alphabet: list[str], seeds: int, longest_piece: int
    ) -> None: ...
