"""Translating as a transform, which the engine can then run in parallel and resume."""

from dataclasses import dataclass, field, replace

from preproc.dataset.mixture import Direction
from preproc.engine.devices import device_name, for_device, share_cores
from preproc.engine.options import RunOptions
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.memory import shortage_explained
from preproc.nmt.search.requests import Search
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import Transform, TransformSpec

# An accelerator needs larger chunks and batches than a core, to be kept busy.
ACCELERATOR_CHUNK_BYTES = 512 << 10
ACCELERATOR_BATCH_TOKENS = 1 << 16


@dataclass(frozen=True, kw_only=True)
class TranslationSpec(TransformSpec):
    """Translating each line with a trained model, for back-translation and distillation."""

    name = "translate"
    # A few hundred lines, which take a core some seconds.
    chunk_size = 32 << 10
    # Sampling is seeded by the line's number.
    numbered = True

    # The folder from which each worker reads the model.
    model: str
    # A digest of its files' sizes and times, and of all else that the translations depend on, so
    # that no run is resumed with another model or by other rules.
    stamps: str
    direction: Direction
    tag: str | None
    search: Search
    # Whether a line is translated sentence by sentence.
    split: bool
    # Out of the repr, so that a run can resume with other values. They change rounding at most.
    trust_code: bool = field(repr=False)
    device: str | None = field(repr=False)

    def run_options(self, options: RunOptions) -> RunOptions:
        if not options.scheduler and device_name(self.device) != "cpu":
            options = replace(options, chunk_size=options.chunk_size or ACCELERATOR_CHUNK_BYTES)
        return for_device(options, self.device)

    def load(self) -> Transform:
        share_cores()
        tokens = None if device_name(self.device) == "cpu" else ACCELERATOR_BATCH_TOKENS
        opened = Predictor.open(
            self.model, self.device, tokens, trust_code=self.trust_code, split=self.split
        )
        predictor = opened.towards(self.direction, self.tag)

        def translate(text: bytes, first_line: int) -> bytes:
            with shortage_explained():
                translations = predictor.translate(split_lines(text), self.search, first_line)
            return join_lines(best.text for (best,) in translations)

        return translate
