"""Planning a step's resources: the files in preprocessing/ that it learns or copies."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from preproc.dataset.mixture import balancing_rates
from preproc.errors import PreprocError
from preproc.files.writing.atomic import atomic_write
from preproc.files.writing.scratch import open_scratch, remove_scratch
from preproc.native.scan import count_lines
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.task import TaskContext
from preproc.recipe.plan.texts import learning_texts
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.step import Step
from preproc.text.selection import ResamplingSpec


def plan_resources(
    plan: Plan, step: Step, context: StepContext, *, is_added: bool = False
) -> dict[str, dict[str, str]]:
    """Plan a line-wise step's files, and return their names by language and then by role.

    `is_added` says that a fine-tuned model has such files already, for other languages.
    """
    names: dict[str, dict[str, str]] = {language: {} for language in context.languages}
    for resource in step.resources(context):
        for group in [context.languages] if resource.joint else [(name,) for name in names]:
            is_for_all = len(group) == len(plan.languages) and not is_added
            name = _name_of(resource, context.label, group[0], is_for_all)
            temperature = (len(group) > 1 and plan.recipe.subword_temperature) or 1
            counts_words = resource.counts_words and temperature == 1
            texts = learning_texts(plan, resource.learn_from, group, counts_words=counts_words)
            plan_resource(
                plan, step, resource, name, texts, earlier=names[group[0]], temperature=temperature
            )
            for language in group:
                names[language][resource.role] = name
    return names


def plan_pair_resources(plan: Plan, step: Step, context: StepContext) -> dict[str, str]:
    """Plan a filter's or a scorer's files for one language pair, and return their names by role.

    Such a step learns from aligned files: the first language of each split, and then the second.
    """
    pair, names = context.languages, dict[str, str]()
    for resource in step.resources(context):
        chosen = plan.splits.select(resource.learn_from)
        splits = [split for split in chosen if {*pair} <= {*split.languages}]
        if chosen and not splits:
            raise PreprocError(
                f"{' and '.join(resource.learn_from)} has no text in {'-'.join(pair)}"
            )
        for split in splits:
            write_split(plan, split)
        texts = {split.files[language]: language for language in pair for split in splits}
        name = _name_of(resource, context.label, "-".join(pair), len(pair) == len(plan.languages))
        plan_resource(plan, step, resource, name, texts, earlier=names)
        names[resource.role] = name
    return names


def _name_of(resource: Resource, label: str, owner: str, is_for_all: bool) -> str:
    """The file's name: `bpe.codes` if all languages share it, or such as `truecase.de.model`."""
    is_shared = is_for_all and not resource.needs
    return f"{label}.{resource.role}" if is_shared else f"{label}.{owner}.{resource.role}"


def plan_resource(
    plan: Plan,
    step: Step,
    resource: Resource,
    name: str,
    texts: Mapping[Path, str] = {},
    *,
    earlier: Mapping[str, str] = {},
    temperature: float = 1,
) -> None:
    """Plan the task that writes preprocessing/NAME.

    It learns from `texts`, which has each file's language, balanced by the temperature. `earlier`
    has the names of the step's other files by role, for `resource.needs`.
    """
    needed = {role: plan.contexts.learned(earlier[role]) for role in resource.needs}
    output = plan.contexts.learned(name)
    key = (step.kind, step.kind_settings()) if resource.cache_key is None else resource.cache_key
    if texts and temperature > 1:
        key = key, temperature, [*texts.values()]

    # What is neither learned nor a copy is a record of the user's files, such as their digests.
    made = f"learn {name}" if texts else f"record {name}"

    @plan.task(
        made if resource.original is None else f"copy {resource.sources[0].name}",
        languages=dict.fromkeys(texts.values()),
        inputs=[*needed.values(), *resource.sources, *texts],
        outputs=[output],
        key=step.revised(key),
        original=resource.original,
    )
    def make(context: TaskContext) -> None:
        files = {role: path.read_bytes() for role, path in needed.items()}
        with _balanced(texts, temperature, plan.paths.scratch / "balanced", context) as paths:
            counts = partial(context.word_counts, paths)
            content = resource.make(LearningInput(paths, context.options, counts, files))
        with atomic_write(output) as file:  # uncompressed, even if the name ends in .gz
            file.write(content)


@contextmanager
def _balanced(
    texts: Mapping[Path, str], temperature: float, scratch: Path, context: TaskContext
) -> Iterator[Sequence[Path]]:
    """Yield the texts, or temporary samples of them in which small languages have more lines."""
    sizes = Counter[str]()
    for path, language in texts.items() if temperature > 1 else ():
        sizes[language] += sum(map(count_lines, context.blocks(path)))
    rates = balancing_rates(sizes, temperature)
    if all(rate == 1 for rate in rates.values()):
        yield [*texts]
        return
    folder = open_scratch(scratch)
    samples = [folder / str(number) for number in range(len(texts))]
    try:
        for (path, language), sample in zip(texts.items(), samples, strict=True):
            context.write_sides([path], [[ResamplingSpec(rates[language])]], [sample])
        yield samples
    finally:
        remove_scratch(folder)
        for sample in samples:
            context.counts.pop(sample, None)
