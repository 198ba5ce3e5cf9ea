"""The scores of a validation, and the CSV tables in which a model folder logs its training.

The first column of every table is `step`, the number of the update, and rows are in its order.
"""

import csv
import io
import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from preproc.errors import DamagedFile, PreprocError
from preproc.files.reading import MAX_LINE_BYTES
from preproc.files.reading.reader import check_stored, read_lines
from preproc.files.stored.folder import MODEL, Folder
from preproc.limits import MAX_COUNT
from preproc.nmt.settings import Metric
from preproc.text.spreadsheets import guard_cells

# The scores of one validation. The NLL is always among them.
Measured = dict[Metric, float]
NAMES: dict[Metric, str] = {"nll": "NLL", "bleu": "BLEU", "chrf": "chrF"}
Row = Mapping[str, str | float]

# The first columns of each table. A linked file is appended to only if it starts with them.
TABLES = {
    "train": "step,epoch,nll,ppl,lr",
    "val": "step,epoch,nll,ppl",
    "scores": "step,epoch,name,nll,ppl,bleu,chrf",
    "corpora": "step,epoch,name,sentences,share",
    "samples": "step,line,source,reference,hypothesis",
    "diagnostics": "step,grad_norm,no_gradient",
    "layers": "step,name,grad_norm,mean_flow,max_flow",
    "parameters": "step,name,grad_norm,status",
}
# In the table of scores, the name of the validation sets taken as one.
ALL_SETS = "all"
# The last step of a table without rows. It is not 0, at which a fine-tuned model is validated.
NO_STEP = -1
# In a cell these become spaces, so that a row stays on one line.
CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def perplexity(nll: float) -> float:
    try:
        return math.exp(nll)
    except OverflowError:
        return math.inf


def rank(scores: Measured, metric: Metric) -> tuple[float, float] | None:
    """A sort key for which lower is better, or None if the metric was not measured.

    The NLL settles ties, as between two BLEUs of 0.
    """
    if metric not in scores or not math.isfinite(scores["nll"]):
        return None
    return (0 if metric == "nll" else -scores[metric]), scores["nll"]


def is_better(scores: Measured, others: Measured, metric: Metric) -> bool:
    ours, theirs = rank(scores, metric), rank(others, metric)
    return ours is not None and (theirs is None or ours < theirs)


def described(scores: Measured, by_loss: Mapping[str, float]) -> str:
    """A text such as `nll=2.3026 ppl=10.00 bleu=31.20`, with the NLL of each loss if several."""
    losses = "".join(f" {name}={value:.4f}" for name, value in by_loss.items())
    others = "".join(f" {name}={value:.2f}" for name, value in scores.items() if name != "nll")
    return f"nll={scores['nll']:.4f} ppl={perplexity(scores['nll']):.2f}{losses}{others}"


def loss_columns(losses: Sequence[str]) -> list[str]:
    """A column for the NLL of each loss, such as `span_nll`. A single loss gets no column."""
    return [f"{name}_nll" for name in losses if len(losses) > 1]


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return guard_cells(CONTROL_CODES.sub(" ", value))
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def _writable_table(folder: Folder, table: str) -> Path:
    # A spreadsheet may have added a byte order mark, quotes or other separators.
    columns = TABLES[table].encode().replace(b",", rb'"?[,;\t]"?')
    return folder.log(f"{table}.csv", header=rb'(?:\xef\xbb\xbf)?"?%b\b' % columns)


def _trim(path: Path, last_step: int | None) -> int:
    """Cut off a half-written row and any rows after `last_step`. Return the last step left."""
    size, step, lines = 0, NO_STEP, 0
    with open(path, "r+b") as file:
        while (line := file.readline(MAX_LINE_BYTES)).endswith(b"\n"):
            # A spreadsheet may have saved the file with quotes or other separators.
            if first := re.match(rb'"?(\d{1,20})', line):
                if last_step is not None and int(first[1]) > last_step:
                    break
                step = int(first[1])
            size, lines = size + len(line), lines + 1
        # A header without rows goes too, as the next run may have other columns.
        file.truncate(size if lines > 1 else 0)
    return step


def trim_tables(folder: Path, last_step: int | None = None) -> dict[str, int]:
    """Drop the rows after `last_step`, and return the last step in each table."""
    logged, model = {}, Folder(folder, MODEL)
    for table in (name for name in TABLES if os.path.lexists(folder / f"{name}.csv")):
        # A file that is there but cannot be opened is reported when it is written to.
        with suppress(OSError, PreprocError):
            logged[table] = _trim(_writable_table(model, table), last_step)
    return logged


class CsvTables:
    """Appends rows to the tables, but not for a step that is logged already, as after a resume."""

    def __init__(self, folder: Path) -> None:
        self._folder = Folder(folder, MODEL)
        self._logged = trim_tables(folder)

    def write(self, table: str, step: int, rows: Sequence[Row]) -> None:
        if not rows or step <= self._logged.get(table, NO_STEP):
            return
        with open(_writable_table(self._folder, table), "a", encoding="utf-8", newline="") as file:
            # All rows of a step go out in one write, so that a kill leaves no step half logged.
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(["step", *rows[0]])
            writer.writerows([step, *map(_cell, row.values())] for row in rows)
            file.write(text.getvalue())
        self._logged[table] = step

    def close(self) -> None:
        """No file stays open between writes."""


class MetricsTable:
    """The rows of one table. A missing file has none, and a half-written last row is skipped."""

    def __init__(self, folder: Path, name: str) -> None:
        self._path = check_stored(folder / f"{name}.csv")
        lines = read_lines(self._path) if self._path.exists() and self._path.stat().st_size else ()
        try:
            self.rows = [row for row in csv.DictReader(lines) if any(row.values())]
        except csv.Error as error:
            raise DamagedFile(self._path, error) from None
        except PreprocError:
            raise DamagedFile(self._path, "it cannot be read as lines of UTF-8") from None
        if self.rows and None in self.rows[-1].values():
            self.rows.pop()
        if any(None in row.values() for row in self.rows):
            raise DamagedFile(self._path, "a row lacks some cells")

    def column(self, name: str, blank: str = "") -> list[float]:
        """A column's numbers. `blank` is read in place of an empty cell."""
        self.require(name)
        try:
            return [float(row[name] or blank) for row in self.rows]
        except ValueError:
            raise DamagedFile(self._path, f"{name!r} holds more than numbers") from None

    def steps(self) -> list[int]:
        steps = self.column("step")
        if not all(0 <= step <= MAX_COUNT for step in steps):
            raise DamagedFile(self._path, "'step' holds more than the numbers of updates")
        return list(map(int, steps))

    def latest(self, *columns: str) -> list[dict[str, str]]:
        """The rows of the last step, which must have these columns."""
        self.require(*columns)
        steps = self.steps()
        return [row for row, step in zip(self.rows, steps, strict=True) if step == steps[-1]]

    def require(self, *columns: str) -> None:
        """Refuse a table that has rows, but lacks one of these columns."""
        if missing := [name for name in columns if self.rows and name not in self.rows[0]]:
            raise DamagedFile(self._path, f"its comma-separated header lacks {missing[0]!r}")
