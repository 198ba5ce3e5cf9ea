"""Planning what is made of each finished split: its binarized files, and its measurements.

The survey measures its lines' lengths for the report. The sizes are its corpora's line counts,
from which the mixture is made.
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import add, sub
from pathlib import Path

from preproc.dataset.mixture import Mixture, MixturePart
from preproc.engine.runner import run
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.recipe.plan.texts import distinct_texts
from preproc.stages.survey import SurveyStage

# The key of the length ratios among a survey's histograms. The other keys are languages.
RATIOS = "length ratio"
# The keys of the sizes' `histograms`, each of which has a number of lines for each corpus.
KEPT, HELD_OUT, RECEIVED = "kept", "held out", "received"


def plan_binarize(plan: Plan, split: Split, name: str) -> Task:
    """Encode one language or stream. Without data-bin, tokens are only counted, for the report."""
    text, binarizes = split.files[name], plan.recipe.output.binarizes
    subword_steps = [bound for bound in split.steps.get(name, ()) if bound.makes_subwords][-1:]

    @plan.task(
        "binarize" if binarizes else "count tokens",
        split.name,
        [name],
        inputs=[text, plan.paths.dictionary(name), *plan.contexts.learned_by(subword_steps)],
        outputs=map(Path, plan.paths.layout.data_files(split.name, name)) if binarizes else (),
        result_file=None if binarizes else plan.paths.part(split.name, "tokens", name, "json"),
        key=(),
    )
    def binarize(context: TaskContext) -> TaskResult:
        builder = context.data_bin
        lines, (counts,) = (
            builder.add_split(split.name, {name: text})
            if binarizes
            else builder.count_tokens({name: text})
        )
        for bound in subword_steps:
            # A piece that the subword model lacks counts as unknown, even if the dictionary has it.
            step_context = plan.contexts.step_context(bound, name)
            with_ids = builder.dictionary(name).ids.keys()
            if unknown := with_ids & bound.subword_step.unknown_among(step_context, with_ids):
                words = context.word_counts([text]).items()
                counts.unknown += sum(times for word, times in words if word.decode() in unknown)
        return TaskResult(lines, lines, figures=vars(counts))

    return binarize


def plan_survey(plan: Plan, split: Split) -> Task:
    """Measure the lines' lengths and, with `keep_overlap`, the overlap with the held-out sets.

    A figure such as `valid de` counts the lines of that set and language which the split has too.
    """
    languages = split.languages
    texts = [split.files[language] for language in languages]
    is_compared = plan.recipe.keep_overlap and not split.is_held_out
    others = [name for name, other in plan.splits.items() if is_compared and other.is_held_out]
    # For each language, the held-out files to look for.
    sought = [_held_out_texts(plan, others, language) for language in languages]

    @plan.task(
        "measure",
        split.name,
        languages,
        inputs=[*texts, *(path for side in sought for paths in side.values() for path in paths)],
        result_file=plan.paths.part(split.name, "measured", "json"),
        key=(languages, others),
    )
    def measure(context: TaskContext) -> TaskResult:
        blocks = [
            {figure: b"".join(context.blocks(*paths)) for figure, paths in side.items()}
            for side in sought
        ]
        stage = SurveyStage(tuple(b"".join(side.values()) for side in blocks))
        lines, survey = run(stage, texts, [], context.options)
        overlap = {
            figure: sum(map(shared.__contains__, block.split(b"\n")))
            for side, shared in zip(blocks, survey.found, strict=True)
            for figure, block in side.items()
        }
        histograms = dict(zip(languages, survey.lengths.tolist(), strict=True))
        if len(languages) > 1:
            histograms[RATIOS] = survey.ratios.tolist()
        return TaskResult(lines, lines, figures=overlap, histograms=histograms)

    return measure


def _held_out_texts(plan: Plan, names: Sequence[str], language: str) -> dict[str, list[Path]]:
    """The named sets' files, under keys such as `valid de`. The sets of all pairs count as one."""
    sets = [plan.splits[name] for name in names if language in plan.splits[name].languages]
    return {
        f"{base} {language}": distinct_texts(
            plan, [held for held in sets if held.base == base], language
        )
        for base in dict.fromkeys(held.base for held in sets)
    }


def plan_sizes(plan: Plan, split: Split) -> Task:
    """Count the lines of each corpus that the split kept, held out and received."""
    provenance = split.provenance

    @plan.task(
        "count corpora",
        split.name,
        upstream=provenance.tasks,
        result_file=plan.paths.part(split.name, "sizes", "json"),
        key=provenance.cache_key,
    )
    def count(context: TaskContext) -> TaskResult:
        sizes = [*map(context.lines, provenance.readers)]
        held_out = received = [0] * len(sizes)
        for selection in provenance.selections:
            before, sizes = sizes, selection.sizes_after(sizes, context)
            if selection.is_hold_out and selection.keep:
                held_out, received = [0] * len(sizes), sizes
            elif selection.is_hold_out:
                held_out = [*map(add, held_out, map(sub, before, sizes))]
        return TaskResult(histograms={KEPT: sizes, HELD_OUT: held_out, RECEIVED: received})

    return count


def parts_of(split: Split, sizes: list[int]) -> list[MixturePart]:
    """A part for each corpus and direction of the split, given each corpus's number of lines.

    Corpora of the same name are numbered. An absolute path is cut short, as models log the names.
    """
    parts, start, names = [], 0, Counter[str]()
    for place, (corpus, lines) in enumerate(zip(split.provenance.corpora, sizes, strict=True)):
        name = (
            os.path.basename(corpus.short_name) if os.path.isabs(corpus.name) else corpus.short_name
        )
        names[name] += 1
        parts += [
            MixturePart(
                direction=direction,
                corpus=f"{name} ({names[name]})" if names[name] > 1 else name,
                start=start,
                lines=lines,
                weight=corpus.weight,
                tag=corpus.tag,
            )
            for direction in corpus.directions
            if place not in split.provenance.absent
        ]
        start += lines
    return parts


def mixture_of(plan: Plan, counts: Mapping[str, TaskResult]) -> Mixture:
    """The recipe's mixture, given the results of the tasks in `plan.sizes`, by split."""
    parts: dict[str, list[MixturePart]] = {}
    for name, result in counts.items():
        if split_parts := parts_of(plan.splits[name], result.histograms[KEPT]):
            parts.setdefault(plan.splits[name].base, []).extend(split_parts)
    for split_parts in parts.values():
        split_parts.sort(key=lambda part: plan.recipe.trained.index(part.direction))
    return Mixture(temperature=plan.temperature, parts=parts)
