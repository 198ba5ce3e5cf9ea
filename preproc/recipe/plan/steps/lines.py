"""Planning a line-wise step: the recipe's, or one of the model that the recipe fine-tunes.

The step gets no task here. It waits in its splits until `passes.write_split` plans a pass.
"""

from collections.abc import Callable, Sequence

import msgspec

from preproc.errors import PreprocError
from preproc.recipe.inheritance import InheritedStep, Parent
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.splits import Sides, Split
from preproc.recipe.plan.steps.resources import plan_resource, plan_resources
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import Resource
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep


def plan_line_step(plan: Plan, step: LineStep, label: str) -> None:
    sides = plan.splits.sides_of(step)
    used = sorted({name for _, names in sides for name in names}, key=plan.languages.index)
    files = plan_resources(plan, step, plan.contexts.context(used, label))

    def bind(split: Split, language: str) -> BoundStep:
        is_for_all = all(split.provenance.scope(step.corpora).chosen)
        return BoundStep(
            label=label,
            settings=msgspec.structs.replace(step, corpora=None) if is_for_all else step,
            language=plan.contexts.language_code(language) if step.has_language_rules else "",
            files=files[language],
            escaped=any(earlier.step.escapes for earlier in split.steps[language]),
        )

    _append_step(plan, step, sides, bind)


def _append_step(
    plan: Plan, step: LineStep, sides: Sides, bind: Callable[[Split, str], BoundStep]
) -> None:
    """Add the step to each side's waiting steps, as `bind` makes it for that split and language."""
    if plan.protected and isinstance(step, SubwordStep) and not step.handles_protection:
        raise PreprocError("it cannot keep protected text in one piece; take [protect] out")
    for split, languages in sides:
        for stream in split.streams.values():
            if stream.step.binarized and stream.language in languages:
                raise PreprocError(
                    f"it would change what {stream.step.stream} have measured; name it in "
                    f"`steps`, before {stream.step.kind}"
                )
        learns = bind(split, languages[0]).files and not step.user_code
        # Write a held-out set before a step that learns, so that relearning redoes no earlier step.
        if learns and split.is_held_out and split.steps[languages[0]]:
            write_split(plan, split, languages)
        for language in languages:
            split.steps[language].append(bind(split, language))
        if step.name:
            write_split(plan, split, languages)


def plan_inherited(plan: Plan, step: Step, inherited: InheritedStep) -> None:
    """Plan one of the model's steps. `step` says where it applies in this recipe."""
    parent = plan.recipe.parent
    assert parent and parent.pipeline and isinstance(step, LineStep)
    parent.pipeline.check_trusted()
    languages = {*(step.languages or plan.languages)}
    with_text = [split for split in plan.splits.values() if languages & {*split.languages}]
    sides = plan.splits.sides_of(step) if with_text else []
    if isinstance(step, SubwordStep) and len(sides) < len(with_text):
        raise PreprocError("the model needs its subwords in every split; take `splits` out")
    for name, content in inherited.files.items():
        copy = Resource.copied(name, parent.folder / pipeline.FOLDER / name, content)
        plan_resource(plan, inherited.step, copy, name)
    steps = {
        language: msgspec.structs.replace(bound, label=inherited.label)
        for language, bound in inherited.bound.items()
    }
    for language, bound in steps.items():
        plan.splits.inherited_steps.setdefault(language, []).append(bound)
    new = {name for _, names in sides for name in names} - {*parent.languages}
    steps |= _plan_for_new_languages(plan, inherited, sorted(new, key=plan.languages.index))
    sides = [(split, [name for name in names if name in steps]) for split, names in sides]
    _append_step(plan, step, [side for side in sides if side[1]], lambda _, name: steps[name])


def _plan_for_new_languages(
    plan: Plan, inherited: InheritedStep, languages: Sequence[str]
) -> dict[str, BoundStep]:
    """Bind an inherited step to languages that the model lacks, and plan what it learns for them.

    A language is skipped if the recipe has given it subwords, or a step of this kind.
    """
    step, template = inherited.step, next(iter(inherited.bound.values()))
    earlier = {
        name: [bound.step for bound in plan.splits.training_steps(name)] for name in languages
    }
    languages = [
        language
        for language in languages
        if not any(
            isinstance(done, SubwordStep) or (done.shapes_tokens and done.kind == step.kind)
            for done in earlier[language]
        )
    ]
    files = dict.fromkeys(languages, template.files)
    if languages and (afresh := step.for_new_language()):
        step = afresh
        files = plan_resources(
            plan, step, plan.contexts.context(languages, inherited.label), is_added=True
        )
    return {
        language: msgspec.structs.replace(
            template,
            label=inherited.label,
            settings=step,
            language=plan.contexts.language_code(language) if step.has_language_rules else "",
            files=files[language],
            escaped=any(done.escapes for done in earlier[language]),
        )
        for language in languages
    }


def check_inherited(plan: Plan, parent: Parent, steps: Sequence[InheritedStep]) -> None:
    """Once all steps are planned, refuse a new model that lacks what the parent needs."""
    kept = {bound.label for side in plan.splits.steps_for_new_text().values() for bound in side}
    for inherited in steps:
        if inherited.bound.keys() & plan.languages and inherited.label not in kept:
            raise PreprocError(
                f"steps.{inherited.label}.splits would take the step from the model, which stores "
                "those of the test set, or else of the valid set; add that split"
            )
    # A new language gets no subwords from steps that each name one of the model's languages.
    kinds = [inherited.step.kind for inherited in steps if isinstance(inherited.step, SubwordStep)]
    for language in (name for name in plan.languages if name not in parent.languages):
        if kinds and not any(
            bound.makes_subwords for bound in plan.splits.training_steps(language)
        ):
            raise PreprocError(
                f"no step of {parent.folder} makes subwords for {language}; "
                f'add a {kinds[0]} step with languages = ["{language}"]'
            )
