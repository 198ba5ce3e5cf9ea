"""Planning the steps that a recipe inherits from the model that it fine-tunes."""

from collections.abc import Sequence

import msgspec

from preproc.errors import PreprocError
from preproc.recipe.inheritance import InheritedStep
from preproc.recipe.parent import Parent
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.steps.lines import append_step
from preproc.recipe.plan.steps.resources import plan_resource, plan_resources
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import Resource
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep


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
    append_step(plan, step, [side for side in sides if side[1]], lambda _, name: steps[name])


def _plan_for_new_languages(
    plan: Plan, inherited: InheritedStep, languages: Sequence[str]
) -> dict[str, BoundStep]:
    """A language is skipped if the recipe has given it subwords, or a step of this kind."""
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
    # If each of the model's languages has a subword step of its own, none applies to a new one.
    kinds = [inherited.step.kind for inherited in steps if isinstance(inherited.step, SubwordStep)]
    for language in (name for name in plan.languages if name not in parent.languages):
        if kinds and not any(
            bound.makes_subwords for bound in plan.splits.training_steps(language)
        ):
            raise PreprocError(
                f"no step of {parent.folder} makes subwords for {language}; "
                f'add a {kinds[0]} step with languages = ["{language}"]'
            )
