"""From corpora in any format to one corpus in another."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from preproc import messages
from preproc.corpus.account import (
    AS_FIELD,
    SectionAccount,
    check_corpus,
    listing_of,
    with_rows_before,
)
from preproc.corpus.formats.interface import Columns, Findings, Format, WriteRequest
from preproc.corpus.locate import CorpusFiles
from preproc.corpus.scratch import Scratch
from preproc.corpus.unpack import REJECTED, Section, UnpackOrder, sections_of, unpack
from preproc.engine.jobs import is_spread
from preproc.engine.options import RunOptions
from preproc.files.output import Output
from preproc.files.paths import StrPath
from preproc.files.reader import BLOCK_BYTES, LineCutter
from preproc.files.source import open_sources
from preproc.progress import Progress
from preproc.text.spreadsheets import escape_listing

ROWS_AT_ONCE = 256


class Conversion:
    """Joins corpora into one. Many shards are first unpacked in parallel, into `scratch`."""

    def __init__(
        self, corpora: Sequence[CorpusFiles], scratch: Scratch, options: RunOptions
    ) -> None:
        self._corpora = corpora
        self._options = options
        self._sections = sections_of([*map(UnpackOrder, corpora)], scratch, options)
        # Filled by reading: each section's account, and its rejected units by row in the section.
        self.accounts: list[SectionAccount] = []
        self._listing = tempfile.TemporaryFile(dir=scratch.path)  # noqa: SIM115
        self._findings = Findings()

    def close(self) -> None:
        self._listing.close()

    def write(self, format: Format, path: StrPath, *, may_spread: bool) -> None:
        """Write all pairs to `path`. Workers may do the reading if `may_spread`."""
        sections = [*chain.from_iterable(self._sections)]
        sizes = [section.job().size for section in sections]
        if may_spread and is_spread(sizes, self._options):
            unpack(sections, self._options)
        read = self._corpora[0].request
        request = WriteRequest(read.languages, (*read.extra_columns,))
        with Progress("convert", sum(sizes), hidden=not may_spread) as progress:
            format.write(path, lambda: self._blocks(progress), request)
        for note in self._findings.notes:
            messages.note(note)
        for warning in self._findings.warnings:
            messages.warn(warning)

    def list_rejected(self, output: Output) -> None:
        """After `write`, list the rejected units as TSV, with their rows in the source."""
        heads = "corpus", "row", "reason", *self._corpora[0].request.languages
        output.write("\t".join(heads).encode() + b"\n")
        self._listing.seek(0)
        for account, before in with_rows_before(self.accounts):
            name = account.shard.translate(AS_FIELD | {10: " "}).encode(errors="backslashreplace")
            rows = (
                row.split(b"\t", 1) for row in islice(self._listing, sum(account.rejected.values()))
            )
            while some := [*islice(rows, ROWS_AT_ONCE)]:
                lines = (b"%b\t%d\t%b" % (name, before + int(row), rest) for row, rest in some)
                output.write(escape_listing(b"".join(lines)))

    def _blocks(self, progress: Progress) -> Iterator[Columns]:
        """Yield all the text. A bad corpus raises before the end, and so leaves no output."""
        self.accounts, self._findings, done = [], Findings(), 0
        self._listing.seek(0)
        for corpus, sections in zip(self._corpora, self._sections, strict=True):
            for section in sections:
                size = section.job().size
                read = self._unpacked if section.folder.is_complete() else self._streamed
                for columns, share in read(section):
                    progress.update(max(0, done + int(share * size) - progress.done))
                    yield columns
                done += size
            findings = check_corpus(corpus, self.accounts[-len(sections) :])
            self._findings.notes += findings.notes
            self._findings.warnings += findings.warnings

    def _streamed(self, section: Section) -> Iterator[tuple[Columns, float]]:
        self.accounts.append(account := section.new_account())
        for batch in section.batches(account):
            self._listing.write(listing_of(batch.rejected))
            yield batch.columns, batch.share

    def _unpacked(self, section: Section) -> Iterator[tuple[Columns, float]]:
        self.accounts.append(account := section.folder.summary(SectionAccount))
        with open(section.folder.file(REJECTED), "rb") as listing:
            self._listing.writelines(listing)
        reading = self._options.for_own_files().reading
        with open_sources(section.columns, reading, as_text=False) as sources:
            cutters = [*map(LineCutter, sources)]
            while lines := min(cutter.lines_within(BLOCK_BYTES) for cutter in cutters):
                yield [cutter.take(lines) for cutter in cutters], cutters[0].lines / account.pairs
