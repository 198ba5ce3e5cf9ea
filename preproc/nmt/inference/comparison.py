"""Several models on one text, each against the first."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tabulate import tabulate

from preproc.errors import PreprocError
from preproc.messages import printable, warn
from preproc.nmt.inference.evaluation import Evaluation
from preproc.nmt.inference.text_metrics import TextMetrics
from preproc.nmt.store.model_folder import ModelFolder

Row = dict[str, Any]
METRICS = {"bleu": "BLEU", "chrf": "chrF"}


def check_comparable(folders: Sequence[ModelFolder]) -> None:
    def task(folder: ModelFolder) -> str:
        names = "-".join(side.name for side in (folder.source, folder.target) if side)
        return f"{names}, on {'raw text' if folder.target.takes_raw_text else 'subwords'}"

    first, *others = folders
    for other in others:
        if task(other) != task(first):
            raise PreprocError(
                f"cannot compare {first.path} ({task(first)}) with {other.path} ({task(other)})"
            )


def compare(
    names: Sequence[Row], results: Sequence[Evaluation], metrics: TextMetrics | None
) -> list[Row]:
    """Language models have no `metrics`, and so no test."""
    rows = [name | asdict(result.scores) for name, result in zip(names, results, strict=True)]
    if metrics is None:
        return rows
    for number, result in enumerate(results[1:], 2):
        if result.translations == results[0].translations:
            warn(f"model {number} has the first one's translations, so its p means nothing")
    tests = metrics.paired_bootstrap([result.translations for result in results])
    return [row | test for row, test in zip(rows, tests, strict=True)]


def as_table(rows: Sequence[Row]) -> str:
    scored = METRICS if rows[0]["bleu"] is not None else {}
    header = ["model", "nll", "ppl", *(h for name in scored.values() for h in (name, "p"))]
    cells = []
    for row in rows:
        step = "" if row["checkpoint"] is None else f" at update {row['checkpoint']}"
        line = [printable(row["model"]) + step, f"{row['nll']:.4f}", f"{row['ppl']:.2f}"]
        for name in scored:
            p = row[f"{name}_p_value"]
            line += f"{row[name]:.2f} ± {row[f'{name}_ci']:.2f}", "" if p is None else f"{p:.4f}"
        cells.append(line)
    aligned = ["left", *["right"] * (len(header) - 1)]
    table = tabulate(cells, header, disable_numparse=True, colalign=aligned)
    if not scored:
        return table
    return (
        f"{table}\n\n± is the 95% interval, and p is against the first model, both by sacreBLEU's "
        f"paired bootstrap.\nBLEU  {rows[0]['signature']}\nchrF  {rows[0]['chrf_signature']}"
    )
