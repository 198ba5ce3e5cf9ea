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

REJECTED = "rejected.tsv"
RAW = "raw"
EXAMPLES = 5
EXAMPLE_CHARACTERS = 400


def plan_rejected(plan: Plan, filters: Sequence[Filtered]) -> Task:
    output = plan.workdir / REJECTED

    def action(bench: Bench) -> Facts:
        examples: list[Rejection] = []
        with atomic_write(output) as file:
            file.write(_row("split", "corpus", "line", "step", "reason", *plan.languages))
            for filtered in filters:
                seen: Counter[str] = Counter()
                for each in _traced(filtered, bench):
                    texts = (each.texts.get(language, "") for language in plan.languages)
                    place = each.split, each.corpus, str(each.line)
                    file.write(_row(*place, each.step, each.reason, *texts))
                    seen[each.reason] += 1
                    if seen[each.reason] <= EXAMPLES:
                        each.texts.update({key: _short(text) for key, text in each.texts.items()})
                        examples.append(each)
        return Facts(examples=examples)

    inputs = tuple(path for each in filters for path in (each.listing, *each.before.files))
    settings = [(each.label, each.task.split, _identity(each.before)) for each in filters]
    task = Task(("list rejected",), None, (), inputs, (output,), (plan.languages, settings), action)
    return plan.add(task)


def _traced(filtered: Filtered, bench: Bench) -> Iterator[Rejection]:
    task, history = filtered.task, filtered.before
    listed, again = tee(filtered.rejected())
    origins = history.origins((rejected.line - 1 for rejected in again), bench)
    for rejected, (corpus, line) in zip(listed, origins, strict=True):
        texts = dict(zip(task.languages, rejected.texts, strict=True))
        name = history.corpora[corpus].name
        yield Rejection(task.split or "", name, line + 1, filtered.label, rejected.reason, texts)


def _row(*fields: str) -> bytes:
    escaped = (
        each.replace("\\", "\\\\").replace("\t", "\\t").replace("\r", "\\r") for each in fields
    )
    return ("\t".join(escaped) + "\n").encode()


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
