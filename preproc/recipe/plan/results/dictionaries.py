"""Planning the dictionaries of data-bin/."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec

from preproc import messages
from preproc.dataset.layout import read_dictionary
from preproc.errors import PreprocError, check_known
from preproc.files.fingerprint import digest_of
from preproc.files.reader import parse_file
from preproc.limits import MAX_COUNT
from preproc.recipe.parent import Parent
from preproc.recipe.plan.annotations import stream_counts
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.plan.texts import learning_texts
from preproc.recipe.schema import BinarizeSettings, Recipe
from preproc.steps.bound import BoundStep
from preproc.text.lines import join_lines
from preproc.text.transform import TransformSpec, fuse
from preproc.text.vocabulary.counts import parse_counts
from preproc.text.vocabulary.dictionary import Dictionary, Lexicon
from preproc.text.vocabulary.tags import with_tags
from preproc.text.vocabulary.whitespace import holds_whitespace

Languages = Sequence[str]


def plan_dictionaries(plan: Plan) -> None:
    recipe, settings = plan.recipe, plan.recipe.binarize
    if recipe.train.max_updates == 0 and settings.ids == "counted":
        # The words of the new text will not be learned, so they get no ids.
        settings = msgspec.structs.replace(settings, threshold=MAX_COUNT)
    languages, parent = plan.languages, recipe.parent
    check_known(settings.dictionaries, recipe.languages, "language")
    groups = _groups(plan, recipe, is_joined=settings.joined_dictionary)
    for group in groups:
        if len({path for name, path in settings.dictionaries.items() if name in group}) > 1:
            raise PreprocError("a joined dictionary is one file, but `dictionaries` names two")
    inherited = _plan_inherited(plan, settings, recipe, groups) if parent else ()
    for group in filter(None, ([it for it in own if it not in inherited] for own in groups)):
        if paths := [path for name, path in settings.dictionaries.items() if name in group]:
            _plan_copy(plan, settings, paths[0], group)
        elif settings.ids != "counted":
            _plan_step_ids(plan, settings, group)
        else:
            _plan_counted(plan, settings, group)
    for name in dict.fromkeys(name for each in plan.splits.values() for name in each.binarized):
        if name not in (*languages, *inherited):
            _plan_stream(plan, name, parent.annotations.get(name) if parent else None)


def _groups(plan: Plan, recipe: Recipe, *, is_joined: bool) -> list[Languages]:
    """The languages that share a dictionary. A model has at most one for each of its ends."""
    if is_joined:
        return [plan.languages]
    sources, targets = (
        [name for name in plan.languages if name in ends]
        for ends in zip(*recipe.model_directions, strict=True)
    )
    if both := [name for name in sources if name in targets]:
        remedy = f", which {recipe.parent.folder} lacks" if recipe.parent else ""
        raise PreprocError(
            f"{both[0]} is a source and a target, so the model needs a joined dictionary{remedy}"
        )
    return [
        group
        for group in (sources, [name for name in plan.languages if name not in sources])
        if group
    ]


def _plan(
    plan: Plan,
    names: Languages,
    make: Callable[[TaskContext], Dictionary],
    *,
    inputs: Sequence[Path],
    key: object,
) -> None:
    outputs = [Path(plan.paths.layout.dictionary(name)) for name in names]
    tags = []
    if plan.recipe.trained[0].source in names:
        corpus_tags = (corpus.tag for corpus in plan.splits.corpora() if corpus.tag)
        tags = sorted({*plan.recipe.target_tags.values(), *corpus_tags})

    @plan.task(
        "dictionary", None, names, inputs=inputs, outputs=outputs, key=(key, tags) if tags else key
    )
    def write(context: TaskContext) -> TaskResult:
        made = with_tags(make(context), tags)
        for name in names:
            context.data_bin.add_dictionary(name, made)
        return TaskResult(figures={"size": len(made)})


def _plan_copy(plan: Plan, settings: BinarizeSettings, path: Path, group: Languages) -> None:
    given = read_dictionary(path)
    if settings.dialect == "lossless" and holds_whitespace(map(str.encode, given.ids)):
        given = given.with_split_at_spaces()
    _plan(plan, group, lambda _: given, inputs=[path], key=("copy", settings.dialect))


def _plan_inherited(
    plan: Plan, settings: BinarizeSettings, recipe: Recipe, groups: Sequence[Languages]
) -> Languages:
    """The dictionaries of a fine-tuned model. Return their names."""
    parent = recipe.parent
    assert parent
    description = parent.description
    for name, known in parent.dictionaries.items():
        if (path := settings.dictionaries.get(name)) and not _begins(known, read_dictionary(path)):
            raise PreprocError(f"dictionaries.{name} is not that of {parent.folder}; take it out")
        if settings.ids != "counted" and not _has_step_ids(plan, parent, name, settings.ids):
            raise parent.contradiction("ids", settings.ids, "counted")
    own = [*filter(None, (description.source, description.target))]
    if recipe.target and own == [*filter(None, plan.recipe.trained[0])]:
        groups = [own] if parent.is_joined else [(each,) for each in own]
    for name, group in zip(own, groups, strict=False):
        _plan_extended(plan, settings, recipe, group, parent.dictionaries[name])
    return [name for group in groups for name in group]


def _begins(longer: Dictionary, shorter: Dictionary) -> bool:
    return longer.tokens[: len(shorter)] == shorter.tokens


def _has_step_ids(plan: Plan, parent: Parent, name: str, kind: str) -> bool:
    stored, known = parent.pipeline, parent.dictionaries[name]
    return stored is not None and any(
        _begins(
            known,
            bound.subword_step.dictionary(
                plan.contexts.context([name]).with_files(bound.files, stored.read), {}
            ),
        )
        for bound in stored.description.steps.get(name, ())
        if bound.makes_subwords and bound.step.kind == kind
    )


def _plan_extended(
    plan: Plan,
    settings: BinarizeSettings,
    recipe: Recipe,
    group: Languages,
    known: Dictionary,
) -> None:
    """Terms and new symbols get ids, and so do the tokens of the new text that would be <unk>."""
    parent, samples = recipe.parent, bool(recipe.train.sampling_rates)
    assert parent
    texts = [*learning_texts(plan, settings.learn_from, group, counts_words=True)]
    limits = settings.threshold, settings.size or -1
    terms = plan.protected.terms
    steps = {name: _steps_for_terms(plan.splits.training_steps(name)) for name in group}
    inherited = recipe.inherited_steps
    symbols = [each for it in inherited if it.bound.keys() & group for each in it.new_symbols]

    # As in a new model, each subword that a further language learns gets an id.
    adds_unseen = limits == (0, -1) and settings.dialect == "lossless"
    added = [name for name in group if name not in parent.dictionaries and adds_unseen]

    def make(context: TaskContext) -> Dictionary:
        counts, required = context.word_counts(texts).items(), [*symbols]
        # Without sampling, the model's own tokens are not split, and so need no further ids.
        tokens = [token for token, _ in counts if samples or token.decode() not in known.ids]
        for name, side in steps.items() if adds_unseen else ():
            lexicon = _lexicon_of(plan, side, name, tokens)
            required += [subword for subword in lexicon.fallbacks if subword not in known.ids]
            required += lexicon.tokens if name in added else ()
        for name in steps.keys() & plan.languages:
            required += _tokens_of(terms, plan.contexts.specs(steps[name], name), context)
        return known.extended(counts, required, *limits)

    files = dict.fromkeys(
        path for side in steps.values() for path in plan.contexts.learned_by(side)
    )
    keys = [plan.contexts.cache_keys(side, name) for name, side in steps.items()]
    key = digest_of(known.to_bytes()), limits, adds_unseen, samples, symbols, plan.protected, keys
    _plan(plan, group, make, inputs=[*texts, *files], key=key)


def _lexicon_of(
    plan: Plan, steps: Sequence[BoundStep], language: str, seen: Sequence[bytes]
) -> Lexicon:
    if not (last := next((bound for bound in reversed(steps) if bound.makes_subwords), None)):
        return Lexicon()
    return last.subword_step.lexicon(plan.contexts.step_context(last, language), seen)


def _steps_for_terms(steps: Iterable[BoundStep]) -> list[BoundStep]:
    """The user's own code is meant for sentences, and leaves the terms as they are."""
    return [bound for bound in steps if not bound.step.user_code]


def _tokens_of(terms: Sequence[str], specs: list[TransformSpec], context: TaskContext) -> list[str]:
    if not terms:
        return []
    text = fuse(specs)(join_lines(terms), 0)
    return re.findall("[^ \n]+", text.decode())


def _plan_stream(plan: Plan, name: str, known: Dictionary | None) -> None:
    """`known` is the dictionary of a model that is fine-tuned."""
    if not (stream := plan.splits["train"].streams.get(name)):
        raise PreprocError(f"{name} needs a dictionary, so its step must apply to train too")
    counts = stream_counts(plan, name)

    def make(context: TaskContext) -> Dictionary:
        found = parse_file(counts, parse_counts)
        return known.extended(found, (), 0, -1) if known else Dictionary.from_counts(found)

    key = (stream.step.stream, digest_of(known.to_bytes())) if known else stream.step.stream
    _plan(plan, [name], make, inputs=[counts], key=key)


def _plan_counted(plan: Plan, settings: BinarizeSettings, group: Languages) -> None:
    """Subwords and protected terms that the text lacks get ids too, but for fairseq's dialect."""
    texts = [*learning_texts(plan, settings.learn_from, group, counts_words=True)]
    threshold, size = limits = settings.threshold, settings.size or -1
    is_lossless = settings.dialect == "lossless"
    steps = {
        name: _steps_for_terms(plan.splits.training_steps(name)) for name in group if is_lossless
    }

    def make(context: TaskContext) -> Dictionary:
        counts = context.word_counts(texts).items()
        tokens = [token for token, _ in counts]
        are_subwords = any(bound.makes_subwords for side in steps.values() for bound in side)
        required: list[str] = []
        fallbacks: Sequence[str] = ()
        stay_whole = is_lossless and holds_whitespace(tokens, are_subwords=are_subwords)
        for name, side in steps.items():
            lexicon = _lexicon_of(plan, side, name, tokens)
            stay_whole |= lexicon.holds_whitespace
            if limits == (0, -1):
                required += lexicon.tokens
                fallbacks = fallbacks or lexicon.fallbacks
            required += _tokens_of(plan.protected.terms, plan.contexts.specs(side, name), context)
        stay_whole = stay_whole or holds_whitespace(map(str.encode, required))
        lexicon = Lexicon(required, stay_whole, fallbacks)
        return Dictionary.from_counts(counts, threshold, size, lexicon=lexicon)

    files = dict.fromkeys(
        path for side in steps.values() for path in plan.contexts.learned_by(side)
    )
    keys = [plan.contexts.cache_keys(side, name) for name, side in steps.items()]
    key = limits, settings.dialect, plan.protected, keys
    _plan(plan, group, make, inputs=[*texts, *files], key=key)


def _plan_step_ids(plan: Plan, settings: BinarizeSettings, group: Languages) -> None:
    setting = f'ids = "{settings.ids}"'
    if plan.protected:
        raise PreprocError(f"{setting} has no id for protected text; take [protect] out")
    last: dict[str, BoundStep] = {}
    for name in group:
        steps = plan.splits.training_steps(name)
        splitting = (bound for bound in steps if bound.makes_subwords)
        if not (found := [bound for bound in splitting if bound.step.kind == settings.ids]):
            raise PreprocError(
                f"{setting} needs a {settings.ids} step for {name} that makes subwords; "
                'the default is "counted"'
            )
        last[name] = found[-1]
        if found[-1] is not steps[-1]:
            messages.warn(
                f"binarize: {steps[-1].label} changes the pieces in {name}, so their ids may not "
                f"be what the model would give; put it before {found[-1].label}"
            )
    texts = [*learning_texts(plan, settings.learn_from, group, counts_words=True)]

    def make(context: TaskContext) -> Dictionary:
        counts = dict(context.word_counts(texts).items())
        made = {
            one.subword_step.dictionary(plan.contexts.step_context(one, name), counts)
            for name, one in last.items()
        }
        if len(made) > 1:
            raise PreprocError(f"binarize: with {setting}, a joined dictionary needs one model")
        return made.pop()

    files = dict.fromkeys(plan.contexts.learned_by(last.values()))
    _plan(plan, group, make, inputs=[*texts, *files], key=settings.ids)
