"""Refusing a teacher whose translations are not the kind of text that the recipe's steps take."""

from collections.abc import Sequence

from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.step import Step
from preproc.steps.pipeline import Pipeline
from preproc.text.languages import script_of
from preproc.text.sentencepiece import SPACE_MARK
from preproc.text.vocabulary.dictionary import Dictionary

CASED_SCRIPTS = {"Latn", "Cyrl", "Grek", "Armn", "Copt", "Adlm"}
# Shows a command or a supplied SentencePiece model that lowercases. No truecaser knows the word.
CAPITALS = "TEANIS"
# So many of a dictionary's most frequent tokens show whether it holds subwords.
TELLING_TOKENS = 100


def training_steps(steps: Sequence[Step], language: str, split: str) -> list[LineStep]:
    """The line-wise steps that all of a training split's text in this language gets."""
    return [
        step
        for step in steps
        if isinstance(step, LineStep)
        and language in (step.languages or [language])
        and not {"train", split}.isdisjoint(step.splits or [split])
        and not step.corpora
    ]


def case_problem(
    teacher: Pipeline, name: str, student: Sequence[LineStep], language: str
) -> str | None:
    """`name` is the teacher's for the language that it writes."""
    if any(it.lowercases for it in student) or script_of(language) not in {None, *CASED_SCRIPTS}:
        return None
    # The student's own code may lowercase as the teacher's does.
    may_agree = bool(teacher.own_code) and any(step.own_code for step in student)
    if teacher.lowercases(name) or (not may_agree and _loses_capitals(teacher, name)):
        return f"writes {language} in lower case, and this recipe keeps its case; use a cased model"
    return None


def subword_problem(
    teacher: Pipeline, name: str, dictionary: Dictionary, student: Sequence[LineStep]
) -> str | None:
    """A model that was trained on ready-made subwords has no step to join them again."""
    frequent = dictionary.tokens[:TELLING_TOKENS]
    marked = sum(token.endswith("@@") or token.startswith(SPACE_MARK) for token in frequent)
    steps = [bound.step for bound in teacher.description.steps.get(name, [])]
    is_joined = any(step.makes_subwords or step.own_code for step in steps)
    if marked > len(frequent) / 10 and not is_joined and any(it.makes_subwords for it in student):
        return (
            "writes subwords, as its training text was split already, and this recipe would split "
            "them again; use a model that was trained on raw text"
        )
    return None


def _loses_capitals(teacher: Pipeline, name: str) -> bool:
    (back,) = teacher.decode(teacher.encode([f"a {CAPITALS} a"], name), name)
    return CAPITALS.lower() in back
