"""Planning the binarized files, and the report's measurements of each split."""

from collections.abc import Sequence
from pathlib import Path

from preproc.corpus.settings import is_held_out
from preproc.engine.runner import run
from preproc.files.reader import read_all
from preproc.files.versioned import write_json
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.survey import SurveyStage

# Key of the length ratios, which share the dict of histograms with the languages.
RATIOS = "length ratio"
# About two bytes for a token of five, and what the index has for each line.
ID_BYTES_PER_BYTE = 0.4
INDEX_BYTES = 12


def plan_binarize(plan: Plan, split: Split, name: str) -> Task:
    text, dictionary = split.files[name], Path(plan.layout.dictionary(name))
    binarizes, extent = plan.output.binarizes, plan.extents[text]
    if binarizes:
        title, outputs = "binarize", [*map(Path, plan.layout.data_files(split.name, name))]
        plan.extents[outputs[0]] = extent._replace(per_byte=extent.per_byte * ID_BYTES_PER_BYTE)
        plan.extents[outputs[1]] = extent._replace(per_byte=0, per_line=INDEX_BYTES)
    else:  # the report still wants the figures
        title, outputs = "count tokens", [plan.part(split.name, "tokens", name, "json")]
    foreign = [bound for bound in split.steps.get(name, ()) if bound.step.has_foreign_lexicon][-1:]
    inputs = text, dictionary, *plan.learned_by(foreign)

    @plan.task(title, split.name, [name], inputs=inputs, outputs=outputs, key=())
    def binarize(context: TaskContext) -> TaskResult:
        builder = context.data_bin
        lines, (counts,) = (
            builder.add_split(split.name, {name: text})
            if binarizes
            else builder.count_tokens({name: text})
        )
        for bound in foreign:
            # What a supplied model does not know is unknown, even where counting gave it an id.
            with_ids = context.data_bin.dictionaries[name].ids
            if unknown := {*bound.step.unknown_among(plan.step_context(bound, name), with_ids)}:
                words = context.word_counts([text]).items()
                counts.unknown += sum(times for word, times in words if word.decode() in unknown)
        result = TaskResult(lines, lines, figures=vars(counts))
        if not binarizes:
            write_json(outputs[0], result)
        return result

    return binarize


def plan_survey(plan: Plan, split: Split) -> Task:
    """Measure lengths. The figure `SPLIT LANGUAGE` counts the lines shared with a held-out set."""
    languages = split.languages
    texts = tuple(split.files[language] for language in languages)
    is_compared = plan.keep_overlap and not is_held_out(split.name)
    others = [*filter(is_held_out, plan.splits)] if is_compared else []
    sought = [_held_out_texts(plan, others, language) for language in languages]
    output = plan.part(split.name, "measured", "json")
    inputs = *texts, *(path for side in sought for paths in side.values() for path in paths)
    key = languages, others

    @plan.task("measure", split.name, languages, inputs=inputs, outputs=[output], key=key)
    def measure(context: TaskContext) -> TaskResult:
        options = context.options
        blocks = [
            {
                key: b"".join(read_all(it, options.reading) for it in own)
                for key, own in side.items()
            }
            for side in sought
        ]
        stage = SurveyStage(tuple(b"".join(side.values()) for side in blocks))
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


def _held_out_texts(plan: Plan, splits: Sequence[str], language: str) -> dict[str, Sequence[Path]]:
    """By `SPLIT LANGUAGE`. The sets of all pairs count as one."""
    own = (plan.splits[name] for name in splits if language in plan.splits[name].languages)
    texts: dict[str, dict[Path, None]] = {}
    for split in own:
        paths = plan.texts_of(split, language)
        texts.setdefault(f"{split.base} {language}", {}).update(dict.fromkeys(paths))
    return {key: [*paths] for key, paths in texts.items()}
