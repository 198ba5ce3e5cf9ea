"""Prints each requirement in pyproject.toml at its lowest version, for `make test-lowest`."""

import re
import tomllib
from pathlib import Path


def lowest(requirement):
    if not re.match("[^;]*[>=]=", requirement):
        raise SystemExit(f"pyproject.toml gives no lowest version for {requirement}")
    return re.sub("^([^;]*)>=", r"\1==", requirement)


def pins():
    declared = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
    lists = [
        declared["build-system"]["requires"],
        declared["project"]["dependencies"],
        *declared["project"]["optional-dependencies"].values(),
    ]
    return sorted({lowest(requirement) for requirements in lists for requirement in requirements})


if __name__ == "__main__":
    print(*pins(), sep="\n")
