"""Writing a token at a time, by whichever search is asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from torch import Tensor

from preproc.nmt.modules.stack import Stepper
from preproc.nmt.search.beam import beam_search
from preproc.nmt.search.frontier import Frontier
from preproc.nmt.search.requests import Candidate, Request, Search
from preproc.nmt.search.sampling import sample

# Yields each request as it finishes, with its candidates from best to worst.
Found = Iterator[tuple[Request, list[Candidate]]]


def search_stepwise(
    start: Callable[[], Stepper], requests: Sequence[Request], search: Search, *, banned: Tensor
) -> Found:
    """Run beam search or sampling. `start` returns a new decoder, which has read nothing yet."""
    if search.width > 1:
        yield from beam_search(Frontier(start(), requests, banned), search)
        return
    drawn = defaultdict(list)
    for draw in range(search.nbest):
        for request, candidate in sample(Frontier(start(), requests, banned), search, draw):
            drawn[request].append(candidate)
            if len(drawn[request]) == search.nbest:
                yield request, sorted(drawn[request], key=lambda candidate: -candidate.score)
