"""Planning the steps that a recipe inherits from the model that it fine-tunes."""

from collections.abc import Iterable, Sequence

import msgspec

from preproc.errors import PreprocError
from preproc.recipe.inheritance import InheritedStep
from preproc.recipe.parent import Parent
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.resources import plan_copy, plan_resources
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.interfaces.subword import SubwordStep
from preproc.text.languages import language_code


def plan_inherited(
    plan: Plan, parent: Parent, inherited: InheritedStep, languages: Iterable[str]
) -> dict[str, BoundStep]:
    """Plan the files of one of the model's steps, and return the step by language.

    `languages` are those whose text the step applies to. The model may not know all of them.
    """
    assert parent.pipeline
    parent.pipeline.check_trusted()
    for name, content in inherited.files.items():
        plan_copy(plan, inherited.step, parent.folder / pipeline.FOLDER / name, content)
    steps = {
        language: msgspec.structs.replace(bound, label=inherited.label)
        for language, bound in inherited.bound.items()
    }
    for language, bound in steps.items():
        plan.splits.inherited_steps.setdefault(language, []).append(bound)
    new = sorted({*languages} - {*parent.languages}, key=plan.languages.index)
    return steps | _plan_for_new_languages(plan, inherited, new)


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
            language=language_code(language) if step.has_language_rules else "",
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
