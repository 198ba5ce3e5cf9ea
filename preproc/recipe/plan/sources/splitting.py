"""Planning a step that splits lines, which monolingual corpora get as they are read.

So the pieces are a corpus's lines for all that follows: `translate_with`, filters and the account.
"""

from dataclasses import replace

from preproc.corpus.settings import kind_of, without_pair
from preproc.errors import PreprocError
from preproc.recipe.corpus_transforms.line_splitting import LineSplitting, SplittingStage
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import next_files, write_split
from preproc.recipe.plan.provenance import CorpusLines
from preproc.recipe.plan.sources.unpacking import plan_transform
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.steps.bound import StepTransform
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.splitting import SplittingStep


def plan_splitting(plan: Plan, corpus: CorpusLines, split: str) -> CorpusLines:
    """The corpus after the first splitting step that applies to it, if any does."""
    language, *others = corpus.files
    names = {split, without_pair(split), kind_of(split)}
    for label, step in zip(plan.paths.labels, plan.recipe.steps, strict=True):
        if (
            isinstance(step, SplittingStep)
            and not others
            and names.intersection(step.splits or names)
            and language in (step.languages or [language])
            and corpus.is_among(step.corpora)
        ):
            context = plan.contexts.context([language], label)
            plan.contexts.language_code(language)  # warns of an unknown language
            splitting = LineSplitting(SplittingStage(step, context, _mending(plan, language)))
            return replace(plan_transform(plan, corpus, splitting, split), splitting=splitting)
    return corpus


def _mending(plan: Plan, language: str) -> tuple[StepTransform, ...]:
    """The transform of the step that precedes the splitting in this language, if there is one."""
    if not (step := _mending_step(plan)) or language not in (step.languages or [language]):
        return ()
    return (StepTransform(step, plan.contexts.context([language], plan.paths.labels[0]), False),)


def _mending_step(plan: Plan) -> LineStep | None:
    """The recipe's first step, if it mends all corpora. No other step may precede a splitter."""
    first = plan.recipe.steps[0]
    is_for_all = not (first.splits or first.corpora)
    return first if isinstance(first, LineStep) and first.only_mends and is_for_all else None


def plan_splitter(plan: Plan, step: SplittingStep, label: str) -> None:
    """At the step's place in the recipe: check what it has split, and keep a named step's text."""
    earlier = [*zip(plan.paths.labels, plan.recipe.steps, strict=True)]
    for other_label, other in earlier[: plan.paths.labels.index(label)]:
        if not isinstance(other, SplittingStep) and other is not _mending_step(plan):
            raise PreprocError(
                f"it splits the corpora as they are read, so it cannot follow {other_label}; "
                "move it to the top of `steps`"
            )
    splits = [split for split, _ in plan.splits.sides_of(step)]
    for name in step.splits or ():
        _check_splits_any(step, name, plan.splits.select([name]), step.corpora)
    for name in step.corpora or ():
        _check_splits_any(step, name, splits, (name,))
    _check_splits_any(step, "the recipe", splits, step.corpora)
    for split in splits if step.name else ():
        _plan_named_text(plan, split, label)


def _check_splits_any(
    step: SplittingStep, subject: str, splits: list[Split], names: tuple[str, ...] | None
) -> None:
    """Refuse the step unless it has split one of these splits' corpora that go by the `names`."""
    corpora = (corpus for split in splits for corpus in split.provenance.corpora)
    if not any(corpus.splitting and corpus.is_among(names) for corpus in corpora):
        where = f" in {' or '.join(step.languages)}" if step.languages else ""
        raise PreprocError(
            f"{subject} has no monolingual text{where}, and the sides of parallel text would fall "
            "out of step if each were split; the step is for a language model's corpora, a mono "
            "split or a corpus with `translate_with`"
        )


def _plan_named_text(plan: Plan, split: Split, label: str) -> None:
    write_split(plan, split)
    inputs = [split.files[language] for language in split.languages]
    texts = next_files(plan, split, split.languages, label)

    @plan.task(label, split.name, split.languages, inputs=inputs, texts=texts, key="copy")
    def copy(context: TaskContext) -> TaskResult:
        return context.write_sides(inputs, [[]] * len(inputs), [*texts])
