"""Replays every input that the fuzzer has found a fault with, and each target's seed."""

from pathlib import Path

import pytest

from tests.fuzzing import targets

FINDINGS = sorted(Path(__file__).with_name("findings").glob("*-*"))


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.name[:28])
def test_finding(path):
    getattr(targets, path.name.partition("-")[0])(path.read_bytes())


@pytest.mark.parametrize("target", targets.TARGETS)
def test_seed(target):
    target(targets.TARGETS[target])
