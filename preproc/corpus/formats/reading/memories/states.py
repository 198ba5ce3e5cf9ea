"""Whether a target is a translation of its source, by the state that its tool has recorded."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from preproc.corpus.formats.interface import FUZZY, MACHINE, REJECTED_TARGET

# How Trados's levels RejectedTranslation and RejectedSignOff start, also in its TMX.
TRADOS_REJECTED = "Rejected"
MACHINE_ORIGINS = {"mt", "nmt", "amt", "automatic-translation", "mt-suggestion", "leveraged-mt"}


class State(NamedTuple):
    # Why the target gives no pair, if it does not.
    reason: str | None = None
    # Whether the target may be only a copy of the source, which waits for a translator.
    is_pending: bool = False


GOOD, PENDING = State(), State(is_pending=True)


def unit_state(attributes: Mapping[str, str], phrase: str | None) -> State:
    """By the attributes of a unit and its target. `phrase` is the prefix of Phrase's, if any."""
    if "mq:status" in attributes:
        return memoq_state(attributes)
    if phrase and f"{phrase}confirmed" in attributes:
        return phrase_state(attributes, phrase)
    if "state" in attributes or "state-qualifier" in attributes or "subState" in attributes:
        return standard_state(attributes)
    return GOOD


def standard_state(attributes: Mapping[str, str]) -> State:
    """By the attributes of an XLIFF unit and its target."""
    state = attributes.get("state", "")
    if attributes.get("approved") == "yes" or state in ("final", "signed-off"):
        return GOOD
    return _open_state(state, attributes.get("subState", ""), attributes.get("state-qualifier", ""))


@lru_cache(64)
def _open_state(state: str, substate: str, qualifier: str) -> State:
    """The state of a target that nobody has approved. Tools add states, such as `x-fuzzy`."""
    if "rejected" in f"{state} {substate} {qualifier}".lower():
        return State(REJECTED_TARGET)
    # A qualifier says where a target came from, and stays after a translator has mended it.
    if state in ("translated", "reviewed"):
        qualifier = ""
    # A substate is a tool's prefix and a value, and goes when the state changes.
    is_machines = state != "reviewed" and substate.partition(":")[2] in MACHINE_ORIGINS
    if is_machines or qualifier in MACHINE_ORIGINS:
        return State(MACHINE, is_pending=True)
    # Even `needs-review-translation` mostly marks the translation of a source that has changed.
    needs_work = state.startswith("needs-") and qualifier != "exact-match"
    is_fuzzy = "fuzzy" in f"{state} {substate} {qualifier}".lower()
    if needs_work or is_fuzzy or qualifier in ("tm-suggestion", "id-match"):
        return State(FUZZY, is_pending=True)
    return PENDING if state in ("new", "initial") else GOOD


def trados_state(attributes: Mapping[str, str]) -> State:
    """By the attributes of an <sdl:seg>."""
    level, origin = attributes.get("conf", ""), attributes.get("origin", "")
    if level.startswith(TRADOS_REJECTED):
        return State(REJECTED_TARGET)
    if level == "Translated" or level.startswith("Approved"):
        return GOOD
    return (
        PENDING if origin == "interactive" else _prefilled(origin, attributes.get("percent"), 100)
    )


def memoq_state(attributes: Mapping[str, str]) -> State:
    match attributes["mq:status"].lower():
        case "rejected":
            return State(REJECTED_TARGET)
        case "machinetranslated":
            return State(MACHINE, is_pending=True)
        case "assembledfromfragments":
            return State(FUZZY, is_pending=True)
        case "pretranslated":
            return _prefilled("", attributes.get("mq:percent"), 100)
        case "notstarted" | "partiallyedited":
            return PENDING
    return GOOD


def phrase_state(attributes: Mapping[str, str], prefix: str) -> State:
    """By the unit's attributes that have this namespace prefix."""
    # `confirmed` is the number of the workflow's step that confirmed the target.
    if attributes.get(f"{prefix}confirmed") not in ("0", "false"):
        return GOOD
    origin = attributes.get(f"{prefix}trans-origin", "").lower()
    if attributes.get(f"{prefix}level-edited") == "true" or origin in ("null", "nt"):
        return PENDING
    return _prefilled(origin, attributes.get(f"{prefix}score"), 1)


def _prefilled(origin: str, score: str | None, full_score: int) -> State:
    """An unconfirmed target that a tool filled in. A partial match translates another sentence."""
    if origin in MACHINE_ORIGINS:
        return State(MACHINE, is_pending=True)
    try:
        is_partial = 0 < float(score or 0) < full_score
    except ValueError:
        is_partial = False
    return State(FUZZY if is_partial else None, is_pending=True)
