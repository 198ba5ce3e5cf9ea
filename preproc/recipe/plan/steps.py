"""Planning a recipe's steps, each on the splits and sides that it applies to."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count

import msgspec

from preproc.corpus.settings import is_held_out, kind_of
from preproc.dataset.streams import annotation_name
from preproc.errors import PreprocError, check_known, nearest
from preproc.recipe.inheritance import InheritedStep, StepEntry
from preproc.recipe.parent import Parent
from preproc.recipe.plan.annotations import plan_annotation
from preproc.recipe.plan.filters import plan_filter, plan_hold_out
from preproc.recipe.plan.graph import Plan, within
from preproc.recipe.plan.held_out_forms import plan_forms
from preproc.recipe.plan.inherited import check_inherited, plan_inherited
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.paths import RAW, READ
from preproc.recipe.plan.resources import plan_resources
from preproc.recipe.plan.scores import check_scores, plan_scores
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.texts import learning_texts
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.interfaces.annotator import Annotator
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.sampler import Sampler
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep
from preproc.steps.registry import default_scorer, overlap_filter, score_filter
from preproc.text.languages import language_code

# The splits that a step applies to, each with its languages that the step takes.
Sides = list[tuple[Split, list[str]]]
# The column that a limit on scores reads, if nothing else says.
SCORE = "score"


def plan_steps(plan: Plan) -> None:
    """Plan the recipe's steps in order. The last line-wise ones are left waiting in the splits."""
    recipe, labels = plan.recipe, labels_of(plan.recipe.entries)
    planner = _StepPlanner(plan, labels)
    for label, (place, step, inherited) in zip(labels, recipe.entries, strict=True):
        with within(f"{place} ({label})"):
            if recipe.parent and inherited:
                planner.plan_inherited(step, inherited, recipe.parent)
            else:
                planner.plan_step(label, step)
    planner.remove_overlap()
    if recipe.parent:
        check_inherited(plan, recipe.parent, recipe.inherited_steps)


class _StepPlanner:
    def __init__(self, plan: Plan, labels: Sequence[str]) -> None:
        self.plan, self.recipe, self._labels = plan, plan.recipe, [*labels]
        # Cached, so that an unknown language is warned of once.
        self._language_code = cache(language_code)
        # Whether the training text may share lines with a valid or test set.
        self._may_overlap = True

    def plan_step(self, label: str, step: Step) -> None:
        """The one place that asks which of the interfaces a step has."""
        plan, everywhere = self.plan, [*self.plan.splits]
        check_known(step.languages or (), (*self.recipe.languages, *plan.languages), "language")
        if {*plan.languages}.isdisjoint(step.languages or plan.languages):
            return  # no direction has them
        match step:
            case LineStep():
                self._keep_apart(step)
                self._plan_line_step(label, step, self._sides(step, everywhere))
            case FilterStep():
                self._plan_filter(label, step)
            case Scorer():
                self._plan_scorer(label, step)
            case Sampler():
                sides = self._sides(step, ["train"])
                if len({split.base for split, _ in sides}) > 1 or any(
                    len(own) < min(len(plan.languages), 2) for _, own in sides
                ):
                    raise PreprocError("`splits` must name one split that has every language")
                if not is_held_out(step.into):
                    raise PreprocError("`into` must be a valid or test set")
                plan_hold_out(plan, step, [it for it, _ in sides], label=label)
                self._may_overlap = True
            case Annotator():
                for split, own in self._sides(step, everywhere):
                    if not all(split.provenance.scope(step.corpora).chosen):
                        raise PreprocError(
                            f"each line of {split.name} needs its {step.stream}, so `corpora` must "
                            "name all of that split's, or none"
                        )
                    for language in own:
                        is_read = annotation_name(language, step.stream) in self.recipe.annotations
                        context = plan.contexts.context([language], label)
                        plan_annotation(plan, step, split, context=context)
                        if is_read and (fuller := step.for_training()):
                            plan_annotation(plan, fuller, split, context=context)

    def _keep_apart(self, step: LineStep) -> None:
        """Call this before a line-wise step, which may hide an overlap or make one.

        A step that only some text gets makes equal lines differ. Subwords should not be learned
        from held-out lines either.
        """
        if step.splits or step.corpora or isinstance(step, SubwordStep):
            self.remove_overlap()
        self._may_overlap |= not (isinstance(step, SubwordStep) and step.keeps_lines_apart)

    def remove_overlap(self) -> None:
        plan, splits = self.plan, [*self.plan.splits.values()]
        held_out = [split for split in splits if is_held_out(split.name)]
        if plan.recipe.keep_overlap or not (held_out and self._may_overlap):
            return
        label, self._may_overlap = self._new_label("overlap"), False
        step = overlap_filter([split.name for split in held_out])
        training = [split for split in splits if not is_held_out(split.name)]
        forms = [it for held in held_out for it in plan_forms(plan, held, training, label).items()]
        for split in training:
            context = plan.contexts.context(split.languages, label)
            further = [path for path, language in forms if language in split.languages]
            plan_filter(plan, step, split, context=context, files={}, also_compared=further)

    def _new_label(self, kind: str) -> str:
        """For a step that the recipe does not list: `score`, or else `score2`."""
        labels = (f"{kind}{number if number > 1 else ''}" for number in count(1))
        self._labels.append(next(it for it in labels if it not in self._labels))
        return self._labels[-1]

    def _sides(self, step: Step, default_splits: Sequence[str]) -> Sides:
        plan = self.plan
        languages = [each for each in plan.languages if each in (step.languages or [each])]
        splits = plan.splits.select(step.splits or default_splits)
        corpora = [corpus for split in splits for corpus in split.provenance.corpora]
        for name in step.corpora or ():
            if not any(corpus.is_among([name]) for corpus in corpora):
                advice = nearest(name, dict.fromkeys(corpus.short_name for corpus in corpora))
                raise PreprocError(f"its splits have no corpus {name!r}; {advice}")
        sides = [
            (split, own)
            for split in splits
            if (own := [language for language in split.languages if language in languages])
            and any(split.provenance.scope(step.corpora).chosen)
        ]
        if not sides:
            raise PreprocError(f"its splits have no text in {' or '.join(languages)}")
        return sides

    def _context(self, label: str, sides: Sides) -> StepContext:
        used = {language for _, own in sides for language in own}
        return self.plan.contexts.context(
            [each for each in self.plan.languages if each in used], label
        )

    def _by_languages(
        self, sides: Sides, *, needs_pairs: bool
    ) -> dict[tuple[str, ...], list[Split]]:
        """Group the splits, since a filter or a scorer has its own files for each language pair.

        A step that needs pairs passes over the pairs of which its `languages` have only one side.
        """
        groups: dict[tuple[str, ...], list[Split]] = {}
        has_pairs = any(len(languages) > 1 for _, languages in sides)
        for split, languages in sides:
            if len(languages) > 1 or not needs_pairs:
                groups.setdefault((*languages,), []).append(split)
            elif not has_pairs or len(split.languages) == 1:
                only = f"only {languages[0]} of {split.name}"
                raise PreprocError(f"it judges pairs, but would get {only}")
        return groups

    def _plan_filter(self, label: str, step: FilterStep) -> None:
        plan = self.plan
        train_and_mono = [name for name in plan.splits if not is_held_out(name)]
        with_columns = [
            it for it in train_and_mono if {*step.columns} <= {*plan.splits[it].columns}
        ]
        if step.needs_pairs:
            with_columns = [it for it in with_columns if kind_of(it) == "train"]
        sides = self._sides(step, with_columns or ["train"])
        files: dict[str, dict[str, str]] = {}
        for languages, splits in self._by_languages(sides, needs_pairs=step.needs_pairs).items():
            names = plan_resources(
                plan, step, plan.contexts.context(languages, label), always_joint=True
            )
            files |= {split.name: names[languages[0]] for split in splits}
        # Some language pairs may have nothing to compare with, but not all.
        learning_texts(plan, step.compared_splits, step.languages or plan.languages)
        sides = [(split, own) for split, own in sides if split.name in files]
        use = step.score_use
        scores = self._scores_for(use.column, [split for split, _ in sides]) if use else {}
        for split, own in sides:
            column, context = scores.get(split.name), plan.contexts.context(own, label)
            if column:
                check_scores(step, split, plan.scorers, column=column, label=label)
            plan_filter(plan, step, split, context=context, files=files[split.name], scores=column)

    def _scores_for(self, named: str | None, splits: Sequence[Split]) -> dict[str, str]:
        """By split: the named column, else the latest scores, else a column `score`, else new ones.

        Text in one language goes without, if it has none and the filter has other splits.
        """

        def column_of(split: Split) -> str | None:
            return named or split.scores or (SCORE if SCORE in split.columns else None)

        scored = [it for it in splits if len(it.languages) > 1 or column_of(it) in it.columns]
        if lacking := [split.name for split in scored or splits if not column_of(split)]:
            self._plan_scorer(self._new_label(SCORE), default_scorer(lacking))
        return {split.name: column_of(split) or SCORE for split in scored or splits}

    def _plan_scorer(self, label: str, step: Scorer) -> None:
        plan, scored = self.plan, []
        sides = self._sides(step, ["train"])
        for languages, splits in self._by_languages(sides, needs_pairs=True).items():
            context = plan.contexts.context(languages, label)
            files = plan_resources(plan, step, context, always_joint=True)[context.languages[0]]
            for split in splits:
                plan_scores(plan, step, split, context=context, files=files)
                scored.append(split.name)
        if step.min_score is not None or step.keep_best is not None:
            self._plan_filter(label, score_filter(step, label, scored))

    def _plan_line_step(self, label: str, step: LineStep, sides: Sides) -> None:
        plan = self.plan
        files = plan_resources(plan, step, self._context(label, sides))

        def bind(split: Split, language: str) -> BoundStep:
            is_for_all = all(split.provenance.scope(step.corpora).chosen)
            return BoundStep(
                label=label,
                settings=msgspec.structs.replace(step, corpora=None) if is_for_all else step,
                language=self._language_code(language) if step.has_language_rules else "",
                files=files[language],
                escaped=any(earlier.step.escapes for earlier in split.steps[language]),
            )

        self._append(step, sides, bind)

    def plan_inherited(self, step: Step, inherited: InheritedStep, parent: Parent) -> None:
        """Plan one of the model's steps. `step` says where it applies in this recipe."""
        assert isinstance(step, LineStep)
        self._keep_apart(step)
        plan, languages = self.plan, {*(step.languages or self.plan.languages)}
        with_text = [name for name, split in plan.splits.items() if languages & {*split.languages}]
        sides = self._sides(step, [*plan.splits]) if with_text else []
        if isinstance(step, SubwordStep) and len(sides) < len(with_text):
            raise PreprocError("the model needs its subwords in every split; take `splits` out")
        steps = plan_inherited(plan, parent, inherited, (it for _, names in sides for it in names))
        sides = [(split, [name for name in names if name in steps]) for split, names in sides]
        self._append(step, [side for side in sides if side[1]], lambda _, name: steps[name])

    def _append(
        self, step: LineStep, sides: Sides, bind: Callable[[Split, str], BoundStep]
    ) -> None:
        plan = self.plan
        if plan.protected and isinstance(step, SubwordStep) and not step.handles_protection:
            raise PreprocError("it cannot keep protected text in one piece; take [protect] out")
        # Held-out text is written here as train is, so that learning anew redoes no earlier step.
        learns = step.file_checks() and not step.user_code
        for split, own in sides:
            if is_held_out(split.name) and learns and split.steps[own[0]]:
                write_split(plan, split, own)
        for split, own in sides:
            for stream in split.streams.values():
                if stream.step.binarized and stream.language in own:
                    raise PreprocError(
                        f"it would change what {stream.step.stream} have measured; name it in "
                        f"`steps`, before {stream.step.kind}"
                    )
            for language in own:
                split.steps[language].append(bind(split, language))
        for split, own in sides if step.name else ():
            write_split(plan, split, own)


def labels_of(entries: Sequence[StepEntry]) -> list[str]:
    """A step's name, else its kind: `replace`, then `replace2`. A model's steps keep theirs."""
    taken = {READ, RAW}
    names = [inherited.label if inherited else step.name for _, step, inherited in entries]
    for name in filter(None, names):
        if name.lower() in taken:
            raise PreprocError(f"the step name {name!r} is taken; choose another")
        taken.add(name.lower())
    labels = []
    for (_, step, _), given in zip(entries, names, strict=True):
        label, number = given or step.kind, 1
        while not given and label in taken:
            number += 1
            label = f"{step.kind}{number}"
        taken.add(label)
        labels.append(label)
    return labels
