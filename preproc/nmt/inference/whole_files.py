"""Filling in an XLIFF, PO or subtitle file with a model, in the direction that it declares."""

from collections.abc import Sequence
from functools import cache, partial

from preproc import messages
from preproc.dataset.mixture import listed
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.writing.output import open_output
from preproc.filling.choice import TranslationInput
from preproc.filling.interface import FillJob, Original, OtherLanguages, Tally, TextTranslator
from preproc.nmt.inference.predictor import LINES_AT_A_TIME, Predictor
from preproc.nmt.search.requests import Search
from preproc.progress import Progress
from preproc.text.languages import closest_name, known_language


def fill_file(
    predictor: Predictor,
    opened: TranslationInput,
    output: StrPath,
    search: Search,
    steering: Sequence[str | None],
    retranslate: bool,
) -> Tally:
    """Write the file with its translations to `output`. `steering` has --from, --to and --tag."""
    source_lang, target_lang, tag = steering
    name = opened.source.name

    def translate(steered: Predictor, texts: list[str]) -> list[str]:
        distinct, translations = [*dict.fromkeys(texts)], {}
        for start in range(0, len(distinct), LINES_AT_A_TIME):
            block = distinct[start : start + LINES_AT_A_TIME]
            for text, (best,) in zip(
                block, steered.translate(block, search, bar.done), strict=True
            ):
                translations[text] = best.text
            bar.update(len(block))
        return [translations[text] for text in texts]

    @cache
    def translator_for(source: str, target: str) -> TextTranslator:
        languages = _languages(predictor, name, (source, target), (source_lang, target_lang))
        steered = predictor.steered(*languages, tag)
        sides = steered.folder.source.name, steered.folder.target.name
        return TextTranslator(partial(translate, steered), *sides)

    job = FillJob(Original(opened.source), translator_for, retranslate)
    with open_output(output) as file, Progress("translate", unit="text") as bar:
        for piece in opened.fill(job):
            file.write(piece)
    messages.note(f"{name}: {_summary(job.tally, retranslate=retranslate)}")
    return job.tally


def _languages(
    predictor: Predictor, name: str, declared: tuple[str, str], asked: tuple[str | None, str | None]
) -> tuple[str | None, str | None]:
    """The source and target to steer by. `asked` has --from, which beats the file, and --to."""
    stored = predictor.folder.stored
    directions = stored.choose_directions(*asked)
    sources = [] if asked[0] else [str(direction.source) for direction in directions]
    targets = [direction.target for direction in directions]
    try:
        source = _among(declared[0], sources)
    except PreprocError:
        raise OtherLanguages(
            f"{name} is in {declared[0]}, but {stored.folder} translates {listed(directions)}; "
            f"use another model, or pass --from {sources[0]} if the file is wrong"
        ) from None
    try:
        target = _among(declared[1], targets)
    except PreprocError:
        raise OtherLanguages(
            f"{name} is for a translation into {declared[1]}, but {stored.folder} translates "
            f"{listed(directions)}; use another model, or correct the file's target language"
        ) from None
    return source or asked[0], target or asked[1]


def _among(declared: str, names: list[str]) -> str | None:
    """The model's name for a declared language. None if either calls it by no known code."""
    if declared and (closest := closest_name(declared, names)):
        return closest
    if declared and known_language(declared) and names and all(map(known_language, names)):
        raise PreprocError(declared)
    return None


def _summary(tally: Tally, *, retranslate: bool) -> str:
    advice = " (--retranslate replaces them)" * (not retranslate and not tally.filled)
    return (
        f"translated {messages.plural(tally.filled, 'text')}"
        + f", kept {messages.plural(tally.kept, 'existing translation')}{advice}" * bool(tally.kept)
        + f", left {tally.left:,} not to be translated" * bool(tally.left)
    )
