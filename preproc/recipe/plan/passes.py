"""Planning the passes that write a split's text.

Line-wise steps wait in their `Split` until something needs the text. `write_split` then fuses all
that wait into one pass. The first pass reads each corpus, and joins them if there are several.

Until lines are removed, the language pairs that share a text would all make the same of it. Only
the first then runs the steps, and the others copy its file.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from preproc.engine.jobs import concatenate
from preproc.files.reading.reader import BLOCK_BYTES
from preproc.files.writing.output import open_output
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.paths import READ
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.text.corpus_ranges import LimitedSpec


def write_split(plan: Plan, split: Split, languages: Iterable[str] = ()) -> None:
    """Bring `split.files` up to date with the split's steps, in these languages or else in all."""
    if not split.files:
        _plan_first_pass(plan, split)
    for language in languages or split.languages:
        if split.written[language] < len(split.steps[language]):
            _plan_later_pass(plan, split, language)


def next_files(plan: Plan, split: Split, names: Iterable[str], label: str) -> dict[Path, str]:
    """Point these languages, columns or streams of the split at their files after a step.

    Return the new files as a task's `texts`. The caller plans that task.
    """
    texts = {}
    for name in names:
        suffix = "" if name in split.streams else plan.paths.compression(split.name, label)
        split.files[name] = plan.paths.text(split.name, label, name, suffix=suffix)
        texts[split.files[name]] = name
    return texts


def _output_of_pass(plan: Plan, split: Split, language: str) -> Path:
    """Mark the side's steps as written, and return its new file, named after the last step."""
    steps = split.steps[language]
    split.written[language] = len(steps)
    (output,) = next_files(plan, split, [language], steps[-1].label if steps else READ)
    return output


def _plan_first_pass(plan: Plan, split: Split) -> None:
    corpora = split.provenance.corpora
    outputs = [_output_of_pass(plan, split, language) for language in split.languages]
    sides = [plan.paths.corpus_parts(output, len(corpora)) for output in outputs]
    readers = [
        _plan_reading(plan, split, place, parts)
        for place, parts in enumerate(zip(*sides, strict=True))
    ]
    split.provenance = replace(split.provenance, readers=(*readers,))
    if len(corpora) == 1:
        split.files |= corpora[0].extra_columns
        return
    for language, parts in zip(split.languages, sides, strict=True):
        _plan_joining(plan, split, language, parts)
    for joined, column in next_files(plan, split, split.columns, READ).items():
        blanks = plan.paths.corpus_parts(joined, len(corpora))
        parts = [
            corpus.extra_columns.get(column) or _plan_blank(plan, blank, column, reader)
            for corpus, blank, reader in zip(corpora, blanks, readers, strict=True)
        ]
        _plan_joining(plan, split, column, parts)


def _plan_reading(plan: Plan, split: Split, place: int, outputs: Sequence[Path]) -> Task:
    """Plan the first pass over the corpus at this place, with an output for each language."""
    corpus = split.provenance.corpora[place]
    texts = dict(zip(outputs, split.languages, strict=True))
    text_keys = {output: (split.text_keys(language)[place],) for output, language in texts.items()}
    if copy := _plan_copy(plan, split, texts, text_keys):
        texts = {output: texts[output] for output in outputs if output not in copy.outputs}
        if not texts:
            return copy
    sides = {language: split.steps_of(corpus, language) for language in texts.values()}
    every_step = [bound for steps in sides.values() for bound in steps]
    keys = [plan.contexts.cache_keys(steps, language) for language, steps in sides.items()]

    @plan.task(
        [f"{READ} {corpus.name}", *dict.fromkeys(bound.label for bound in every_step)],
        split.name,
        sides,
        inputs=[*corpus.inputs, *plan.contexts.learned_by(every_step)],
        texts=texts,
        key=(keys, plan.protected, corpus.cache_key),
        corpus=corpus.source,
    )
    def read(context: TaskContext) -> TaskResult:
        specs = [plan.contexts.specs(steps, language) for language, steps in sides.items()]
        # A side that is copied is read too, last, to find out if the sides' lengths differ.
        files = [corpus.files[language] for language in sides | corpus.files]
        return context.write_sides(files, specs, [*texts], reading=corpus.reading)

    return read


def _plan_copy(
    plan: Plan, split: Split, texts: Mapping[Path, str], text_keys: Mapping[Path, Hashable]
) -> Task | None:
    """Plan to copy those of the `texts` that another pair has made already, if there are any.

    `texts` has each output's language. An output that is no copy becomes the file that later
    pairs copy, by its entry in `text_keys`.
    """
    if not split.has_pair or split.provenance.selections:
        return None
    firsts = {output: plan.unfiltered.setdefault(text_keys[output], output) for output in texts}
    copies = {output: language for output, language in texts.items() if firsts[output] != output}
    if not copies:
        return None
    sources = [firsts[output] for output in copies]

    @plan.task(
        "copy shared text", split.name, copies.values(), inputs=sources, texts=copies, key="copy"
    )
    def copy(context: TaskContext) -> TaskResult:
        return context.write_sides(sources, [[]] * len(sources), [*copies])

    return copy


def _plan_blank(plan: Plan, output: Path, column: str, reader: Task) -> Path:
    """Plan and return a file of empty lines, in place of a column that a corpus lacks."""

    @plan.task("blank", reader.split, texts={output: column}, upstream=[reader], key="blank")
    def blank(context: TaskContext) -> TaskResult:
        lines = context.lines(reader)
        with open_output(output) as file:
            for done in range(0, lines, BLOCK_BYTES):
                file.write(b"\n" * min(BLOCK_BYTES, lines - done))
        return TaskResult(lines, lines)

    return output


def _plan_joining(plan: Plan, split: Split, name: str, parts: Sequence[Path]) -> None:
    """Plan the split's file of one language or column, from a part for each corpus."""
    output, readers = split.files[name], split.provenance.readers

    @plan.task("join", split.name, [name], inputs=parts, texts={output: name}, key="join")
    def join(context: TaskContext) -> TaskResult:
        concatenate(parts, output, context.options)
        return TaskResult(context.lines(*readers), context.lines(*readers))


def _plan_later_pass(plan: Plan, split: Split, language: str) -> None:
    """Plan one pass with all the steps that wait on this side."""
    steps, source = split.steps[language][split.written[language] :], split.files[language]
    output = _output_of_pass(plan, split, language)
    if _plan_copy(plan, split, {output: language}, {output: (*split.text_keys(language),)}):
        return
    scopes = [split.provenance.scope(bound.step.corpora) for bound in steps]

    @plan.task(
        [bound.label for bound in steps],
        split.name,
        [language],
        inputs=[source, *plan.contexts.learned_by(steps)],
        texts={output: language},
        key=(plan.contexts.cache_keys(steps, language), plan.protected),
        scopes=scopes if any(bound.step.corpora for bound in steps) else (),
    )
    def write(context: TaskContext) -> TaskResult:
        specs = [
            spec if all(scope.chosen) else LimitedSpec(spec, scope.ranges(context))
            for spec, scope in zip(plan.contexts.specs(steps, language), scopes, strict=True)
        ]
        return context.write_sides([source], [specs], [output])
