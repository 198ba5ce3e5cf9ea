"""Planning a fine-tuned model's steps for the languages that it gets."""

from collections.abc import Sequence

import msgspec

from preproc.errors import PreprocError
from preproc.recipe.inheritance import InheritedStep
from preproc.recipe.parent import Parent
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.resources import plan_resources
from preproc.steps.bound import BoundStep
from preproc.text.languages import language_code


def plan_new_languages(
    plan: Plan, inherited: InheritedStep, languages: Sequence[str]
) -> dict[str, BoundStep]:
    """By language. One that has subwords, or a step of this kind, from the recipe goes without."""
    step, first = inherited.step, next(iter(inherited.bound.values()))
    earlier = {
        language: [it.step for it in plan.splits.training_steps(language)] for language in languages
    }
    wanting = [
        language
        for language, steps in earlier.items()
        if not any(it.makes_subwords or (it.shapes_tokens and it.kind == step.kind) for it in steps)
    ]
    files = dict.fromkeys(wanting, first.files)
    if wanting and (afresh := step.for_new_language()):
        step = afresh
        files = plan_resources(
            plan, step, plan.contexts.context(wanting, inherited.label), is_added=True
        )
    return {
        language: msgspec.structs.replace(
            first,
            label=inherited.label,
            settings=step,
            language=language_code(language) if step.has_language_rules else "",
            files=files[language],
            escaped=any(it.escapes for it in earlier[language]),
        )
        for language in wanting
    }


def check_subwords(plan: Plan, parent: Parent) -> None:
    """Where each of the model's languages has a step of its own, a new one gets none."""
    stored = parent.pipeline.description.all_steps() if parent.pipeline else []
    if not (kinds := [bound.step.kind for bound in stored if bound.step.makes_subwords]):
        return
    for language in (each for each in plan.languages if each not in parent.languages):
        if not any(bound.step.makes_subwords for bound in plan.splits.training_steps(language)):
            raise PreprocError(
                f"no step of {parent.folder} makes subwords for {language}; "
                f'add a {kinds[0]} step with languages = ["{language}"]'
            )
