"""Tables of scores: several models on one text, or one model in several directions."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tabulate import tabulate

from preproc.dataset.mixture import Direction
from preproc.messages import printable
from preproc.nmt.evaluation.scoring import OVERLAP, Evaluation, is_known
from preproc.nmt.evaluation.text_metrics import TextMetrics

Row = dict[str, Any]
METRICS = {"bleu": "BLEU", "chrf": "chrF"}
DIRECTION_COLUMNS = (
    *("direction", "corpus", "sentences", "nll", "ppl", "bleu", "chrf", "tokenized_bleu"),
    *("span_f1", "span_exact"),
)


def by_direction(results: Mapping[Direction, Evaluation]) -> list[Row]:
    """A row for each direction, after one for each of its corpora if it has several."""
    return [
        {"direction": str(direction), "corpus": corpus, **asdict(scores)}
        for direction, result in results.items()
        for corpus, scores in (*result.by_corpus.items(), (None, result.scores))
    ]


def as_direction_table(rows: Sequence[Row]) -> str:
    """The rows of `by_direction` as text, with sacreBLEU's signatures below."""
    columns = [key for key in DIRECTION_COLUMNS if any(is_known(row.get(key)) for row in rows)]
    columns += [key for key in OVERLAP if any(row[key] for row in rows)]
    cells = [row | {"corpus": printable(row["corpus"] or "all")} for row in rows]
    formats = [".4f" if key == "nll" else ".2f" for key in columns]
    texts = [at for at, key in enumerate(columns) if key in ("direction", "corpus")]
    table = tabulate(
        [[row[key] for key in columns] for row in cells],
        columns,
        floatfmt=formats,
        disable_numparse=texts,
    )
    signatures: dict[str, dict[str, None]] = {}
    for key, name in ("signature", "BLEU"), ("chrf_signature", "chrF"):
        for row in (row for row in rows if row[key]):
            signatures.setdefault(f"{name}  {row[key]}", {})[row["direction"]] = None
    everywhere = len({row["direction"] for row in rows})
    lines = (
        f"{text}  ({', '.join(directions)})" if len(directions) < everywhere else text
        for text, directions in signatures.items()
    )
    return "\n".join([table, "", *lines]) if signatures else table


def compare(
    names: Sequence[Row], results: Sequence[Evaluation], metrics: TextMetrics | None
) -> list[Row]:
    """A row for each model: its entry in `names`, its scores, and its test against the first.

    Language models have no `metrics`, and so no test.
    """
    rows = [name | asdict(result.scores) for name, result in zip(names, results, strict=True)]
    if metrics is None:
        return rows
    tests = metrics.paired_bootstrap([result.translations for result in results])
    for result, test in zip(results[1:], tests[1:], strict=True):
        # sacreBLEU counts samples with a greater difference, so equal outputs get its lowest p.
        if result.translations == results[0].translations:
            test.update({f"{name}_p_value": 1.0 for name in metrics.metrics})
    return [row | test for row, test in zip(rows, tests, strict=True)]


def as_table(rows: Sequence[Row]) -> str:
    """The rows of `compare` as text."""
    scored = {key: name for key, name in METRICS.items() if rows[0][key] is not None}
    header = ["model", "nll", "ppl", *(h for name in scored.values() for h in (name, "p"))]
    counts = [key for key in OVERLAP if any(row[key] for row in rows)]
    header += counts
    cells = []
    for row in rows:
        step = "" if row["checkpoint"] is None else f" at update {row['checkpoint']}"
        likelihood = (
            (f"{row['nll']:.4f}", f"{row['ppl']:.2f}") if is_known(row["nll"]) else ("", "")
        )
        with_gold = ", given the true spans" if row.get("gold_spans") else ""
        line = [printable(row["model"]) + step + with_gold, *likelihood]
        for name in scored:
            p = row[f"{name}_p_value"]
            line += f"{row[name]:.2f} ± {row[f'{name}_ci']:.2f}", "" if p is None else f"{p:.4f}"
        cells.append([*line, *("" if row[key] is None else str(row[key]) for key in counts)])
    aligned = ["left", *["right"] * (len(header) - 1)]
    table = tabulate(cells, header, disable_numparse=True, colalign=aligned)
    if not scored:
        return table
    signatures = ("BLEU", rows[0]["signature"]), ("chrF", rows[0]["chrf_signature"])
    return (
        f"{table}\n\n± is the 95% interval, and p is against the first model, both by sacreBLEU's "
        "paired bootstrap."
        + "".join(f"\n{name}  {signature}" for name, signature in signatures if signature)
    )
