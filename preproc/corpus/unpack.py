"""Turning corpora of any format into plain lines, with shards and sections in parallel."""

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
# The other files in a section's folder. Its columns' files are named by their numbers.
ROWS = "rows"
REJECTED = "rejected"


@dataclass(frozen=True)
class Section:
    """A shard or a piece of one, which one job unpacks into `folder`."""

    format: str
    shard: Shard
    request: ReadRequest
    sections_in_shard: int
    folder: ScratchFolder
    # The suffix of the columns' files, which chooses their compression.
    suffix: str

    @property
    def columns(self) -> list[str]:
        return [self.folder.file(f"{at}{self.suffix}") for at in range(self.request.width)]

    def job(self) -> FileJob[None]:
        job = FileJob.reading(self.shard.files, self._unpack)
        return replace(job, size=job.size // self.sections_in_shard)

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
                # Read again, so that the error names its row in the whole file.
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
    """A corpus to unpack, and the suffix that chooses its unpacked text's compression."""

    corpus: CorpusFiles
    suffix: str = ""


def sections_of(
    orders: Sequence[UnpackOrder], scratch: Scratch, options: RunOptions
) -> list[list[Section]]:
    """Each corpus's sections. Their joined text does not depend on where they are cut."""
    extract_tar_shards([order.corpus for order in orders], scratch, options)
    return [[*_cut(order, scratch, options)] for order in orders]


def _cut(order: UnpackOrder, scratch: Scratch, options: RunOptions) -> Iterator[Section]:
    corpus, suffix = order
    format, request = format_named(corpus.format), corpus.request
    for whole in shards_of(corpus, scratch):
        pieces = format.sections(whole, request, options.chunk_size or SECTION_BYTES)
        shards = [whole._replace(section=piece) for piece in pieces] if pieces[1:] else [whole]
        for shard in shards:
            folder = scratch.folder(shard.files, corpus.format, shard, request, suffix)
            yield Section(corpus.format, shard, request, len(shards), folder, suffix)


def unpack(sections: Sequence[Section], options: RunOptions) -> list[SectionAccount]:
    """Fill each section's folder, unless an earlier call or run has."""
    missing = {part.folder: part for part in sections if not part.folder.is_complete()}
    run_jobs("read", [section.job() for section in missing.values()], options)
    return [section.folder.summary(SectionAccount) for section in sections]
