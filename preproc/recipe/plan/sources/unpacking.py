"""Planning the tasks that write a corpus as plain lines: its unpacking, and its transforms.

Both also record the source's row of each line, and the units that gave no pair.
"""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, groupby, islice
from operator import itemgetter
from pathlib import Path

from preproc import messages
from preproc.corpus.account import SectionAccount, check_corpus, listing_of, rejected_in, runs_of
from preproc.corpus.formats import format_named
from preproc.corpus.locate import CorpusFiles
from preproc.corpus.settings import is_held_out, without_pair
from preproc.corpus.unpack import REJECTED, ROWS, remove_tar_shards, sections_of, unpack
from preproc.engine.jobs import concatenate
from preproc.files.fingerprint import digest_of
from preproc.files.reading import ReadOptions
from preproc.files.stored.versioned import write_json
from preproc.files.writing.atomic import atomic_write
from preproc.recipe.corpus_transforms.interface import CorpusTransform, TransformJob, WayBack
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.provenance import (
    CorpusLines,
    RowFinder,
    StoredAccount,
    UnpackedFiles,
)
from preproc.recipe.plan.task import Task, TaskContext, TaskResult

# Raise this when a fix changes what a reader gives, so that the cache unpacks again.
READERS_REVISION = 2
ROWS_AT_ONCE = 1 << 13


def plan_unpacking(plan: Plan, corpus: CorpusFiles, split: str, number: int) -> CorpusLines:
    """Plan the task that writes a corpus as lines. `number` is its place in the split, from 1."""
    paths, stem = plan.paths, f"{split}.{number}.unpacked"
    has_references = format_named(corpus.format).has_references and is_held_out(split)
    request, suffix = replace(corpus.request, references=has_references), paths.compression(split)
    corpus = replace(corpus, request=request, unpacked_suffix=suffix)
    sides = {name: paths.part(stem, name, suffix=suffix) for name in request.languages}
    extra = {name: paths.part(stem, name, suffix=suffix) for name in request.extra_columns}
    references = [paths.part(stem, "references", "tsv")] if has_references else []
    record = UnpackedFiles.named(paths.part(stem))
    shards = [corpus.shard_name(path) for shard in corpus.shards for path in shard]
    members = [path.member for path in corpus.shards[0]]

    @plan.task(
        f"unpack {corpus.name}",
        split,
        request.languages,
        inputs=[*corpus.inputs, *(path.file for path in corpus.series_start)],
        texts={path: name for name, path in (sides | extra).items()},
        outputs=[*references, *record],
        key=(READERS_REVISION, corpus.format, request, shards, members),
        corpus=corpus,
    )
    def task(context: TaskContext) -> TaskResult:
        return _unpack(plan, task, context, [*task.texts, *references], record)

    plan.unpackings[task] = corpus
    return CorpusLines(
        source=corpus,
        files={**sides},
        inputs=(*sides.values(),),
        reading=ReadOptions("utf-8", max_line_bytes=request.reading.max_line_bytes),
        unpacking=task,
        unpacked=record,
        extra_columns=extra,
        references=next(iter(references), None),
    )


def _unpack(
    plan: Plan, task: Task, context: TaskContext, columns: Sequence[Path], record: UnpackedFiles
) -> TaskResult:
    """Unpack a corpus's sections into scratch space, and join them into `columns` and `record`.

    The first such task of a run unpacks the later ones' sections too, to keep the workers busy.
    It leaves out a corpus whose download is a later task.
    """
    options, corpora = context.source_options, plan.unpackings
    is_first = context.done.isdisjoint(corpora)
    ahead = (
        corpora[other]
        for other in corpora
        if is_first and other is not task and all(map(Path.is_file, other.inputs))
        if context.is_pending(other)
    )
    sections, *later = sections_of([corpora[task], *ahead], plan.paths.scratch, options)
    accounts = unpack([*chain(sections, *later)], options)[: len(sections)]
    findings = check_corpus(corpora[task], accounts)
    for note in findings.notes:
        messages.note(note)
    parts = [
        [*section.columns, section.folder.file(ROWS), section.folder.file(REJECTED)]
        for section in sections
    ]
    for output, *pieces in zip([*columns, record.rows, record.rejected], *parts, strict=True):
        if len(pieces) == 1:
            os.replace(pieces[0], output)
        else:
            concatenate(pieces, output, options)
    write_json(record.account, StoredAccount(sections=accounts))
    for section in sections:
        section.folder.remove()
    remove_tar_shards(corpora[task], plan.paths.scratch)
    pairs, counts = sum(account.pairs for account in accounts), rejected_in(accounts)
    tags = findings.formatting_tags
    figures = {"formatting_tags_left_out": tags} if tags else {}
    units = pairs + sum(counts.values())
    return TaskResult(units, pairs, counts, figures=figures, warnings=findings.warnings)


def plan_transform(
    plan: Plan, corpus: CorpusLines, transform: CorpusTransform, split: str
) -> CorpusLines:
    """Plan the transform on the corpus. Return the transformed corpus."""
    stem, keeps_rows = _stem(plan, corpus, transform, split), transform.keeps_rows
    # A slow task reads a copy, so that it is not redone when only the way of reading changes.
    # A held-out set's copy is compared with the training text.
    is_copied = transform.is_slow or is_held_out(split)
    copies = {name: plan.paths.part(stem, name) for name in corpus.files if is_copied}
    if is_copied:
        _plan_copy(plan, corpus, copies, split)
    inputs = corpus.files | copies | ({} if keeps_rows else corpus.extra_columns)
    suffix = "" if transform.is_slow else plan.paths.compression(split)
    renewed = () if keeps_rows else inputs
    outputs = {name: plan.paths.part(stem, "new", name, suffix=suffix) for name in renewed}
    outputs |= {name: plan.paths.part(stem, name) for name in transform.new_columns}
    columns = copies | corpus.extra_columns | outputs
    files = {name: path for name, path in columns.items() if name in plan.languages}
    record = UnpackedFiles.named(plan.paths.part(stem))
    sides = copies.values() or corpus.inputs
    rewritten = () if keeps_rows else (*corpus.extra_columns.values(), *(corpus.unpacked or ()))
    key = transform.cache_key if keeps_rows else (transform.cache_key, corpus.name)

    @plan.task(
        f"{transform.title} {corpus.name}",
        split,
        files,
        inputs=[*sides, *transform.dependencies, *rewritten],
        texts={path: name for name, path in outputs.items()},
        outputs=() if keeps_rows else record,
        key=key if is_copied else (key, corpus.cache_key),
        corpus=None if is_copied else corpus.source,
    )
    def task(context: TaskContext) -> TaskResult:
        options = context.options if is_copied else replace(context.options, reading=corpus.reading)
        way_back = transform.run(
            TransformJob(inputs, outputs, options, plan.contexts.device, plan.paths.scratch)
        )
        if keeps_rows:
            lines, rejected = sum(1 for _ in way_back.origins), {}
        else:
            sections = _write_record(corpus, way_back, record)
            lines, rejected = sum(section.pairs for section in sections), rejected_in(sections)
        figures = {**way_back.figures}
        return TaskResult(lines + sum(rejected.values()), lines, rejected, figures=figures)

    transformed = replace(
        corpus,
        files={**files},
        inputs=(*files.values(),),
        reading=ReadOptions("utf-8", max_line_bytes=corpus.reading.max_line_bytes),
        extra_columns={name: path for name, path in columns.items() if name not in files},
        synthetic=next((name for name in files if name not in corpus.files), corpus.synthetic),
        is_costly=transform.is_slow,
    )
    if keeps_rows:
        return transformed
    return replace(
        transformed,
        unpacking=task,
        unpacked=record,
        references=None,
        has_new_rows=True,
        earlier_rows=copies,
    )


def _plan_copy(plan: Plan, corpus: CorpusLines, copies: dict[str, Path], split: str) -> None:
    """Plan a file of plain UTF-8 for each of the corpus's languages."""

    @plan.task(
        f"copy {corpus.name}",
        split,
        copies,
        inputs=corpus.inputs,
        texts={path: language for language, path in copies.items()},
        corpus=corpus.source,
        key=corpus.cache_key,
    )
    def copy(context: TaskContext) -> TaskResult:
        sides, unchanged = [*corpus.files.values()], [()] * len(copies)
        return context.write_sides(sides, unchanged, [*copies.values()], reading=corpus.reading)


def _stem(plan: Plan, corpus: CorpusLines, transform: CorpusTransform, split: str) -> str:
    """An unused stem for the files' names, which stays if the corpus moves within the recipe."""
    source, taken = corpus.source, plan.writers.keys()
    names = [
        str(path) if path.shown else os.path.relpath(str(path), source.folder)
        for path in chain(*source.shards)
    ]
    identity = names, source.request.skip, source.request.limit, *transform.new_columns
    stems = (
        f"{without_pair(split)}.{transform.label}.{digest_of(*identity, number)[:12]}"
        for number in count()
    )
    return next(
        stem
        for stem in stems
        if taken.isdisjoint(plan.paths.part(stem, name) for name in corpus.files)
        and taken.isdisjoint(UnpackedFiles.named(plan.paths.part(stem)))
    )


def _write_record(
    corpus: CorpusLines, way_back: WayBack, record: UnpackedFiles
) -> list[SectionAccount]:
    """Record rows and rejections as if a reader had made the new lines. Return the account.

    The rejections of the reader that came before carry over, as sections without pairs.
    """
    earlier = corpus.unpacked
    sections = [replace(section, pairs=0) for section, _ in earlier.sections()] if earlier else []
    with atomic_write(record.rejected) as listing:
        listing.write(earlier.rejected.read_bytes() if earlier else b"")
        place_of = RowFinder(corpus).place_of
        for shard, group in groupby(way_back.rejected, lambda unit: place_of(unit.row)[0]):
            units = [unit._replace(row=place_of(unit.row)[1]) for unit in group]
            listing.write(listing_of(units))
            sections.append(
                SectionAccount(shard, rejected={**Counter(unit.reason for unit in units)})
            )
    with atomic_write(record.rows) as runs:
        places = map(RowFinder(corpus).place_of, way_back.origins)
        for shard, rows in groupby(places, itemgetter(0)):
            sections.append(section := SectionAccount(shard))
            while batch := [row for _, row in islice(rows, ROWS_AT_ONCE)]:
                runs.write(runs_of(batch))
                section.pairs += len(batch)
    write_json(record.account, StoredAccount(sections=sections))
    return sections
