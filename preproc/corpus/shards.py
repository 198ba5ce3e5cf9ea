"""Listing the shards of a corpus, including those that wildcards match inside archives."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from preproc.corpus.formats.interface import Shard
from preproc.corpus.globs import Captures, has_wildcard, in_pairs, matches
from preproc.corpus.locate import CorpusFiles, CorpusPath
from preproc.corpus.scratch import Scratch, ScratchFolder
from preproc.engine.jobs import FileJob, Reporter, run_jobs
from preproc.engine.options import RunOptions
from preproc.files import archives
from preproc.files.atomic import atomic_write
from preproc.files.compression import split_compression
from preproc.files.paths import NamedPath


def extract_tar_shards(
    corpora: Sequence[CorpusFiles], scratch: Scratch, options: RunOptions
) -> None:
    """A tar archive can only be read from its start, so its shards are copied out in one pass."""
    jobs = [
        FileJob.reading([archive], partial(_extract, NamedPath.absolute(archive), patterns, folder))
        for corpus in corpora
        for archive, patterns in _tar_patterns(corpus).items()
        if not (folder := scratch.folder([archive], patterns)).is_complete()
    ]
    run_jobs("extract", jobs, options)


def remove_tar_shards(corpus: CorpusFiles, scratch: Scratch) -> None:
    for archive, patterns in _tar_patterns(corpus).items():
        scratch.folder([archive], patterns).remove()


def shards_of(corpus: CorpusFiles, scratch: Scratch) -> list[Shard]:
    """The corpus's shards. Call `extract_tar_shards` first."""
    patterns = _tar_patterns(corpus)

    def files(path: CorpusPath) -> dict[Captures, NamedPath]:
        if not has_wildcard(path.member):
            return {(): path.named()}
        if path.file in patterns:
            folder = scratch.folder([path.file], patterns[path.file])
            names = folder.summary(list[str])
            stored = [folder.file(_copy_name(number, name)) for number, name in enumerate(names)]
        else:
            names = [member.name for member in archives.members(path.file)]
            stored = [os.path.abspath(path.file / name) for name in names]
        places = dict(zip(names, stored, strict=True))
        if not (members := _wanted(path.member, names)):
            raise archives.no_such_member(path.file, path.member, names)
        return {
            key: NamedPath(places[name], f"{path.file}/{name}") for key, name in members.items()
        }

    return [
        Shard(corpus.shard_name(pair[0]), pair)
        for paths in corpus.shards
        for pair in in_pairs([*map(files, paths)])
    ]


def _tar_patterns(corpus: CorpusFiles) -> dict[Path, list[str]]:
    """The wildcard patterns that the corpus has inside each tar archive."""
    patterns: dict[Path, list[str]] = {}
    for path in (path for shard in corpus.shards for path in shard):
        if has_wildcard(path.member) and not archives.is_zip(path.file):
            patterns.setdefault(path.file, []).append(path.member)
    return patterns


def _wanted(pattern: str, names: Sequence[str]) -> dict[Captures, str]:
    """The names that match. An exact name wins, as its brackets may be no wildcard."""
    return {(): pattern} if pattern in names else matches(pattern, names)


def _copy_name(number: int, name: str) -> str:
    """A safe name for a member's copy, as its own may be `../x`. It keeps the compression."""
    return f"{number}{split_compression(name)[1]}"


def _extract(
    archive: NamedPath, patterns: list[str], folder: ScratchFolder, report: Reporter
) -> None:
    names: list[str] = []
    with folder.draft() as draft:
        for member in archives.members(archive):
            if any(_wanted(pattern, [member.name]) for pattern in patterns):
                with atomic_write(draft.file(_copy_name(len(names), member.name))) as copy:
                    copy.writelines(member.pieces())
            names.append(member.name)
        draft.finish(names)
