"""From a recipe to its tasks. Whatever is wrong with the recipe is found here, before any work."""

import os
from pathlib import Path

from preproc.corpus.settings import is_held_out, kind_of
from preproc.errors import PreprocError, nearest, within
from preproc.files.reading import ReadOptions
from preproc.recipe.plan.checks import plan_checks, plan_tracing
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.results.binarize import plan_binarize, plan_survey
from preproc.recipe.plan.results.dictionaries import plan_dictionaries
from preproc.recipe.plan.results.final import plan_final
from preproc.recipe.plan.results.raw import plan_raw, plan_references
from preproc.recipe.plan.results.rejected import plan_rejected
from preproc.recipe.plan.results.sizes import plan_sizes
from preproc.recipe.plan.sources.reading import plan_sources
from preproc.recipe.plan.steps.dispatch import plan_steps
from preproc.recipe.schema import Recipe
from preproc.steps.protected import Protected
from preproc.workdir import RUN_FILES


def make_plan(recipe: Recipe, reading: ReadOptions) -> Plan:
    """Plan the whole recipe. The tasks will run in the order in which they are added here."""
    plan = Plan(recipe, _protected_text(recipe))
    splits = plan.splits.values()

    plan_sources(plan, reading)
    # The checks come first, since unpacked text may be dropped once it has been read.
    plan_checks(plan)

    plan_steps(plan)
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
    held_out = [split for split in splits if is_held_out(split.name)]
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


def _protected_text(recipe: Recipe) -> Protected:
    with within("protect"):
        protected = Protected.read(recipe.protect)
    return recipe.parent.protected | protected if recipe.parent else protected


def _check_streams(plan: Plan) -> None:
    """The steps must have made the streams that the model predicts or reads."""
    recipe = plan.recipe
    if recipe.target:
        choices = plan.splits["train"].binarized[len(plan.languages) - 1 :]
        if recipe.target not in choices:
            problem = f"the target cannot be {recipe.target!r}"
            raise PreprocError(f"{problem}; {nearest(recipe.target, choices)}")
    for name, split in plan.splits.items():
        if recipe.target and is_held_out(name) and recipe.target not in split.files:
            raise PreprocError(f"{name} has no {recipe.target}; parse it and cut it into spans")
        for stream in recipe.annotations:
            if stream not in split.files and kind_of(name) in ("train", "valid"):
                raise PreprocError(
                    f'model.architecture = "{recipe.model.architecture}" needs {stream}, which '
                    f"{name} lacks; add parse and spans steps for the target, {recipe.predicted}"
                )


def _check_sources_survive(plan: Plan) -> None:
    """A file of the user's may lie in the work folder, but not under a name that a run writes."""
    sources = {path for corpus in plan.splits.corpora() for path in corpus.source.inputs}
    sources -= plan.downloads
    written: set[Path] = set()
    for task in plan.tasks:
        sources.update(path for path in task.reads if path not in written)
        written.update(task.outputs)
    real_sources = {*map(os.path.realpath, sources)}
    for path in *plan.writers, *(plan.recipe.workdir / name for name in RUN_FILES):
        if os.path.realpath(path) in real_sources:
            raise PreprocError(f"{path} is a source, and would be written over; move it")
