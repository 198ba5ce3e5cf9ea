"""Planning final/: the finished text for other tools, under names that no step changes.

Each split first becomes one or more `FinalSet`s: with its tags, by direction or mixed into one.
Each set is then written in the recipe's formats.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from preproc.corpus.formats import format_named
from preproc.corpus.formats.interface import Columns, WriteRequest
from preproc.corpus.settings import kind_of
from preproc.dataset.builder import staged
from preproc.dataset.layout import dictionary_path
from preproc.dataset.mixture import Direction, draws_of
from preproc.engine.chunks import aligned_blocks
from preproc.engine.jobs import FileJob, Reporter, run_jobs
from preproc.errors import PreprocError
from preproc.files.paths import NamedPath, StrPath
from preproc.files.reading import ReadOptions
from preproc.files.reading.source import open_sources
from preproc.files.writing.output import write_output
from preproc.native.scan import count_lines
from preproc.recipe import toolkits
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.results.binarize import parts_of
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.mixing import MixedRange, write_mixed
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.workdir import FINAL


@dataclass(frozen=True)
class FinalSet:
    """The files that become one split in final/, such as `train` or `valid.en-de`."""

    name: str
    # Each side's name, such as `de` or `source`, with the language whose dictionary it uses.
    sides: dict[str, str]
    columns: tuple[str, ...]
    # The file of each side, span stream and column.
    files: dict[str, Path]
    # A task whose `lines_out` is the number of lines.
    counter: Task


def plan_final(plan: Plan) -> None:
    """Plan the files of final/. Their tasks write to `staged` paths, which the run publishes."""
    formats = plan.recipe.output.formats
    if {*formats} == {"data-bin"}:
        return
    sets = _plan_sets(plan)
    if "text" in formats:
        for final_set in sets:
            for name in final_set.files:
                _plan_text(plan, final_set, name)
        _plan_toolkits(plan, sets)
    if tables := [format for format in ("parquet", "jsonl") if format in formats]:
        for format in tables:
            format_named(format)  # so that a missing extra is reported before any work
            for final_set in sets:
                _plan_table(plan, final_set, sets, format)
        _plan_card(plan, tables[0], sets)  # `datasets` takes one format for a folder
    if plan.recipe.output.binarizes:
        for language in plan.languages:
            _plan_from_dictionary(
                plan, dictionary_path("", language), language, Dictionary.to_bytes
            )


def _plan_sets(plan: Plan) -> list[FinalSet]:
    """Return the sets. A split without tags or a language pair in its name is used as it is."""
    recipe, train = plan.recipe, plan.splits.select(["train"])
    has_several = len(recipe.trained) > 1
    is_weighted = any(corpus.weight != 1 for corpus in plan.splits.corpora("train")) or (
        plan.temperature > 1 and has_several
    )
    is_mixed = is_weighted if recipe.output.mixed is None else recipe.output.mixed
    sets = [_plan_joining(plan, "train", train, recipe.trained, is_epoch=True)] if is_mixed else []
    splits = [split for split in plan.splits.values() if not (is_mixed and split.base == "train")]
    if is_mixed and has_several:  # a toolkit validates on one pair of files
        for name in dict.fromkeys(split.base for split in splits if split.kind == "valid"):
            pairs = [split for split in splits if split.base == name]
            sets.append(_plan_joining(plan, name, pairs, recipe.trained))
    for split in splits:
        corpora = split.provenance.present
        if split.has_pair or any(corpus.tag for corpus in corpora):
            for direction in dict.fromkeys(chain(*(corpus.directions for corpus in corpora))):
                name = f"{split.base}.{direction}" if has_several else split.base
                sets.append(_plan_joining(plan, name, [split], [direction]))
        else:
            sets.append(
                FinalSet(
                    name=split.name,
                    sides={language: language for language in split.languages},
                    columns=split.columns,
                    files={name: split.files[name] for name in (*split.binarized, *split.columns)},
                    counter=plan.binarizers[split.name, split.languages[0]],
                )
            )
    return sets


def _plan_joining(
    plan: Plan,
    name: str,
    splits: Sequence[Split],
    directions: Sequence[Direction],
    *,
    is_epoch: bool = False,
) -> FinalSet:
    """Make one text of the splits' corpora in these directions, with tags before the sources.

    An epoch is weighted and shuffled. Otherwise the text has each line once, in order.
    """
    corpora = [corpus for split in splits for corpus in split.provenance.corpora]
    columns = (*dict.fromkeys(column for split in splits for column in split.columns),)
    # The sides of the first direction. Their dictionaries serve the other directions too.
    first_sides = next(
        _sides(split, direction)
        for split in splits
        for corpus in split.provenance.corpora
        for direction in corpus.directions
        if direction in directions
    )
    sides = ["source", "target"] if len(directions) > 1 else first_sides
    if taken := {*sides} & {*columns}:
        raise PreprocError(
            f"a mixed text has a side called {min(taken)}; rename that further column"
        )
    files = {side: plan.paths.part(name, "final", side) for side in (*sides, *columns)}
    inputs = [path for split in splits for path in split.files.values()]
    # The task also needs to know where each corpus ends.
    inputs += [plan.sizes[split.name].outputs[0] for split in splits if plan.sizes]
    weights = [plan.temperature, *(corpus.weight for corpus in corpora)] if is_epoch else []
    target_tags = plan.recipe.target_tags
    uses = [(corpus.directions, corpus.tag) for corpus in corpora]

    @plan.task(
        "mix" if is_epoch else "add tags",
        name,
        inputs=inputs,
        texts={path: side for side, path in files.items()},
        key=((uses, directions, target_tags, weights), [*files]),
    )
    def write(context: TaskContext) -> TaskResult:
        parts = [
            (split, part)
            for split in splits
            for part in parts_of(split, split.provenance.sizes(context))
            if part.direction in directions
        ]
        lines = [part.lines for _, part in parts]
        draws = draws_of([part for _, part in parts], plan.temperature) if is_epoch else lines
        ranges = [
            MixedRange(
                files=tuple(
                    NamedPath.absolute(split.files[side]) if side in split.files else None
                    for side in (*_sides(split, part.direction), *columns)
                ),
                lines=range(part.start, part.start + part.lines),
                draws=count,
                tags=(*filter(None, (target_tags.get(part.direction.target), part.tag)),),
            )
            for (split, part), count in zip(parts, draws, strict=True)
        ]
        outputs = [*map(NamedPath.absolute, files.values())]
        scratch = plan.paths.scratch.absolute() if is_epoch else None
        mix = partial(write_mixed, ranges, outputs, context.options.reading, scratch)
        run_jobs("mix", [FileJob.reading(inputs, mix)], context.options)
        return TaskResult(sum(lines), sum(draws))

    languages = {
        side: language
        for side, language in zip(sides, first_sides, strict=True)
        if language in plan.languages
    }
    return FinalSet(name, languages, columns, files, write)


def _sides(split: Split, direction: Direction) -> list[str]:
    """The split's languages and any span stream, with the direction's source first."""
    return sorted(split.binarized, key=lambda name: name != direction.source)


def _plan_text(plan: Plan, final_set: FinalSet, name: str) -> None:
    source, output = final_set.files[name], plan.paths.final / f"{final_set.name}.{name}"

    @plan.task(
        "write text", final_set.name, [name], inputs=[source], texts={output: name}, key="text"
    )
    def copy(context: TaskContext) -> TaskResult:
        return context.write_sides([source], [[]], [staged(output)])


def _plan_from_dictionary(
    plan: Plan, name: str, language: str, make: Callable[[Dictionary], bytes]
) -> None:
    """Plan the file final/NAME, which `make` derives from the language's dictionary."""
    output = plan.paths.final / name

    @plan.task(
        f"write {name}", inputs=[plan.paths.dictionary(language)], outputs=[output], key=name
    )
    def write(context: TaskContext) -> None:
        write_output(staged(output), make(context.data_bin.dictionary(language)))


def _plan_toolkits(plan: Plan, sets: Sequence[FinalSet]) -> None:
    """Plan the vocabularies and the configurations for Marian and Eole."""
    for language in plan.languages:
        for toolkit in toolkits.VOCABULARIES:
            make = partial(toolkits.vocabulary, toolkit)
            _plan_from_dictionary(plan, toolkits.vocabulary_name(toolkit, language), language, make)
    # A toolkit takes one pair of files, which several directions have only if they are mixed.
    train = next((final_set for final_set in sets if final_set.name == "train"), None)
    if train and len(train.sides) > 1:
        names = (
            final_set.name
            for final_set in sets
            if kind_of(final_set.name) == "valid" and [*final_set.sides] == [*train.sides]
        )
        valid = min(names, default=None)
        _plan_configuration(
            plan, "marian.yml", toolkits.marian_configuration(plan.recipe, train.sides, valid)
        )
        _plan_configuration(
            plan, "eole.yaml", toolkits.eole_configuration(plan.recipe, train.sides, valid)
        )


def _plan_configuration(plan: Plan, name: str, content: str) -> None:
    @plan.task(f"write {name}", outputs=[plan.paths.final / name], key=content)
    def write(context: TaskContext) -> TaskResult:
        return _write_unless_edited(plan.paths.final / name, content.encode())


def _write_unless_edited(output: Path, content: bytes) -> TaskResult:
    """Write a file that the user may edit. A checksum in its last line shows if they have."""
    comment = "<!-- {} -->\n" if output.suffix == ".md" else "# {}\n"

    def signed(text: bytes) -> bytes:
        remark = f"Once edited, this file is not written again. Checksum: {zlib.crc32(text):08x}"
        return text + comment.format(remark).encode()

    old = output.read_bytes() if output.is_file() and not output.is_symlink() else b""
    is_signed = old == signed(old[: old.rfind(b"\n", 0, -1) + 1])
    # Release 0.2.0 wrote no checksum, and this remark.
    unsigned = old.replace(b"# preproc writes this file again, so edit a copy.\n", b"")
    is_edited = not is_signed and unsigned not in (b"", content)
    write_output(staged(output), old if is_edited else signed(content))
    warning = f"{FINAL}/{output.name} was edited, and stays; delete it to get one for this recipe"
    return TaskResult(warnings=[warning] if is_edited else [])


def _plan_table(plan: Plan, final_set: FinalSet, sets: Sequence[FinalSet], format: str) -> None:
    """Plan a JSONL or Parquet file.

    Hugging Face's `datasets` wants the same columns in all splits that have the same languages.
    """
    languages, ids = (*final_set.sides,), plan.recipe.output.ids
    alike = (other for other in sets if (*other.sides,) == languages)
    extra = (*dict.fromkeys(name for other in alike for name in other.columns),)
    sources = {name: final_set.files[name] for name in (*languages, *final_set.columns)}
    with_ids = [*final_set.sides.values()] if ids else []
    output = plan.paths.final / f"{final_set.name}.{format}"

    @plan.task(
        f"write {format}",
        final_set.name,
        languages,
        inputs=[*sources.values(), *map(plan.paths.dictionary, with_ids)],
        outputs=[output],
        key=(format, [*sources], extra, ids),
    )
    def write(context: TaskContext) -> None:
        request = WriteRequest(languages, extra, tuple(map(context.data_bin.dictionary, with_ids)))
        files = {name: NamedPath.absolute(path) for name, path in sources.items()}
        target = NamedPath.absolute(staged(output))
        work = partial(
            _write_table, format, files, target, request=request, reading=context.options.reading
        )
        run_jobs(f"write {format}", [FileJob.reading([*files.values()], work)], context.options)


def _write_table(
    format: str,
    files: Mapping[str, StrPath],
    output: StrPath,
    report: Reporter,
    *,
    request: WriteRequest,
    reading: ReadOptions,
) -> None:
    def blocks() -> Iterator[Columns]:
        with open_sources([*files.values()], reading) as sources:
            for texts in aligned_blocks(sources):
                columns, blank = dict(zip(files, texts, strict=True)), b"\n" * count_lines(texts[0])
                yield [
                    columns.get(name, blank)
                    for name in (*request.languages, *request.extra_columns)
                ]
                report(sum(source.bytes_read for source in sources))

    format_named(format).write(output, blocks, request)


def _plan_card(plan: Plan, format: str, sets: Sequence[FinalSet]) -> None:
    """Plan final/README.md, the card that tells `datasets` which files are which splits."""
    output = plan.paths.final / "README.md"
    languages = {final_set.name: (*final_set.sides,) for final_set in sets}

    @plan.task(
        "write README.md",
        upstream=[final_set.counter for final_set in sets],
        outputs=[output],
        key=(format, languages),
    )
    def write(context: TaskContext) -> TaskResult:
        # `datasets` refuses a split that has no rows.
        filled = {
            final_set.name: languages[final_set.name]
            for final_set in sets
            if context.lines(final_set.counter)
        }
        card = toolkits.dataset_card(plan.languages, format, filled)
        return _write_unless_edited(output, card.encode())
