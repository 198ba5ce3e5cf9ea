"""Filling in an XLIFF, PO or subtitle file with a model, in the direction that it declares."""

from collections.abc import Sequence
from functools import cache, partial

from preproc import messages
from preproc.dataset.mixture import listed
from preproc.files.paths import StrPath
from preproc.files.writing.output import open_output
from preproc.filling.choice import TranslationInput
from preproc.filling.interface import FillJob, Original, OtherLanguages, Tally, TextTranslator
from preproc.nmt.inference.predictor import LINES_AT_A_TIME, Predictor
from preproc.nmt.search.requests import Search
from preproc.nmt.store.stored_model import StoredModel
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
    name, stored = opened.source.name, predictor.folder.stored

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
        languages = _languages(stored, name, (source, target), (source_lang, target_lang))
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
    stored: StoredModel, name: str, declared: tuple[str, str], asked: tuple[str | None, str | None]
) -> tuple[str | None, str | None]:
    """The source and target to steer by. `asked` has --from, which beats the file, and --to."""
    directions = stored.choose_directions(*asked)
    model = f"{stored.folder} translates {listed(stored.description.directions)}"
    known = {str(direction.source) for direction in directions}
    # Any variety of the source's language will do.
    sources = _suiting(declared[0], known) or _suiting(known_language(declared[0]) or "", known)
    if not (sources or asked[0]):
        raise OtherLanguages(
            f"{name} is in {declared[0]}, but {model}; use another model, "
            f"or pass --from {directions[0].source} if the file is wrong"
        )
    if not (targets := _suiting(declared[1], {direction.target for direction in directions})):
        raise OtherLanguages(
            f"{name} is for a translation into {declared[1]}, but "
            + (f"{asked[1]} is asked for" if asked[1] else model)
            + "; use a model for that, or correct the file's target language"
        )
    return asked[0] or _only(sources), asked[1] or _only(targets)


def _suiting(declared: str, names: set[str]) -> list[str]:
    """The model's languages that a declared one may mean. A name such as `tgt` may mean any."""
    if closest := declared and closest_name(declared, [*names]):
        return [closest]
    code = known_language(declared) if declared else None
    return [
        name
        for name in names
        if not (code and known_language(name))
        or closest_name(declared, [name])
        or {code, known_language(name)} == {"no", "nb"}  # Norwegian is mostly Bokmål
    ]


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _summary(tally: Tally, *, retranslate: bool) -> str:
    advice = " (--retranslate replaces them)" * (not retranslate and not tally.filled)
    return (
        f"translated {messages.plural(tally.filled, 'text')}"
        + f", kept {messages.plural(tally.kept, 'existing translation')}{advice}" * bool(tally.kept)
        + f", left {tally.left:,} not to be translated" * bool(tally.left)
    )
