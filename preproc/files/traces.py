"""Recognising preproc's files where a folder's record is missing or does not reach.

Releases up to 0.2.0 kept no record, a copy may have lost its dot files, and a subfolder may have
moved to another disk. The names here are those that released formats have, so they never change.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from preproc.errors import PreprocError
from preproc.files.fingerprint import stamp_of
from preproc.files.reader import parse_stored
from preproc.files.versioned import Stored

HEAD_BYTES = 256
SPLIT = r"(train|valid|test|mono)\d*"
WORK_FILES = r"prepared\.json|report\.(json|html)|\.ledger\.(json|log)|\.made-here"
# What a ledger would list.
TASK_OUTPUTS = {
    "": r"rejected\.tsv",
    "text": rf"{SPLIT}\..+\..+|vocabulary\..+",
    "text/parts": rf"(\d+\.)?{SPLIT}\..+|.+\.json",
}
FINAL_FILES = rf"(dict|vocab|{SPLIT})\..+|marian\.yml|eole\.yaml|README\.md"
MODEL_FILES = (
    r"model\.json|weights\.safetensors|dict\..+\.txt|wandb(-id\.txt)?"
    r"|(train|val|scores|corpora|samples|diagnostics|layers|parameters)\.csv"
)
CHECKPOINT = r"step-\d{8,19}\.(safetensors|damaged)"
PROBE_FILES = (
    r"stats\.json|summary\.png|off-diagonal-\w+\.tsv|heatmap-\d+-\w+\.png|weights-\d+\.json"
)


class Traces(NamedTuple):
    # The names that the folder's other files vouch for. Those may be anyone's.
    listed: frozenset[str] = frozenset()
    # The names of files that vouch for themselves, and so count behind a link too.
    proven: frozenset[str] = frozenset()


class _LedgerEntry(msgspec.Struct):
    outputs: list[str]


class _Ledger(msgspec.Struct):
    records: dict[str, _LedgerEntry]
    files: dict[str, tuple[list[int], str]]


class _StoredStep(msgspec.Struct):
    files: dict[str, str] = {}


class _Pipeline(msgspec.Struct):
    protected: dict[str, Any]
    steps: dict[str, list[_StoredStep]]


class _Export(msgspec.Struct):
    preproc_version: str
    files: list[str]


def of_work_folder(root: Path) -> Traces:
    ledger = _decoded(root / ".ledger.json", _Ledger)
    is_prepared = _has_keys(root / "prepared.json", "signature", "texts", "last_bpe")
    if not (ledger or is_prepared):
        return Traces()
    # A run that stopped early has no prepared.json, and perhaps no report yet.
    has_report = is_prepared or _has_keys(root / "report.json", "signature", "splits", "steps")
    listed = names_in(root, "", WORK_FILES if has_report else r"\.ledger\.(json|log)")
    proven = set()
    steps = _step_files(root)
    if ledger:
        outputs = {name for entry in ledger.records.values() for name in entry.outputs}
        listed |= outputs | (steps & {"preprocessing/pipeline.json"})
        proven = {it for it in outputs & ledger.files.keys() if _has_stamp(root / it, ledger, it)}
    else:
        listed |= steps | {f"data-bin/{name}" for name in of_data_bin(root / "data-bin").listed}
        listed.update(*(names_in(root, *place) for place in TASK_OUTPUTS.items()))
        if names_in(root, "final", r"dict\..+\.txt"):
            listed |= names_in(root, "final", FINAL_FILES)
    # No ledger has this file's stamp. A link may lead to the steps of another folder.
    around = Path(os.path.realpath(root / "preprocessing")).parent
    if steps and not names_in(around, "", r"(model|prepared|export|\.ledger)\.json"):
        proven.add("preprocessing/pipeline.json")
    return Traces(frozenset(listed), frozenset(proven))


def of_model(root: Path) -> Traces:
    checkpoints = names_in(root, "checkpoints", CHECKPOINT)
    header = rb'(?s).{8}\{"__metadata__":\{"version":"\d+","record":'
    proven = {it for it in (*checkpoints, "weights.safetensors") if starts_with(root / it, header)}
    if not (proven or _has_keys(root / "model.json", "preproc_version", "data", "train")):
        return Traces()
    plots = names_in(root, "", r"(training|comparison)\.png")
    listed = {it for it in plots if starts_with(root / it, rb"(?s).*Software\0Matplotlib")}
    listed |= names_in(root, "", MODEL_FILES) | checkpoints | _step_files(root)
    return Traces(frozenset(listed), frozenset(proven))


def of_export(root: Path) -> Traces:
    export = _decoded(root / "export.json", _Export)
    return Traces(frozenset([*export.files, "export.json"] if export else ()))


def of_data_bin(root: Path) -> Traces:
    """fairseq writes the same bytes, so its folders pass too."""
    data = names_in(root, "", rf"{SPLIT}(\..+)?\.(bin|idx)")
    if not any(starts_with(root / name, b"MMIDIDX") for name in data if name.endswith(".idx")):
        return Traces()
    stems = {name[: -len(".bin")] for name in data}
    dictionaries = {
        name
        for name in names_in(root, "", r"dict(\..+)?\.txt")
        if (language := name[len("dict") : -len(".txt")]) == ""
        or any(stem.endswith(language) for stem in stems)
    }
    return Traces(frozenset(data | dictionaries))


def of_probe(root: Path) -> Traces:
    if not starts_with(root / "stats.json", rb'\{\s*"version": 1,\s*"sentences":'):
        return Traces()
    return Traces(
        frozenset().union(*(names_in(root, it, PROBE_FILES) for it in ("", "translation")))
    )


def names_in(root: Path, subfolder: str, pattern: str) -> set[str]:
    """The entries of a subfolder that match a regular expression, named from `root`."""
    with suppress(OSError):
        found = (name for name in os.listdir(root / subfolder) if re.fullmatch(pattern, name))
        return {os.path.join(subfolder, name) for name in found}
    return set()


def starts_with(path: Path, pattern: bytes) -> bool:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return bool(re.match(pattern, file.read(HEAD_BYTES)))
    return False


def _step_files(root: Path) -> set[str]:
    if not (stored := _decoded(root / "preprocessing/pipeline.json", _Pipeline)):
        return set()
    names = (name for side in stored.steps.values() for it in side for name in it.files.values())
    return {f"preprocessing/{name}" for name in (*names, "pipeline.json")}


def _has_stamp(path: Path, ledger: _Ledger, name: str) -> bool:
    """`mv` keeps a file's size and its time in nanoseconds, which no stranger knows."""
    return os.path.isfile(path) and stamp_of(path).version == (*ledger.files[name][0][:2],)


def _has_keys(path: Path, *keys: str) -> bool:
    return {*keys} <= {*(_decoded(path, dict[str, msgspec.Raw]) or ())}


def _decoded(path: Path, kind: type[Stored]) -> Stored | None:
    if os.path.isfile(path):
        with suppress(PreprocError, msgspec.DecodeError, ValueError, RecursionError):
            return msgspec.json.decode(parse_stored(path, bytes), type=kind)
    return None
