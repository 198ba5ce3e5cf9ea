"""Planning the files of data-bin/, and the report's measurements of each split."""

from collections.abc import Callable, Sequence
from pathlib import Path

from preproc.corpus.settings import is_held_out
from preproc.dataset.layout import DataBinLayout, read_dictionary
from preproc.engine.runner import run
from preproc.errors import PreprocError, nearest
from preproc.files.reader import parse_file, read_all
from preproc.files.versioned import write_json
from preproc.recipe.plan.annotations import stream_counts
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.recipe.schema import BinarizeSettings
from preproc.stages.survey import SurveyStage
from preproc.text.vocabulary.counts import parse_counts
from preproc.text.vocabulary.dictionary import Dictionary

# Key of the length ratios, which share the dict of histograms with the languages.
RATIOS = "length ratio"


def plan_dictionaries(plan: Plan, layout: DataBinLayout, settings: BinarizeSettings) -> None:
    languages = plan.languages
    for language in settings.dictionaries:
        if language not in languages:
            raise PreprocError(f"unknown language {language!r}; {nearest(language, languages)}")
    if settings.joined_dictionary and len(set(settings.dictionaries.values())) > 1:
        raise PreprocError("a joined dictionary is one file, but `dictionaries` names two")
    for group in [languages] if settings.joined_dictionary else [(each,) for each in languages]:
        _plan_words(plan, layout, settings, group)
    splits = plan.splits.values()
    for name in dict.fromkeys(name for each in splits for name in each.binarized):
        if name not in languages:
            _plan_stream(plan, layout, name)


def _plan_words(
    plan: Plan, layout: DataBinLayout, settings: BinarizeSettings, group: tuple[str, ...]
) -> None:
    if given := [settings.dictionaries[each] for each in group if each in settings.dictionaries]:
        dictionary = read_dictionary(given[0])
        _add_dictionary(
            plan, layout, group, inputs=given[:1], key="copy", make=lambda _: dictionary
        )
        return
    texts = plan.to_count(settings.learn_from, group)
    limits = settings.threshold, settings.size or -1

    def make(context: TaskContext) -> Dictionary:
        return Dictionary.from_counts(context.word_counts(texts).items(), *limits)

    _add_dictionary(plan, layout, group, inputs=texts, key=limits, make=make)


def _plan_stream(plan: Plan, layout: DataBinLayout, name: str) -> None:
    if not (stream := plan.splits["train"].streams.get(name)):
        raise PreprocError(f"{name} needs a dictionary, so its step must apply to train too")
    counts = stream_counts(plan, name)

    def make(context: TaskContext) -> Dictionary:
        return Dictionary.from_counts(parse_file(counts, parse_counts))

    _add_dictionary(plan, layout, (name,), inputs=[counts], key=stream.step.stream, make=make)


def _add_dictionary(
    plan: Plan,
    layout: DataBinLayout,
    names: tuple[str, ...],
    *,
    inputs: Sequence[Path],
    key: object,
    make: Callable[[TaskContext], Dictionary],
) -> None:
    def action(context: TaskContext) -> TaskResult:
        dictionary = make(context)
        for name in names:
            context.data_bin.add_dictionary(name, dictionary)
        return TaskResult(figures={"size": len(dictionary)})

    outputs = tuple(Path(layout.dictionary(name)) for name in names)
    plan.add(
        steps=("dictionary",),
        languages=names,
        inputs=(*inputs,),
        outputs=outputs,
        cache_key=key,
        action=action,
    )


def plan_binarize(plan: Plan, layout: DataBinLayout, split: Split, name: str) -> Task:
    text = split.files[name]

    def action(context: TaskContext) -> TaskResult:
        lines, (counts,) = context.data_bin.add_split(split.name, {name: text})
        return TaskResult(lines, lines, figures=vars(counts))

    return plan.add(
        steps=("binarize",),
        split=split.name,
        languages=(name,),
        inputs=(text, Path(layout.dictionary(name))),
        outputs=tuple(map(Path, layout.data_files(split.name, name))),
        cache_key=(),
        action=action,
    )


def plan_survey(plan: Plan, split: Split) -> Task:
    """Its figures say, under `SPLIT LANGUAGE`, how many lines of a held-out set this split has."""
    languages = split.languages
    texts = tuple(split.files[language] for language in languages)
    others = [] if is_held_out(split.name) else [*filter(is_held_out, plan.splits)]
    sought = [
        {f"{other} {language}": plan.splits[other].files[language] for other in others}
        for language in languages
    ]
    output = plan.part(split.name, "measured", "json")

    def action(context: TaskContext) -> TaskResult:
        options = context.options
        blocks = [
            {key: read_all(path, options.reading) for key, path in side.items()} for side in sought
        ]
        stage = SurveyStage(tuple(b"".join(side.values()) for side in blocks), options.native)
        lines, survey = run(stage, texts, [], options)
        overlap = {
            key: _occurrences(block.split(b"\n"), found)
            for side, found in zip(blocks, survey.found, strict=True)
            for key, block in side.items()
        }
        histograms = dict(zip(languages, survey.lengths.histograms, strict=True))
        if len(languages) > 1:
            histograms[RATIOS] = survey.lengths.ratios
        result = TaskResult(lines, lines, figures=overlap, histograms=histograms)
        write_json(output, result)
        return result

    inputs = (*texts, *(path for side in sought for path in side.values()))
    return plan.add(
        steps=("measure",),
        split=split.name,
        languages=languages,
        inputs=inputs,
        outputs=(output,),
        cache_key=(languages, others),
        action=action,
    )


def _occurrences(lines: Sequence[bytes], found: set[bytes]) -> int:
    return sum(map(found.__contains__, lines))
