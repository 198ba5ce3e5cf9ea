"""From a recipe to its tasks. Whatever is wrong with the recipe is found here, before any work."""

import os
from pathlib import Path

from preproc.errors import PreprocError, check_known, nearest, within
from preproc.files.reading import ReadOptions
from preproc.recipe.plan.checks import plan_checks, plan_tracing
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.results.binarize import plan_binarize, plan_sizes, plan_survey
from preproc.recipe.plan.results.dictionaries import plan_dictionaries
from preproc.recipe.plan.results.final import plan_final
from preproc.recipe.plan.results.raw import plan_raw, plan_references
from preproc.recipe.plan.results.rejected import plan_rejected
from preproc.recipe.plan.sources.reading import plan_sources
from preproc.recipe.plan.sources.splitting import plan_splitter
from preproc.recipe.plan.steps.annotations import plan_annotator
from preproc.recipe.plan.steps.filters import plan_filter, plan_scorer
from preproc.recipe.plan.steps.hold_out import plan_hold_out
from preproc.recipe.plan.steps.lines import check_inherited, plan_inherited, plan_line_step
from preproc.recipe.plan.steps.overlap import plan_overlap_removal
from preproc.recipe.schema import Recipe
from preproc.steps.interfaces.annotator import Annotator
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.sampler import Sampler
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.splitting import SplittingStep
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep
from preproc.workdir import RUN_FILES


def make_plan(recipe: Recipe, reading: ReadOptions) -> Plan:
    """Plan the whole recipe. The tasks will run in the order in which they are added here."""
    plan = Plan(recipe)
    splits = plan.splits.values()

    plan_sources(plan, reading)
    # The checks come first, since unpacked text may be dropped once it has been read.
    plan_checks(plan)

    _plan_steps(plan)
    for split in splits:
        write_split(plan, split)
    _check_streams(plan)

    with within("binarize"):
        plan_dictionaries(plan)
    plan.binarizers = {
        (split.name, name): plan_binarize(plan, split, name)
        for split in splits
        for name in split.binarized
    }
    held_out = [split for split in splits if split.is_held_out]
    plan.raw = {split.name: plan_raw(plan, split) for split in held_out}
    plan.references = {split.name: plan_references(plan, split) for split in held_out}

    plan.surveys = {split.name: plan_survey(plan, split) for split in splits}
    if recipe.is_mixture:
        plan.sizes = {split.name: plan_sizes(plan, split) for split in splits}
    plan_rejected(plan)
    plan_tracing(plan)

    with within("output"):
        plan_final(plan)
    _check_sources_survive(plan)
    return plan


def _plan_steps(plan: Plan) -> None:
    """Plan every step, and the removal of overlap between them.

    The last line-wise steps are left waiting in their splits.
    """
    recipe = plan.recipe
    # Whether the training text may share lines with a valid or test set.
    may_overlap = True
    for label, (place, step, inherited) in zip(plan.paths.labels, recipe.entries, strict=True):
        with within(f"{place} ({label})"):
            if not inherited:
                check_known(step.languages or (), (*recipe.languages, *plan.languages), "language")
                if {*plan.languages}.isdisjoint(step.languages or plan.languages):
                    continue  # no direction has the step's languages
            if may_overlap and _hides_overlap(step):
                plan_overlap_removal(plan)
                may_overlap = False
            if inherited:
                plan_inherited(plan, step, inherited)
            else:
                _plan_step(plan, step, label)
            may_overlap |= _makes_overlap(step)
    if may_overlap:
        plan_overlap_removal(plan)
    if recipe.parent:
        check_inherited(plan, recipe.parent, recipe.inherited_steps)


def _plan_step(plan: Plan, step: Step, label: str) -> None:
    match step:
        case LineStep():
            plan_line_step(plan, step, label)
        case FilterStep():
            plan_filter(plan, step, label)
        case Scorer():
            plan_scorer(plan, step, label)
        case SplittingStep():
            plan_splitter(plan, step, label)
        case Sampler():
            plan_hold_out(plan, step, label)
        case Annotator():
            plan_annotator(plan, step, label)


def _hides_overlap(step: Step) -> bool:
    """Whether overlap must be removed before the step.

    A step that only some text gets makes equal lines differ. Nor should subwords be learned from
    held-out lines.
    """
    is_limited = isinstance(step, LineStep) and bool(step.splits or step.corpora)
    return is_limited or isinstance(step, SubwordStep)


def _makes_overlap(step: Step) -> bool:
    """Whether the step can make different lines equal, or makes a new held-out set."""
    if isinstance(step, SubwordStep):
        return not step.keeps_lines_apart
    return isinstance(step, LineStep | Sampler)


def _check_streams(plan: Plan) -> None:
    """The steps must have made the streams that the model predicts or reads."""
    recipe = plan.recipe
    if recipe.target:
        # The last language, or a binarized stream.
        choices = plan.splits["train"].binarized[len(plan.languages) - 1 :]
        if recipe.target not in choices:
            raise PreprocError(
                f"the target cannot be {recipe.target!r}; {nearest(recipe.target, choices)}"
            )
    for name, split in plan.splits.items():
        if recipe.target and split.is_held_out and recipe.target not in split.files:
            raise PreprocError(f"{name} has no {recipe.target}; parse it and cut it into spans")
        for stream in recipe.annotations:
            if stream not in split.files and split.kind in ("train", "valid"):
                raise PreprocError(
                    f'model.architecture = "{recipe.model.architecture}" needs {stream}, which '
                    f"{name} lacks; add parse and spans steps for the target, {recipe.predicted}"
                )


def _check_sources_survive(plan: Plan) -> None:
    """A file of the user's may lie in the work folder, but not under a name that a run writes."""
    sources = {path for corpus in plan.splits.corpora() for path in corpus.source.inputs}
    written: set[Path] = set()
    for task in plan.tasks:
        sources.update(path for path in task.reads if path not in written)
        written.update(task.outputs)
    real_sources = {*map(os.path.realpath, sources - plan.downloads.keys())}
    for path in *plan.writers, *(plan.recipe.workdir / name for name in RUN_FILES):
        if os.path.realpath(path) in real_sources:
            raise PreprocError(f"{path} is a source, and would be written over; move it")
