"""Planning the files that a step learns or copies."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.atomic import atomic_write
from preproc.recipe.inheritance import InheritedStep
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.balance import balanced
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interface import Step


def plan_resources(
    plan: Plan,
    step: Step,
    context: StepContext,
    *,
    always_joint: bool = False,
    is_added: bool = False,
) -> dict[str, dict[str, str]]:
    """Return the names of the step's files: by language, then by role.

    With `always_joint` it judges pairs, and so learns only from the splits that have both sides.
    With `is_added`, a fine-tuned model has such files already, for other languages.
    """
    names: dict[str, dict[str, str]] = {language: {} for language in context.languages}
    by_pair = always_joint and plan.is_multilingual
    for resource in step.resources(context):
        joint = resource.joint or always_joint
        for group in [context.languages] if joint else [(each,) for each in context.languages]:
            shared = len(group) == len(plan.languages) and not resource.needs and not is_added
            owner = "-".join(group) if by_pair else group[0]
            name = ".".join([context.label, *[owner] * (not shared), resource.role])
            own = _for_pair(plan, resource, group) if by_pair else resource
            _plan_file(
                plan,
                step,
                own,
                languages=group,
                name=name,
                earlier=names[group[0]],
                by_pair=by_pair,
            )
            for language in group:
                names[language][resource.role] = name
    return names


def _for_pair(plan: Plan, resource: Resource, pair: Sequence[str]) -> Resource:
    splits = [it.name for it in plan.select(resource.learn_from) if {*pair} <= {*it.languages}]
    if resource.learn_from and not splits:
        raise PreprocError(f"{' and '.join(resource.learn_from)} has no text in {'-'.join(pair)}")
    return replace(resource, learn_from=splits)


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
    by_pair: bool = False,
) -> None:
    texts: Sequence[Path] = ()
    is_balanced = (
        plan.temperature > 1 and len(languages) > 1 and plan.is_multilingual and not by_pair
    )
    if resource.learn_from and by_pair:
        splits = plan.select(resource.learn_from)
        for split in splits:
            plan.write(split)
        texts = [split.files[language] for language in languages for split in splits]
    elif resource.learn_from and is_balanced:
        texts = [*(by_language := plan.texts_by_language(resource.learn_from, languages))]
    elif resource.learn_from:
        texts = (plan.to_count if resource.counts_words else plan.texts)(
            resource.learn_from, languages
        )
    needed = {role: plan.learned(earlier[role]) for role in resource.needs}
    key = (step.kind, step.own_settings()) if resource.cache_key is None else resource.cache_key
    if is_balanced := is_balanced and bool(texts):
        key = key, plan.temperature, [*by_language.values()]
    sources = ", ".join(path.name for path in resource.sources)
    title, shown = (f"learn {name}", languages) if texts else (f"copy {sources}", ())
    inputs, output = [*needed.values(), *resource.sources, *texts], plan.learned(name)
    if resource.original is not None:
        plan.originals[output] = resource.original

    @plan.task(title, None, shown, inputs=inputs, outputs=[output], key=step.revised(key))
    def make(context: TaskContext) -> TaskResult:
        files = {role: path.read_bytes() for role, path in needed.items()}
        with balanced(plan, by_language, context) if is_balanced else nullcontext(texts) as paths:
            counts = partial(context.word_counts, paths)
            content = resource.make(LearningInput(paths, context.options, counts, files))
        with atomic_write(output) as file:  # as it is, even if its name ends in .gz
            file.write(content)
        return TaskResult()
