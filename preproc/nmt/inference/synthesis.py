"""Translating as a transform, so that the engine chunks it, resumes it and fans it out."""

from dataclasses import dataclass, field, replace

from preproc.dataset.mixture import Direction
from preproc.engine.devices import device_name, for_device, share_cores
from preproc.engine.options import RunOptions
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
    """Translating each line with a trained model, for back-translation and distillation."""

    name = "translate"
    chunk_size = CPU_CHUNK_BYTES
    # Sampling is seeded by the line's number.
    numbered = True

    # Each worker reads the model from this folder, which the stamps of its files identify.
    model: str
    stamps: str
    direction: Direction
    tag: str | None
    search: Search
    # These two change a translation by rounding at most, so a run resumes whatever they are.
    trust_code: bool = field(repr=False)
    device: str | None = field(repr=False)

    def run_options(self, options: RunOptions) -> RunOptions:
        if not options.scheduler and device_name(self.device) != "cpu":
            options = replace(options, chunk_size=options.chunk_size or ACCELERATOR_CHUNK_BYTES)
        return for_device(options, self.device)

    def load(self) -> Transform:
        share_cores()
        tokens = None if device_name(self.device) == "cpu" else ACCELERATOR_BATCH_TOKENS
        opened = Predictor.open(self.model, self.device, tokens, trust_code=self.trust_code)
        predictor = opened.towards(self.direction, self.tag)

        def translate(text: bytes, first_line: int) -> bytes:
            with shortage_explained():
                translations = predictor.translate(split_lines(text), self.search, first_line)
            return join_lines(best.text for (best,) in translations)

        return translate
