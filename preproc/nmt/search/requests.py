"""The options of a search, its requests, and the candidates that it finds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from preproc.dataset.streams import SOURCE
from preproc.errors import PreprocError
from preproc.limits import MAX_COUNT
from preproc.portable.profile import longest_output

DEFAULT_BEAM = 5
# The defaults for continuing a prompt.
DEFAULT_TOP_K = 10
DEFAULT_MAX_LENGTH = 100
# The limit on a beam and on an n-best list. A step's work grows with the square of the beam.
MAX_HYPOTHESES = 10_000
MAX_LENGTH = 1_000_000
# The size that NumPy recommends for a seed.
SEED_BITS = 128
# In subwords. If a line this short does not fit in memory, the settings are to blame.
ORDINARY_LENGTH = 50


def check_count(name: str, count: int | None, most: int = MAX_COUNT) -> None:
    # The number is not repeated, as it may have more digits than Python will print.
    if count is not None and not 1 <= count <= most:
        raise PreprocError(f"{name} must be at least 1 and at most {most:,}")


@dataclass(frozen=True)
class Search:
    """Beam search, which is greedy at a beam of 1; or sampling, if `top_k` is set."""

    beam: int | None = None
    # The candidates to return: the best of the beam, or so many samples.
    nbest: int = 1
    length_penalty: float = 1.0
    top_k: int | None = None
    temperature: float = 1.0
    seed: int = 1

    def __post_init__(self) -> None:
        check_count("beam", self.beam, MAX_HYPOTHESES)
        check_count("nbest", self.nbest, MAX_HYPOTHESES)
        check_count("top-k", self.top_k)
        if not 0 < self.temperature < math.inf:
            raise PreprocError(
                "temperature must be finite and above 0; for greedy decoding, use a beam of 1"
            )
        if not abs(self.length_penalty) <= 10:
            raise PreprocError("length-penalty must be between -10 and 10")
        if not 0 <= self.seed < 2**SEED_BITS:
            raise PreprocError(f"seed must not be negative, and must be below 2**{SEED_BITS}")
        if self.top_k is None and self.temperature != 1:
            raise PreprocError("temperature applies to sampling, so it needs top-k")
        if self.top_k is not None and self.width > 1:
            raise PreprocError("beam search and top-k sampling exclude each other; choose one")
        if self.top_k is None and self.nbest > self.width:
            raise PreprocError(f"a beam of {self.beam} cannot give the {self.nbest} best")

    @property
    def width(self) -> int:
        """The number of hypotheses that a request has at a time."""
        return self.beam or (max(DEFAULT_BEAM, self.nbest) if self.top_k is None else 1)

    def with_default_beam(self, beam: int) -> "Search":
        """This search, with a model's default beam if the user chose no beam and no sampling."""
        is_unset = self.beam is None and self.top_k is None
        return replace(self, beam=max(beam, self.nbest)) if is_unset else self

    def score(self, log_probability: float, length: int) -> float:
        """The length-normalized score by which candidates are ranked."""
        return float(log_probability / length**self.length_penalty)


def prompt_search(beam: int | None = None, top_k: int | None = None, **rest: Any) -> Search:
    """The search for a prompt: sampling, unless a beam is asked for."""
    return Search(beam, top_k=DEFAULT_TOP_K if beam is None and top_k is None else top_k, **rest)


@dataclass(eq=False)
class Request:
    """One sentence to translate, or one prompt to continue."""

    # The line's place in the input, from 0. It seeds sampling, so that batching does not.
    line: int
    # The ids of the input streams, such as the source. Each ends in </s>.
    streams: Mapping[str, Sequence[int]]
    # The ids that the output must start with.
    prompt: Sequence[int]
    # The most new tokens, not counting </s>.
    max_length: int
    # Whether the caller can cut the source, should it not fit in memory.
    can_be_cut: bool = False
    # Another thread may set this, and the search drops the request at its next step.
    cancelled: bool = False

    @property
    def input_ids(self) -> Sequence[int]:
        """The source, or else the prompt."""
        return self.streams.get(SOURCE, self.prompt)

    def expected_length(self, most_new: int = MAX_LENGTH) -> int:
        """The source's length, or else the prompt's with up to `most_new` new tokens."""
        return len(self.streams.get(SOURCE, ())) or len(self.prompt) + min(
            self.max_length, most_new
        )


def translation_request(
    line: int, source: Sequence[int], tags: Sequence[int] = (), *, can_be_cut: bool = False
) -> Request:
    """A request whose output may have twice the source's length plus 10, not counting tags."""
    return Request(line, {SOURCE: [*tags, *source]}, (), longest_output(len(source)), can_be_cut)


@dataclass(frozen=True)
class Candidate:
    """A finished hypothesis."""

    # The new tokens, without the prompt and </s>.
    ids: list[int]
    score: float
    # If the model writes by spans: each span's label id, and how many of `ids` it covers.
    spans: Sequence[tuple[int, int]] = ()
