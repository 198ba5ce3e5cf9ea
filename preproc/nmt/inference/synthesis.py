"""Translating as a transform, so that the engine chunks it, resumes it and fans it out."""

import os
from dataclasses import dataclass, field, replace

import torch

from preproc.dataset.mixture import Direction
from preproc.engine.options import RunOptions
from preproc.nmt.devices import choose_device
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.memory import shortage_explained
from preproc.nmt.search.requests import Search
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import Transform, TransformSpec

# Some hundred lines, which take a core a few seconds. An accelerator needs more to be kept busy.
CPU_CHUNK_BYTES, ACCELERATOR_CHUNK_BYTES = 32 << 10, 512 << 10
ACCELERATOR_BATCH_TOKENS = 1 << 16


@dataclass(frozen=True, kw_only=True)
class TranslationSpec(TransformSpec):
    name = "translate"
    # Sampling is seeded by the line's number.
    numbered = True

    # Each worker reads the model from this folder, which the stamps of its files identify.
    model: str
    stamps: str
    direction: Direction
    tag: str | None
    search: Search
    # The rest changes a translation by rounding at most.
    trust_code: bool = field(repr=False)
    device: str | None = field(repr=False)
    chunk_bytes: int = field(default=CPU_CHUNK_BYTES, repr=False)
    parent: int = field(default_factory=os.getpid, repr=False)

    @property
    def chunk_size(self) -> int:
        return self.chunk_bytes

    def fitted_to(self, options: RunOptions) -> tuple["TranslationSpec", RunOptions]:
        """An accelerator takes one process. On a cluster, each worker chooses its own device."""
        if options.scheduler:
            return self, options
        device = choose_device(self.device)
        if device.type == "cpu":
            return replace(self, device="cpu"), options
        return replace(self, chunk_bytes=ACCELERATOR_CHUNK_BYTES), replace(options, jobs=1)

    def load(self) -> Transform:
        if os.getpid() != self.parent:  # the other cores have workers of their own
            torch.set_num_threads(1)
        is_cpu = choose_device(self.device).type == "cpu"
        tokens = None if is_cpu else ACCELERATOR_BATCH_TOKENS
        opened = Predictor.open(self.model, self.device, tokens, trust_code=self.trust_code)
        predictor = opened.towards(self.direction, self.tag)

        def translate(text: bytes, first_line: int) -> bytes:
            with shortage_explained():
                found = predictor.translate(split_lines(text), self.search, first_line)
            return join_lines(best.text for (best,) in found)

        return translate
