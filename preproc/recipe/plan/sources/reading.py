"""Making the splits that a recipe lists, each with its corpora as files of plain lines.

A corpus of plain lines is read in place. Any other, such as a table, is unpacked by a task.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from preproc import messages
from preproc.corpus.account import check_corpus, rejected_in
from preproc.corpus.formats import format_named
from preproc.corpus.locate import CorpusFiles, DataFolder
from preproc.corpus.settings import corpora_of, is_held_out, kind_of
from preproc.corpus.unpack import REJECTED, ROWS, remove_tar_shards, sections_of, unpack
from preproc.engine.jobs import concatenate
from preproc.errors import PreprocError, within
from preproc.files.compression import format_of_name
from preproc.files.reading import ReadOptions
from preproc.files.stored.versioned import write_json
from preproc.recipe.plan.corpora import CorpusLines, StoredAccount, UnpackedFiles
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.provenance import Provenance
from preproc.recipe.plan.sources.pairs import (
    PairCorpus,
    check_directions,
    check_tags,
    only_one_language,
    pairs_of,
)
from preproc.recipe.plan.sources.transformed import plan_transform
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.recipe.schema import Pair
from preproc.workdir import DOWNLOAD

# Raise this when a fix changes what a reader gives, so that the cache unpacks again.
READERS_REVISION = 1


def plan_sources(plan: Plan, reading: ReadOptions) -> None:
    """Fill `plan.splits`. An entry of [splits] gives a split for each language pair that it has."""
    recipe = plan.recipe
    root = recipe.data.folder or recipe.workdir / DOWNLOAD
    for name, sha256 in recipe.data.sha256.items():
        _plan_download(plan, f"{str(recipe.data.url).rstrip('/')}/{name}", sha256, root / name)
    folder = DataFolder(root, frozenset(plan.downloads), reading, workdir=recipe.workdir)
    if "train" not in recipe.splits:
        raise PreprocError('[splits] needs a train entry, such as train = "train.{lang}"')
    for base, entry in recipe.splits.items():
        names = {recipe.languages: base}
        if recipe.is_multilingual and kind_of(base) != "mono":
            names = {pair: f"{base}.{'-'.join(pair)}" for pair in recipe.pairs}
        with within(f"splits.{base}"):
            served = [pairs_of(corpus, base, recipe, folder) for corpus in corpora_of(entry)]
            if not served:
                raise PreprocError("name at least one corpus")
            for pair, name in names.items():
                if entries := [by_pair[pair] for by_pair in served if pair in by_pair]:
                    corpora = [(entry, _locate(entry, pair, folder)) for entry in entries]
                    plan.splits[name] = _plan_split(plan, name, pair, corpora)
    check_directions(plan)
    check_tags(plan)


def _plan_download(plan: Plan, url: str, sha256: str, path: Path) -> None:
    plan.downloads.add(path)

    @plan.task(f"download {path.name}", outputs=[path], key=sha256.lower())
    def download(context: TaskContext) -> None:
        from preproc.corpus.download.transfer import fetch  # requests is slow to import

        fetch(url, sha256, path)


def _locate(entry: PairCorpus, pair: Pair, folder: DataFolder) -> CorpusFiles:
    files = folder.locate(entry.settings, entry.languages)
    # A file with further references names its languages itself. Read the target last, as the
    # references are taken for the last language.
    if format_named(files.format).has_references and not entry.settings.languages:
        in_order = tuple(name for name in pair if name in files.request.languages)
        return folder.locate(entry.settings, in_order)
    if files.format == "text":
        return files
    return replace(files, request=replace(files.request, among=entry.among))


def _plan_split(
    plan: Plan,
    name: str,
    pair: Pair,
    corpora: Sequence[tuple[PairCorpus, CorpusFiles]],
) -> Split:
    """Make one language pair's split from its entries in [splits], each with its files."""
    languages = corpora[0][1].request.languages if kind_of(name) == "mono" else pair
    if kind_of(name) == "mono" and len(languages) > 1:
        raise PreprocError(f'give one language: {{files = {{{languages[1]} = "..."}}}}')
    if unused := {*languages} - {*plan.languages}:
        raise PreprocError(f"no direction has {min(unused)}")
    # A corpus that is read in place is decompressed by the parent process, so one at a time.
    # Several large ones are faster to unpack side by side.
    unpacks_packed = sum(_is_packed(files) for _, files in corpora) > 1 and not is_held_out(name)
    lines = []
    for number, (entry, files) in enumerate(corpora, 1):
        adds_language = any(transform.adds_language for transform in entry.transforms)
        if not adds_language and {*files.request.languages} != {*languages}:
            raise only_one_language(files.name, files.request.languages)
        is_plain = files.format == "text" and not (files.is_sharded or files.request.is_partial)
        if is_plain and not (unpacks_packed and _is_packed(files)):
            corpus = _in_place(files)
        else:
            corpus = _plan_unpacking(plan, files, name, number)
        for transform in entry.transforms:
            corpus = plan_transform(plan, corpus, transform, name)
        lines.append(
            replace(
                corpus.in_order(languages),
                directions=entry.directions,
                weight=entry.settings.weight,
                tag=entry.settings.tag,
            )
        )
    columns = dict.fromkeys(column for corpus in lines for column in corpus.extra_columns)
    return Split(name, Provenance((*lines,)), {language: [] for language in languages}, (*columns,))


def _is_packed(corpus: CorpusFiles) -> bool:
    """Whether the corpus is compressed or lies in an archive."""
    return any(path.member or format_of_name(path.file.name) for path in corpus.shards[0])


def _in_place(corpus: CorpusFiles) -> CorpusLines:
    sides = zip(corpus.request.languages, corpus.shards[0], strict=True)
    files = {language: path.file / path.member for language, path in sides}
    return CorpusLines(corpus, {**files}, corpus.inputs, corpus.request.reading)


def _plan_unpacking(plan: Plan, corpus: CorpusFiles, split: str, number: int) -> CorpusLines:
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
        inputs=corpus.inputs,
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
    """
    options, corpora = context.source_options, plan.unpackings
    is_first = context.done.isdisjoint(corpora)
    ahead = (
        corpora[other]
        for other in corpora
        if is_first and other is not task and context.is_pending(other)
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
    return TaskResult(pairs + sum(counts.values()), pairs, counts, warnings=findings.warnings)
