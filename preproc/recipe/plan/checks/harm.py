"""Planning the check of what a step's older default does to the target's text."""

from preproc.files.versioned import write_json
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.stages.lines import count_after
from preproc.steps.interface import HarmCheck

# Of the lines. A model cannot learn to write what was taken out of its target.
TOLERATED_SHARE = 0.01


def plan_harm_check(plan: Plan, check: HarmCheck, label: str, language: str) -> None:
    """Call it before the step is added to the splits."""
    if not any(language in split.languages for split in plan.select(check.splits)):
        return
    texts = plan.texts(check.splits, [language])
    output = plan.part(label, *[language] * plan.is_multilingual, "harm", "json")

    @plan.task(f"check {label}", None, [language], inputs=texts, outputs=[output], key=check)
    def count(context: TaskContext) -> TaskResult:
        flags = dict(count_after(check.flags, texts, context.options).items())
        harmed, lines = flags.get(b"1", 0), sum(flags.values())
        warning = (
            f"{label}: {check.harm} {harmed:,} of {lines:,} lines in {language}; {check.remedy}"
        )
        warnings = [warning] if harmed > TOLERATED_SHARE * lines else []
        result = TaskResult(figures={"changed": harmed}, warnings=warnings)
        write_json(output, result)
        return result
