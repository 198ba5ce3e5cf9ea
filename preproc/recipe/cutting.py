"""Planning the steps that take lines out of a split: filters and hold-outs."""

import random
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.files.options import ReadOptions
from preproc.files.reader import read_all, read_blocks
from preproc.recipe.plan import Plan
from preproc.recipe.splits import Cut, History, Split
from preproc.recipe.task import Bench, Facts, Task
from preproc.settings.steps import Clean, Drop, HoldOut
from preproc.stages.clean import CleanStage
from preproc.stages.sides import Select
from preproc.text.filters import Rules
from preproc.text.languages import language_code

# A listing's line holds both sides, and was written by this program.
LISTING = ReadOptions("utf-8", max_line_bytes=1 << 40)


@dataclass(frozen=True)
class Filtered:
    """One filter on one split."""

    label: str
    task: Task
    before: History
    listing: Path

    def rows(self) -> Iterator[list[bytes]]:
        """Each dropped line's number from 1, its reason and its texts, left as they are written."""
        for block in read_blocks(self.listing, LISTING):
            yield from (row.split(b"\t", 2) for row in block.split(b"\n")[:-1])


@dataclass(frozen=True)
class Held:
    """Lines that one split gave to another, which is the task's."""

    origin: str
    task: Task


def plan_filter(
    plan: Plan, label: str, settings: Drop | Clean, split: Split, languages: Sequence[str]
) -> Filtered:
    """The filter judges `languages`, and the split's other files follow."""
    rules = _rules(settings, languages)
    excluded: tuple[Path, ...] = ()
    if isinstance(settings, Clean) and settings.exclude:
        if any(other is split for other in plan.select(settings.exclude)):
            raise PreprocError(f"`exclude` names {split.name}, which would leave nothing of it")
        excluded = plan.texts(settings.exclude, languages)
    plan.write(split)
    inputs = tuple(split.files[language] for language in languages)
    outputs = tuple(plan.text(split.name, label, language) for language in languages)
    listing = plan.part(split.name, label, "rejected")
    stage = CleanStage(rules, len(inputs), rejected=True)

    def action(bench: Bench) -> Facts:
        options = bench.options
        lines = b"".join(read_all(path, options.reading) for path in excluded)
        full = replace(stage, rules=replace(rules, excluded=lines), native=options.native)
        outcome = run(full, inputs, [*outputs, listing], options)
        return Facts(outcome.lines, outcome.total.kept, dict(outcome.total.counts))

    task = Task(
        (label,), split.name, (*languages,), inputs + excluded, (*outputs, listing), rules, action
    )
    filtered = Filtered(label, plan.add(task), split.history, listing)

    def numbers(bench: Bench) -> Iterator[int]:
        return (int(row[0]) - 1 for row in filtered.rows())

    if others := [name for name in split.files if name not in languages]:
        _select(plan, f"follow {label}", label, split, others, numbers, False, "follow", (listing,))
    split.files.update(zip(languages, outputs, strict=True))
    split.history = replace(split.history, cuts=(*split.history.cuts, Cut(task, numbers, False)))
    return filtered


def _rules(settings: Drop | Clean, languages: Sequence[str]) -> Rules:
    if isinstance(settings, Drop):
        return Rules.only(patterns=settings.patterns)
    return Rules(
        min_words=settings.min,
        max_words=settings.max or None,
        ratio=settings.ratio or None,
        max_word_length=settings.max_word_length or None,
        identical=not settings.keep_identical,
        languages=tuple(map(language_code, languages)) if settings.lang_id else (),
        dedup=settings.dedup,
    )


def plan_hold_out(plan: Plan, label: str, settings: HoldOut, split: Split) -> Held:
    if settings.into in plan.splits:
        raise PreprocError(f"the split {settings.into} exists already; set `into` to a new one")
    plan.write(split)
    before, held = split.history, split.fork(settings.into)
    plan.splits[held.name] = held

    def numbers(bench: Bench) -> Sequence[int]:
        return _held_lines(settings, before.lines(bench), split.name)

    chosen = settings.every, settings.size, settings.seed
    for part, keep in (held, True), (split, False):
        task = _select(plan, label, label, part, [*part.files], numbers, keep, (chosen, keep))
        part.history = replace(before, cuts=(*before.cuts, Cut(task, numbers, keep)))
    return Held(split.name, held.history.cuts[-1].task)


def _held_lines(settings: HoldOut, lines: int, split: str) -> Sequence[int]:
    if settings.every:
        return range(settings.every - 1, lines, settings.every)
    assert settings.size
    if settings.size >= lines:
        raise PreprocError(
            f"cannot hold out {settings.size} of the {lines} lines of {split}; lower `size`"
        )
    # Floyd's sampling, from `random()`: the one method whose results Python promises to keep.
    draw = random.Random(settings.seed).random
    chosen: set[int] = set()
    for last in range(lines - settings.size, lines):
        number = int(draw() * (last + 1))
        chosen.add(last if number in chosen else number)
    return sorted(chosen)


def _select(
    plan: Plan,
    title: str,
    label: str,
    split: Split,
    names: Sequence[str],
    numbers: Callable[[Bench], Iterable[int]],
    keep: bool,
    settings: object,
    needs: tuple[Path, ...] = (),
) -> Task:
    inputs = tuple(split.files[name] for name in names)
    outputs = tuple(plan.text(split.name, label, name) for name in names)
    split.files.update(zip(names, outputs, strict=True))

    def action(bench: Bench) -> Facts:
        chosen = array("q", numbers(bench))
        read = bench.write_sides(inputs, [[Select(chosen, keep)]] * len(inputs), outputs).lines_in
        return Facts(read, len(chosen) if keep else (read or 0) - len(chosen))

    return plan.add(
        Task((title,), split.name, (*names,), inputs + needs, outputs, settings, action)
    )
