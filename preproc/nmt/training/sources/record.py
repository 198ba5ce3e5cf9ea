"""Completing a translation model's description with what its training sources are like."""

from functools import cache

import msgspec

from preproc.dataset.indexed import IndexedDataset
from preproc.messages import note
from preproc.nmt.data.mixed_bin import DataPart
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.store.stored_model import ModelDescription
from preproc.nmt.training.job import TrainingJob
from preproc.nmt.training.sources.paragraphs import PARAGRAPH_SHARE, longest_source, paragraph_share
from preproc.nmt.training.sources.tags import steering_tags
from preproc.nmt.training.sources.text import TrainedCorpus

TAGS_SHOWN = 10


def with_sources(job: TrainingJob, parts: list[DataPart], draws: list[int]) -> ModelDescription:
    """The description in `job.folder`, with its `tags`, `paragraphs` and `longest_source`.

    `draws` has an epoch's lines of each part, or is empty if that has every line once.
    """
    folder = ModelFolder.open(job.folder)
    # The user's code may be untrusted or slow, and the text is legible without its inverse.
    folder.target.preprocessing.skip_user_code()
    corpora = _corpora(job, folder, parts, draws or [part.lines for _, part, _ in parts])
    if tags := steering_tags(corpora, job.base):
        shown = ", ".join(tags[:TAGS_SHOWN]) + (", ..." if len(tags) > TAGS_SHOWN else "")
        note(f"the training text does not copy {shown}, so `translate` will not either")
    paragraphs, longest = _practised(job, corpora)
    if paragraphs:
        note("the sources are paragraphs, so `translate` will not split lines into sentences")
    return msgspec.structs.replace(
        folder.description, tags=tags, paragraphs=paragraphs, longest_source=longest
    )


def _practised(job: TrainingJob, corpora: list[TrainedCorpus]) -> tuple[bool, int | None]:
    """Whether the model has practised paragraphs, and its longest source, if that is known."""
    parent = job.base.description if job.base else None
    if parent and job.train.max_updates == 0:
        return parent.paragraphs, parent.longest_source
    paragraphs, longest = paragraph_share(corpora) >= PARAGRAPH_SHARE, longest_source(corpora)
    if parent is None:
        return paragraphs, longest
    # Fine-tuning on sentences teaches a model to stop after one, whatever its parent could do.
    # Only a direction that has no new text stays as the parent had it.
    if parent.directions.keys() - {corpus.part.direction for corpus in corpora}:
        paragraphs &= parent.paragraphs
    if paragraphs and not parent.paragraphs:
        return True, longest
    return paragraphs, parent.longest_source and max(longest, parent.longest_source)


def _corpora(
    job: TrainingJob, folder: ModelFolder, parts: list[DataPart], draws: list[int]
) -> list[TrainedCorpus]:
    @cache
    def opened(prefix: str, stream: str) -> IndexedDataset:
        return IndexedDataset(prefix, folder.codecs[stream].dictionary.read_as)

    corpora = []
    for (split, part, _), drawn in zip(parts, draws, strict=True):
        prefixes = job.data.bins[part.direction].prefixes(split)
        files = {stream: opened(prefixes[stream], stream) for stream in part.direction.streams}
        codecs = folder.towards(part.direction, None).codecs
        corpora.append(TrainedCorpus(part, drawn, files, codecs))
    return corpora
