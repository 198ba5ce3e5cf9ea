"""Leaving a work folder's data as it is, if another release prepared it and it holds a model.

Today's rules might prepare other data, on which that model could neither resume nor be scored.
"""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

import preproc
from preproc import messages
from preproc.errors import PreprocError
from preproc.files.stored.versioned import file_name, read_json
from preproc.nmt.store import WEIGHTS
from preproc.nmt.store.stored_model import ModelDescription
from preproc.recipe.cache import TaskCache
from preproc.recipe.plan.graph import Plan
from preproc.recipe.report import account
from preproc.recipe.report.corpora import CorpusReport
from preproc.settings import non_default
from preproc.upgrade import upgraded
from preproc.workdir import DATA_BIN, FINAL, MANIFEST, REPORT, WorkFolder

# These parse a report's signature, such as `en-de|tokenize|bpe(merges=8000)|binarize|...`.
STRING = r'"(?:[^"\\]|\\.)*"'
CALL = re.compile(rf'([^|(]+)(?:\(((?:{STRING}|[^"|])*)\))?')
SETTING = re.compile(rf'(\w+)=((?:{STRING}|[^"])*?)(?:,(?=\w+=)|\Z)')


def spared_folder(plan: Plan, cache: TaskCache) -> WorkFolder | None:
    """Return the work folder if it must stay as it is, or None if the run may go ahead.

    If it must stay and the recipe asks for other data, that is an error.
    """
    workdir, model = plan.recipe.workdir, plan.recipe.workdir / "model"
    is_trained = (model / WEIGHTS).exists() or any(model.glob("checkpoints/*.safetensors"))
    if not (is_trained and (workdir / DATA_BIN).is_dir()):
        return None
    try:
        work = WorkFolder.load(workdir)
        if work.manifest.release == preproc.__version__:
            return None
        report = read_json(workdir / REPORT, dict[str, Any], account.FORMAT_VERSION)
    except PreprocError as error:
        if _release_of(model) in (None, preproc.__version__):
            return None
        # For a missing manifest, the error's advice is to run what is refused here.
        cause = error if (workdir / MANIFEST).exists() else f"{MANIFEST} is missing"
        raise _refusal(plan, f"its records are incomplete ({cause})") from None
    changes = _changes(plan, cache, work, str(report.get("signature")))
    if change := next(chain(changes, _changed_corpora(plan, report)), None):
        raise _refusal(plan, f"the recipe asks for other data ({change})")
    messages.note(
        f"{workdir} keeps the data that another release prepared for its model; "
        "a new --workdir gets today's rules"
    )
    return replace(work, report=report)


def _release_of(model: Path) -> str | None:
    with suppress(PreprocError):
        return ModelDescription.read(model).preproc_version
    return None


def _refusal(plan: Plan, problem: str) -> PreprocError:
    workdir = plan.recipe.workdir
    return PreprocError(
        f"{workdir} holds a model whose data another release prepared, and {problem}; to train "
        f"on that data, give `train` --data-bin {shlex.quote(str(workdir / DATA_BIN))}; to "
        f"prepare it anew, choose another --workdir or move {workdir / 'model'} away"
    )


def _changes(plan: Plan, cache: TaskCache, work: WorkFolder, signature: str) -> Iterator[str]:
    """Describe each way in which the recipe differs from the folder's records."""
    recipe = plan.recipe
    calls = [(kind, dict(SETTING.findall(keys))) for kind, keys in CALL.findall(signature)]
    languages = account.signature(plan).partition("|")[0]
    kinds = [languages, *(step.kind for step in recipe.steps), "binarize"]
    if [kind for kind, _ in calls[: len(kinds)]] != kinds or {*plan.splits} != {*work.splits}:
        yield "other languages, splits or steps"
    for step, (kind, stored) in zip(recipe.steps, calls[1:], strict=False):
        yield from _changed_keys(kind, stored, step, step.shown_settings())
    yield from _changed_keys(*calls[len(kinds) - 1], recipe.binarize, non_default(recipe.binarize))
    if plan.protected != work.pipeline().description.protected:
        yield "other protected text"

    corpora = [
        (split.base, corpus)
        for split in plan.splits.values()
        for corpus in split.provenance.present
    ]
    mixture = {
        (split, direction, corpus.weight, corpus.tag)
        for split, corpus in corpora
        for direction in corpus.directions
        if recipe.is_mixture
    }
    parts = work.mixture.parts if work.mixture else {}
    if mixture != {
        (name, part.direction, part.weight, part.tag) for name in parts for part in parts[name]
    }:
        yield "other weights or tags"
    known = cache.known_digests()
    for path in (path for _, corpus in corpora for path in corpus.source.inputs):
        if known and path.exists() and cache.digest(path) not in known:
            yield f"{path} has changed"
    for path in plan.writers:
        if path.parent.name in (DATA_BIN, FINAL) and not path.exists():
            yield f"{path} is missing"


def _changed_corpora(plan: Plan, report: dict[str, Any]) -> Iterator[str]:
    """Describe corpora that were removed, moved or cut short, which no file's digest shows."""
    try:
        stored = msgspec.convert(report.get("corpora"), list[CorpusReport])
    except msgspec.ValidationError:  # release 0.1.0 listed none
        return
    for name, split in plan.splits.items():
        before = [entry for entry in stored if entry.split == name and entry.read is not None]
        if [entry.name for entry in before] != [corpus.name for corpus in split.corpora_read]:
            yield f"other corpora in {name}"
        for entry, corpus in zip(before, split.corpora_read, strict=False):
            if corpus.request.limit and corpus.request.limit < (entry.read or 0):
                yield f"a lower `limit` for {corpus.name}"


def _changed_keys(
    kind: str, stored: dict[str, str], table: msgspec.Struct, current: dict[str, Any]
) -> Iterator[str]:
    """Describe a table's changed keys. A key that neither recipe sets is not compared."""
    defaults = {key: _as_json(value) for key, value in upgraded({"do": kind}).items()}
    values = msgspec.structs.asdict(table) | current
    for key in sorted({*stored, *current} & {*values} - {"name"}):
        if (defaults | stored).get(key) != _as_json(values[key]):
            yield f"another `{key}` for {kind}"


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=file_name)
