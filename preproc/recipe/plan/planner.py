"""From a recipe to its tasks. Whatever is wrong with the recipe is found here, before any work."""

import os
from itertools import product
from pathlib import Path

import msgspec

from preproc import messages
from preproc.corpus.settings import is_held_out, kind_of
from preproc.dataset.mixture import listed
from preproc.errors import PreprocError, nearest
from preproc.files.options import ReadOptions
from preproc.limits import MAX_COUNT
from preproc.native.scan import COMPILED
from preproc.recipe.plan.checks.corpus import CorpusChecks
from preproc.recipe.plan.checks.tracing import plan_tracing
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.shared import MultilingualPlan
from preproc.recipe.plan.mixture.sizes import plan_sizes
from preproc.recipe.plan.results import binarize
from preproc.recipe.plan.results.dictionaries import plan_dictionaries
from preproc.recipe.plan.results.final import plan_final
from preproc.recipe.plan.results.raw import plan_raw, plan_references
from preproc.recipe.plan.results.rejected import plan_rejected
from preproc.recipe.plan.sources import SourcePlanner
from preproc.recipe.plan.steps import StepPlanner, within
from preproc.recipe.schema import Recipe
from preproc.steps.protected import Protected
from preproc.workdir import RUN_FILES


class Planner:
    """Building one plans the whole recipe. Its attributes say which task holds which results."""

    def __init__(self, recipe: Recipe, reading: ReadOptions) -> None:
        self.recipe = recipe
        inheritance = recipe.inheritance
        with within("protect"):
            protected = Protected.read(recipe.protect)
        if inheritance:
            protected = inheritance.parent.protected | protected
        self.plan = plan = (MultilingualPlan if recipe.is_multilingual else Plan)(recipe, protected)
        self.checks = CorpusChecks(plan)
        sources = self._plan_sources(reading)
        steps = StepPlanner(plan, recipe)
        self.filters, self.scorers, self.hold_outs = steps.filters, steps.scorers, steps.hold_outs

        splits = plan.splits.values()
        for split in splits:
            plan.write(split)
        if not plan.is_multilingual:
            self._check_target()
        self._check_annotations()
        settings = recipe.binarize
        if recipe.train.max_updates == 0 and settings.ids == "counted":
            # The words of the new text will not be learned, so they get no ids.
            settings = msgspec.structs.replace(settings, threshold=MAX_COUNT)
        with within("binarize"):
            plan_dictionaries(plan, settings, recipe)
        self.binarizers = {
            (split.name, name): binarize.plan_binarize(plan, split, name)
            for split in splits
            for name in split.binarized
        }
        self.raw = {each.name: plan_raw(plan, each) for each in splits if is_held_out(each.name)}
        self.references = {name: plan_references(plan, plan.splits[name]) for name in self.raw}
        self.surveys = {split.name: binarize.plan_survey(plan, split) for split in splits}
        self.sizes = {it.name: plan_sizes(plan, it) for it in splits if recipe.is_mixture}
        self.rejected = plan_rejected(plan, self.filters)
        if self.filters or self.scorers:
            plan_tracing(plan, self.filters, self.scorers)
        self._plan_final()
        self._check_outputs(sources)

    def _plan_sources(self, reading: ReadOptions) -> set[Path]:
        """Return the user's own files."""
        sources = SourcePlanner(self.plan, self.recipe, reading)
        if "train" not in self.recipe.splits:
            raise PreprocError('[splits] needs a train entry, such as train = "train.{lang}"')
        for name, entry in self.recipe.splits.items():
            with within(f"splits.{name}"):
                for split in sources.plan_splits(name, entry):
                    self.plan.add_split(split)
        self._check_directions()
        self._check_tags()
        # The checks come first, while unpacked text is still there. They need the kernels.
        for name, split in self.plan.splits.items() if COMPILED else ():
            for number, corpus in enumerate(split.provenance.corpora, 1):
                self.checks.plan_corpus(name, number, corpus)
        self.checks.plan_sides()
        corpora = (corpus for split in self.plan.splits.values() for corpus in split.own_corpora)
        return {path for corpus in corpora for path in corpus.inputs} - sources.folder.expected

    def _check_directions(self) -> None:
        """A multilingual model that is fine-tuned may have directions without text here."""
        recipe, splits = self.recipe, self.plan.splits.values()
        before = recipe.inheritance.parent.directions if recipe.inheritance else []
        known = before if len(before) > 1 else []
        for kind in "train", "valid":
            own = (
                it
                for split in splits
                if kind_of(split.name) == kind
                for it in split.provenance.corpora
            )
            served = {direction for corpus in own for direction in corpus.directions}
            lacking = [it for it in recipe.trained if it not in served]
            if kind == "train" and (new := [it for it in lacking if it not in known or not served]):
                raise PreprocError(
                    f"no corpus of splits.train serves {listed(new)}; add one, check the names of "
                    "its files, or take that out of `directions`"
                )
            if served and lacking:
                effect = "so the model may unlearn" if kind == "train" else "so nothing validates"
                messages.warn(f"no corpus of splits.{kind} serves {listed(lacking)}, {effect} that")

    def _check_tags(self) -> None:
        inheritance, splits = self.recipe.inheritance, self.plan.splits.values()
        own = [(split, it) for split in splits for it in split.provenance.corpora if it.tag]
        trained = [str(corpus.tag) for split, corpus in own if split.base == "train"]
        trained += inheritance.parent.description.corpus_tags if inheritance else []
        for split, corpus in own:
            if corpus.tag in self.plan.target_tags.values():
                problem = "is that of a target language; choose another"
            elif corpus.tag not in trained:
                problem = (
                    "is on no training corpus"
                    + f"; they have {', '.join(sorted({*trained}))}" * bool(trained)
                )
            else:
                continue
            raise PreprocError(
                f"splits.{split.base}: the tag {corpus.tag} of {corpus.name} {problem}"
            )

    def _plan_final(self) -> None:
        with within("output"):
            plan_final(self.plan, self.recipe, self.binarizers, self.sizes)
        ids = self.recipe.binarize
        loses_words = self.plan.output.binarizes and (ids.threshold or ids.size or ids.dictionaries)
        # The trainer segments this text anew, or records the lines that have <unk> from it.
        if self.recipe.train.sampling_rates or loses_words:
            for split in self.plan.select(["train"]):
                self.plan.droppable -= {*split.files.values()}

    def _check_target(self) -> None:
        languages, target = self.plan.languages, self.recipe.predicted
        choices = self.plan.splits["train"].binarized[len(languages) - 1 :]
        if target not in choices:
            raise PreprocError(f"the target cannot be {target!r}; {nearest(target, choices)}")
        for split in self.plan.splits.values():
            if is_held_out(split.name) and target not in split.files:
                raise PreprocError(f"{split.name} has no {target}; parse it and cut it into spans")

    def _check_annotations(self) -> None:
        recipe = self.recipe
        for name, split in product(recipe.annotations, self.plan.splits.values()):
            if name not in split.files and kind_of(split.name) in ("train", "valid"):
                raise PreprocError(
                    f'model.architecture = "{recipe.model.architecture}" needs {name}, which '
                    f"{split.name} lacks; add parse and spans steps for the target, "
                    f"{recipe.predicted}"
                )

    def _check_outputs(self, corpora: set[Path]) -> None:
        """No file has two writers, and a source inside the work folder has none."""
        written: set[Path] = set()
        sources = {os.path.realpath(path) for path in corpora}
        for task in self.plan.tasks:
            sources.update(os.path.realpath(path) for path in task.inputs if path not in written)
            if twice := written.intersection(task.outputs):
                raise PreprocError(f"two steps would write {min(twice)}; give one another name")
            written.update(task.outputs)
        for path in *written, *(self.plan.workdir / name for name in RUN_FILES):
            if os.path.realpath(path) in sources:
                raise PreprocError(f"{path} is a source, and would be written over; move it")
