"""The output of `preproc evaluate`: one model in each direction, or several models compared."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tabulate import tabulate

from preproc.dataset.mixture import Direction
from preproc.messages import printable
from preproc.nmt.evaluation.scoring import OVERLAP, Evaluation, is_known
from preproc.nmt.evaluation.text_metrics import SIGNATURES, TextMetrics
from preproc.nmt.store.metrics import NAMES

Row = dict[str, Any]
DIRECTION_COLUMNS = (
    *("direction", "corpus", "sentences", "nll", "ppl", "bleu", "chrf", "tokenized_bleu"),
    *("span_f1", "span_exact"),
)


def report(
    systems: Sequence[tuple[str, int | None]],
    results: Sequence[Mapping[Direction, Evaluation]],
    metrics: Mapping[Direction, TextMetrics | None],
    *,
    names_directions: bool,
) -> tuple[object, str]:
    """The scores as a value for --json, and as text. Several systems get a table per direction.

    A system is a model folder and its --checkpoint, and `results` has an entry for each.
    """
    if len(systems) == 1:
        return _report_of_one(results[0], names_directions=names_directions)
    all_rows, tables = [], []
    for direction, text_metrics in metrics.items():
        heading = {"direction": str(direction)} if names_directions else {}
        evaluations = [by_direction[direction] for by_direction in results]
        outputs = [result.translations for result in evaluations]
        # Language models have no metrics, and so no test.
        tests = text_metrics.paired_bootstrap(outputs) if text_metrics else [{} for _ in outputs]
        rows = [
            {"model": model, "checkpoint": step, **heading, **asdict(result.scores), **test}
            for (model, step), result, test in zip(systems, evaluations, tests, strict=True)
        ]
        all_rows += rows
        tables.append("\n".join([*heading.values(), _comparison_table(rows)]))
    return all_rows, "\n\n".join(tables)


def _report_of_one(
    results: Mapping[Direction, Evaluation], *, names_directions: bool
) -> tuple[object, str]:
    """Several directions or corpora make a table: a row for each corpus, then one for them all."""
    rows: list[Row] = [
        {"direction": str(direction), "corpus": corpus, **asdict(scores)}
        for direction, result in results.items()
        for corpus, scores in (*result.by_corpus.items(), (None, result.scores))
    ]
    if len(rows) == 1 and not names_directions:
        (result,) = results.values()
        return result.scores, str(result.scores)
    columns = [key for key in DIRECTION_COLUMNS if any(is_known(row.get(key)) for row in rows)]
    columns += [key for key in OVERLAP if any(row[key] for row in rows)]
    cells = [row | {"corpus": printable(row["corpus"] or "all")} for row in rows]
    table = tabulate(
        [[row[key] for key in columns] for row in cells],
        columns,
        floatfmt=[".4f" if key == "nll" else ".2f" for key in columns],
        disable_numparse=[at for at, key in enumerate(columns) if key in ("direction", "corpus")],
    )
    # A signature is followed by the directions that it holds for, unless it holds for all.
    signatures: dict[str, dict[str, None]] = {}
    for metric, key in SIGNATURES.items():
        for row in (row for row in rows if row[key]):
            signatures.setdefault(f"{NAMES[metric]}  {row[key]}", {})[row["direction"]] = None
    lines = (
        f"{text}  ({', '.join(directions)})" if len(directions) < len(results) else text
        for text, directions in signatures.items()
    )
    return rows, "\n".join([table, "", *lines]) if signatures else table


def _comparison_table(rows: Sequence[Row]) -> str:
    metrics = [metric for metric in SIGNATURES if rows[0][metric] is not None]
    counts = [key for key in OVERLAP if any(row[key] for row in rows)]
    header = ["model", "nll", "ppl", *(h for key in metrics for h in (NAMES[key], "p")), *counts]
    cells = []
    for row in rows:
        step = "" if row["checkpoint"] is None else f" at update {row['checkpoint']}"
        with_gold = ", given the true spans" if row.get("gold_spans") else ""
        line = [printable(row["model"]) + step + with_gold]
        line += (f"{row['nll']:.4f}", f"{row['ppl']:.2f}") if is_known(row["nll"]) else ("", "")
        for key in metrics:
            p = row[f"{key}_p_value"]
            line += f"{row[key]:.2f} ± {row[f'{key}_ci']:.2f}", "" if p is None else f"{p:.4f}"
        cells.append([*line, *(row[key] for key in counts)])
    table = tabulate(cells, header, disable_numparse=True, stralign="right", colalign=["left"])
    if not metrics:
        return table
    return (
        f"{table}\n\n± is the 95% interval, and p is against the first model, both by sacreBLEU's "
        "paired bootstrap."
        + "".join(f"\n{NAMES[key]}  {rows[0][SIGNATURES[key]]}" for key in metrics)
    )
