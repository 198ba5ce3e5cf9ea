"""Recognising preproc's files where a folder's record is missing or does not reach.

Releases up to 0.2.0 kept no record, a copy may have lost its dot files, and a subfolder may have
moved to another disk. The names here are those that released formats have, so they never change.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from preproc.errors import PreprocError
from preproc.files.fingerprint import stamp_of
from preproc.files.reading.reader import parse_stored

HEAD_BYTES = 256
SPLIT = r"(train|valid|test|mono)\d*"
WORK_FILES = (
    r"prepared\.json|report\.(json|html)|\.ledger\.(json|log)|\.made-here"
    r"|\.(data-bin|code-folders)\.json"
)
# By subfolder: the names that a work folder's ledger, its record of finished tasks, would list.
TASK_OUTPUTS = {
    "": r"rejected\.tsv",
    "text": rf"{SPLIT}\..+\..+|vocabulary\..+",
    "text/parts": rf"(\d+\.)?{SPLIT}\..+|.+\.json",
}
FINAL_FILES = rf"(dict|vocab|{SPLIT})\..+|marian\.yml|eole\.yaml|README\.md"
MODEL_FILES = (
    r"model\.json|weights\.safetensors|dict\..+\.txt|wandb-id\.txt|trained-lines\.bin"
    r"|(train|val|scores|corpora|samples|diagnostics|layers|parameters)\.csv"
)
CHECKPOINT = r"step-\d{8,19}\.(safetensors|damaged)"
PROBE_FILES = (
    r"stats\.json|summary\.png|off-diagonal-\w+\.tsv|heatmap-\d+-\w+\.png|weights-\d+\.json"
)


class Traces(NamedTuple):
    """The names of the files in a folder that look like preproc's."""

    # Named or implied by other files in the folder, which anyone may have written.
    listed: frozenset[str] = frozenset()
    # Recognised by their content or their stamp, and so trusted behind a link too.
    proven: frozenset[str] = frozenset()


def of_work_folder(root: Path) -> Traces:
    ledger = root / ".ledger.json"
    outputs = names_from(ledger, _outputs)
    is_prepared = _has_keys(root / "prepared.json", "signature", "texts", "last_bpe")
    if not (outputs or is_prepared):
        return Traces()
    # A run that stopped early has no prepared.json, and perhaps no report yet.
    has_report = is_prepared or _has_keys(root / "report.json", "signature", "splits", "steps")
    listed = names_in(root, "", WORK_FILES if has_report else r"\.ledger\.(json|log)")
    proven: set[str] = set()
    steps = _step_files(root)
    if outputs:
        listed |= outputs | (steps & {"preprocessing/pipeline.json"})
        proven = outputs & names_from(ledger, lambda table: _with_stamps(root, table))
    else:
        listed |= steps | {f"data-bin/{name}" for name in of_data_bin(root / "data-bin").listed}
        listed.update(*(names_in(root, *place) for place in TASK_OUTPUTS.items()))
        if names_in(root, "final", r"dict\..+\.txt"):
            listed |= names_in(root, "final", FINAL_FILES)
    # No ledger has pipeline.json's stamp. Trust it, unless a link leads to another folder's steps.
    holder = Path(os.path.realpath(root / "preprocessing")).parent
    if steps and not names_in(holder, "", r"(model|prepared|export|\.ledger)\.json"):
        proven.add("preprocessing/pipeline.json")
    return Traces(frozenset(listed), frozenset(proven))


def of_model(root: Path) -> Traces:
    checkpoints = names_in(root, "checkpoints", CHECKPOINT)
    header = rb'(?s).{8}\{"__metadata__":\{"version":"\d+","record":'
    weights = *checkpoints, "weights.safetensors"
    proven = {name for name in weights if starts_with(root / name, header)}
    if not (proven or _has_keys(root / "model.json", "preproc_version", "data", "train")):
        return Traces()
    plots = names_in(root, "", r"(training|comparison)\.png")
    listed = {name for name in plots if starts_with(root / name, rb"(?s).*Software\0Matplotlib")}
    listed |= names_in(root, "", MODEL_FILES) | checkpoints | _step_files(root)
    return Traces(frozenset(listed), frozenset(proven))


def of_export(root: Path) -> Traces:
    if not _has_keys(record := root / "export.json", "preproc_version", "format", "files"):
        return Traces()
    return Traces(frozenset([*names_from(record, lambda table: table["files"]), record.name]))


def of_data_bin(root: Path) -> Traces:
    """The data files and their dictionaries. fairseq's have the same bytes, and count too."""
    data = names_in(root, "", rf"{SPLIT}(\..+)?\.(bin|idx)")
    if not any(starts_with(root / name, b"MMIDIDX") for name in data if name.endswith(".idx")):
        return Traces()
    # As in train.en-de.de.bin, or in a language model's train.bin.
    dictionaries = {".".join(["dict", *name.split(".")[2:-1], "txt"]) for name in data}
    return Traces(frozenset(data | (dictionaries & names_in(root, "", r"dict\..+"))))


def of_probe(root: Path) -> Traces:
    if not starts_with(root / "stats.json", rb'\{\s*"version": 1,\s*"sentences":'):
        return Traces()
    return Traces(
        frozenset().union(*(names_in(root, folder, PROBE_FILES) for folder in ("", "translation")))
    )


def names_in(root: Path, subfolder: str, pattern: str) -> set[str]:
    """The entries of a subfolder that match a regular expression, named from `root`."""
    with suppress(OSError):
        names = os.listdir(root / subfolder)
        return {os.path.join(subfolder, name) for name in names if re.fullmatch(pattern, name)}
    return set()


def starts_with(path: Path, pattern: bytes) -> bool:
    """Whether a regular file's first bytes match a regular expression."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return bool(re.match(pattern, file.read(HEAD_BYTES)))
    return False


def names_from(path: Path, pick: Callable[[Any], Iterable[object]]) -> set[str]:
    """The strings that `pick` finds in a JSON file. A file of another shape has none."""
    # This uses the json module, as `binarize` starts without msgspec.
    wrong = PreprocError, ValueError, LookupError, TypeError, AttributeError, RecursionError
    if os.path.isfile(path):
        with suppress(*wrong):
            names = pick(json.loads(parse_stored(path, bytes)))
            return {name for name in names if isinstance(name, str)}
    return set()


def _has_keys(path: Path, *keys: str) -> bool:
    return {*keys} <= names_from(path, dict.keys)


def _outputs(ledger: Any) -> Iterable[object]:
    """The files that the ledger's tasks have written."""
    return (name for record in ledger["records"].values() for name in record["outputs"])


def _with_stamps(root: Path, ledger: Any) -> Iterable[object]:
    """The files with the size and the mtime in the ledger, which `mv` keeps and no one guesses."""
    for name, (stamp, _) in ledger["files"].items():
        if os.path.isfile(root / name) and [*stamp_of(root / name).version] == stamp[:2]:
            yield name


def _step_files(root: Path) -> set[str]:
    """pipeline.json, and the files that its steps have learned."""

    def files(pipeline: Any) -> Iterable[object]:
        steps = (step for side in pipeline["steps"].values() for step in side)
        return (name for step in steps for name in step.get("files", {}).values())

    if not _has_keys(path := root / "preprocessing/pipeline.json", "protected", "steps"):
        return set()
    return {f"preprocessing/{name}" for name in (*names_from(path, files), path.name)}
