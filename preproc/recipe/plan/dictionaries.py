"""Planning the dictionaries of data-bin/."""

from collections.abc import Callable, Sequence
from pathlib import Path

from preproc import messages
from preproc.dataset.layout import read_dictionary
from preproc.errors import PreprocError, check_known
from preproc.files.reader import parse_file
from preproc.recipe.plan.annotations import stream_counts
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.schema import BinarizeSettings
from preproc.steps.bound import BoundStep
from preproc.text.lines import join_lines
from preproc.text.transform import fuse
from preproc.text.vocabulary.counts import parse_counts
from preproc.text.vocabulary.dictionary import Dictionary, Lexicon

Languages = Sequence[str]


def plan_dictionaries(plan: Plan, settings: BinarizeSettings, version: int) -> None:
    languages = plan.languages
    check_known(settings.dictionaries, languages, "language")
    if settings.joined_dictionary and len(set(settings.dictionaries.values())) > 1:
        raise PreprocError("a joined dictionary is one file, but `dictionaries` names two")
    for group in [languages] if settings.joined_dictionary else [(each,) for each in languages]:
        if paths := [path for name, path in settings.dictionaries.items() if name in group]:
            _plan_copy(plan, paths[0], group)
        elif settings.ids != "counted":
            _plan_own_ids(plan, settings, group)
        else:
            steps = [bound.step for name in group for bound in plan.splits["train"].steps[name]]
            may_lack = bool(plan.protected) or any(step.makes_subwords for step in steps)
            _plan_counted(plan, settings, group, adds_unseen=version > 1 and may_lack)
    for name in dict.fromkeys(name for each in plan.splits.values() for name in each.binarized):
        if name not in languages:
            _plan_stream(plan, name)


def _plan(
    plan: Plan,
    names: Languages,
    make: Callable[[TaskContext], Dictionary],
    *,
    inputs: Sequence[Path],
    key: object,
) -> None:
    outputs = [Path(plan.layout.dictionary(name)) for name in names]

    @plan.task("dictionary", None, names, inputs=inputs, outputs=outputs, key=key)
    def write(context: TaskContext) -> TaskResult:
        made = make(context)
        for name in names:
            context.data_bin.add_dictionary(name, made)
        return TaskResult(figures={"size": len(made)})


def _plan_copy(plan: Plan, path: Path, group: Languages) -> None:
    given = read_dictionary(path)
    _plan(plan, group, lambda _: given, inputs=[path], key="copy")


def _plan_stream(plan: Plan, name: str) -> None:
    if not (stream := plan.splits["train"].streams.get(name)):
        raise PreprocError(f"{name} needs a dictionary, so its step must apply to train too")
    counts = stream_counts(plan, name)

    def make(context: TaskContext) -> Dictionary:
        return Dictionary.from_counts(parse_file(counts, parse_counts))

    _plan(plan, [name], make, inputs=[counts], key=stream.step.stream)


def _plan_counted(
    plan: Plan, settings: BinarizeSettings, group: Languages, *, adds_unseen: bool
) -> None:
    """With `adds_unseen`, subwords and protected terms that the text lacks get ids too."""
    texts = plan.to_count(settings.learn_from, group)
    threshold, size = limits = settings.threshold, settings.size or -1
    terms = join_lines(plan.protected.terms) if adds_unseen else b""
    # The user's own code is meant for sentences, and leaves the terms as they are.
    steps = {
        name: [bound for bound in plan.splits["train"].steps[name] if not bound.step.own_code]
        for name in (group if adds_unseen else ())
    }

    def make(context: TaskContext) -> Dictionary:
        required: list[str] = []
        holds_whitespace = False
        for name, side in steps.items():
            for bound in [bound for bound in side if bound.step.makes_subwords][-1:]:
                lexicon = bound.step.lexicon(plan.step_context(bound, name))
                holds_whitespace |= lexicon.holds_whitespace
                required += lexicon.tokens if limits == (0, -1) else ()
            if terms:
                apply = fuse(plan.specs(side, name), context.options.native)
                required += apply(terms, 0).decode().split()
        counts = context.word_counts(texts).items()
        lexicon = Lexicon(required, holds_whitespace)
        return Dictionary.from_counts(counts, threshold, size, lexicon=lexicon)

    files = dict.fromkeys(path for side in steps.values() for path in plan.learned_by(side))
    keys = [plan.cache_keys(side, name) for name, side in steps.items()]
    key = (limits, plan.protected, keys) if adds_unseen else limits
    _plan(plan, group, make, inputs=[*texts, *files], key=key)


def _plan_own_ids(plan: Plan, settings: BinarizeSettings, group: Languages) -> None:
    setting = f'ids = "{settings.ids}"'
    if plan.protected:
        raise PreprocError(f"{setting} has no id for protected text; take [protect] out")
    last: dict[str, BoundStep] = {}
    for name in group:
        steps = plan.splits["train"].steps[name]
        if not (found := [bound for bound in steps if bound.step.kind == settings.ids]):
            raise PreprocError(f"{setting} needs a {settings.ids} step for {name}")
        last[name] = found[-1]
        if found[-1] is not steps[-1]:
            messages.warn(
                f"binarize: {steps[-1].label} changes the pieces in {name}, so their ids may not "
                f"be what the model would give; put it before {found[-1].label}"
            )
    texts = plan.to_count(settings.learn_from, group)

    def make(context: TaskContext) -> Dictionary:
        counts = dict(context.word_counts(texts).items())
        made = {
            one.step.own_ids(plan.step_context(one, name), counts) for name, one in last.items()
        }
        if len(made) > 1:
            raise PreprocError(f"binarize: with {setting}, a joined dictionary needs one model")
        return made.pop()

    files = dict.fromkeys(plan.learned_by(last.values()))
    _plan(plan, group, make, inputs=[*texts, *files], key=settings.ids)
