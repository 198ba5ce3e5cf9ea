"""Random numbers for sampling, which depend only on the seed, the epoch and the line's number."""

MASK = (1 << 64) - 1
GOLDEN = 0x9E3779B97F4A7C15


def _mixed(bits: int) -> int:
    """The output function of SplitMix64."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


def stream_of(seed: int, epoch: int) -> int:
    """The 64-bit key of one seed and epoch."""
    return _mixed(_mixed(seed + GOLDEN & MASK) + epoch & MASK)


def line_state(stream: int, line: int) -> int:
    """The state that `Draws` starts from, for a line's number within a stream."""
    return (stream + line) * 0xD1342543DE82EF95 & MASK


class Draws:
    """The SplitMix64 generator, which can stand in for the `random` module in subword-nmt."""

    state = 0

    def random(self) -> float:
        self.state = self.state + GOLDEN & MASK
        return (_mixed(self.state) >> 11) / (1 << 53)
