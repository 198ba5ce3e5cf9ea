"""Planning the raw text of a valid or test set: its surviving lines, as the sources have them."""

from pathlib import Path

from preproc.files.paths import remove_if_present
from preproc.recipe.plan.graph import Plan, concatenate
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.text.selection import SelectionSpec
from preproc.text.transform import TransformSpec

RAW = "raw"


def plan_raw(plan: Plan, split: Split) -> dict[str, Path]:
    """BLEU is scored on these files."""
    provenance = split.provenance
    outputs = {language: plan.text(split.name, RAW, language) for language in split.languages}
    sources = [path for corpus in provenance.corpora for path in corpus.inputs]
    inputs = [*sources, *(provenance.files if provenance.selections else ())]
    paths, key = outputs.values(), provenance.cache_key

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
