"""Planning the files that a step learns or copies."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from preproc.errors import PreprocError
from preproc.files.atomic import atomic_write
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.balance import balanced
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.plan.texts import learning_texts
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.step import Step


class _LearningTexts(NamedTuple):
    languages: Sequence[str] = ()
    paths: Sequence[Path] = ()
    # Each one's language, if the temperature is to balance those.
    to_balance: Mapping[Path, str] = {}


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
    for resource in step.resources(context):
        joint = resource.joint or always_joint
        for group in [context.languages] if joint else [(each,) for each in context.languages]:
            shared = len(group) == len(plan.languages) and not resource.needs and not is_added
            owner = "-".join(group) if always_joint else group[0]
            name = ".".join([context.label, *[owner] * (not shared), resource.role])
            texts = (_pair_texts if always_joint else _texts)(plan, resource, group)
            _plan_file(plan, step, resource, texts=texts, name=name, earlier=names[group[0]])
            for language in group:
                names[language][resource.role] = name
    return names


def _texts(plan: Plan, resource: Resource, languages: Sequence[str]) -> _LearningTexts:
    balances = (plan.recipe.subword_temperature or 1) > 1 and len(languages) > 1
    counts_words = resource.counts_words and not balances
    texts = learning_texts(plan, resource.learn_from, languages, counts_words=counts_words)
    return _LearningTexts(languages, [*texts], texts if balances else {})


def _pair_texts(plan: Plan, resource: Resource, pair: Sequence[str]) -> _LearningTexts:
    splits = [it for it in plan.splits.select(resource.learn_from) if {*pair} <= {*it.languages}]
    if resource.learn_from and not splits:
        raise PreprocError(f"{' and '.join(resource.learn_from)} has no text in {'-'.join(pair)}")
    for split in splits:
        write_split(plan, split)
    return _LearningTexts(pair, [split.files[language] for language in pair for split in splits])


def plan_copy(plan: Plan, step: Step, path: Path, content: bytes) -> None:
    """Plan writing `content` as the step's file, under the name of the `path` that it is from."""
    copy = Resource.copied(path.name, path, content)
    _plan_file(plan, step, copy, texts=_LearningTexts(), name=path.name, earlier={})


def _plan_file(
    plan: Plan,
    step: Step,
    resource: Resource,
    *,
    texts: _LearningTexts,
    name: str,
    earlier: dict[str, str],
) -> None:
    languages, paths, to_balance = texts
    needed = {role: plan.contexts.learned(earlier[role]) for role in resource.needs}
    key = (step.kind, step.kind_settings()) if resource.cache_key is None else resource.cache_key
    if to_balance:
        key = key, plan.temperature, [*to_balance.values()]
    sources = ", ".join(path.name for path in resource.sources)
    title, shown = (f"learn {name}", languages) if paths else (f"copy {sources}", ())
    inputs, output = [*needed.values(), *resource.sources, *paths], plan.contexts.learned(name)

    @plan.task(
        title,
        None,
        shown,
        inputs=inputs,
        outputs=[output],
        key=step.revised(key),
        original=resource.original,
    )
    def make(context: TaskContext) -> TaskResult:
        files = {role: path.read_bytes() for role, path in needed.items()}
        with balanced(plan, to_balance, context) if to_balance else nullcontext(paths) as own:
            counts = partial(context.word_counts, own)
            content = resource.make(LearningInput(own, context.options, counts, files))
        with atomic_write(output) as file:  # as it is, even if its name ends in .gz
            file.write(content)
        return TaskResult()
