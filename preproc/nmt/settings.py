"""The recipe's [model] and [train] tables. No torch here, so a recipe is checked without it."""

import math
from typing import Annotated, Literal

import msgspec

from preproc.dataset.streams import SPANS
from preproc.settings import Amount, Count, Positive
from preproc.text.sentencepiece.options import MAX_ALPHA

# A width is bounded, since dropout takes its masks from a buffer of fixed length.
Width = Annotated[int, msgspec.Meta(ge=1, le=2**16)]
Depth = Annotated[int, msgspec.Meta(ge=1, le=4096)]
Rate = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Precision = Literal["auto", "float32", "tf32", "bfloat16", "float16"]
Metric = Literal["nll", "bleu", "chrf"]

# The keys of [model] that leave the shapes and the meaning of the weights as they are.
NOT_SHAPE = ("dropout", "attention_dropout")


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The [model] table. The defaults are the shape of Transformer-Tiny."""

    architecture: Literal["transformer", "synst"] = "transformer"
    # A language model has no encoder, and ignores this.
    encoder_layers: Depth = 4
    decoder_layers: Depth = 4
    # Only SynST has a span decoder.
    span_layers: Depth = 1
    width: Width = 128
    feed_forward: Annotated[int, msgspec.Meta(ge=1, le=2**20)] = 256
    heads: Width = 4
    norm: Literal["pre", "post"] = "pre"
    # Ties the output layer to the target's embedding, and to the source's in a joined dictionary.
    tie_embeddings: bool = True
    dropout: Rate = 0.1
    attention_dropout: Rate = 0.0

    def __post_init__(self) -> None:
        if self.width % self.heads or self.width % 2:
            raise ValueError(
                f"width ({self.width}) must be even and a multiple of heads ({self.heads})"
            )

    @property
    def annotations(self) -> tuple[str, ...]:
        """The streams beside the target that a recipe must prepare for the architecture."""
        return (SPANS,) if self.architecture == "synst" else ()

    def layer_parameters(self, *, with_encoder: bool) -> int:
        """The number of parameters besides the embeddings, computed without building the model."""
        width, norm = self.width, 2 * self.width
        attention = 4 * width * (width + 1) + norm
        layer = attention + (2 * width + 1) * self.feed_forward + width + norm
        last_norm = norm if self.norm == "pre" else 0
        depths = self.decoder_layers, *(self.span_layers for _ in self.annotations)
        decoders = sum(depth * (layer + attention * with_encoder) + last_norm for depth in depths)
        return decoders + (self.encoder_layers * layer + last_norm) * with_encoder


class TrainingSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The [train] table."""

    # The model folder to fine-tune, relative to the recipe, and the parts that stay as they are.
    init_from: str | None = None
    freeze: tuple[Literal["encoder", "embeddings"], ...] = ()

    # The length of the run, and so of a linear schedule.
    epochs: Positive = 15
    # Stops the run early, and leaves the schedule as it is.
    max_updates: Count | None = None
    # Validations in a row without a better score after which the run stops. 0 is never.
    patience: Count = 0
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 1

    # A batch's tokens include padding: its sentences times its longest side.
    # Without `update_tokens`, an update is one batch.
    batch_tokens: Positive = 2048
    update_tokens: Positive | None = None
    # False only to resume a run of an earlier release, which cut updates first and batches later.
    whole_batches: bool = True
    # Above 0, these two rates segment the training text anew for every epoch.
    bpe_dropout: Rate = 0.0
    sentencepiece_alpha: Annotated[float, msgspec.Meta(ge=0, le=MAX_ALPHA)] = 0.0

    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 0.003
    warmup_updates: Count = 400
    schedule: Literal["linear", "inverse-sqrt"] = "linear"
    betas: tuple[Rate, Rate] = (0.9, 0.98)
    weight_decay: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.01
    # 0 turns clipping off.
    clip_norm: Amount = 1.0
    label_smoothing: Rate = 0.1
    precision: Precision = "auto"
    gradient_checkpointing: bool = False
    # Seconds that a rank waits for the others, once training runs.
    rank_timeout: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 600.0

    # Updates between validations, or None for one after each epoch. Each saves a checkpoint.
    validate_every: Positive | None = None
    save_every: Positive = 500
    # How many of the newest checkpoints are kept, and how many are averaged. 1 averages nothing.
    keep_last: Positive = 3
    average_last: Positive = 1
    # The metric for the best checkpoint and for patience, and further ones to measure.
    choose_by: Metric = "nll"
    valid_metrics: tuple[Metric, ...] = ()
    valid_beam: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1

    # Validation sentences translated into samples.csv at each validation.
    samples: Count = 3
    # Updates between diagnostics. 0 turns them off.
    diagnostics_every: Count = 100
    # Where metrics go besides the CSV files.
    sinks: tuple[Literal["tensorboard", "wandb"], ...] = ()

    def __post_init__(self) -> None:
        # A model folder keeps the settings as JSON, which has no infinity.
        for key, value in msgspec.structs.asdict(self).items():
            if value == math.inf:
                raise ValueError(f"{key} must be finite")
        if self.init_from is None and self.freeze:
            raise ValueError("freeze is for fine-tuning, so it needs init_from")
        if self.init_from is None and self.max_updates == 0:
            raise ValueError("max_updates must be at least 1, unless init_from brings the weights")

    @property
    def translation_metrics(self) -> list[Metric]:
        """The metrics for which validation has to translate."""
        return sorted({self.choose_by, *self.valid_metrics} - {"nll"})

    @property
    def batching(self) -> tuple[int, int]:
        """The tokens in each piece that an epoch is cut into, and the pieces in an update."""
        tokens = self.update_tokens or self.batch_tokens
        count = -(-tokens // self.batch_tokens) if self.whole_batches else 1
        return tokens // count, count

    @property
    def sampling_rates(self) -> dict[str, float]:
        """The rates of subword sampling that are above 0, by their keys."""
        keys = "bpe_dropout", "sentencepiece_alpha"
        return {key: rate for key in keys if (rate := getattr(self, key))}
