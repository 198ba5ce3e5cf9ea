"""Planning a line-wise step. It gets no task here, but waits in its splits for the next pass."""

from collections.abc import Callable

import msgspec

from preproc.corpus.settings import is_held_out
from preproc.errors import PreprocError
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.splits import Sides, Split
from preproc.recipe.plan.steps.resources import plan_resources
from preproc.steps.bound import BoundStep
from preproc.steps.interfaces.line import LineStep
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

    append_step(plan, step, sides, bind)


def append_step(
    plan: Plan, step: LineStep, sides: Sides, bind: Callable[[Split, str], BoundStep]
) -> None:
    """Add the step to each side's waiting steps, as `bind` makes it for that split and language."""
    if plan.protected and isinstance(step, SubwordStep) and not step.handles_protection:
        raise PreprocError("it cannot keep protected text in one piece; take [protect] out")
    learns = step.file_checks() and not step.user_code
    for split, languages in sides:
        for stream in split.streams.values():
            if stream.step.binarized and stream.language in languages:
                raise PreprocError(
                    f"it would change what {stream.step.stream} have measured; name it in "
                    f"`steps`, before {stream.step.kind}"
                )
        # Held-out text is written here as train is, so that learning anew redoes no earlier step.
        if learns and is_held_out(split.name) and split.steps[languages[0]]:
            write_split(plan, split, languages)
        for language in languages:
            split.steps[language].append(bind(split, language))
        if step.name:
            write_split(plan, split, languages)
