"""Planning the files that a line-wise step needs: learned from the text, or copied."""

from collections.abc import Callable, Sequence
from pathlib import Path

from preproc.errors import import_extra
from preproc.files.output import write_output
from preproc.recipe.plan import Plan
from preproc.recipe.task import Bench, Facts, Task
from preproc.settings import steps as kinds
from preproc.stages.bpe import learn
from preproc.stages.casing import learn_truecaser, read_truecaser
from preproc.stages.pieces import learn_pieces, read_pieces
from preproc.stages.tokenize import read_prefixes
from preproc.text.bpe.codes import read_codes
from preproc.text.bpe.learner import count_subwords
from preproc.text.lines import join_lines
from preproc.text.shield import PLACEHOLDER

DEFAULT_MERGES = 10_000
# The names of a step's files: by language, then by role.
Files = dict[str, dict[str, str]]


def plan_files(
    plan: Plan, label: str, settings: kinds.LineSettings, languages: Sequence[str]
) -> Files:
    files: Files = {language: {} for language in languages}
    learner = _Learner(plan, label)
    for group in _groups(settings, languages):
        stem = label if len(group) == len(plan.languages) else f"{label}.{group[0]}"
        match settings:
            case kinds.Tokenize(prefixes=Path() as path):
                found = {"prefixes": learner.prefixes(path, stem)}
            case kinds.Truecase():
                found = {"model": learner.truecaser(settings, stem, group)}
            case kinds.SentencePiece():
                found = {"model": learner.pieces(settings, stem, group)}
            case kinds.Bpe():
                found = {"codes": learner.codes(settings, stem, group)}
            case _:
                found = {}
        for language in group:
            files[language] |= found
            if isinstance(settings, kinds.Bpe) and settings.vocabulary_threshold:
                vocabulary = learner.vocabulary(settings, found["codes"], language)
                files[language]["vocabulary"] = vocabulary
    return files


def _groups(settings: kinds.LineSettings, languages: Sequence[str]) -> list[tuple[str, ...]]:
    """The languages that share a file."""
    if isinstance(settings, kinds.Bpe | kinds.SentencePiece) and settings.joint:
        return [tuple(languages)]
    return [(language,) for language in languages]


class _Learner:
    """Each method plans a task, and returns the name of the file that it writes."""

    def __init__(self, plan: Plan, label: str) -> None:
        self._plan = plan
        self._label = label

    def prefixes(self, path: Path, stem: str) -> str:
        return self._copy(f"{stem}.prefixes", path, join_lines(read_prefixes(path)))

    def truecaser(self, settings: kinds.Truecase, stem: str, group: tuple[str, ...]) -> str:
        name = f"{stem}.model"
        if settings.model:
            return self._copy(name, settings.model, read_truecaser(settings.model))
        texts = self._plan.texts(settings.learn_from, group)
        return self._add(
            name, group, texts, "truecase", lambda bench: learn_truecaser(texts, bench.options)
        )

    def pieces(self, settings: kinds.SentencePiece, stem: str, group: tuple[str, ...]) -> str:
        import_extra("sentencepiece", "sentencepiece")
        name = f"{stem}.model"
        if settings.model:
            return self._copy(name, settings.model, read_pieces(settings.model))
        texts = self._plan.texts(settings.learn_from, group)
        terms = (PLACEHOLDER,) if self._plan.protected else ()
        chosen = settings.size, settings.algorithm, settings.coverage, terms, settings.sample
        return self._add(
            name, group, texts, chosen, lambda bench: learn_pieces(texts, bench.options, *chosen)
        )

    def codes(self, settings: kinds.Bpe, stem: str, group: tuple[str, ...]) -> str:
        name = f"{stem}.codes"
        if settings.codes:
            codes = read_codes(settings.codes).first(
                -1 if settings.merges is None else settings.merges
            )
            return self._copy(name, settings.codes, codes.to_bytes())
        merges = DEFAULT_MERGES if settings.merges is None else settings.merges
        texts = self._plan.to_count(settings.learn_from, group)

        def make(bench: Bench) -> bytes:
            counts = bench.word_counts(texts)
            return learn(counts, merges, bench.options.native, settings.min_frequency).to_bytes()

        return self._add(name, group, texts, (merges, settings.min_frequency), make)

    def vocabulary(self, settings: kinds.Bpe, codes_name: str, language: str) -> str:
        texts = self._plan.to_count(settings.learn_from, [language])
        codes, threshold = self._plan.learned(codes_name), settings.vocabulary_threshold

        def make(bench: Bench) -> bytes:
            words = bench.word_counts(texts)
            return count_subwords(words, read_codes(codes), bench.options.native).listing(threshold)

        name = f"{self._label}.{language}.vocabulary"
        return self._add(name, (language,), (codes, *texts), threshold, make)

    def _copy(self, name: str, source: Path, content: bytes) -> str:
        """The content was read while planning, so that a bad file is found before any work."""
        return self._add(name, (), (source,), content, lambda bench: content, f"copy {source.name}")

    def _add(
        self,
        name: str,
        languages: tuple[str, ...],
        inputs: tuple[Path, ...],
        settings: object,
        make: Callable[[Bench], bytes],
        title: str | None = None,
    ) -> str:
        output = self._plan.learned(name)

        def action(bench: Bench) -> Facts:
            write_output(output, make(bench))
            return Facts()

        steps = (title or f"learn {name}",)
        self._plan.add(Task(steps, None, languages, inputs, (output,), settings, action))
        return name
