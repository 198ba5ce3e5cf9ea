"""Splits lines into sentences, by the rules in `portable/sentences/`."""

from collections.abc import Callable
from dataclasses import dataclass

from preproc.native import classes
from preproc.native.choice import uses_kernels
from preproc.portable.sentences.rules import SentenceRules
from preproc.text.languages import known_language
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import KernelSpec, Transform, unnumbered


def prefixes_of(language: str) -> list[str]:
    """The nonbreaking prefixes for any name of a language. An unknown one gets the English."""
    return [line for line in classes.prefix_lines(known_language(language) or "en") if line]


def rules_of(language: str) -> SentenceRules:
    """The rules for any name of a language, as `translate` builds them from a model's profile."""
    return SentenceRules(known_language(language) or language, prefixes_of(language))


def sentence_splitter(language: str) -> Callable[[str], list[str]]:
    """The engine's function from a text to its sentences, as `SentenceRules.spans` finds them."""
    rules = rules_of(language)
    if not uses_kernels():
        return rules.sentences
    split_block = _kernel(rules)

    def split(text: str) -> list[str]:
        if "\n" in text:
            return rules.sentences(text)
        lines = split_block(f"{text}\n".encode(errors="surrogatepass"))
        return [] if lines == b"\n" else lines.decode(errors="surrogatepass").split("\n")[:-1]

    return split


@dataclass(frozen=True)
class SentenceSpec(KernelSpec):
    """Writes a sentence a line. A blank line gives an empty one."""

    language: str
    aligned = False

    @property
    def name(self) -> str:
        return "split-sentences"

    def kernel(self) -> Transform:
        return unnumbered(_kernel(rules_of(self.language)))

    def reference(self) -> Transform:
        split = rules_of(self.language).sentences
        return unnumbered(lambda text: join_lines(map("\n".join, map(split, split_lines(text)))))


def _kernel(rules: SentenceRules) -> Callable[[bytes], bytes]:
    from preproc.text._sentences import SentenceFinder
    from preproc.text.sentence_judge import SentenceJudge

    return SentenceFinder(SentenceJudge(rules)).split
