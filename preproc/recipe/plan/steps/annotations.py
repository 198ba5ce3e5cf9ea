"""Planning the steps that add a stream of lines, such as trees, beside a language's text."""

from preproc.dataset.streams import ALL_SPANS, annotation_name
from preproc.errors import PreprocError
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.splits import Split, Stream
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.interfaces.annotator import AnnotationJob, Annotator
from preproc.steps.interfaces.subword import SubwordStep
from preproc.steps.registry import KINDS, step_class


def plan_annotator(plan: Plan, step: Annotator, label: str) -> None:
    for split, languages in plan.splits.sides_of(step):
        if not all(split.provenance.scope(step.corpora).chosen):
            raise PreprocError(
                f"each line of {split.name} needs its {step.stream}, so `corpora` must "
                "name all of that split's, or none"
            )
        for language in languages:
            context = plan.contexts.context([language], label)
            _plan_stream(plan, step, split, context)
            is_read = annotation_name(language, step.stream) in plan.recipe.annotations
            if is_read and (fuller := step.for_training()):
                _plan_stream(plan, fuller, split, context)


def _plan_stream(plan: Plan, step: Annotator, split: Split, context: StepContext) -> None:
    """Plan one language's stream. For a binarized one, train's task also counts the tokens."""
    (language,) = context.languages
    name = annotation_name(language, step.stream)
    if name in split.streams:
        raise PreprocError(f"{split.name} has {step.stream} in {language} already")
    source_name = annotation_name(language, step.source) if step.source else language
    if step.source and source_name not in split.streams:
        kind = next(kind for kind in KINDS if vars(step_class(kind)).get("stream") == step.source)
        raise PreprocError(
            f"{split.name} has no {step.source} in {language}; put a {kind} step before"
        )
    step_inputs, key = step.inputs(context), step.revised(step.cache_key(context))
    # The steps that give a word its size in subwords, and those to undo to get the words back.
    sizing = _subword_steps(plan, split, source_name) if step.binarized else []
    joining = None if step.source else _joining_steps(plan, split, language)
    if not step.source:
        key = key, joining and plan.contexts.cache_keys(joining, language)
        write_split(plan, split, [language])
    if step.binarized:
        key = key, plan.contexts.cache_keys(sizing, language), plan.protected
    source = split.files[source_name]
    output = split.files[name] = plan.paths.text(split.name, context.label, name)
    split.streams[name] = Stream(step, language, len(split.steps[language]))
    counts = [plan.paths.stream_counts(name)] if step.binarized and split.name == "train" else []

    @plan.task(
        f"{context.label} at all sizes" if step.stream == ALL_SPANS else context.label,
        split.name,
        [language],
        inputs=[source, *step_inputs, *plan.contexts.learned_by([*sizing, *(joining or ())])],
        texts={output: name},
        outputs=counts,
        key=key,
    )
    def annotate(running: TaskContext) -> TaskResult:
        splitters = (*plan.contexts.specs(sizing, language),)
        joiners = None if joining is None else (*plan.contexts.specs(joining, language, undo=True),)
        job = AnnotationJob(source, [output, *counts], running.options, joiners, splitters)
        lines, figures = step.annotate(context, job)
        return TaskResult(lines, lines, figures=figures)


def _joining_steps(plan: Plan, split: Split, language: str) -> list[BoundStep] | None:
    """The subword steps so far, last first, whose inverses join subwords into words.

    None if the text may hold subwords that they do not join: the recipe has no subword step for
    the language, or one for only some corpora.
    """
    earlier = [bound for bound in reversed(split.steps[language]) if bound.makes_subwords]
    steps = (step for step in plan.recipe.steps if language in (step.languages or [language]))
    has_step = any(isinstance(step, SubwordStep) for step in steps)
    return earlier if has_step and not any(bound.step.corpora for bound in earlier) else None


def _subword_steps(plan: Plan, split: Split, source_name: str) -> list[BoundStep]:
    """The steps that turn one word of a stream into the subwords that it has in the final text."""
    if not (source := split.streams.get(source_name)):
        return []
    steps = split.steps[source.language]
    earlier, later = steps[: source.steps_before], steps[source.steps_before :]
    for bound in later:
        if not bound.step.word_by_word:
            raise PreprocError(
                f"{bound.label} changes the words of the {source.step.stream}; "
                f"put it before {source.step.kind}"
            )
    sizing = [bound for bound in earlier if bound.makes_subwords] + later
    if limited := [bound.label for bound in sizing if bound.step.corpora]:
        raise PreprocError(
            f"it measures the words of every corpus, so {limited[0]} must apply to all"
        )
    return sizing
