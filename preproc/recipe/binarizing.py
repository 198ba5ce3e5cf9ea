"""Planning data-bin/, and the measuring of what went into it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.files.output import write_output
from preproc.files.reader import read_all
from preproc.files.versioned import write_json
from preproc.recipe.keys import nearest
from preproc.recipe.plan import Plan
from preproc.recipe.prepared import Layout
from preproc.recipe.splits import Split, spans_of
from preproc.recipe.staging import newest, staged
from preproc.recipe.syntax import span_vocabulary
from preproc.recipe.task import Bench, Facts, Task
from preproc.settings.corpora import is_held_out
from preproc.settings.recipe import BinarizeSettings
from preproc.stages.binarize import Side, binarize_split
from preproc.stages.survey import SurveyStage
from preproc.text.counts import read_counts
from preproc.text.dictionary import Dictionary

# No language has this name.
RATIOS = "length ratio"


def binarized(split: Split) -> list[str]:
    spans = [spans_of(language) for language in split.languages]
    return [*split.languages, *(name for name in spans if name in split.files)]


def plan_dictionaries(plan: Plan, layout: Layout, settings: BinarizeSettings) -> None:
    languages = plan.languages
    for language in settings.dictionaries:
        if language not in languages:
            raise PreprocError(f"unknown language {language!r}; {nearest(language, languages)}")
    if settings.joined_dictionary and len(set(settings.dictionaries.values())) > 1:
        raise PreprocError("a joined dictionary is one file, but `dictionaries` names two")
    for group in [languages] if settings.joined_dictionary else [(each,) for each in languages]:
        _plan_words(plan, layout, settings, group)
    for language in languages:
        if any(spans_of(language) in split.files for split in plan.splits.values()):
            _plan_spans(plan, layout, language)


def _plan_words(
    plan: Plan, layout: Layout, settings: BinarizeSettings, group: tuple[str, ...]
) -> None:
    if given := [settings.dictionaries[each] for each in group if each in settings.dictionaries]:
        dictionary = Dictionary.load(given[0])
        _add_dictionary(plan, layout, group, (given[0],), "copy", lambda bench: dictionary)
        return
    texts = plan.to_count(settings.learn_from, group)
    limits = settings.threshold, settings.size or -1

    def make(bench: Bench) -> Dictionary:
        return Dictionary.from_counts(bench.word_counts(texts).items(), *limits)

    _add_dictionary(plan, layout, group, texts, limits, make)


def _plan_spans(plan: Plan, layout: Layout, language: str) -> None:
    if spans_of(language) not in plan.splits["train"].files:
        raise PreprocError(f"{spans_of(language)} needs a dictionary; cut train into spans too")
    vocabulary = span_vocabulary(plan, language)

    def make(bench: Bench) -> Dictionary:
        return Dictionary.from_counts(read_counts(vocabulary))

    _add_dictionary(plan, layout, (spans_of(language),), (vocabulary,), "spans", make)


def _add_dictionary(
    plan: Plan,
    layout: Layout,
    names: tuple[str, ...],
    inputs: tuple[Path, ...],
    settings: object,
    make: Callable[[Bench], Dictionary],
) -> None:
    outputs = tuple(map(layout.dictionary, names))

    def action(bench: Bench) -> Facts:
        dictionary = make(bench)
        content = dictionary.to_bytes()
        for path in outputs:
            write_output(staged(path), content)
            bench.dictionaries[staged(path)] = dictionary
        return Facts(figures={"size": len(dictionary)})

    plan.add(Task(("dictionary",), None, names, inputs, outputs, settings, action))


def plan_binarize(plan: Plan, layout: Layout, split: Split, name: str) -> Task:
    inputs = text, dictionary = split.files[name], layout.dictionary(name)
    prefix = Path(layout.prefix(split.name, name))

    def action(bench: Bench) -> Facts:
        side = Side(bench.dictionary(newest(dictionary)))
        lines, (counts,) = binarize_split([text], [side], [str(staged(prefix))], bench.options)
        return Facts(lines, lines, figures={"tokens": counts.tokens, "unknown": counts.unknown})

    outputs = Path(f"{prefix}.bin"), Path(f"{prefix}.idx")
    return plan.add(Task(("binarize",), split.name, (name,), inputs, outputs, (), action))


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

    def action(bench: Bench) -> Facts:
        options = bench.options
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
        facts = Facts(lines, lines, figures=overlap, histograms=histograms)
        write_json(output, facts)
        return facts

    inputs = (*texts, *(path for side in sought for path in side.values()))
    settings = languages, others
    return plan.add(Task(("measure",), split.name, languages, inputs, (output,), settings, action))


def _occurrences(lines: Sequence[bytes], found: set[bytes]) -> int:
    return sum(map(found.__contains__, lines))
