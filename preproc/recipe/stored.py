"""The steps that a work folder, a model or an export has for new text. This needs no torch."""

from pathlib import Path

from preproc.errors import PreprocError, nearest
from preproc.files.paths import StrPath
from preproc.nmt.store import DESCRIPTION, EXPORT_RECORD
from preproc.nmt.store.stored_model import StoredModel
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline
from preproc.text.languages import closest_name
from preproc.text.transform import TransformSpec
from preproc.workdir import TEXT, WorkFolder


def stored_transforms(
    folder: StrPath,
    language: str | None,
    *,
    undo: bool,
    trust_code: bool,
    device: str | None,
    suffix: str = "",
) -> tuple[TransformSpec, ...]:
    """The transforms of a folder's steps for one language, or with `undo` their inverses.

    `language` defaults to the folder's only one, or else to the input file's `suffix`.
    """
    stored = _open(Path(folder))
    stored.trusted |= trust_code
    stored.device = device
    languages = [*stored.description.steps]
    if language is None and len(languages) == 1:
        language = languages[0]
    if not (name := closest_name(suffix if language is None else language, languages)):
        problem = "name the language" if language is None else f"it has no steps for {language!r}"
        raise PreprocError(f"{folder}: {problem}; {nearest(language or '', languages)}")
    return stored.specs(name, "undo" if undo else "forward")


def _open(folder: Path) -> Pipeline:
    """The pipeline of a model, an export or a work folder, whichever the folder is."""
    if (folder / DESCRIPTION).exists():
        if not (steps := StoredModel(folder).pipeline):
            raise PreprocError(f"{folder} has no steps: it was trained on a bare data-bin folder")
        return steps
    if (folder / EXPORT_RECORD).exists():
        if not (folder / pipeline.FOLDER / pipeline.FILE_NAME).exists():
            raise PreprocError(f"{folder} is an export that needs no steps; see its README.md")
        return Pipeline.load(folder / pipeline.FOLDER)
    if not any((folder / name).is_dir() for name in (TEXT, pipeline.FOLDER)):
        raise PreprocError(
            f"{folder} is neither a work folder nor a model; `preproc run` makes one"
        )
    return WorkFolder.load(folder).pipeline()
