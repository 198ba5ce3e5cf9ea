"""Planning the held-out lines that a valid or test set's own text does not show.

Those are its further references, and its lines as the steps of another corpus would write them.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from preproc.files.output import open_output
from preproc.files.reader import read_blocks
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.paths import RAW
from preproc.recipe.plan.results.raw import plan_raw
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.steps.bound import BoundStep
from preproc.text.transform import fuse


def plan_forms(plan: Plan, held: Split, training: Sequence[Split], label: str) -> dict[Path, str]:
    """Return files that have those lines as the training text would, each with its language."""
    corpora = () if held.is_fork else held.provenance.corpora
    sources = {it.references: it.source.request.languages[-1] for it in corpora if it.references}
    references = {*sources}
    # Steps for some corpora or pairs may have made a line differ from its copies.
    if held.is_fork and any(len(_step_lists(training, it)) > 1 for it in held.languages):
        raw = {it: plan.paths.part(held.name, label, RAW, it) for it in held.languages}
        sources |= {path: language for language, path in plan_raw(plan, held, raw).items()}
    forms = {}
    for language in dict.fromkeys(sources.values()):
        paths = [path for path in sources if sources[path] == language]
        output = plan.paths.part(held.name, label, "forms", language)
        _plan_steps(plan, paths, output, _step_lists(training, language), language, references)
        forms[output] = language
    return forms


def _step_lists(splits: Sequence[Split], language: str) -> list[list[BoundStep]]:
    """The distinct ways in which the splits' corpora have been prepared so far."""
    lists = (
        split.steps_of(corpus, language)
        for split in splits
        if language in split.steps
        for corpus in split.provenance.corpora
    )
    return [*{tuple(bound.label for bound in steps): steps for steps in lists}.values()]


def _plan_steps(
    plan: Plan,
    sources: Sequence[Path],
    output: Path,
    step_lists: Sequence[Sequence[BoundStep]],
    language: str,
    references: set[Path],
) -> None:
    learned = plan.contexts.learned_by(bound for steps in step_lists for bound in steps)
    inputs = *sources, *dict.fromkeys(learned)
    key = [plan.contexts.cache_keys(steps, language) for steps in step_lists], plan.protected

    def blocks(context: TaskContext) -> Iterator[bytes]:
        for path in sources:
            for block in read_blocks(path, context.options.reading):
                # A line of references has tabs between the translators.
                lines = (block.replace(b"\t", b"\n") if path in references else block).split(b"\n")
                if text := b"".join(line + b"\n" for line in lines if line):
                    yield text

    @plan.task("prepare held-out lines", None, [language], inputs=inputs, outputs=[output], key=key)
    def write(context: TaskContext) -> TaskResult:
        with open_output(output) as file:
            for steps in step_lists:
                transform = fuse(plan.contexts.specs(steps, language))
                for block in blocks(context):
                    file.write(transform(block, 0))
        return TaskResult()
