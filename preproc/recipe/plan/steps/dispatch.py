"""Going through a recipe's steps in order, and deciding when overlap is removed between them."""

from preproc.errors import check_known, within
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.steps.annotations import plan_annotator
from preproc.recipe.plan.steps.filters import plan_filter, plan_scorer
from preproc.recipe.plan.steps.hold_out import plan_hold_out
from preproc.recipe.plan.steps.lines import check_inherited, plan_inherited, plan_line_step
from preproc.recipe.plan.steps.overlap import plan_overlap_removal
from preproc.steps.interfaces.annotator import Annotator
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.sampler import Sampler
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep


def plan_steps(plan: Plan) -> None:
    """Plan every step. The last line-wise steps are left waiting in their splits."""
    recipe = plan.recipe
    # Whether the training text may share lines with a valid or test set.
    may_overlap = True
    for label, (place, step, inherited) in zip(plan.paths.labels, recipe.entries, strict=True):
        with within(f"{place} ({label})"):
            if not inherited:
                check_known(step.languages or (), (*recipe.languages, *plan.languages), "language")
                if {*plan.languages}.isdisjoint(step.languages or plan.languages):
                    continue  # no direction has the step's languages
            if may_overlap and _hides_overlap(step):
                plan_overlap_removal(plan)
                may_overlap = False
            if inherited:
                plan_inherited(plan, step, inherited)
            else:
                _plan_step(plan, step, label)
            may_overlap |= _makes_overlap(step)
    if may_overlap:
        plan_overlap_removal(plan)
    if recipe.parent:
        check_inherited(plan, recipe.parent, recipe.inherited_steps)


def _plan_step(plan: Plan, step: Step, label: str) -> None:
    match step:
        case LineStep():
            plan_line_step(plan, step, label)
        case FilterStep():
            plan_filter(plan, step, label)
        case Scorer():
            plan_scorer(plan, step, label)
        case Sampler():
            plan_hold_out(plan, step, label)
        case Annotator():
            plan_annotator(plan, step, label)


def _hides_overlap(step: Step) -> bool:
    """Whether overlap must be removed before the step.

    A step that only some text gets makes equal lines differ. Nor should subwords be learned from
    held-out lines.
    """
    is_limited = isinstance(step, LineStep) and bool(step.splits or step.corpora)
    return is_limited or isinstance(step, SubwordStep)


def _makes_overlap(step: Step) -> bool:
    """Whether the step can make different lines equal, or makes a new held-out set."""
    if isinstance(step, SubwordStep):
        return not step.keeps_lines_apart
    return isinstance(step, LineStep | Sampler)
