"""Planning rejected.tsv, which traces each dropped line to its source."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice, starmap, tee
from operator import itemgetter

from preproc.corpus.account import AS_FIELD
from preproc.corpus.formats.interface import NOT_TRANSLATABLE
from preproc.corpus.settings import is_held_out
from preproc.files.writing.atomic import atomic_write
from preproc.recipe.plan.findings import Loss, Rejection
from preproc.recipe.plan.graph import Plan, PlannedFilter
from preproc.recipe.plan.paths import READ
from preproc.recipe.plan.provenance import CorpusLines, RowFinder
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.text.cleaning.rejections import (
    EXAMPLE_CHARACTERS,
    USUAL_LOSS,
    Example,
    heavy_loss,
    shortened,
    unescape,
)
from preproc.text.lines import join_lines
from preproc.text.spreadsheets import escape_listing

REJECTED = "rejected.tsv"
# For each reason, the report shows a split's first EXAMPLES lines, and DRAWN at random per corpus.
EXAMPLES, DRAWN = 5, 3
ROWS_AT_ONCE = 256


def plan_rejected(plan: Plan) -> None:
    output, filters, unpacked = plan.recipe.workdir / REJECTED, plan.filters, unpacked_corpora(plan)
    inputs = [filtered.listing for filtered in filters]
    inputs += [path for _, _, corpus in unpacked for path in corpus.unpacked or ()]
    keys: list[object] = [(step.label, str(step.task), step.before.cache_key) for step in filters]
    keys += [str(corpus.unpacking) for _, _, corpus in unpacked]
    # The header of the text columns, and for each split the languages that go into them.
    heads, sides = plan.languages, dict.fromkeys(plan.splits, plan.languages)
    if plan.recipe.is_multilingual:
        heads = "source", "target"
        sides = {name: (*split.languages, "")[:2] for name, split in plan.splits.items()}

    @plan.task(
        "list rejected",
        inputs=inputs,
        upstream=[task for filtered in filters for task in filtered.before.tasks],
        outputs=[output],
        key=(plan.languages, keys, DRAWN),
    )
    def write(context: TaskContext) -> TaskResult:
        listing = _Listing(sides, context)
        rows = chain(*starmap(listing.of_reader, unpacked), *map(listing.of_filter, filters))
        with atomic_write(output) as file:
            file.write(
                join_lines(["\t".join(("split", "corpus", "line", "step", "reason", *heads))])
            )
            while block := b"".join(islice(rows, ROWS_AT_ONCE)):
                file.write(escape_listing(block))
        return listing.result


def unpacked_corpora(plan: Plan) -> list[tuple[str, int, CorpusLines]]:
    """The corpora that can lose units as they are read, each with its split and place."""
    return [
        (name, number, corpus)
        for name, split in plan.splits.items()
        for number, corpus in enumerate(split.provenance.corpora)
        if corpus.unpacking and corpus.unpacking.split == name
    ]


class _Listing:
    """Yields the lines of rejected.tsv, and gathers their examples and warnings in `result`."""

    def __init__(self, sides: Mapping[str, Sequence[str]], context: TaskContext) -> None:
        self.result = TaskResult()
        self._sides = sides
        self._context = context
        # The examples so far, by split, step and reason.
        self._shown: Counter[tuple[str, str, bytes]] = Counter()

    def of_reader(self, split: str, number: int, corpus: CorpusLines) -> Iterator[bytes]:
        """The lines for the units of a corpus that gave no pair."""
        assert corpus.unpacking and corpus.unpacked
        return self._of_corpus(
            corpus.unpacking,
            READ,
            corpus.unpacked.rejections(),
            number=number,
            corpus=corpus,
            lines=self._context.results[corpus.unpacking].lines_in or 0,
        )

    def of_filter(self, filtered: PlannedFilter) -> Iterator[bytes]:
        """The lines for the pairs that a filter dropped."""
        provenance = filtered.before
        rows, again = tee(filtered.rows())
        origins = provenance.origins((int(row[0]) - 1 for row in again), self._context)
        for number, dropped in groupby(zip(origins, rows, strict=True), lambda item: item[0][0]):
            corpus, reader = provenance.corpora[number], provenance.readers[number]
            place_of = RowFinder(corpus).place_of
            placed = ((*place_of(line), row[1], row[2]) for (_, line), row in dropped)
            yield from self._of_corpus(
                filtered.task,
                filtered.label,
                placed,
                number=number,
                corpus=corpus,
                lines=self._context.lines(reader),
            )

    def _of_corpus(
        self,
        task: Task,
        label: str,
        rows: Iterable[tuple[str, int, bytes, bytes]],
        *,
        number: int,
        corpus: CorpusLines,
        lines: int,
    ) -> Iterator[bytes]:
        """The lines for what one task dropped from one corpus, which had `lines` lines.

        `number` is the corpus's place in the split. A row has the shard, the row's number there,
        the reason and the texts.
        """
        split, judged = task.split or "", task.languages
        languages = self._sides[split]
        if [side for side in languages if side in judged] != [*judged]:  # read the other way round
            judged = judged[::-1]
            rows = (
                (shard, row, reason, b"\t".join(texts.split(b"\t")[::-1]))
                for shard, row, reason, texts in rows
            )
        # A side that was not judged is an empty column.
        columns = "\t".join(
            "%b" if side == judged[0] else "" for side in languages if side not in judged[1:]
        )
        template = f"{split}\t%b\t%d\t{label}\t%b\t{columns}\n".encode()
        counts: Counter[bytes] = Counter()
        # By reason: the first example, for the warning, and a random sample, for the report.
        firsts: dict[str, Example] = {}
        drawn: dict[bytes, list[Rejection]] = defaultdict(list)
        chance = random.Random(0).random
        for shard, shard_rows in groupby(rows, itemgetter(0)):
            field = shard.translate(AS_FIELD | {10: " "}).encode(errors="backslashreplace")
            for _, row, reason, texts in shard_rows:
                yield template % (field, row, reason, texts)
                count = counts[reason] = counts[reason] + 1
                # Reservoir sampling.
                if (place := chance() * count) >= DRAWN and count > EXAMPLES:
                    continue
                sides = [
                    shortened(unescape(side), EXAMPLE_CHARACTERS)
                    for side in texts.decode().split("\t")
                ]
                by_language = dict(zip(judged, sides, strict=True))
                rejection = Rejection(split, shard, row, label, reason.decode(), by_language)
                firsts.setdefault(reason.decode(), Example(row, sides))
                if place < DRAWN:
                    del drawn[reason][int(place) : int(place) + (count > DRAWN)]
                    drawn[reason].append(rejection)
                self._shown[split, label, reason] += 1
                if self._shown[split, label, reason] <= EXAMPLES:
                    self.result.examples.append(rejection)
        self.result.losses.extend(
            Loss(
                split=split,
                number=number,
                step=label,
                reason=reason.decode(),
                count=count,
                examples=drawn[reason],
            )
            for reason, count in counts.items()
        )
        # A valid or test set that loses any unit as it is read gets a warning.
        tolerated = 0 if label == READ and is_held_out(split) else USUAL_LOSS
        by_reason = {reason.decode(): count for reason, count in counts.items()}
        by_reason.pop(NOT_TRANSLATABLE, None)  # no text to translate is no loss
        may_split = len(corpus.source.request.languages) == 1 and not corpus.has_new_rows
        if loss := heavy_loss(
            label,
            corpus.name,
            lines=lines,
            counts=by_reason,
            examples=firsts,
            tolerated=tolerated,
            how_to_split='begin `steps` with { do = "split-sentences" }' if may_split else None,
        ):
            self.result.warnings.append(f"{split}: {loss}")
