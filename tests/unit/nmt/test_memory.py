import resource
import sys
import weakref

import numpy as np
import pytest
import torch

from preproc.errors import PreprocError
from preproc.nmt.memory import Splitter, managed_memory

CPU = torch.device("cpu")
# More than any address space, so these allocations really fail.
FAILURES = [lambda: torch.empty(1 << 60, dtype=torch.uint8), lambda: np.empty(1 << 60, np.uint8)]
SIZES = np.array([2] * 9 + [5] * 4 + [50])


@pytest.mark.parametrize("fail", FAILURES, ids=["torch", "numpy"])
@pytest.mark.parametrize("accumulates", [False, True])
def test_every_row_that_fits_is_done_once_and_the_size_is_remembered(fail, accumulates):
    done, left_out, held = [], [], []

    def work(rows):
        assert all(tensor() is None for tensor in held), "a failed attempt still holds memory"
        activations = torch.ones(1)
        held.append(weakref.ref(activations))
        if len(rows) * SIZES[rows].max() > 18:
            fail()
        done.extend(rows)
        return rows

    splitter, undo = Splitter(20), done.clear if accumulates else None
    results = splitter.map(work, [np.arange(14)], SIZES, left_out.append, undo)
    assert done == np.concatenate(results).tolist() == list(range(13))
    assert left_out == [13]
    assert splitter == Splitter(budget=10, shortages=2)


def test_other_errors_are_not_taken_for_shortages():
    with pytest.raises(RuntimeError, match="shapes"):
        Splitter(20).map(
            lambda _: torch.ones(2, 3) @ torch.ones(2, 3), [np.arange(2)], SIZES, print
        )


@pytest.mark.skipif(sys.platform != "linux", reason="--max-memory needs Linux")
def test_the_cap_holds_inside_the_block_only():
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with pytest.raises(PreprocError, match="out of memory"), managed_memory(1 << 40, CPU):
        assert resource.getrlimit(resource.RLIMIT_DATA)[0] == 1 << 40
        FAILURES[0]()
    assert resource.getrlimit(resource.RLIMIT_DATA) == before


def test_a_cap_is_refused_where_it_would_not_hold(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(PreprocError, match="only on Linux"), managed_memory(1 << 30, CPU):
        pass
