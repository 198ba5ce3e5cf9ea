"""Planning the files that go back to the sources: rejected.tsv, and the raw held-out text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import tee
from pathlib import Path

from preproc.files.atomic import atomic_write
from preproc.files.paths import remove_if_present
from preproc.recipe.cutting import Filtered
from preproc.recipe.plan import Plan, concatenate
from preproc.recipe.splits import History, Split
from preproc.recipe.task import Bench, Facts, Rejection, Task
from preproc.stages.sides import Select
from preproc.stages.step import Step
from preproc.text.lines import join_lines
from preproc.text.rejections import ESCAPES, parse_rejected

REJECTED = "rejected.tsv"
RAW = "raw"
EXAMPLES = 5
EXAMPLE_CHARACTERS = 400


def plan_rejected(plan: Plan, filters: Sequence[Filtered]) -> Task:
    output = plan.workdir / REJECTED

    def action(bench: Bench) -> Facts:
        examples: list[Rejection] = []
        with atomic_write(output) as file:
            heads = "split", "corpus", "line", "step", "reason", *plan.languages
            file.write(join_lines(["\t".join(heads)]))
            for filtered in filters:
                file.writelines(_traced(filtered, plan.languages, bench, examples))
        return Facts(examples=examples)

    inputs = tuple(path for each in filters for path in (each.listing, *each.before.files))
    settings = [(each.label, each.task.split, _identity(each.before)) for each in filters]
    task = Task(("list rejected",), None, (), inputs, (output,), (plan.languages, settings), action)
    return plan.add(task)


def _traced(
    filtered: Filtered, languages: tuple[str, ...], bench: Bench, examples: list[Rejection]
) -> Iterator[bytes]:
    """Yield the filter's lines of rejected.tsv, and add the first for each reason to `examples`."""
    label, history = filtered.label, filtered.before
    split, judged = filtered.task.split or "", filtered.task.languages
    escapes = str.maketrans(ESCAPES | {"\n": " "})
    starts = [f"{split}\t{each.name.translate(escapes)}".encode() for each in history.corpora]
    # A side that was not judged is an empty column.
    columns = "\t".join(
        "%b" if each == judged[0] else "" for each in languages if each not in judged[1:]
    )
    form = f"%b\t%d\t{label}\t%b\t{columns}\n".encode()

    rows, again = tee(filtered.rows())
    origins = history.origins((int(row[0]) - 1 for row in again), bench)
    shown: Counter[bytes] = Counter()
    for row, (corpus, line) in zip(rows, origins, strict=True):
        yield form % (starts[corpus], line + 1, row[1], row[2])
        if shown[row[1]] < EXAMPLES:
            shown[row[1]] += 1
            ((_, reason, texts),) = parse_rejected(b"\t".join(row) + b"\n")
            short = dict(zip(judged, map(_short, texts), strict=True))
            name = history.corpora[corpus].name
            examples.append(Rejection(split, name, line + 1, label, reason, short))


def _short(text: str) -> str:
    return text if len(text) <= EXAMPLE_CHARACTERS else text[:EXAMPLE_CHARACTERS] + "…"


def _identity(history: History) -> object:
    corpora = [(corpus.name, corpus.identity) for corpus in history.corpora]
    return corpora, [cut.task.settings for cut in history.cuts]


def plan_raw(plan: Plan, split: Split) -> dict[str, Path]:
    """The split's surviving lines as the sources have them, which is what BLEU is scored on."""
    history = split.history
    outputs = {language: plan.text(split.name, RAW, language) for language in split.languages}

    def action(bench: Bench) -> Facts:
        lines = history.lines(bench)
        numbers: list[list[int]] = [[] for _ in history.corpora]
        for corpus_number, line in history.origins(range(lines if history.cuts else 0), bench):
            numbers[corpus_number].append(line)
        parts = [
            [plan.part(str(number), path.name) for path in outputs.values()]
            for number in range(1, len(numbers) + 1)
        ]
        for corpus, wanted, files in zip(history.corpora, numbers, parts, strict=True):
            select: list[Step] = [Select(wanted, keep=True)] if history.cuts else []
            steps = [[*cutting, *select] for cutting in corpus.cutting().values()]
            bench.write_sides(corpus.inputs, steps, files, corpus.reading)
        for output, pieces in zip(outputs.values(), zip(*parts, strict=True), strict=True):
            concatenate(pieces, output)
            for piece in pieces:
                remove_if_present(piece)
        return Facts(lines, lines)

    sources = tuple(path for corpus in history.corpora for path in corpus.inputs)
    inputs = sources + history.files if history.cuts else sources
    files, settings = tuple(outputs.values()), _identity(history)
    plan.add(Task(("keep raw text",), split.name, split.languages, inputs, files, settings, action))
    return outputs
