"""The files in final/ that tell Marian, Eole and Hugging Face's `datasets` what is there."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from preproc.recipe.schema import Recipe
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.text.vocabulary.formats import TOOLKITS

# For each toolkit, the format of its vocabulary and the suffix that it expects for that.
VOCABULARIES = {"marian": ("marian", "yml"), "eole": ("opennmt", "txt")}


def vocabulary_name(toolkit: str, language: str) -> str:
    return f"vocab.{language}.{VOCABULARIES[toolkit][1]}"


def vocabulary(toolkit: str, dictionary: Dictionary) -> bytes:
    """The dictionary in the toolkit's format, without fillers."""
    specials, write = TOOLKITS[VOCABULARIES[toolkit][0]]
    left_out = {*specials, *(dictionary.tokens[number] for number in dictionary.fillers)}
    entries = [entry for entry in dict(dictionary.entries).items() if entry[0] not in left_out]
    return write(specials, entries).encode()


def marian_configuration(recipe: Recipe, sides: Mapping[str, str], valid: str | None) -> str:
    """The content of marian.yml. `valid` is the name of the valid set, if there is one.

    `sides` has the suffixes of the source and target files, each with its vocabulary's language.
    """
    model, train = recipe.model, recipe.train
    is_joined, is_pre = recipe.binarize.joined_dictionary, model.norm == "pre"
    validation = {
        "valid-sets": [f"{valid}.{side}" for side in sides],
        "valid-metrics": ["ce-mean-words"],
        "valid-freq": "1000u",
    }
    settings = {
        "relative-paths": True,
        "model": "../marian.npz",
        "train-sets": [f"train.{side}" for side in sides],
        "vocabs": [vocabulary_name("marian", language) for language in sides.values()],
        **(validation if valid else {}),
        "type": "transformer",
        "enc-depth": model.encoder_layers,
        "dec-depth": model.decoder_layers,
        "dim-emb": model.width,
        "transformer-dim-ffn": model.feed_forward,
        "transformer-heads": model.heads,
        "transformer-preprocess": "n" if is_pre else "",
        "transformer-postprocess": "da" if is_pre else "dan",
        "transformer-postprocess-top": "n" if is_pre else "",
        "transformer-dropout": model.dropout,
        "tied-embeddings-all" if is_joined else "tied-embeddings": model.tie_embeddings,
        "max-length": 256,
        "mini-batch-words": train.batch_tokens,
        "maxi-batch": 100,
        "cost-type": "ce-mean-words",
        "label-smoothing": train.label_smoothing,
        "learn-rate": train.learning_rate,
        "lr-warmup": train.warmup_updates,
        "lr-decay-inv-sqrt": [train.warmup_updates],
        "optimizer-params": [*train.betas, 1e-9],
        "clip-norm": train.clip_norm,
        "after": f"{train.epochs}e",
    }
    return f"# Run: marian --config marian.yml\n{_yaml(settings)}"


def eole_configuration(recipe: Recipe, sides: Mapping[str, str], valid: str | None) -> str:
    """The content of eole.yaml. The arguments are those of `marian_configuration`."""
    model, train, (source, target) = recipe.model, recipe.train, sides
    is_joined = recipe.binarize.joined_dictionary
    splits = {"corpus": "train"} | ({"valid": valid} if valid else {})
    settings = {
        "data": {
            name: {"path_src": f"{split}.{source}", "path_tgt": f"{split}.{target}"}
            for name, split in splits.items()
        },
        "src_vocab": vocabulary_name("eole", sides[source]),
        "tgt_vocab": vocabulary_name("eole", sides[target]),
        "share_vocab": is_joined,
        # Eole would cut a vocabulary at 32,768 tokens.
        "src_vocab_size": 10**9,
        "tgt_vocab_size": 10**9,
        "model": {
            "architecture": "transformer",
            "hidden_size": model.width,
            "transformer_ff": model.feed_forward,
            "heads": model.heads,
            "encoder": {"layers": model.encoder_layers},
            "decoder": {"layers": model.decoder_layers},
            "embeddings": {
                "word_vec_size": model.width,
                "position_encoding_type": "SinusoidalInterleaved",
            },
            "share_embeddings": is_joined and model.tie_embeddings,
            "share_decoder_embeddings": model.tie_embeddings,
        },
        "training": {
            "model_path": "../eole-model",
            "train_steps": train.max_updates or 100_000,
            "valid_steps": 1000,
            "batch_type": "tokens",
            "batch_size": train.batch_tokens,
            "normalization": "tokens",
            "optim": "adam",
            "adam_beta2": train.betas[1],
            "decay_method": "noam",
            "learning_rate": 2,
            "warmup_steps": 4000,
            "param_init_method": "xavier_uniform",
            "label_smoothing": train.label_smoothing,
            "dropout": [model.dropout],
        },
    }
    return f"# Run in this folder: eole train --config eole.yaml\n{_yaml(settings)}"


def dataset_card(languages: Sequence[str], format: str, splits: Mapping[str, Sequence[str]]) -> str:
    """The README.md for `datasets`, with a configuration for each direction or lone language.

    `splits` maps each file's name to the languages that it has.
    """
    groups: dict[str, list[dict[str, str]]] = {}
    for split, sides in sorted(splits.items(), key=lambda item: -len(item[1])):
        base, _, direction = split.partition(".")
        name = direction or ("default" if len(sides) == min(len(languages), 2) else sides[0])
        groups.setdefault(name, []).append({"split": base, "path": f"{split}.{format}"})
    configs = [{"config_name": name, "data_files": files} for name, files in groups.items()]
    return (
        f"---\n{_yaml({'configs': configs})}---\n\nText in {' and '.join(languages)}, as preproc "
        "prepared it. Give this folder to `datasets.load_dataset`.\n"
    )


def _yaml(settings: Mapping[str, Any], indent: str = "") -> str:
    """Write YAML with JSON values, whose quotes keep the language `no` from being read as false."""
    return "".join(
        f"{indent}{key}:\n{_yaml(value, indent + '  ')}"
        if isinstance(value, dict)
        else f"{indent}{key}: {json.dumps(value)}\n"
        for key, value in settings.items()
    )
