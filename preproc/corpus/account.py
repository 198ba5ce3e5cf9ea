"""The account of a corpus: every unit that was read is a pair, or is listed as rejected."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from preproc.corpus.formats.interface import Findings, PairBatch, RejectedUnit
from preproc.corpus.formats.reading.names import several_varieties
from preproc.corpus.formats.reading.units import one_line
from preproc.corpus.locate import CorpusFiles
from preproc.errors import PreprocError
from preproc.native.scan import count_lines
from preproc.text.cleaning.rejections import ESCAPES

NAMES_SHOWN = 20
WARNINGS_SHOWN = 5
AS_FIELD = str.maketrans(ESCAPES)


@dataclass
class SectionAccount:
    """Of a shard, or of one section of it."""

    shard: str
    # Whether its rows count on from those of the section before.
    goes_on: bool = False
    pairs: int = 0
    # By reason.
    rejected: dict[str, int] = field(default_factory=dict)
    findings: Findings = field(default_factory=Findings)

    def add(self, batch: PairBatch) -> None:
        if any(count_lines(column) != len(batch.rows) for column in batch.columns):
            raise PreprocError(f"{self.shard}: its reader lost the count of the lines")
        self.pairs += len(batch.rows)
        for unit in batch.rejected:
            self.rejected[unit.reason] = self.rejected.get(unit.reason, 0) + 1


def listing_of(units: Iterable[RejectedUnit]) -> bytes:
    """As a filter lists its pairs: the row, the reason and the texts."""
    rows = (
        "\t".join([str(row), reason, *(one_line(text).translate(AS_FIELD) for text in texts)])
        for row, reason, texts in units
    )
    return "\n".join([*rows, ""]).encode()


def runs_of(rows: Sequence[int]) -> bytes:
    """A line for each run of consecutive rows, with its first row and its length."""
    if not rows:
        return b""
    is_one_run = rows[-1] - rows[0] + 1 == len(rows)
    starts = (
        [] if is_one_run else [at for at in range(1, len(rows)) if rows[at] != rows[at - 1] + 1]
    )
    return b"".join(b"%d\t%d\n" % (rows[a], b - a) for a, b in pairwise([0, *starts, len(rows)]))


def with_rows_before(sections: Iterable[SectionAccount]) -> Iterator[tuple[SectionAccount, int]]:
    before = 0
    for section in sections:
        before *= section.goes_on
        yield section, before
        before += section.findings.rows


def rejected_in(sections: Iterable[SectionAccount]) -> dict[str, int]:
    return dict(sum((Counter(section.rejected) for section in sections), Counter()))


def check_corpus(corpus: CorpusFiles, sections: Sequence[SectionAccount]) -> Findings:
    """What only the whole corpus can tell. Return its notes and warnings, each once."""
    request, findings = corpus.request, [section.findings for section in sections]
    for language in request.languages:
        tags = [
            *{each.varieties[language]: None for each in findings if language in each.varieties}
        ]
        if len(tags) > 1 and _differ(tags):
            raise several_varieties(corpus.name, language, tags, request)
    if any(each.is_reordered for each in findings):
        for section in sections:
            if section.findings.is_reordered is not None and not section.findings.has_header:
                swapped = dict(zip(request.languages, (2, 1), strict=True))
                raise PreprocError(
                    f"{section.shard} has no header, while that of another shard puts "
                    f"{request.languages[1]} first; set {request.hint('columns', swapped)}"
                )
    has_pairs = any(section.pairs for section in sections)
    names = [*{name: None for each in findings for name in each.names if name}][:NAMES_SHOWN]
    if not has_pairs and (rejected := rejected_in(sections)):
        example = request.hint("columns", dict.fromkeys(request.languages, "NAME"))
        found = (
            f"; it has {', '.join(names)}; check the languages, or set {example}" if names else ""
        )
        counts = ", ".join(f"{count:,} {reason}" for reason, count in rejected.items())
        raise PreprocError(
            f"{corpus.name} has no text in {' with '.join(request.languages)} ({counts}){found}"
        )
    for name, column in request.extra_columns.items():
        if has_pairs and not any(name in each.extra_found for each in findings):
            raise PreprocError(f"{corpus.name} has no column or property {column!r}")
    return Findings(
        notes=_few(note for each in findings for note in each.notes),
        warnings=_few(warning for each in findings for warning in each.warnings),
    )


def _differ(tags: Sequence[str]) -> bool:
    """`de` in one shard and `de-DE` in the next are no two varieties."""
    return len({tag.partition("-")[2] for tag in tags} - {""}) > 1


def _few(messages: Iterable[str]) -> list[str]:
    """A thousand shards would say the same a thousand times."""
    distinct = [*dict.fromkeys(messages)]
    more = len(distinct) - WARNINGS_SHOWN
    return distinct[:WARNINGS_SHOWN] + [f"and {more:,} more of the kind"] * (more > 0)
