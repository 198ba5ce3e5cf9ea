"""`preproc inspect`: a training run as tables of text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

import torch
from tabulate import tabulate

from preproc.errors import DamagedFile
from preproc.messages import printable
from preproc.nmt.store import WEIGHTS
from preproc.nmt.store.checkpoints import Checkpoints
from preproc.nmt.store.metrics import NAMES, MetricsTable, loss_columns
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.training.updates import decays

# The label of each column of diagnostics.csv that is shown.
FIGURES = {
    "grad_norm": "global gradient norm",
    "no_gradient": "parameters without a gradient",
    "adam_first_moment": "Adam's first moment, mean",
    "adam_abs_first_moment": "Adam's first moment, mean size",
    "adam_second_moment": "Adam's second moment, mean",
    "entropy": "entropy of the predictions (nats)",
    "step_seconds": "step time (s)",
    "peak_memory_mib": "peak memory (MiB)",
}
LONGEST_CELL = 80


def _table(title: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    # Texts are cut short, since every row is padded to the widest cell.
    cells = [
        [printable(cell[:LONGEST_CELL]) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    ]
    return f"{title}\n{tabulate(cells, header, floatfmt='.4g', intfmt=',', numalign='right')}"


def inspect_run(path: Path) -> str:
    """The text about a model folder. Each section yields its paragraphs and tables."""
    folder = ModelFolder.open(path)
    sections = _overview, _mixture, _validations, _checkpoints, _diagnostics, _parameters
    return "\n\n".join(paragraph for section in sections for paragraph in section(folder))


def _overview(folder: ModelFolder) -> Iterator[str]:
    if (folder.path / WEIGHTS).exists():
        yield f"{folder.path} holds {folder.read_weights()[1]}."
    if code := folder.target.preprocessing.user_code:
        yield f"Its steps run {code}, so using it takes --trust-code."
    if (train := folder.description.train).init_from:
        frozen = f", with its {' and '.join(train.freeze)} frozen" if train.freeze else ""
        yield f"It is fine-tuned from {printable(train.init_from)}{frozen}."
    if longest := folder.description.longest_source:
        kind = "paragraphs" if folder.description.paragraphs else "sentences"
        yield f"It was trained on {kind} of up to about {longest:,} subwords."
    columns = ["step", "epoch", "nll", "ppl", *loss_columns(folder.kind.losses), "lr"]
    columns += "tokens", "tokens_per_s", "oom", "skipped"
    for row in MetricsTable(folder.path, "train").latest(*columns):
        yield _table("Last update", columns, [[row[column] for column in columns]])


def _mixture(folder: ModelFolder) -> Iterator[str]:
    if folder.description.mixture:
        rows = [
            (str(direction), ", ".join(tag or "none" for tag in tags))
            for direction, tags in folder.description.directions.items()
        ]
        yield _table("Directions, for --from, --to and --tag", ["direction", "tags"], rows)
    columns = ["name", "sentences", "share", "tokens", "nll"]
    if latest := MetricsTable(folder.path, "corpora").latest(*columns):
        title = f"Training text before the validation at update {printable(latest[0]['step'][:20])}"
        yield _table(title, columns, [[row[key] or None for key in columns] for row in latest])


def _validations(folder: ModelFolder) -> Iterator[str]:
    together, by_set = MetricsTable(folder.path, "val"), MetricsTable(folder.path, "scores")
    columns = [
        "step",
        "epoch",
        "name",
        "nll",
        "ppl",
        *loss_columns(folder.kind.losses),
        "bleu",
        "chrf",
    ]
    together.require("epoch", "nll", "ppl")
    by_set.require(*columns)
    # A run that began under an earlier release has its first validations only in val.csv.
    first = min(by_set.steps(), default=math.inf)
    earlier = [
        row for row, step in zip(together.rows, together.steps(), strict=True) if step < first
    ]
    if rows := [*earlier, *by_set.rows]:
        columns = [column for column in columns if any(row.get(column) for row in rows)]
        header = ["set" if column == "name" else column for column in columns]
        yield _table(
            "Validations", header, [[row.get(key) or None for key in columns] for row in rows]
        )


def _checkpoints(folder: ModelFolder) -> Iterator[str]:
    checkpoints = Checkpoints(folder.path)
    if not (steps := checkpoints.steps()):
        yield "It has no checkpoints."
        return
    metric, roles = folder.description.train.choose_by, {step: list[str]() for step in steps}
    try:
        best = checkpoints.load(steps[-1])[1].state.best_step(metric, among=steps)
        roles.get(best or -1, []).append(f"best {NAMES[metric]}")
    except DamagedFile:
        roles[steps[-1]].append("damaged")
    roles[steps[-1]].append("last")
    for step in folder.read_weights()[1].steps if (folder.path / WEIGHTS).exists() else ():
        roles.get(step, []).append("in the chosen weights")
    rows = [(str(step), checkpoints.path(step).name, ", ".join(roles[step])) for step in steps]
    yield _table("Checkpoints, for --checkpoint", ["step", "file", ""], rows)


def _diagnostics(folder: ModelFolder) -> Iterator[str]:
    if not (latest := MetricsTable(folder.path, "diagnostics").latest(*FIGURES)):
        yield "No diagnostics were recorded; set train.diagnostics_every above 0."
        return
    row = latest[0]
    figures = [(label, row[column]) for column, label in FIGURES.items()]
    yield _table(f"Diagnostics at update {row['step']}", ["figure", "value"], figures)
    ends = ("first", "last", "first_to_last")
    kinds = [kind for kind in folder.kind.attention if all(f"{kind}_{end}" in row for end in ends)]
    attention = [[kind, *(row[f"{kind}_{end}"] for end in ends)] for kind in kinds]
    yield _table("Gradient norm of the first and last attention layer", ["kind", *ends], attention)
    columns = ["name", "grad_norm", "mean_flow", "max_flow"]
    layers = MetricsTable(folder.path, "layers").latest(*columns)
    yield _table("Gradient flow by layer", columns, map(itemgetter(*columns), layers))
    unreached = [
        (row["name"], row["status"])
        for row in MetricsTable(folder.path, "parameters").latest("name", "status")
        if row["status"] != "ok"
    ]
    if unreached:
        yield _table("Parameters without a usable gradient", ["name", "gradient"], unreached)
    else:
        yield "Every parameter has a gradient."


def _parameters(folder: ModelFolder) -> Iterator[str]:
    rate = folder.description.train.weight_decay
    # On the meta device, parameters have shapes and take no memory.
    with torch.device("meta"):
        named = dict(folder.new_model().named_parameters())
    groups = []
    for group, decaying in (("matrices and embeddings", True), ("biases and norms", False)):
        sizes = [tensor.numel() for tensor in named.values() if decays(tensor) == decaying]
        groups.append((group, rate * decaying, len(sizes), sum(sizes)))
    yield _table("Weight-decay groups", ["group", "weight_decay", "tensors", "values"], groups)
    norms = {
        row["name"]: row["grad_norm"]
        for row in MetricsTable(folder.path, "parameters").latest("name", "grad_norm")
    }
    rows = [
        (name, "x".join(map(str, tensor.shape)), rate * decays(tensor), norms.get(name, "-"))
        for name, tensor in named.items()
    ]
    yield _table("Parameters", ["name", "shape", "weight_decay", "grad_norm"], rows)
