"""Running a test, or one call, with the reference engine."""

import pytest

from preproc.native.choice import using_engine

# Runs a test once with each engine.
both_engines = pytest.mark.usefixtures("engine")


def by_reference(function):
    """The function, run with the reference engine: `by_reference(spec.load)()`."""
    return using_engine("reference")(function)
