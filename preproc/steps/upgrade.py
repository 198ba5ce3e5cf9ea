"""Upgrading the settings of a step that an earlier release stored, in a file or in a pickle.

A stored step keeps the settings that it was trained with, whatever the defaults become. So a
new key, or a new default, needs its old value here.
"""

from typing import Any

# The version of pipeline.json, and of a pickle's state.
FORMAT_VERSION = 3

# By the version that began to store them, and by kind: the values that were meant before.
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
    3: {},
}


def keys_added_after(version: int, kind: str) -> dict[str, Any]:
    """The keys that a step stored in this version lacks, with the values that it meant."""
    later = (kinds.get(kind, {}) for added, kinds in ADDED_KEYS.items() if added > version)
    return {key: value for keys in later for key, value in keys.items()}


def upgraded(table: dict[str, Any]) -> dict[str, Any]:
    """A stored step's table, with today's keys."""
    return keys_added_after(1, str(table.get("do"))) | table
