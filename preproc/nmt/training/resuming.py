"""Whether a run may go on from a checkpoint, and what changes if it does."""

import msgspec

from preproc.errors import PreprocError
from preproc.nmt.settings import NOT_SHAPE
from preproc.nmt.store.checkpoints import RunConditions

# Settings that leave every update as it was.
BOOKKEEPING = {
    *("max_updates", "patience", "save_every", "keep_last", "average_last", "sinks"),
    *("init_from", "rank_timeout"),
}


def _changes(before: msgspec.Struct, now: msgspec.Struct, table: str) -> dict[str, str]:
    """A message for each key of a recipe's table that has changed, by key."""
    old, new = msgspec.structs.asdict(before), msgspec.structs.asdict(now)
    return {k: f"{table}.{k} was {old[k]}, and is now {v}" for k, v in new.items() if v != old[k]}


def refuse_mismatch(before: RunConditions, now: RunConditions, folder: object) -> None:
    shape = _changes(before.model, now.model, "model")
    reasons = [change for key, change in shape.items() if key not in NOT_SHAPE]
    if reasons:
        problem = f"the model's shape has changed ({'; '.join(reasons)})"
    elif before.origin != now.origin:
        problem = "train.init_from does not have the weights that the run began with"
    elif before.data != now.data:
        names = sorted({name for name, _ in before.data.items() ^ now.data.items()})
        problem = f"the data has changed ({', '.join(names)})"
    else:
        return
    raise PreprocError(
        f"cannot resume the run in {folder}: {problem}; undo that, or use another --workdir"
    )


def changed_settings(before: RunConditions, now: RunConditions) -> list[str]:
    """The changes that make further updates, or their logs, differ from an unbroken run's."""
    changes = _changes(before.model, now.model, "model") | _changes(
        before.train, now.train, "train"
    )
    if before.draws != now.draws:
        changes["draws"] = "the corpora's weights or the temperature have changed"
    return [change for key, change in changes.items() if key not in BOOKKEEPING]


def same_order(before: RunConditions, now: RunConditions) -> bool:
    """Whether a position in an epoch means the same rows under both conditions."""
    first, second = (
        (
            conditions.train.batching,
            conditions.train.seed,
            conditions.train.sampling_rates,
            conditions.draws,
        )
        for conditions in (before, now)
    )
    return first == second
