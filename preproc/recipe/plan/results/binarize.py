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
from preproc.recipe.plan.texts import distinct_texts
from preproc.stages.survey import SurveyStage

# Key of the length ratios, which share the dict of histograms with the languages.
RATIOS = "length ratio"


def plan_binarize(plan: Plan, split: Split, name: str) -> Task:
    text, dictionary = split.files[name], Path(plan.paths.layout.dictionary(name))
    binarizes = plan.recipe.output.binarizes
    if binarizes:
        title, outputs = "binarize", [*map(Path, plan.paths.layout.data_files(split.name, name))]
    else:  # the report still wants the figures
        title, outputs = "count tokens", [plan.paths.part(split.name, "tokens", name, "json")]
    splitting = [bound for bound in split.steps.get(name, ()) if bound.makes_subwords][-1:]
    inputs = text, dictionary, *plan.contexts.learned_by(splitting)

    @plan.task(title, split.name, [name], inputs=inputs, outputs=outputs, key=())
    def binarize(context: TaskContext) -> TaskResult:
        builder = context.data_bin
        lines, (counts,) = (
            builder.add_split(split.name, {name: text})
            if binarizes
            else builder.count_tokens({name: text})
        )
        for bound in splitting:
            # What the step does not know is unknown, even where counting gave it an id.
            with_ids = context.data_bin.dictionaries[name].ids
            step_context = plan.contexts.step_context(bound, name)
            if unknown := {*bound.subword_step.unknown_among(step_context, with_ids)}:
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
    is_compared = plan.recipe.keep_overlap and not is_held_out(split.name)
    others = [*filter(is_held_out, plan.splits)] if is_compared else []
    sought = [_held_out_texts(plan, others, language) for language in languages]
    output = plan.paths.part(split.name, "measured", "json")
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
    chosen = [plan.splits[name] for name in splits if language in plan.splits[name].languages]
    return {
        f"{base} {language}": distinct_texts(
            plan, [it for it in chosen if it.base == base], language
        )
        for base in dict.fromkeys(split.base for split in chosen)
    }
