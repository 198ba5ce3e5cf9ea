"""Planning the files of data-bin/, and the report's measurements of each split."""

from pathlib import Path

from preproc.corpus.settings import is_held_out
from preproc.dataset.layout import read_dictionary
from preproc.engine.runner import run
from preproc.errors import PreprocError, check_known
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


def plan_dictionaries(plan: Plan, settings: BinarizeSettings) -> None:
    languages = plan.languages
    check_known(settings.dictionaries, languages, "language")
    if settings.joined_dictionary and len(set(settings.dictionaries.values())) > 1:
        raise PreprocError("a joined dictionary is one file, but `dictionaries` names two")
    for group in [languages] if settings.joined_dictionary else [(each,) for each in languages]:
        _plan_words(plan, settings, group)
    for name in dict.fromkeys(name for each in plan.splits.values() for name in each.binarized):
        if name not in languages:
            _plan_stream(plan, name)


def _plan_words(plan: Plan, settings: BinarizeSettings, group: tuple[str, ...]) -> None:
    paths = [settings.dictionaries[each] for each in group if each in settings.dictionaries][:1]
    given = [*map(read_dictionary, paths)]
    inputs = paths or plan.to_count(settings.learn_from, group)
    outputs = [Path(plan.layout.dictionary(name)) for name in group]
    limits = settings.threshold, settings.size or -1
    key = "copy" if given else limits

    @plan.task("dictionary", None, group, inputs=inputs, outputs=outputs, key=key)
    def make(context: TaskContext) -> TaskResult:
        (made,) = given or [Dictionary.from_counts(context.word_counts(inputs).items(), *limits)]
        for name in group:
            context.data_bin.add_dictionary(name, made)
        return TaskResult(figures={"size": len(made)})


def _plan_stream(plan: Plan, name: str) -> None:
    if not (stream := plan.splits["train"].streams.get(name)):
        raise PreprocError(f"{name} needs a dictionary, so its step must apply to train too")
    counts, kind = stream_counts(plan, name), stream.step.stream
    output = Path(plan.layout.dictionary(name))

    @plan.task("dictionary", None, [name], inputs=[counts], outputs=[output], key=kind)
    def make(context: TaskContext) -> TaskResult:
        made = Dictionary.from_counts(parse_file(counts, parse_counts))
        context.data_bin.add_dictionary(name, made)
        return TaskResult(figures={"size": len(made)})


def plan_binarize(plan: Plan, split: Split, name: str) -> Task:
    inputs = text, _ = split.files[name], Path(plan.layout.dictionary(name))
    outputs = map(Path, plan.layout.data_files(split.name, name))

    @plan.task("binarize", split.name, [name], inputs=inputs, outputs=outputs, key=())
    def binarize(context: TaskContext) -> TaskResult:
        lines, (counts,) = context.data_bin.add_split(split.name, {name: text})
        return TaskResult(lines, lines, figures=vars(counts))

    return binarize


def plan_survey(plan: Plan, split: Split) -> Task:
    """Measure lengths. The figure `SPLIT LANGUAGE` counts the lines shared with a held-out set."""
    languages = split.languages
    texts = tuple(split.files[language] for language in languages)
    others = [] if is_held_out(split.name) else [*filter(is_held_out, plan.splits)]
    sought = [
        {f"{other} {language}": plan.splits[other].files[language] for other in others}
        for language in languages
    ]
    output = plan.part(split.name, "measured", "json")
    inputs = *texts, *(path for side in sought for path in side.values())
    key = languages, others

    @plan.task("measure", split.name, languages, inputs=inputs, outputs=[output], key=key)
    def measure(context: TaskContext) -> TaskResult:
        options = context.options
        blocks = [
            {key: read_all(path, options.reading) for key, path in side.items()} for side in sought
        ]
        stage = SurveyStage(tuple(b"".join(side.values()) for side in blocks), options.native)
        lines, survey = run(stage, texts, [], options)
        overlap = {
            key: sum(map(found.__contains__, block.split(b"\n")))
            for side, found in zip(blocks, survey.found, strict=True)
            for key, block in side.items()
        }
        histograms = dict(zip(languages, survey.lengths.histograms, strict=True))
        if len(languages) > 1:
            histograms[RATIOS] = survey.lengths.ratios
        result = TaskResult(lines, lines, figures=overlap, histograms=histograms)
        write_json(output, result)
        return result

    return measure
