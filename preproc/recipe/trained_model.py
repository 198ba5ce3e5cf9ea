"""A trained model that a recipe names, read without its weights and so without torch."""

import os
from pathlib import Path

from preproc.dataset.layout import dictionary_path, read_stored_dictionary
from preproc.errors import PreprocError
from preproc.nmt.store.description import ModelDescription, check_has_weights
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline


def model_folder(path: str, recipe_folder: Path) -> Path:
    """The folder that a recipe means by `path`."""
    if not path or "\0" in path:
        raise PreprocError("expected a model folder")
    return recipe_folder / os.path.expanduser(path)


def is_trained_in(folder: Path, workdir: Path) -> bool:
    """Whether training in `workdir` would write this model folder."""
    return os.path.realpath(folder) == os.path.realpath(workdir / "model")


class TrainedModel:
    def __init__(self, folder: Path, *, trust_code: bool) -> None:
        self.folder = folder
        self.description = ModelDescription.read(folder)
        self.description.check_files(folder)
        check_has_weights(folder)
        # None if the model was trained on a bare data-bin folder.
        self.pipeline: Pipeline | None = None
        if self.description.preprocessed:
            self.pipeline = Pipeline.load(folder / pipeline.FOLDER)
            self.pipeline.trusted = trust_code
        # By language.
        self.dictionaries = {
            name: read_stored_dictionary(dictionary_path(folder, name))
            for name in self.description.languages
        }
