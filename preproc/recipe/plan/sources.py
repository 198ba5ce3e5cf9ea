"""Planning the splits' sources: downloads, and the unpacking of what is not plain lines."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from preproc import messages
from preproc.corpus.account import check_corpus, rejected_in
from preproc.corpus.formats import format_named
from preproc.corpus.locate import CorpusFiles, DataFolder
from preproc.corpus.settings import Corpora, corpora_of, is_held_out, kind_of
from preproc.corpus.unpack import REJECTED, ROWS, remove_tar_shards, sections_of, unpack
from preproc.engine.ranges import concatenate
from preproc.errors import PreprocError
from preproc.files.compression import format_of_name
from preproc.files.options import ReadOptions
from preproc.files.versioned import write_json
from preproc.recipe.directions import Pair
from preproc.recipe.plan.corpora import CorpusLines, StoredAccount, UnpackedFiles
from preproc.recipe.plan.graph import Plan, within
from preproc.recipe.plan.mixture.pairs import (
    PairCorpus,
    check_directions,
    check_tags,
    only_one_language,
    pairs_of,
)
from preproc.recipe.plan.provenance import Provenance
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.recipe.plan.transformed import plan_transform
from preproc.workdir import DOWNLOAD

# Raise it when a fix changes what a reader gives.
READERS_REVISION = 1


def plan_sources(plan: Plan, reading: ReadOptions) -> None:
    """Fill `plan.splits` with the splits that the recipe lists."""
    planner = _SourcePlanner(plan, reading)
    if "train" not in plan.recipe.splits:
        raise PreprocError('[splits] needs a train entry, such as train = "train.{lang}"')
    for name, entry in plan.recipe.splits.items():
        with within(f"splits.{name}"):
            plan.splits.update((split.name, split) for split in planner.plan_splits(name, entry))
    check_directions(plan)
    check_tags(plan)


class _SourcePlanner:
    def __init__(self, plan: Plan, reading: ReadOptions) -> None:
        self._plan, data = plan, plan.recipe.data
        self._orders: dict[Task, CorpusFiles] = {}
        folder = data.folder or plan.recipe.workdir / DOWNLOAD
        for name, sha256 in data.sha256.items():
            self._plan_download(f"{str(data.url).rstrip('/')}/{name}", sha256, folder / name)
        self.folder = DataFolder(
            folder, frozenset(plan.downloads), reading, workdir=plan.recipe.workdir
        )

    def plan_splits(self, name: str, entry: Corpora) -> list[Split]:
        """Return a split for each language pair that one of the entry's corpora has."""
        recipe, settings = self._plan.recipe, corpora_of(entry)
        if not settings:
            raise PreprocError("name at least one corpus")
        served = [pairs_of(corpus, name, recipe, self.folder) for corpus in settings]
        names = {recipe.languages: name}
        if recipe.is_multilingual and kind_of(name) != "mono":
            names = {pair: f"{name}.{'-'.join(pair)}" for pair in recipe.pairs}
        return [
            self._plan_split(names[pair], pair, corpora)
            for pair in names
            if (corpora := [by_pair[pair] for by_pair in served if pair in by_pair])
        ]

    def _plan_split(self, name: str, pair: Pair, entries: Sequence[PairCorpus]) -> Split:
        corpora = [self._locate(each, pair) for each in entries]
        own = corpora[0].request.languages if kind_of(name) == "mono" else pair
        if kind_of(name) == "mono" and len(own) > 1:
            raise PreprocError(f'give one language: {{files = {{{own[1]} = "..."}}}}')
        if unused := {*own} - {*self._plan.languages}:
            raise PreprocError(f"no direction has {min(unused)}")
        for corpus, entry in zip(corpora, entries, strict=True):
            adds_language = any(transform.adds_language for transform in entry.transforms)
            if not adds_language and {*corpus.request.languages} != {*own}:
                raise only_one_language(corpus.name, corpus.request.languages)
        # The parent decompresses a corpus that is read as it is, and so only one at a time.
        has_several_packed = sum(map(_is_packed, corpora)) > 1 and not is_held_out(name)
        lines = []
        for number, (corpus, entry) in enumerate(zip(corpora, entries, strict=True), 1):
            is_plain = corpus.format == "text" and not (
                corpus.is_sharded or corpus.request.is_partial
            )
            read = (
                _as_it_is(corpus)
                if is_plain and not (has_several_packed and _is_packed(corpus))
                else self._plan_unpacking(corpus, name, number)
            )
            for transform in entry.transforms:
                read = plan_transform(self._plan, read, transform, name)
            weight, tag = entry.settings.weight, entry.settings.tag
            lines.append(
                replace(read.in_order(own), directions=entry.directions, weight=weight, tag=tag)
            )
        columns = dict.fromkeys(column for corpus in lines for column in corpus.extra_columns)
        return Split(name, Provenance(tuple(lines)), {each: [] for each in own}, (*columns,))

    def _locate(self, entry: PairCorpus, pair: Pair) -> CorpusFiles:
        found = self.folder.locate(entry.settings, entry.languages)
        # Such a file names its languages, and the last one that is read gets further references.
        if format_named(found.format).has_references and not entry.settings.languages:
            own = found.request.languages
            return self.folder.locate(entry.settings, (*(it for it in pair if it in own),))
        if found.format == "text":
            return found
        return replace(found, request=replace(found.request, among=entry.among))

    def _plan_download(self, url: str, sha256: str, path: Path) -> None:
        self._plan.downloads.add(path)

        @self._plan.task(f"download {path.name}", outputs=[path], key=sha256.lower())
        def download(context: TaskContext) -> TaskResult:
            from preproc.corpus.download.transfer import fetch  # requests is slow to import

            fetch(url, sha256, path)
            return TaskResult()

    def _plan_unpacking(self, corpus: CorpusFiles, split: str, number: int) -> CorpusLines:
        plan, stem = self._plan, f"{split}.{number}.unpacked"
        has_references = format_named(corpus.format).has_references and is_held_out(split)
        corpus = replace(
            corpus, request=(request := replace(corpus.request, references=has_references))
        )
        names = *request.languages, *request.extra_columns
        suffix = plan.paths.compression(split)
        texts = {name: plan.paths.part(stem, name, suffix=suffix) for name in names}
        references = [plan.paths.part(stem, "references", "tsv")] * has_references
        files = UnpackedFiles(
            *(plan.paths.part(stem, end) for end in ("account.json", "rows.tsv", "rejected.tsv"))
        )
        columns = [*texts.values(), *references]
        shards = [corpus.shard_name(path) for shard in corpus.shards for path in shard]
        members = [path.member for path in corpus.shards[0]]
        key = READERS_REVISION, corpus.format, request, shards, members

        @plan.task(
            f"unpack {corpus.name}",
            split,
            request.languages,
            inputs=corpus.inputs,
            texts={path: name for name, path in texts.items()},
            outputs=[*references, *files],
            key=key,
            corpus=corpus,
        )
        def task(context: TaskContext) -> TaskResult:
            return self._unpack(task, context, columns=columns, files=files)

        self._orders[task] = replace(corpus, unpacked_suffix=suffix)
        return CorpusLines(
            corpus,
            {language: texts[language] for language in request.languages},
            tuple(texts[language] for language in request.languages),
            ReadOptions("utf-8", max_line_bytes=request.reading.max_line_bytes),
            task,
            files,
            {name: texts[name] for name in request.extra_columns},
            next(iter(references), None),
        )

    def _unpack(
        self, task: Task, context: TaskContext, *, columns: Sequence[Path], files: UnpackedFiles
    ) -> TaskResult:
        """The first of these tasks reads the corpora of the later ones too, beside its own."""
        options, corpus = context.source_options, self._orders[task]
        scratch = self._plan.paths.scratch
        is_first = not any(each in context.done for each in self._orders)
        tasks = [
            task,
            *(it for it in self._orders if is_first and it is not task and context.is_pending(it)),
        ]
        own, *later = sections_of([self._orders[each] for each in tasks], scratch, options)
        accounts = unpack([*own, *(it for each in later for it in each)], options)[: len(own)]
        findings = check_corpus(corpus, accounts)
        for note in findings.notes:
            messages.note(note)
        parts = [[*it.columns, it.folder.file(ROWS), it.folder.file(REJECTED)] for it in own]
        for output, pieces in zip(
            [*columns, files.rows, files.rejected], zip(*parts, strict=True), strict=True
        ):
            if len(pieces) == 1:
                os.replace(pieces[0], output)
            else:
                concatenate(pieces, output, options)
        write_json(files.account, StoredAccount(sections=accounts))
        for section in own:
            section.folder.remove()
        remove_tar_shards(corpus, scratch)
        pairs, counts = sum(each.pairs for each in accounts), rejected_in(accounts)
        return TaskResult(pairs + sum(counts.values()), pairs, counts, warnings=findings.warnings)


def _is_packed(corpus: CorpusFiles) -> bool:
    return any(path.member or format_of_name(path.file.name) for path in corpus.shards[0])


def _as_it_is(corpus: CorpusFiles) -> CorpusLines:
    paths = [path.file / path.member for path in corpus.shards[0]]
    files = dict(zip(corpus.request.languages, paths, strict=True))
    return CorpusLines(corpus, {**files}, corpus.inputs, corpus.request.reading)
