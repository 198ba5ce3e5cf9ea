"""A step that leaves protected patterns and glossary terms as they are."""

from dataclasses import dataclass

from preproc.stages.step import Step, Transform
from preproc.text.moses.protection import check_patterns
from preproc.text.shield import Shield


@dataclass(frozen=True)
class Shielded(Step):
    """`patterns` ignore case, as the tokenizer's do. `glossaries` do not, as those of BPE."""

    step: Step
    patterns: tuple[str, ...] = ()
    glossaries: tuple[str, ...] = ()
    escaped: bool = False  # the text has the tokenizer's entities, and the patterns do not

    def __post_init__(self) -> None:
        check_patterns(self.patterns, "protected patterns")
        check_patterns(self.glossaries, "glossaries")
        object.__setattr__(self, "name", self.step.name)

    @property
    def numbered(self) -> bool:
        return self.step.numbered

    def load(self, native: bool) -> Transform:
        return Shield(self.step.load(native), self.patterns, self.glossaries, self.escaped)
