"""What each dialect's states forbid, and how each marks a target as a machine's."""

from collections.abc import Mapping

from preproc.corpus.formats.reading.memories import states
from preproc.filling.xliff.elements import Changes

XLIFF_1: Changes = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
# XLIFF 2 has no state for a machine's target, and leaves substates to each tool.
XLIFF_2: Changes = {"state": "translated", "subState": "preproc:mt"}
# On an <sdl:seg>. The figures of an earlier match go.
TRADOS: Changes = {
    "conf": "Draft",
    "origin": "mt",
    "origin-system": "preproc",
    **dict.fromkeys(["percent", "text-match", "struct-match"]),
}
MEMOQ: Changes = {"mq:status": "MachineTranslated", "mq:percent": None}
PHRASE = {"confirmed": "0", "trans-origin": "mt"}
# The figures of an earlier match, which are reset where Phrase's unit has them.
PHRASE_RESET = {"level-edited": "false", "score": "0.0", "gross-score": "0.0"}
MEMOQ_CONFIRMED = "manuallyconfirmed", "reviewer1confirmed", "reviewer2confirmed", "proofread"


def is_locked(attributes: Mapping[str, str]) -> bool:
    """By `locked` of an <sdl:seg>, or a unit's `mq:locked`, `m:locked` and the like."""
    return any(
        name.endswith("locked") and value.lower() in ("true", "locked", "yes", "1")
        for name, value in attributes.items()
    )


def is_confirmed(attributes: Mapping[str, str], phrase: str | None) -> bool:
    """Whether a person has signed the target off, so that even an empty one is meant."""
    get = attributes.get
    return (
        get("approved") == "yes"
        or get("state") in ("final", "signed-off", "reviewed")
        or ("conf" in attributes and states.trados_state(attributes) == states.GOOD)
        or get("mq:status", "").lower() in MEMOQ_CONFIRMED
        or (phrase is not None and get(f"{phrase}confirmed", "0") not in ("0", "false"))
    )


def dialects_changes(attributes: Mapping[str, str], phrase: str | None) -> Changes:
    """The changes to a unit of memoQ or Phrase, which keep the state there. Else none."""
    if "mq:status" in attributes:
        return MEMOQ
    if phrase and f"{phrase}confirmed" in attributes:
        resets = {key: value for key, value in PHRASE_RESET.items() if phrase + key in attributes}
        return {phrase + key: value for key, value in (PHRASE | resets).items()}
    return {}
