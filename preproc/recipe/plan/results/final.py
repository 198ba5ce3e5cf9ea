"""Planning final/: the finished text for other tools, under names that no step changes."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from preproc.corpus.formats import format_named
from preproc.corpus.formats.interface import Columns, WriteRequest
from preproc.corpus.settings import kind_of
from preproc.dataset.builder import staged
from preproc.dataset.layout import dictionary_path
from preproc.engine.chunks import aligned_blocks
from preproc.engine.jobs import FileJob, Reporter, run_jobs
from preproc.files.paths import NamedPath, StrPath
from preproc.files.reading import ReadOptions
from preproc.files.reading.source import open_sources
from preproc.files.writing.output import write_output
from preproc.native.scan import count_lines
from preproc.recipe import toolkits
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.results.final_sets import FinalSet, plan_final_sets
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.workdir import FINAL

TABLE_FORMATS = "parquet", "jsonl"


def plan_final(plan: Plan) -> None:
    """The tasks write to `staged` paths, as those of data-bin/ do, and the run publishes them."""
    formats = plan.recipe.output.formats
    if {*formats} == {"data-bin"}:
        return
    sets = plan_final_sets(plan)
    if "text" in formats:
        for split in sets:
            for name in split.files:
                _plan_text(plan, split, name)
        _plan_toolkits(plan, sets)
    if tables := [format for format in TABLE_FORMATS if format in formats]:
        for format in tables:
            format_named(format)  # so that a missing extra is reported before any work
            for split in sets:
                _plan_table(plan, split, sets, format)
        _plan_card(plan, tables[0], sets)  # `datasets` takes one format for a folder
    if plan.recipe.output.binarizes:
        for language in plan.languages:
            name = dictionary_path("", language)
            _plan_from_dictionary(plan, name, language, Dictionary.to_bytes)


def _plan_text(plan: Plan, split: FinalSet, name: str) -> None:
    source, output = split.files[name], plan.paths.final / f"{split.name}.{name}"

    @plan.task("write text", split.name, [name], inputs=[source], texts={output: name}, key="text")
    def copy(context: TaskContext) -> TaskResult:
        return context.write_sides([source], [[]], [staged(output)])


def _plan_from_dictionary(
    plan: Plan, name: str, language: str, make: Callable[[Dictionary], bytes]
) -> None:
    """Plan the file final/NAME, which `make` derives from the language's dictionary."""
    inputs, output = [plan.paths.dictionary(language)], plan.paths.final / name

    @plan.task(f"write {name}", inputs=inputs, outputs=[output], key=name)
    def write(context: TaskContext) -> None:
        write_output(staged(output), make(context.data_bin.dictionary(language)))


def _plan_toolkits(plan: Plan, sets: Sequence[FinalSet]) -> None:
    for language in plan.languages:
        for toolkit in toolkits.VOCABULARIES:
            make = partial(toolkits.vocabulary, toolkit)
            _plan_from_dictionary(plan, toolkits.vocabulary_name(toolkit, language), language, make)
    # A toolkit takes one pair of files, which several directions have only if they are mixed.
    train = next((split for split in sets if split.name == "train"), None)
    if train and len(train.sides) > 1:
        names = (
            split.name
            for split in sets
            if kind_of(split.name) == "valid" and [*split.sides] == [*train.sides]
        )
        files = toolkits.ToolkitFiles(train.sides, min(names, default=None))
        _plan_configuration(plan, "marian.yml", toolkits.marian_configuration(plan.recipe, files))
        _plan_configuration(plan, "eole.yaml", toolkits.eole_configuration(plan.recipe, files))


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
    is_edited = old not in (b"", content, signed(old[: old.rfind(b"\n", 0, -1) + 1]))
    write_output(staged(output), old if is_edited else signed(content))
    warning = f"{FINAL}/{output.name} was edited, and stays; delete it to get one for this recipe"
    return TaskResult(warnings=[warning] if is_edited else [])


def _plan_table(plan: Plan, split: FinalSet, sets: Sequence[FinalSet], format: str) -> None:
    """Plan a JSONL or Parquet file. `datasets` wants equal columns in splits of equal languages."""
    languages, ids = (*split.sides,), plan.recipe.output.ids
    alike = (other for other in sets if (*other.sides,) == languages)
    extra = (*dict.fromkeys(name for other in alike for name in other.columns),)
    sources = {name: split.files[name] for name in (*languages, *split.columns)}
    with_ids = [*split.sides.values()] if ids else []
    inputs = [*sources.values(), *map(plan.paths.dictionary, with_ids)]
    output, key = plan.paths.final / f"{split.name}.{format}", (format, [*sources], extra, ids)

    @plan.task(f"write {format}", split.name, languages, inputs=inputs, outputs=[output], key=key)
    def write(context: TaskContext) -> None:
        options = context.options
        dictionaries = tuple(map(context.data_bin.dictionary, with_ids))
        request = WriteRequest(languages, extra, dictionaries)
        files = {name: NamedPath.absolute(path) for name, path in sources.items()}
        target = NamedPath.absolute(staged(output))
        work = partial(
            _write_table, format, files, target, request=request, reading=options.reading
        )
        run_jobs(f"write {format}", [FileJob.reading([*files.values()], work)], options)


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
    output = plan.paths.final / "README.md"
    languages = {split.name: (*split.sides,) for split in sets}
    counters = {split.name: split.counter for split in sets}

    @plan.task(
        "write README.md", upstream=counters.values(), outputs=[output], key=(format, languages)
    )
    def write(context: TaskContext) -> TaskResult:
        # `datasets` refuses a split that has no rows.
        filled = {name: sides for name, sides in languages.items() if context.lines(counters[name])}
        card = toolkits.dataset_card(plan.languages, format, filled)
        return _write_unless_edited(output, card.encode())
