"""Upgrading the settings that an earlier release stored, in a file or in a pickle.

A stored step or run keeps the settings that it was trained with, whatever the defaults become. So a
new key, or a new default, needs its old value here.
"""

from typing import Any

# The version of pipeline.json, and of a pickle's state.
FORMAT_VERSION = 3

# By format version and kind of step: the keys that the version added, each with the value that
# gives the behaviour from before.
ADDED_KEYS: dict[int, dict[str, dict[str, object]]] = {
    2: {
        "normalize": {
            "normalize_quote_commas": True,
            "normalize_numbers": True,
            "replace_unicode_puncts": False,
            "remove_control_chars": False,
            "compose": True,
        },
        "replace": {"replacement": ""},
        "tokenize": {
            "dialect": "sacremoses",
            "aggressive_dash_splits": False,
            "escape": True,
            "compose": True,
        },
    },
    3: {
        "bpe": {"dialect": "subword-nmt"},
        "lowercase": {"dialect": "sacremoses"},
        "normalize": {"dialect": "sacremoses"},
        "remove-non-printing": {"dialect": "sacremoses"},
        "truecase": {"dialect": "sacremoses"},
        # These are never stored as steps, but an old report's signature lists them.
        "binarize": {"dialect": "fairseq"},
        "clean": {"keep_identical": False},
    },
}


def keys_added_after(version: int, kind: str) -> dict[str, Any]:
    """The keys that a step stored in this version lacks, with the values that it meant."""
    later = (kinds.get(kind, {}) for added, kinds in ADDED_KEYS.items() if added > version)
    return {key: value for keys in later for key, value in keys.items()}


def upgraded(table: dict[str, Any]) -> dict[str, Any]:
    """A stored step's table, with today's keys."""
    kind = str(table.get("do"))
    table = keys_added_after(1, kind) | table
    return _upgraded_sentencepiece(table) if kind == "sentencepiece" else table


def _upgraded_sentencepiece(table: dict[str, Any]) -> dict[str, Any]:
    """Fill in the library's defaults, which applied before version 3.

    Settings for learning were stored even with a supplied model, and are dropped there.
    """
    filled = {"size": 8000, "byte_fallback": False} | table
    filled["normalization"] = table.get("normalization") or "nmt_nfkc"
    dropped = ["learner", "normalization", "byte_fallback"] if table.get("model") else ["learner"]
    return {key: value for key, value in filled.items() if key not in dropped}


def upgraded_run(table: dict[str, Any]) -> dict[str, Any]:
    """Upgrade model.json's table, or a checkpoint's. Version 1 lacked two keys of [train]."""
    if isinstance(conditions := table.get("conditions"), dict):
        return table | {"conditions": upgraded_run(conditions)}
    if isinstance(train := table.get("train"), dict):
        return table | {"train": {"precision": "float32", "whole_batches": False} | train}
    return table
