"""Planning the raw text of a valid or test set: its surviving lines, as the sources have them."""

from collections.abc import Sequence
from pathlib import Path

from preproc.engine.jobs import concatenate
from preproc.files.writing.output import write_output
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.paths import RAW
from preproc.recipe.plan.provenance import Provenance
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.text.selection import SelectionSpec
from preproc.text.transform import TransformSpec, fuse


def plan_raw(plan: Plan, split: Split, files: dict[str, Path] | None = None) -> dict[str, Path]:
    """Plan and return the raw text of each language: in `files`, or else in text/SPLIT.raw.LANG."""
    provenance = split.provenance
    outputs = files or {
        language: plan.paths.text(split.name, RAW, language) for language in split.languages
    }

    @plan.task(
        "keep raw text",
        split.name,
        split.languages,
        inputs=[path for corpus in provenance.corpora for path in corpus.inputs],
        upstream=provenance.tasks if provenance.selections else (),
        outputs=outputs.values(),
        key=provenance.cache_key,
    )
    def write(context: TaskContext) -> TaskResult:
        # Each corpus's sides. The run removes the scratch folder when it ends.
        parts = [
            [plan.paths.scratch / f"{number}.{path.name}" for path in outputs.values()]
            for number in range(1, len(provenance.corpora) + 1)
        ]
        for corpus, select, files in zip(
            provenance.corpora, _selections(provenance, context), parts, strict=True
        ):
            sides = [*corpus.files.values()]
            context.write_sides(sides, [select] * len(sides), files, reading=corpus.reading)
        for output, pieces in zip(outputs.values(), zip(*parts, strict=True), strict=True):
            concatenate(pieces, output, context.options)
        return TaskResult(provenance.lines(context), provenance.lines(context))

    return outputs


def plan_references(plan: Plan, split: Split) -> Path | None:
    """Return the file of further references, with tabs between the translators.

    It is None if no corpus's format has any, and turns out empty if the corpora have none.
    """
    provenance = split.provenance
    languages = provenance.references
    if not languages:
        return None
    # Corpora may differ in the language of their references. The target's are kept.
    language = max(languages.values(), key=split.languages.index)
    sources = [path for path in languages if languages[path] == language]
    output = plan.paths.text(split.name, RAW, "references", language)

    @plan.task(
        "keep further references",
        split.name,
        inputs=sources,
        upstream=provenance.tasks,
        outputs=[output],
        key=provenance.cache_key,
    )
    def write(context: TaskContext) -> None:
        texts, selections = [], _selections(provenance, context)
        for corpus, reader, select in zip(
            provenance.corpora, provenance.readers, selections, strict=True
        ):
            path = corpus.references
            blocks = context.blocks(path) if path and path in sources else ()
            text = b"".join(blocks) or b"\n" * context.lines(reader)
            texts.append(fuse(select)(text, 0))
        write_output(output, b"".join(texts) if any(map(bytes.strip, texts)) else b"")

    return output


def _selections(provenance: Provenance, context: TaskContext) -> Sequence[list[TransformSpec]]:
    """For each corpus, the transforms that keep only the lines which the split has of it."""
    if not provenance.selections:
        return [[]] * len(provenance.corpora)
    numbers: list[list[int]] = [[] for _ in provenance.corpora]
    for corpus_number, line in provenance.origins(range(provenance.lines(context)), context):
        numbers[corpus_number].append(line)
    return [[SelectionSpec(lines, keep=True)] for lines in numbers]
