"""CTranslate2's format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn

from preproc.errors import import_extra
from preproc.nmt.export.interface import NEVER, POSITIONS, ExportedModel, ExportFormat
from preproc.nmt.modules.attention import Attention
from preproc.nmt.modules.stack import Stack, sinusoids
from preproc.text.vocabulary.dictionary import EOS_TOKEN


class CTranslate2(ExportFormat):
    name, title = "ctranslate2", "CTranslate2"
    requirements = ("ctranslate2>=4",)
    batch_tokens = 16384
    has_int8 = bans_by_weights = True

    def library(self) -> ModuleType:
        return import_extra("ctranslate2", self.name)

    def write(self, exported: ExportedModel, folder: Path) -> None:
        model, settings = exported.model, exported.model.settings
        spec = self.library().specs.TransformerSpec.from_config(
            (settings.encoder_layers, settings.decoder_layers),
            settings.heads,
            pre_norm=settings.norm == "pre",
        )
        spec.encoder.embeddings[0].weight = _array(model.source_weight)
        spec.decoder.embeddings.weight = _array(model.embedding.weight)
        spec.decoder.projection.weight = _array(model.output_weight)
        spec.decoder.projection.bias = np.zeros(len(model.output_weight), np.float32)
        spec.decoder.projection.bias[exported.folder.target.never_written] = NEVER
        for theirs, ours in (spec.encoder, model.encoder), (spec.decoder, model.decoder):
            theirs.position_encodings.encodings = _array(
                sinusoids(torch.arange(POSITIONS), model.output_weight)
            )
            _fill_stack(theirs, ours)
        spec.config.decoder_start_token = EOS_TOKEN
        spec.config.add_source_eos = True
        spec.config.layer_norm_epsilon = nn.LayerNorm(1).eps
        spec.register_source_vocabulary(exported.folder.source.dictionary.tokens)
        spec.register_target_vocabulary(exported.folder.target.dictionary.tokens)
        spec.validate()
        spec.optimize(quantization="int8" if exported.int8 else None)
        spec.save(str(folder))

    def tokenizer(self, folder: Path) -> Callable[[str], list[str]] | None:
        if not (path := folder / "source.spm").exists():
            return None
        return partial(SentencePieceProcessor(model_proto=path.read_bytes()).encode, out_type=str)

    def log_probabilities(
        self, folder: Path, sources: list[list[str]], targets: list[list[str]]
    ) -> list[list[float]]:
        translator = self.library().Translator(str(folder))
        return [result.log_probs for result in translator.score_batch(sources, targets)]


def _array(tensor: Tensor) -> Any:
    """A copy of the tensor for NumPy, since the library quantizes in place."""
    return tensor.detach().numpy().copy()


def _fill(spec: Any, module: Any) -> None:
    """Copy the weights of a layer norm or a linear layer."""
    weights = _array(module.weight), _array(module.bias)
    if isinstance(module, nn.LayerNorm):
        spec.gamma, spec.beta = weights
    else:
        spec.weight, spec.bias = weights


def _fill_attention(spec: Any, attention: Attention, norm: nn.Module) -> None:
    """Copy an attention block, whose projections CTranslate2 fuses just as preproc does."""
    inputs = (module for module in attention.children() if module is not attention.output)
    for theirs, ours in zip(spec.linear, [*inputs, attention.output], strict=True):
        _fill(theirs, ours)
    _fill(spec.layer_norm, norm)


def _fill_stack(spec: Any, stack: Stack) -> None:
    if isinstance(stack.norm, nn.LayerNorm):
        _fill(spec.layer_norm, stack.norm)
    layers: Any = stack.layers
    for theirs, ours in zip(spec.layer, layers, strict=True):
        _fill_attention(theirs.self_attention, ours.self_attention, ours.self_attention_norm)
        if hasattr(ours, "cross_attention"):
            _fill_attention(theirs.attention, ours.cross_attention, ours.cross_attention_norm)
        _fill(theirs.ffn.linear_0, ours.feed_forward.inner)
        _fill(theirs.ffn.linear_1, ours.feed_forward.output)
        _fill(theirs.ffn.layer_norm, ours.feed_forward_norm)
