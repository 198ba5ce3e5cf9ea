"""From a recipe to its tasks. Whatever is wrong with the recipe is found here, before any work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.options import ReadOptions
from preproc.recipe import binarizing
from preproc.recipe.cutting import Filtered, Held, plan_filter, plan_hold_out
from preproc.recipe.download import download_task
from preproc.recipe.keys import nearest
from preproc.recipe.learning import plan_files
from preproc.recipe.origins import RAW, plan_raw, plan_rejected
from preproc.recipe.plan import READ, Plan
from preproc.recipe.prepared import Layout
from preproc.recipe.protected import Protected
from preproc.recipe.sources import DataFolder
from preproc.recipe.splits import History, Split, spans_of
from preproc.recipe.syntax import plan_parse, plan_spans
from preproc.recipe.transforms import Applied
from preproc.settings import steps as kinds
from preproc.settings.corpora import corpora_of, is_held_out, kind_of
from preproc.settings.recipe import Recipe
from preproc.text.languages import language_code

_WITH_RULES = kinds.Tokenize | kinds.Normalize
_LEARNING = kinds.Truecase | kinds.Bpe | kinds.SentencePiece


class Planner:
    """Building one plans the whole recipe. Its attributes say which task has which facts."""

    def __init__(
        self, recipe: Recipe, data: Path | None, workdir: Path, reading: ReadOptions
    ) -> None:
        self.recipe = recipe
        with _within("protect"):
            self.plan = plan = Plan(workdir, recipe.languages, Protected.read(recipe.protect))
        self.filters: list[Filtered] = []
        self.hold_outs: list[Held] = []
        self._codes: dict[str, str] = {}
        folder = self._data_folder(data, reading)
        self._plan_sources(folder)
        corpora = (corpus for split in plan.splits.values() for corpus in split.history.corpora)
        sources = {path for corpus in corpora for path in corpus.inputs} - folder.expected
        labelled = zip(labels_of(recipe.steps), recipe.steps, strict=True)
        for number, (label, settings) in enumerate(labelled, 1):
            with _within(f"steps.{number} ({label})"):
                self._plan_step(label, settings)

        splits = plan.splits.values()
        for split in splits:
            plan.write(split)
        self.layout = self._layout()
        with _within("binarize"):
            binarizing.plan_dictionaries(plan, self.layout, recipe.binarize)
        self.binarizers = {
            (split.name, name): binarizing.plan_binarize(plan, self.layout, split, name)
            for split in splits
            for name in binarizing.binarized(split)
        }
        self.raw = {each.name: plan_raw(plan, each) for each in splits if is_held_out(each.name)}
        self.surveys = {split.name: binarizing.plan_survey(plan, split) for split in splits}
        self.rejected = plan_rejected(plan, self.filters)
        self._check_outputs(sources)

    def _data_folder(self, given: Path | None, reading: ReadOptions) -> DataFolder:
        data = self.recipe.data
        folder = given or data.folder or self.plan.workdir / "download"
        if given or not data.url:
            return DataFolder(folder, frozenset(), reading)
        for name, sha256 in data.sha256.items():
            self.plan.add(download_task(data.url, name, sha256, folder))
        return DataFolder(folder, frozenset(folder / name for name in data.sha256), reading)

    def _plan_sources(self, folder: DataFolder) -> None:
        languages = self.recipe.languages
        if "train" not in self.recipe.splits:
            raise PreprocError('[splits] needs a train entry, such as train = "train.{lang}"')
        for name, entry in self.recipe.splits.items():
            with _within(f"splits.{name}"):
                corpora = tuple(folder.locate(corpus, languages) for corpus in corpora_of(entry))
                if not corpora:
                    raise PreprocError("name at least one corpus")
                own = tuple(corpora[0].files)
                if kind_of(name) == "mono" and len(own) > 1:
                    raise PreprocError(f'give one language: {{files = {{{own[1]} = "..."}}}}')
                for corpus in corpora:
                    if tuple(corpus.files) != (own if kind_of(name) == "mono" else languages):
                        raise PreprocError(
                            f"{corpus.name} has only {' and '.join(corpus.files)}; text in one "
                            "language goes into a split of its own: mono, mono1 and so on"
                        )
            self.plan.splits[name] = Split(name, History(corpora), {each: [] for each in own})

    def _plan_step(self, label: str, settings: kinds.AnyStep) -> None:
        plan = self.plan
        for language in settings.languages or ():
            if language not in plan.languages:
                raise PreprocError(
                    f"unknown language {language!r}; {nearest(language, plan.languages)}"
                )
        languages = [each for each in plan.languages if each in (settings.languages or [each])]
        sides = [
            (split, own)
            for split in plan.select(settings.splits or self._default_splits(settings))
            if (own := [language for language in languages if language in split.languages])
        ]
        if not sides:
            raise PreprocError(f"its splits have no text in {' or '.join(languages)}")
        match settings:
            case kinds.HoldOut():
                if len(sides) > 1 or len(sides[0][1]) < len(plan.languages):
                    raise PreprocError("`splits` must name one split that has every language")
                if not is_held_out(settings.into):
                    raise PreprocError("`into` must be a valid or test set")
                self.hold_outs.append(plan_hold_out(plan, label, settings, sides[0][0]))
            case kinds.Drop() | kinds.Clean():
                self.filters += [plan_filter(plan, label, settings, *side) for side in sides]
            case kinds.Parse() | kinds.Spans():
                for split, language in ((split, each) for split, own in sides for each in own):
                    if isinstance(settings, kinds.Parse):
                        plan_parse(plan, label, settings, split, language)
                    else:
                        plan_spans(plan, label, settings, split, language)
            case _:
                self._plan_line_step(label, settings, sides)

    def _default_splits(self, settings: kinds.AnyStep) -> list[str]:
        if isinstance(settings, kinds.HoldOut):
            return ["train"]
        filtering = isinstance(settings, kinds.FilterSettings)
        return [name for name in self.plan.splits if not (filtering and is_held_out(name))]

    def _plan_line_step(
        self, label: str, settings: kinds.LineSettings, sides: list[tuple[Split, list[str]]]
    ) -> None:
        plan = self.plan
        languages = [each for each in plan.languages if any(each in own for _, own in sides)]
        files = plan_files(plan, label, settings, languages)
        for split, own in sides:
            if is_held_out(split.name) and isinstance(settings, _LEARNING) and split.steps[own[0]]:
                plan.write(split, own)  # as for train, so that learning anew redoes no earlier step
            for language in own:
                if spans_of(language) in split.files:
                    raise PreprocError(
                        "it would change text that spans have measured; put it before"
                    )
                steps = split.steps[language]
                escaped = any(
                    isinstance(each.settings, kinds.Tokenize) and each.settings.escape
                    for each in steps
                )
                rules = self._code(language) if isinstance(settings, _WITH_RULES) else ""
                steps.append(Applied(label, settings, rules, files[language], escaped))
                if not files[language]:
                    plan.build(steps[-1:])  # a step checks its settings when it is made
            if settings.name:
                plan.write(split, own)

    def _code(self, language: str) -> str:
        """Looked up once, since an unknown language is warned of."""
        if language not in self._codes:
            self._codes[language] = language_code(language)
        return self._codes[language]

    def _layout(self) -> Layout:
        languages = self.plan.languages
        source = languages[0] if len(languages) > 1 else None
        target = self.recipe.target or languages[-1]
        choices = binarizing.binarized(self.plan.splits["train"])[len(languages) - 1 :]
        if target not in choices:
            raise PreprocError(f"the target cannot be {target!r}; {nearest(target, choices)}")
        for split in self.plan.splits.values():
            if is_held_out(split.name) and target not in split.files:
                raise PreprocError(f"{split.name} has no {target}; parse it and cut it into spans")
        return Layout(self.plan.workdir, source, target)

    def _check_outputs(self, corpora: set[Path]) -> None:
        """No file has two writers, and a source inside the work folder has none."""
        written: set[Path] = set()
        sources = {path.resolve() for path in corpora}
        for task in self.plan.tasks:
            sources.update(path.resolve() for path in task.inputs if path not in written)
            if twice := written.intersection(task.outputs):
                raise PreprocError(f"two steps would write {min(twice)}; give one another name")
            written.update(task.outputs)
        for path in written:
            if path.resolve() in sources:
                raise PreprocError(f"{path} is a source, and would be written over; move it")


def labels_of(steps: Sequence[kinds.AnyStep]) -> list[str]:
    """A step's name, else its kind: `replace`, then `replace2`."""
    taken = {READ, RAW}
    for name in (step.name for step in steps if step.name):
        if name.lower() in taken:
            raise PreprocError(f"the step name {name!r} is taken; choose another")
        taken.add(name.lower())
    labels = []
    for step in steps:
        label, number = step.name or step.kind, 1
        while not step.name and label in taken:
            number += 1
            label = f"{step.kind}{number}"
        taken.add(label)
        labels.append(label)
    return labels


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except PreprocError as error:
        raise PreprocError(f"{place}: {error}") from None
