"""Planning the files that trace lines to their sources: rejected.tsv, and the raw held-out text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from pathlib import Path

from preproc.files.atomic import atomic_write
from preproc.files.paths import remove_if_present
from preproc.recipe.plan.filters import PlannedFilter
from preproc.recipe.plan.graph import Plan, concatenate
from preproc.recipe.plan.splits import Provenance, Split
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
from preproc.text.selection import SelectionSpec
from preproc.text.transform import TransformSpec

REJECTED = "rejected.tsv"
RAW = "raw"
EXAMPLES = 5
EXAMPLE_CHARACTERS = 400
ROWS_AT_ONCE = 256


def plan_rejected(plan: Plan, filters: Sequence[PlannedFilter], version: int) -> Task:
    """From the recipe's version 2, a spreadsheet takes every cell for text."""
    output, spreadsheet = plan.workdir / REJECTED, version > 1
    inputs = [path for each in filters for path in (each.listing, *each.before.files)]
    keys = [(each.label, str(each.task), _cache_key(each.before)) for each in filters]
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


def _cache_key(provenance: Provenance) -> object:
    corpora = [(corpus.name, corpus.cache_key) for corpus in provenance.corpora]
    return corpora, [selection.task.cache_key for selection in provenance.selections]


def plan_raw(plan: Plan, split: Split) -> dict[str, Path]:
    """The split's surviving lines as the sources have them, which is what BLEU is scored on."""
    provenance = split.provenance
    outputs = {language: plan.text(split.name, RAW, language) for language in split.languages}
    sources = [path for corpus in provenance.corpora for path in corpus.inputs]
    inputs = [*sources, *(provenance.files if provenance.selections else ())]
    paths, key = outputs.values(), _cache_key(provenance)

    @plan.task("keep raw text", split.name, split.languages, inputs=inputs, outputs=paths, key=key)
    def write(context: TaskContext) -> TaskResult:
        lines = provenance.lines(context)
        numbers: list[list[int]] = [[] for _ in provenance.corpora]
        for corpus_number, line in provenance.origins(
            range(lines if provenance.selections else 0), context
        ):
            numbers[corpus_number].append(line)
        parts = [
            [plan.part(str(number), path.name) for path in outputs.values()]
            for number in range(1, len(numbers) + 1)
        ]
        for corpus, wanted, files in zip(provenance.corpora, numbers, parts, strict=True):
            select: list[TransformSpec] = (
                [SelectionSpec(wanted, keep=True)] if provenance.selections else []
            )
            specs = [[*extractor, *select] for extractor in corpus.extractors().values()]
            context.write_sides(corpus.inputs, specs, files, reading=corpus.reading)
        for output, pieces in zip(outputs.values(), zip(*parts, strict=True), strict=True):
            concatenate(pieces, output)
            for piece in pieces:
                remove_if_present(piece)
        return TaskResult(lines, lines)

    return outputs
