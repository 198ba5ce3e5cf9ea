"""The format of Hugging Face's transformers.

Two of its classes have fairseq's positions, as our model does: M2M100 is pre-norm, and FSMT is
post-norm. A tokenizer has one vocabulary, so two dictionaries become their union.
"""

import json
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from preproc.errors import PreprocError, import_extra
from preproc.nmt.export.interface import NEVER, POSITIONS, ExportedModel, ExportFormat
from preproc.nmt.search.requests import DEFAULT_BEAM
from preproc.text.vocabulary.dictionary import (
    EOS_TOKEN,
    FAIRSEQ_IDS,
    PAD_TOKEN,
    SPECIALS,
    UNK_TOKEN,
)

# Parts of our weights' names, and what fairseq calls them. They are replaced in this order.
RENAMED = {
    "self_attention_norm": "self_attn_layer_norm",
    "cross_attention_norm": "encoder_attn_layer_norm",
    "feed_forward_norm": "final_layer_norm",
    "feed_forward.inner": "fc1",
    "feed_forward.output": "fc2",
    "self_attention": "self_attn",
    "cross_attention": "encoder_attn",
    ".output": ".out_proj",
    "coder.norm": "coder.layer_norm",
}
# Our fused projections, and the letters of their parts.
FUSED = {"query_key_value": "qkv", "key_value": "kv", "query": "q"}
SPECIAL_IDS = {
    "bos_token_id": FAIRSEQ_IDS.bos,
    "pad_token_id": FAIRSEQ_IDS.pad,
    "eos_token_id": FAIRSEQ_IDS.eos,
    "decoder_start_token_id": FAIRSEQ_IDS.eos,
}
TOKENIZER_SETTINGS = {
    "model_max_length": POSITIONS,
    "model_input_names": ["input_ids", "attention_mask"],
    "clean_up_tokenization_spaces": False,
    # A `</s>` in the text is text.
    "split_special_tokens": True,
    "pad_token": PAD_TOKEN,
    "eos_token": EOS_TOKEN,
    "unk_token": UNK_TOKEN,
}


class HuggingFace(ExportFormat):
    name, title = "huggingface", "Hugging Face's transformers"
    requirements = "transformers>=5.18", "torch"
    # To score its hypotheses, the library keeps the whole distribution of each subword.
    batch_tokens = 8192

    def library(self) -> ModuleType:
        library = import_extra("transformers", self.name)
        library.logging.disable_progress_bar()
        return library

    def write(self, exported: ExportedModel, folder: Path) -> None:
        library = self.library()
        if any(side.special_ids != FAIRSEQ_IDS for side in exported.model.vocabularies.values()):
            raise PreprocError(
                f"the classes of {self.title} need fairseq's special ids, and this model has "
                "others; use --format ctranslate2"
            )
        tokens = [
            *dict.fromkeys(
                exported.folder.target.dictionary.tokens + exported.folder.source.dictionary.tokens
            )
        ]
        # Building it draws random weights, which should not move the caller's random numbers.
        with torch.random.fork_rng([]):
            model = library.AutoModelForSeq2SeqLM.from_config(
                _config(library, exported, len(tokens))
            )
        positions = {
            name: table for name, table in model.state_dict().items() if "embed_positions" in name
        }
        model.load_state_dict(_weights(exported, tokens) | positions)
        model.generation_config = library.GenerationConfig(
            num_beams=DEFAULT_BEAM,
            max_length=POSITIONS // 2,
            begin_suppress_tokens=[FAIRSEQ_IDS.eos],
            suppress_tokens=exported.folder.target.never_written,
            **SPECIAL_IDS,
        )
        model.save_pretrained(folder)
        vocabulary = {token: number for number, token in enumerate(tokens)}
        write = _write_piece_tokenizer if exported.pieces else _write_word_tokenizer
        write(exported, vocabulary, folder)
        if tags := exported.folder.source.known_tags:
            # A tag in a line must become one id. The library then reads a `</s>` as one id too.
            tokenizer = library.AutoTokenizer.from_pretrained(folder, split_special_tokens=False)
            tokenizer.add_tokens(
                [library.AddedToken(tag, rstrip=True, normalized=False) for tag in tags]
            )
            tokenizer.save_pretrained(folder)

    def tokenizer(self, folder: Path) -> Callable[[str], list[str]]:
        loaded = self.library().AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        return lambda line: [*loaded.tokenize(line)]

    def log_probabilities(
        self, folder: Path, sources: list[list[str]], targets: list[list[str]]
    ) -> list[list[float]]:
        library, results = self.library(), []
        tokenizer = library.AutoTokenizer.from_pretrained(folder)
        model = library.AutoModelForSeq2SeqLM.from_pretrained(folder).requires_grad_(False)
        for pair in zip(sources, targets, strict=True):
            source, target = (
                torch.tensor([[*tokenizer.convert_tokens_to_ids(tokens), FAIRSEQ_IDS.eos]])
                for tokens in pair
            )
            logits = model(source, decoder_input_ids=target.roll(1, 1), use_cache=False).logits
            results.append(logits[0].log_softmax(1).gather(1, target.T).flatten().tolist())
        return results


def _config(library: ModuleType, exported: ExportedModel, size: int) -> Any:
    """The library's configuration for the model, with a vocabulary of this size."""
    model, settings = exported.model, exported.model.settings
    shared = {
        f"{stack}_{key}": value
        for stack, layers in (
            ("encoder", settings.encoder_layers),
            ("decoder", settings.decoder_layers),
        )
        for key, value in (
            ("layers", layers),
            ("ffn_dim", settings.feed_forward),
            ("attention_heads", settings.heads),
            ("layerdrop", 0.0),
        )
    } | {
        "d_model": settings.width,
        "activation_function": "relu",
        "scale_embedding": True,
        "max_position_embeddings": POSITIONS,
        "dropout": settings.dropout,
        "attention_dropout": settings.attention_dropout,
        "tie_word_embeddings": model.source_embedding is None and model.projection is None,
        **SPECIAL_IDS,
    }
    if settings.norm == "pre":
        return library.M2M100Config(vocab_size=size, **shared)
    return library.FSMTConfig(
        langs=[exported.folder.source.name, exported.folder.target.name],
        src_vocab_size=size,
        tgt_vocab_size=size,
        forced_eos_token_id=None,
        **shared,
    )


def stacks_in_fairseq_names(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The encoder's and decoder's weights under fairseq's names, which both classes have kept."""
    renamed = {}
    for name, tensor in weights.items():
        if not name.startswith(("encoder.", "decoder.")):
            continue
        for ours, theirs in RENAMED.items():
            name = name.replace(ours, theirs)
        if letters := FUSED.get(module := name.split(".")[-2]):
            for letter, part in zip(letters, tensor.chunk(len(letters)), strict=True):
                renamed[name.replace(module, f"{letter}_proj")] = part
        else:
            renamed[name] = tensor
    return renamed


def _weights(exported: ExportedModel, tokens: list[str]) -> dict[str, Tensor]:
    """The library's state dict, for the vocabulary `tokens`, which starts with the target's."""
    model, is_pre_norm = exported.model, exported.model.settings.norm == "pre"
    weights = {
        f"model.{name}": tensor
        for name, tensor in stacks_in_fairseq_names(model.state_dict()).items()
    }
    sides = (
        ("encoder", exported.folder.source, model.source_weight),
        ("decoder", exported.folder.target, model.embedding.weight),
    )
    for stack, side, table in sides:
        # A token that only the other side has gets the embedding of <unk>.
        rows = [
            *range(len(SPECIALS)),
            *(side.dictionary.ids.get(token, FAIRSEQ_IDS.unk) for token in tokens[len(SPECIALS) :]),
        ]
        weights[f"model.{stack}.embed_tokens.weight"] = table[rows]
    output = model.output_weight
    if len(tokens) > len(output):
        last = (
            "layer_norm"
            if is_pre_norm
            else f"layers.{len(model.decoder.layers) - 1}.final_layer_norm"
        )
        output = _padded_output(output, len(tokens), weights, norm=f"model.decoder.{last}")
    if not is_pre_norm:
        return weights | {"model.decoder.output_projection.weight": output}
    unused = weights["model.decoder.embed_tokens.weight"]
    return weights | {"lm_head.weight": output, "model.shared.weight": unused}


def _padded_output(output: Tensor, size: int, weights: dict[str, Tensor], *, norm: str) -> Tensor:
    """The output layer, padded to `size` with rows of no probability for the source's tokens.

    Such rows need a bias, which neither class has. So the last `norm` in `weights` gets a gain and
    a bias of 1: its output then has a mean of 1, and a row's sum acts as its bias. The old gain and
    bias move into the rows.
    """
    gain, bias, width = weights[f"{norm}.weight"], weights[f"{norm}.bias"], output.size(1)
    weights[f"{norm}.weight"], weights[f"{norm}.bias"] = torch.ones(width), torch.ones(width)
    scaled = output * gain
    rows = scaled - scaled.mean(1, keepdim=True) + (output @ bias)[:, None] / width
    return torch.cat([rows, torch.full((size - len(rows), width), NEVER / width)])


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def _write_piece_tokenizer(
    exported: ExportedModel, vocabulary: dict[str, int], folder: Path
) -> None:
    """Write Marian's tokenizer, which runs SentencePiece on the two models in the folder."""
    # The tokenizer decodes by the target's model only if it has a target vocabulary.
    is_separate = len({*exported.pieces.values()}) > 1
    for name in ["vocab.json", "target_vocab.json"] if is_separate else ["vocab.json"]:
        _write_json(folder / name, vocabulary)
    settings = {
        "tokenizer_class": "MarianTokenizer",
        **TOKENIZER_SETTINGS,
        "separate_vocabs": is_separate,
    }
    _write_json(folder / "tokenizer_config.json", settings)


def _write_word_tokenizer(
    exported: ExportedModel, vocabulary: dict[str, int], folder: Path
) -> None:
    """Write a tokenizer that splits at spaces, for text that is in subwords already."""
    library = import_extra("tokenizers", HuggingFace.name)
    tokenizer = library.Tokenizer(library.models.WordLevel(vocabulary, UNK_TOKEN))
    at_any_space = len(exported.folder.source.dictionary.split("a\tb")) > 1
    tokenizer.pre_tokenizer = (
        library.pre_tokenizers.WhitespaceSplit()
        if at_any_space
        else library.pre_tokenizers.Split(" ", "removed")
    )
    tokenizer.post_processor = library.processors.TemplateProcessing(
        f"$A {EOS_TOKEN}", None, [(EOS_TOKEN, FAIRSEQ_IDS.eos)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", **TOKENIZER_SETTINGS}
    _write_json(folder / "tokenizer_config.json", settings)
