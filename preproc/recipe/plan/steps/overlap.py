"""Planning the removal of training pairs that have a side in a valid or test set.

Training text is compared with a held-out set's text, and with the set's other *forms*: its further
references, and its lines as the steps of another corpus would have split or written them.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from preproc.files.writing.output import open_output
from preproc.recipe.corpus_transforms.line_splitting import LineSplitting
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.paths import RAW
from preproc.recipe.plan.results.raw import plan_raw
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.steps.filters import plan_filtering
from preproc.recipe.plan.task import TaskContext
from preproc.steps.bound import BoundStep
from preproc.steps.registry import overlap_filter
from preproc.text.lines import join_lines
from preproc.text.transform import Tally, fuse


def plan_overlap_removal(plan: Plan) -> None:
    held_out = [split for split in plan.splits.values() if split.is_held_out]
    if plan.recipe.keep_overlap or not held_out:
        return
    step = overlap_filter([split.name for split in held_out])
    label = plan.paths.new_label(step.kind)
    training = [split for split in plan.splits.values() if not split.is_held_out]
    forms = [form for held in held_out for form in _plan_forms(plan, held, training, label)]
    for split in training:
        context = plan.contexts.context(split.languages, label)
        paths = [path for path, language in forms if language in split.languages]
        plan_filtering(plan, step, split, context=context, files={}, also_compared=paths)


def _plan_forms(
    plan: Plan, held: Split, training: Sequence[Split], label: str
) -> list[tuple[Path, str]]:
    """Return the files with one held-out set's forms, each with its language."""
    references = {} if held.is_fork else held.provenance.references
    sources = {**references}
    splittings = {name: _splittings([held, *training], name) for name in held.languages}
    # Steps for only some corpora or pairs may have made a held-out line differ from its copies.
    if any(splittings.values()) or (
        held.is_fork and any(len(_step_lists(training, name)) > 1 for name in held.languages)
    ):
        write_split(plan, held)
        raw = {name: plan.paths.part(held.name, label, RAW, name) for name in held.languages}
        sources |= {path: language for language, path in plan_raw(plan, held, raw).items()}
        for corpus in () if held.is_fork else held.provenance.corpora:
            sources |= {path: language for language, path in corpus.earlier_rows.items()}
    forms = []
    for language in dict.fromkeys(sources.values()):
        output = plan.paths.part(held.name, label, "forms", language)
        _plan_preparing(
            plan,
            {path: path in references for path in sources if sources[path] == language},
            output,
            language,
            _step_lists(training, language),
            splittings=splittings[language],
        )
        forms.append((output, language))
    return forms


def _splittings(splits: Sequence[Split], language: str) -> list[LineSplitting]:
    """The distinct ways in which the splits' corpora were split. Empty if all are alike."""
    corpora = chain(*(split.provenance.corpora for split in splits if language in split.languages))
    ways = [corpus.splitting for corpus in corpora]
    distinct = {repr(way and way.cache_key): way for way in ways}.values()
    return [way for way in distinct if len(distinct) > 1 and way and way.language == language]


def _step_lists(splits: Sequence[Split], language: str) -> list[list[BoundStep]]:
    """The distinct sequences of steps that the splits' corpora have had so far."""
    lists = (
        split.steps_of(corpus, language)
        for split in splits
        if language in split.steps
        for corpus in split.provenance.corpora
    )
    return [*{tuple(bound.label for bound in steps): steps for steps in lists}.values()]


def _plan_preparing(
    plan: Plan,
    sources: Mapping[Path, bool],
    output: Path,
    language: str,
    step_lists: Sequence[Sequence[BoundStep]],
    *,
    splittings: Sequence[LineSplitting],
) -> None:
    """Plan a file with the sources' lines, and their pieces, after each list of steps.

    `sources` says of each file whether a line holds several references, with tabs between them.
    """
    learned = plan.contexts.learned_by(bound for steps in step_lists for bound in steps)
    keys = [plan.contexts.cache_keys(steps, language) for steps in step_lists]

    @plan.task(
        "prepare held-out lines",
        languages=[language],
        inputs=[*sources, *dict.fromkeys(learned)],
        outputs=[output],
        key=(keys, plan.protected, *(splitting.cache_key for splitting in splittings)),
    )
    def write(context: TaskContext) -> None:
        splitters = [splitting.stage.splitter(Tally()) for splitting in splittings]

        def texts() -> Iterator[bytes]:
            for path, has_tabs in sources.items():
                for block in context.blocks(path):
                    yield (text := block.replace(b"\t", b"\n") if has_tabs else block)
                    yield from (join_lines(chain(*split(text))) for split in splitters)

        with open_output(output) as file:
            for steps in step_lists:
                transform = fuse(plan.contexts.specs(steps, language))
                for block in texts():
                    if text := b"".join(line + b"\n" for line in block.split(b"\n") if line):
                        file.write(transform(text, 0))
