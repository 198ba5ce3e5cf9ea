"""`preproc export`: a folder that another library runs, with a README and a script that uses it."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

import jinja2
import msgspec
import torch

import preproc
from preproc.errors import DamagedFile, PreprocError
from preproc.files.stored.folder import EXPORT, Folder
from preproc.files.stored.versioned import read_json, write_json
from preproc.files.writing.atomic import make_folder, remove_if_empty, writing
from preproc.files.writing.scratch import locked_scratch, remove_scratch
from preproc.messages import note, printable
from preproc.nmt.export.check import SCRIPT, check_export
from preproc.nmt.export.ct2 import CTranslate2
from preproc.nmt.export.huggingface import HuggingFace
from preproc.nmt.export.interface import ExportedModel, ExportFormat
from preproc.nmt.export.pieces import piece_models
from preproc.nmt.export.portable import PACKAGE, PLAIN_PIECES, REQUIREMENTS, portable_files
from preproc.nmt.memory import shortage_explained
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.search.requests import DEFAULT_BEAM
from preproc.nmt.store import DESCRIPTION, EXPORT_RECORD
from preproc.nmt.store.model_folder import ModelFolder
from preproc.steps import pipeline

FORMAT_VERSION = 1
README = "README.md"
FORMATS = {format.name: format for format in (CTranslate2(), HuggingFace())}


class ExportRecord(msgspec.Struct, frozen=True, kw_only=True):
    """The content of export.json."""

    version: int = FORMAT_VERSION
    preproc_version: str = preproc.__version__
    format: str
    # What a later export into this folder may replace.
    files: list[str]


def export_model(
    model: str, name: str, output: Path, *, checkpoint: int | None, int8: bool, trust_code: bool
) -> None:
    """Write the `model` folder into `output` in the format `name`, and check the result."""
    format, folder = FORMATS[name], ModelFolder.open(model, trust_code=trust_code)
    if int8 and not format.has_int8:
        raise PreprocError(f"--format {name} cannot hold int8; it is for ctranslate2")
    _check_exportable(folder)
    target = folder.target
    target.preprocessing.check_trusted()
    steps = target.preprocessing.stored_files() if target.takes_raw_text else {}
    folder.description.check_copyable(folder.path, steps)
    if (output / DESCRIPTION).exists():
        raise PreprocError(f"{output} is a model folder; export into another")
    if (record := output / EXPORT_RECORD).exists():
        with suppress(DamagedFile):  # only a later release's export is refused
            read_json(record, ExportRecord, FORMAT_VERSION)
    format.library()  # report a missing library before the model is loaded
    with shortage_explained():
        loaded = folder.load_model(torch.device("cpu"), checkpoint)
    pieces = piece_models(folder)
    exported = ExportedModel(
        folder=folder, model=cast(Transformer, loaded), pieces=pieces, int8=int8
    )
    files = pieces or {f"{pipeline.FOLDER}/{name}": content for name, content in steps.items()}
    files = files | portable_files(exported)
    Folder(output, EXPORT).check([*files, EXPORT_RECORD, README, SCRIPT])
    weights = (
        folder.read_weights()[1] if checkpoint is None else f"the weights of update {checkpoint}"
    )

    with _draft_in(output) as draft, shortage_explained():
        for file, content in files.items():
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).write_bytes(content)
        format.write(exported, draft)
        _write_instructions(exported, format, draft, str(weights))
        write_json(draft / EXPORT_RECORD, ExportRecord(format=format.name, files=_files_in(draft)))
        agreement = check_export(exported, format, draft)
    note(f"wrote {output}; in {format.title}, {agreement}")
    if not pieces and target.takes_raw_text:
        note(f"the steps cannot travel, so {SCRIPT} --raw needs preproc; see {output / README}")


def _check_exportable(folder: ModelFolder) -> None:
    if folder.kind is not Transformer:
        raise PreprocError(
            f"{folder.path} is {folder.kind.title}; "
            "the formats are for translation with a Transformer"
        )
    for side in folder.sides:
        ((token, count),) = Counter(side.dictionary.tokens).most_common(1)
        if count > 1:
            raise PreprocError(
                f"the dictionary of {side.name} has {count} ids for {token!r}, "
                "which an export's vocabulary cannot hold"
            )


def _write_instructions(
    exported: ExportedModel, format: ExportFormat, folder: Path, weights: str
) -> None:
    """Write the README and the script. `weights` says where the weights come from."""
    preprocessing = exported.folder.target.preprocessing
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "template"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        code=lambda name: f"`{printable(name).replace('`', '_')}`",
        argument=lambda name: shlex.quote(printable(name)),
        literal=ascii,
    )
    # SentencePiece's files do without the steps that only mend damaged text.
    mending = (
        bound.label for bound in preprocessing.description.all_steps() if bound.step.only_mends
    )
    libraries = *format.requirements, *(["sentencepiece"] if exported.pieces else []), *REQUIREMENTS
    facts = {
        "format": format,
        "libraries": libraries,
        "modules": [re.sub(">=.*", "", library) for library in libraries],
        "package": PACKAGE,
        "source_pieces": PLAIN_PIECES if (folder / PLAIN_PIECES).exists() else "source.spm",
        "exported": exported,
        "settings": exported.model.settings,
        "weights": printable(weights),
        "steps": preprocessing.description.steps,
        "user_code": bool(preprocessing.user_code),
        "source": exported.folder.source,
        "target": exported.folder.target,
        "directions": exported.folder.description.directions,
        "target_tags": exported.folder.description.target_tags,
        "corpus_tags": exported.folder.description.corpus_tags,
        "left_out": [*dict.fromkeys(mending)] if exported.pieces else [],
        "beam": DEFAULT_BEAM,
    }
    for name in README, SCRIPT:
        templates.get_template(f"{name}.jinja").stream(facts).dump(str(folder / name), "utf-8")


def _files_in(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@contextmanager
def _draft_in(output: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose files move into `output` if all goes well."""
    new_folders, folder = make_folder(output), Folder(output, EXPORT)
    try:
        with writing(output), locked_scratch(output / ".export") as scratch, folder:
            remove_scratch(draft := scratch / "draft")
            draft.mkdir()
            yield draft
            folder.claim(files := _files_in(draft))
            folder.remove(folder.files())
            # Give all the usual mode: safetensors makes its file readable by the owner alone.
            mode = (draft / SCRIPT).stat().st_mode
            for file in sorted(files, key=EXPORT_RECORD.__eq__):  # the record comes last
                (draft / file).chmod(mode)
                (draft / file).rename(folder.file(file))
            remove_if_empty([output / pipeline.FOLDER])
    finally:
        remove_if_empty(new_folders)
