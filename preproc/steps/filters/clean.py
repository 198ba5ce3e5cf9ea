"""The `clean` step. Its keys come from text/cleaning/registry.py, as the command's flags do."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import msgspec

from preproc.limits import MAX_COUNT
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep, ScoreUse
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.options import INPUT, Option, Scale
from preproc.text.cleaning.registry import DEFAULTS, OPTIONS, clean_judge, uses_scores


def _key_type(option: Option) -> Any:
    """The annotation by which msgspec checks the option's value in a recipe."""
    kind: Any = str if option.type is INPUT else option.type
    if isinstance(scale := kind, Scale):
        bounds: dict[str, Any] = {
            "gt" if scale.excludes_least else "ge": scale.least,
            "le": scale.most or (MAX_COUNT if scale.is_whole else scale.most),
        }
        kind = Annotated[int if scale.is_whole else float, msgspec.Meta(**bounds)]
    if isinstance(option.default, tuple):
        return tuple[kind, ...]
    return kind | None if option.default is None else kind


# A base class with a field for each option.
CleanKeys: Any = msgspec.defstruct(
    "CleanKeys",
    [(option.key, _key_type(option), option.default) for option in OPTIONS],
    bases=(FilterStep,),
    kw_only=True,
)


class Clean(CleanKeys, tag="clean"):  # type: ignore[misc, call-arg]
    revision = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scores and not self.score_use:
            raise ValueError('`scores` needs `min_score`, `keep_best` or dedup_keep = "best"')

    @property
    def compared_splits(self) -> Sequence[str]:
        return (*self.exclude,)

    @property
    def score_use(self) -> ScoreUse | None:
        is_used = uses_scores(msgspec.structs.asdict(self))
        return ScoreUse(self.scores, self.min_score) if is_used else None

    def judge(self, context: StepContext, compared: Iterable[bytes] = ()) -> Judge:
        settings = {key: getattr(self, key) for key in DEFAULTS}
        if not context.has_scores:  # monolingual text has none, but still gets the other rules
            keep = "first" if self.dedup_keep else None
            settings |= {"min_score": None, "keep_best": None, "dedup_keep": keep}
        return clean_judge(context.languages, compared, **settings)
