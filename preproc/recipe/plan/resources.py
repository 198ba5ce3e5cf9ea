"""Planning the files that a step learns or copies."""

from collections.abc import Sequence
from pathlib import Path

from preproc.files.atomic import atomic_write
from preproc.recipe.inheritance import InheritedStep
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interface import Step


def plan_resources(
    plan: Plan, step: Step, context: StepContext, *, always_joint: bool = False
) -> dict[str, dict[str, str]]:
    """Return the names of the step's files: by language, then by role."""
    names: dict[str, dict[str, str]] = {language: {} for language in context.languages}
    for resource in step.resources(context):
        joint = resource.joint or always_joint
        for group in [context.languages] if joint else [(each,) for each in context.languages]:
            shared = len(group) == len(plan.languages) and not resource.needs
            name = ".".join([context.label, *([] if shared else group[:1]), resource.role])
            _plan_file(plan, step, resource, languages=group, name=name, earlier=names[group[0]])
            for language in group:
                names[language][resource.role] = name
    return names


def plan_inherited_files(plan: Plan, step: InheritedStep, folder: Path) -> None:
    """Copy the files that a fine-tuned model has in this folder."""
    for name, content in step.files.items():
        copy = Resource.copied(name, folder / name, content)
        _plan_file(plan, step.step, copy, languages=(), name=name, earlier={})


def _plan_file(
    plan: Plan,
    step: Step,
    resource: Resource,
    *,
    languages: Sequence[str],
    name: str,
    earlier: dict[str, str],
) -> None:
    find_texts = plan.to_count if resource.counts_words else plan.texts
    texts = find_texts(resource.learn_from, languages) if resource.learn_from else ()
    needed = {role: plan.learned(earlier[role]) for role in resource.needs}
    key = (step.kind, step.own_settings()) if resource.cache_key is None else resource.cache_key
    sources = ", ".join(path.name for path in resource.sources)
    title, shown = (f"learn {name}", languages) if texts else (f"copy {sources}", ())
    inputs, output = [*needed.values(), *resource.sources, *texts], plan.learned(name)
    if resource.original is not None:
        plan.originals[output] = resource.original

    @plan.task(title, None, shown, inputs=inputs, outputs=[output], key=step.revised(key))
    def make(context: TaskContext) -> TaskResult:
        files = {role: path.read_bytes() for role, path in needed.items()}
        text = LearningInput(texts, context.options, lambda: context.word_counts(texts), files)
        content = resource.make(text)
        with atomic_write(output) as file:  # as it is, even if its name ends in .gz
            file.write(content)
        return TaskResult()
