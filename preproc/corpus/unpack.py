"""Turning corpora of any format into plain lines, their shards and sections side by side."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from preproc.corpus.account import SectionAccount, listing_of, runs_of
from preproc.corpus.formats import format_named
from preproc.corpus.formats.interface import PairBatch, ReadRequest, Shard
from preproc.corpus.locate import CorpusFiles
from preproc.corpus.scratch import Scratch, ScratchFolder
from preproc.corpus.shards import extract_tar_shards, shards_of
from preproc.engine.jobs import FileJob, Reporter, run_jobs
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.output import open_output

SECTION_BYTES = 64 << 20
# Beside a section's columns, which are named by their numbers.
ROWS = "rows"
REJECTED = "rejected"


@dataclass(frozen=True)
class Section:
    """What one job reads."""

    format: str
    shard: Shard
    request: ReadRequest
    # How many sections its shard has.
    among: int
    folder: ScratchFolder
    # That of the columns' files, which chooses their compression.
    suffix: str

    @property
    def columns(self) -> list[str]:
        return [self.folder.file(f"{at}{self.suffix}") for at in range(self.request.width)]

    def job(self) -> FileJob[None]:
        job = FileJob.reading(self.shard.files, self._unpack)
        return replace(job, size=job.size // self.among)

    def new_account(self) -> SectionAccount:
        return SectionAccount(self.shard.name, self.shard.is_later_section)

    def batches(self, account: SectionAccount) -> Iterator[PairBatch]:
        format = format_named(self.format)
        try:
            for batch in format.read(self.shard, self.request, account.findings):
                account.add(batch)
                yield batch
        except PreprocError:
            if account.goes_on and (before := format.count_rows_before(self.shard)):
                # To meet the error again, this time with its row in the whole file.
                shard = self.shard._replace(rows_before=before)
                for _ in format.read(shard, self.request, self.new_account().findings):
                    pass
            raise

    def _unpack(self, report: Reporter) -> None:
        account, size = self.new_account(), self.job().size
        with self.folder.draft() as draft:
            with ExitStack() as stack:
                names = *replace(self, folder=draft).columns, draft.file(ROWS), draft.file(REJECTED)
                outputs = [stack.enter_context(open_output(name)) for name in names]
                for batch in self.batches(account):
                    texts = *batch.columns, runs_of(batch.rows), listing_of(batch.rejected)
                    for output, text in zip(outputs, texts, strict=True):
                        output.write(text)
                    report(int(batch.share * size))
            draft.finish(account)


class UnpackOrder(NamedTuple):
    corpus: CorpusFiles
    suffix: str = ""


def sections_of(
    orders: Sequence[UnpackOrder], scratch: Scratch, options: RunOptions
) -> list[list[Section]]:
    """Those of each corpus. The text that they give does not depend on how they are cut."""
    extract_tar_shards([order.corpus for order in orders], scratch, options)
    return [[*_cut(order, scratch, options)] for order in orders]


def _cut(order: UnpackOrder, scratch: Scratch, options: RunOptions) -> Iterator[Section]:
    corpus, suffix = order
    format, request = format_named(corpus.format), corpus.request
    for whole in shards_of(corpus, scratch):
        pieces = format.sections(whole, request, options.chunk_size or SECTION_BYTES)
        for shard in (
            [whole._replace(section=each) for each in pieces] if len(pieces) > 1 else [whole]
        ):
            folder = scratch.folder(shard.files, corpus.format, shard, request, suffix)
            yield Section(corpus.format, shard, request, len(pieces) or 1, folder, suffix)


def unpack(sections: Sequence[Section], options: RunOptions) -> list[SectionAccount]:
    """Fill each section's folder, unless an earlier call or run has."""
    missing = {each.folder: each for each in sections if not each.folder.is_complete()}
    run_jobs("read", [section.job() for section in missing.values()], options)
    return [section.folder.summary(SectionAccount) for section in sections]
