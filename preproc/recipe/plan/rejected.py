"""Planning rejected.tsv, which traces each dropped line to its source."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, tee

from preproc.files.atomic import atomic_write
from preproc.recipe.plan.filters import PlannedFilter
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import Rejection, Task, TaskContext, TaskResult
from preproc.text.cleaning.rejections import (
    ESCAPES,
    Example,
    for_spreadsheets,
    has_risky_cell,
    heavy_loss,
    shortened,
    unescape,
)
from preproc.text.lines import join_lines

REJECTED = "rejected.tsv"
EXAMPLES = 5
EXAMPLE_CHARACTERS = 400
ROWS_AT_ONCE = 256


def plan_rejected(plan: Plan, filters: Sequence[PlannedFilter], version: int) -> Task:
    """From the recipe's version 2, a spreadsheet takes every cell for text."""
    output, spreadsheet = plan.workdir / REJECTED, version > 1
    inputs = [path for each in filters for path in (each.listing, *each.before.files)]
    keys = [(each.label, str(each.task), each.before.cache_key) for each in filters]
    key = plan.languages, keys, *["spreadsheet"] * spreadsheet

    @plan.task("list rejected", inputs=inputs, outputs=[output], key=key)
    def write(context: TaskContext) -> TaskResult:
        result, risky = TaskResult(), False
        with atomic_write(output) as file:
            heads = "split", "corpus", "line", "step", "reason", *plan.languages
            file.write(join_lines(["\t".join(heads)]))
            for filtered in filters:
                rows = _traced(filtered, plan.languages, context, result)
                while block := b"".join(islice(rows, ROWS_AT_ONCE)):
                    risky = risky or has_risky_cell(block)
                    file.write(for_spreadsheets(block) if spreadsheet else block)
        if risky and not spreadsheet:
            result.warnings.append(
                f"a spreadsheet would take text in {REJECTED} for a formula or a quotation; "
                "to open it in one, put version = 2 at the top of the recipe"
            )
        return result

    return write


def _traced(
    filtered: PlannedFilter, languages: tuple[str, ...], context: TaskContext, result: TaskResult
) -> Iterator[bytes]:
    """Yield the filter's lines of rejected.tsv, and add its examples and warnings to `result`."""
    label, provenance = filtered.label, filtered.before
    split, judged = filtered.task.split or "", filtered.task.languages
    escapes = str.maketrans(ESCAPES | {"\n": " "})
    starts = [f"{split}\t{each.name.translate(escapes)}".encode() for each in provenance.corpora]
    # A side that was not judged is an empty column.
    columns = "\t".join(
        "%b" if each == judged[0] else "" for each in languages if each not in judged[1:]
    )
    form = f"%b\t%d\t{label}\t%b\t{columns}\n".encode()

    rows, again = tee(filtered.rows())
    origins = provenance.origins((int(row[0]) - 1 for row in again), context)
    shown: Counter[str] = Counter()
    # For each corpus, by reason.
    counts: list[Counter[str]] = [Counter() for _ in starts]
    firsts: list[dict[str, Example]] = [{} for _ in starts]
    for row, (corpus, line) in zip(rows, origins, strict=True):
        yield form % (starts[corpus], line + 1, row[1], row[2])
        counts[corpus][reason := row[1].decode()] += 1
        if shown[reason] < EXAMPLES or reason not in firsts[corpus]:
            texts = [
                shortened(unescape(each), EXAMPLE_CHARACTERS)
                for each in row[2].decode().split("\t")
            ]
            firsts[corpus].setdefault(reason, Example(line + 1, texts))
            shown[reason] += 1
            if shown[reason] <= EXAMPLES:
                name, by_language = (
                    provenance.corpora[corpus].name,
                    dict(zip(judged, texts, strict=True)),
                )
                result.examples.append(Rejection(split, name, line + 1, label, reason, by_language))

    for number, reader in enumerate(provenance.readers):
        name, lines = provenance.corpora[number].name, context.lines(reader)
        if loss := heavy_loss(
            label, name, lines=lines, counts=counts[number], examples=firsts[number]
        ):
            result.warnings.append(f"{split}: {loss}")
