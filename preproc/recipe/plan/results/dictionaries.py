"""Planning the dictionaries of data-bin/."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from preproc import messages
from preproc.dataset.layout import read_dictionary
from preproc.errors import PreprocError, check_known
from preproc.files.fingerprint import digest_of
from preproc.files.reading.reader import parse_file
from preproc.limits import MAX_COUNT
from preproc.recipe.inheritance import Parent
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.plan.texts import learning_texts
from preproc.steps.bound import BoundStep
from preproc.steps.registry import KINDS
from preproc.text.lines import join_lines
from preproc.text.transform import fuse
from preproc.text.vocabulary.counts import holds_whitespace, parse_counts
from preproc.text.vocabulary.dictionary import Dictionary, Lexicon
from preproc.text.vocabulary.tags import with_tags

# The names of the languages that share one dictionary.
Group = Sequence[str]
# Each token of a text, with its count.
Counts = list[tuple[bytes, int]]
# The `threshold` and `size` that leave no token out.
NO_LIMITS = 0, -1


def plan_dictionaries(plan: Plan) -> None:
    """Plan each dictionary: a fine-tuned model's, the user's, a subword step's, or by counting."""
    recipe, settings, groups = plan.recipe, plan.recipe.binarize, _groups(plan)
    check_known(settings.dictionaries, recipe.languages, "language")
    for group in groups:
        if len({path for name, path in settings.dictionaries.items() if name in group}) > 1:
            raise PreprocError("a joined dictionary is one file, but `dictionaries` names two")
    if recipe.parent:
        _plan_inherited(plan, recipe.parent, groups)
    for group in filter(None, (_without_dictionary(plan, names) for names in groups)):
        if paths := [path for name, path in settings.dictionaries.items() if name in group]:
            _plan_copy(plan, group, paths[0])
        elif settings.ids != "counted":
            _plan_step_ids(plan, group)
        else:
            _plan_counted(plan, group)
    binarized = dict.fromkeys(name for split in plan.splits.values() for name in split.binarized)
    for name in _without_dictionary(plan, binarized):
        _plan_stream(plan, name)


def _groups(plan: Plan) -> list[Group]:
    """The groups of languages that share a dictionary: all, or the sources and the targets."""
    recipe = plan.recipe
    if recipe.binarize.joined_dictionary:
        return [plan.languages]
    sources, targets = zip(*recipe.model_directions, strict=True)
    if both := [name for name in plan.languages if name in sources and name in targets]:
        remedy = f", which {recipe.parent.folder} lacks" if recipe.parent else ""
        raise PreprocError(
            f"{both[0]} is a source and a target, so the model needs a joined dictionary{remedy}"
        )
    read = [name for name in plan.languages if name in sources]
    return [*filter(None, (read, [name for name in plan.languages if name not in read]))]


def _without_dictionary(plan: Plan, names: Iterable[str]) -> list[str]:
    return [name for name in names if plan.paths.dictionary(name) not in plan.writers]


def _plan_writing(
    plan: Plan,
    group: Group,
    make: Callable[[TaskContext], Dictionary],
    *,
    inputs: Iterable[Path],
    key: object,
) -> None:
    """Plan the group's dictionary, in a file for each language. Only the sources' has the tags."""
    used = *plan.recipe.target_tags.values(), *(corpus.tag for corpus in plan.splits.corpora())
    tags = sorted({*filter(None, used)}) if plan.recipe.source in group else []

    @plan.task(
        "dictionary",
        languages=group,
        inputs=inputs,
        outputs=map(plan.paths.dictionary, group),
        key=(key, tags),
    )
    def write(context: TaskContext) -> TaskResult:
        dictionary = with_tags(make(context), tags)
        for name in group:
            context.data_bin.add_dictionary(name, dictionary)
        return TaskResult(figures={"size": len(dictionary)})


def _plan_from_counts(
    plan: Plan,
    group: Group,
    steps: Mapping[str, Sequence[BoundStep]],
    make: Callable[[Counts], Dictionary],
    *,
    key: object,
) -> None:
    """Plan a dictionary that `make` builds from the token counts of `binarize.learn_from`.

    `steps` has each language's steps that `make` may run, so that the task depends on them.
    """
    texts = [*learning_texts(plan, plan.recipe.binarize.learn_from, group, counts_words=True)]
    learned = plan.contexts.learned_by(bound for side in steps.values() for bound in side)
    step_keys = [plan.contexts.cache_keys(side, name) for name, side in steps.items()]
    _plan_writing(
        plan,
        group,
        lambda context: make(context.word_counts(texts).items()),
        inputs=[*texts, *dict.fromkeys(learned)],
        key=(key, plan.protected, step_keys),
    )


def _plan_copy(plan: Plan, group: Group, path: Path) -> None:
    supplied, dialect = read_dictionary(path), plan.recipe.binarize.dialect
    if dialect == "lossless" and holds_whitespace(map(str.encode, supplied.ids)):
        supplied = supplied.with_split_at_spaces()
    _plan_writing(plan, group, lambda _: supplied, inputs=[path], key=("copy", dialect))


def _plan_counted(plan: Plan, group: Group) -> None:
    """Plan a dictionary of the text's tokens, by falling count.

    In the lossless dialect, subwords and protected terms that the text lacks get ids too.
    """
    limits, is_lossless = _limits(plan), plan.recipe.binarize.dialect == "lossless"
    steps = _built_in_steps(plan, group) if is_lossless else {}
    are_subwords = any(bound.makes_subwords for side in steps.values() for bound in side)

    def make(counts: Counts) -> Dictionary:
        tokens = [token for token, _ in counts]
        required: list[str] = []
        fallbacks: Sequence[str] = ()
        # Whether a token may hold whitespace, so that only a space can end one.
        stay_whole = is_lossless and holds_whitespace(tokens, are_subwords=are_subwords)
        for name, side in steps.items():
            lexicon = _lexicon_of(plan, side, name, tokens)
            stay_whole |= lexicon.holds_whitespace
            if limits == NO_LIMITS:
                required += lexicon.tokens
                fallbacks = fallbacks or lexicon.fallbacks
            required += _tokens_of_terms(plan, side, name)
        stay_whole = stay_whole or holds_whitespace(map(str.encode, required))
        return Dictionary.from_counts(
            counts, *limits, lexicon=Lexicon(required, stay_whole, fallbacks)
        )

    _plan_from_counts(plan, group, steps, make, key=(limits, is_lossless))


def _plan_step_ids(plan: Plan, group: Group) -> None:
    """Take the ids that the subword step's model has, for the kind that `binarize.ids` names."""
    kind = plan.recipe.binarize.ids
    if plan.protected:
        raise PreprocError(f'ids = "{kind}" has no id for protected text; take [protect] out')
    last: dict[str, BoundStep] = {}
    for name in group:
        steps = plan.splits.training_steps(name)
        if kind not in KINDS:
            splitters = [bound.step.kind for bound in steps if bound.makes_subwords]
            check_known([kind], ["counted", *splitters], "ids")
        if not (matching := _subword_steps(steps, kind)):
            raise PreprocError(
                f'ids = "{kind}" needs a {kind} step for {name} that makes subwords; '
                'the default is "counted"'
            )
        last[name] = matching[-1]
        if last[name] is not steps[-1]:
            messages.warn(
                f"binarize: {steps[-1].label} changes the pieces in {name}, so their ids may not "
                f"be what the model would give; put it before {last[name].label}"
            )

    def make(counts: Counts) -> Dictionary:
        dictionary, *others = {
            bound.subword_step.dictionary(plan.contexts.step_context(bound, name), dict(counts))
            for name, bound in last.items()
        }
        if others:
            raise PreprocError(
                f'binarize: with ids = "{kind}", a joined dictionary needs one model'
            )
        return dictionary

    _plan_from_counts(plan, group, {name: [last[name]] for name in last}, make, key=kind)


def _plan_inherited(plan: Plan, parent: Parent, groups: Sequence[Group]) -> None:
    """Extend the dictionaries of the model that the recipe fine-tunes."""
    settings = plan.recipe.binarize
    for name, known in parent.dictionaries.items():
        if (path := settings.dictionaries.get(name)) and not _extends(known, read_dictionary(path)):
            raise PreprocError(f"dictionaries.{name} is not that of {parent.folder}; take it out")
        if settings.ids != "counted" and not _has_step_ids(plan, parent, name, settings.ids):
            raise parent.contradiction("ids", settings.ids, "counted")
    # The model's source and target, whose dictionaries serve all its languages.
    ends = [*filter(None, (parent.description.source, parent.description.target))]
    if plan.recipe.target and ends == [*filter(None, plan.recipe.trained[0])]:
        groups = [ends] if parent.is_joined else [[name] for name in ends]
    for name, group in zip(ends, groups, strict=False):
        _plan_extended(plan, group, parent, parent.dictionaries[name])


def _extends(longer: Dictionary, shorter: Dictionary) -> bool:
    return longer.tokens[: len(shorter)] == shorter.tokens


def _has_step_ids(plan: Plan, parent: Parent, name: str, kind: str) -> bool:
    """Whether the model's dictionary begins with the ids of its subword step of this kind."""
    stored, context = parent.pipeline, plan.contexts.context([name])
    return stored is not None and any(
        _extends(
            parent.dictionaries[name],
            bound.subword_step.dictionary(context.with_files(bound.files, stored.read), {}),
        )
        for bound in _subword_steps(stored.description.steps.get(name, ()), kind)
    )


def _plan_extended(plan: Plan, group: Group, parent: Parent, known: Dictionary) -> None:
    """Add ids for protected terms, for new symbols, and for the new text's unknown tokens."""
    recipe, limits, steps = plan.recipe, _limits(plan), _built_in_steps(plan, group)
    samples = bool(recipe.train.sampling_rates)
    adds_unseen = limits == NO_LIMITS and recipe.binarize.dialect == "lossless"
    inherited = (step for step in recipe.inherited_steps if step.bound.keys() & group)
    symbols = [symbol for step in inherited for symbol in step.new_symbols]

    def make(counts: Counts) -> Dictionary:
        required = [*symbols]
        # Without sampling, the tokens that the model has are not split, and need no further ids.
        tokens = [token for token, _ in counts if samples or token.decode() not in known.ids]
        for name, side in steps.items() if adds_unseen else ():
            lexicon = _lexicon_of(plan, side, name, tokens)
            required += [subword for subword in lexicon.fallbacks if subword not in known.ids]
            # As in a new model, each subword that a further language learns gets an id.
            required += lexicon.tokens if name not in parent.dictionaries else ()
        for name in filter(plan.languages.__contains__, group):
            required += _tokens_of_terms(plan, steps[name], name)
        return known.extended(counts, required, *limits)

    key = digest_of(known.to_bytes()), limits, adds_unseen, samples, symbols
    _plan_from_counts(plan, group, steps, make, key=key)


def _plan_stream(plan: Plan, name: str) -> None:
    """Plan the dictionary of a binarized stream, such as `de_spans`."""
    if not (stream := plan.splits["train"].streams.get(name)):
        raise PreprocError(f"{name} needs a dictionary, so its step must apply to train too")
    known = plan.recipe.parent.annotations.get(name) if plan.recipe.parent else None
    path = plan.paths.stream_counts(name)

    def make(context: TaskContext) -> Dictionary:
        counts = parse_file(path, parse_counts)
        return known.extended(counts, (), *NO_LIMITS) if known else Dictionary.from_counts(counts)

    key = stream.step.stream, digest_of(known.to_bytes()) if known else None
    _plan_writing(plan, [name], make, inputs=[path], key=key)


def _limits(plan: Plan) -> tuple[int, int]:
    """The `threshold` and `size`. If nothing will be trained, no counted token gets an id."""
    settings = plan.recipe.binarize
    is_untrained = plan.recipe.train.max_updates == 0 and settings.ids == "counted"
    return MAX_COUNT if is_untrained else settings.threshold, settings.size or -1


def _built_in_steps(plan: Plan, group: Group) -> dict[str, list[BoundStep]]:
    """Each language's training steps without the user's code, which may fail on a lone term."""
    return {
        name: [bound for bound in plan.splits.training_steps(name) if not bound.step.user_code]
        for name in group
    }


def _subword_steps(steps: Iterable[BoundStep], kind: str) -> list[BoundStep]:
    return [bound for bound in steps if bound.makes_subwords and bound.step.kind == kind]


def _lexicon_of(
    plan: Plan, steps: Sequence[BoundStep], language: str, seen: Sequence[bytes]
) -> Lexicon:
    """What the last subword step may write, besides the tokens that were `seen`."""
    if not (last := next((bound for bound in reversed(steps) if bound.makes_subwords), None)):
        return Lexicon()
    return last.subword_step.lexicon(plan.contexts.step_context(last, language), seen)


def _tokens_of_terms(plan: Plan, steps: Sequence[BoundStep], language: str) -> list[str]:
    """The tokens that the steps make of the protected terms."""
    if not plan.protected.terms:
        return []
    text = fuse(plan.contexts.specs(steps, language))(join_lines(plan.protected.terms), 0)
    return re.findall("[^ \n]+", text.decode())
