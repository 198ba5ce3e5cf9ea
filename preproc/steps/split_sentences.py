"""The `split-sentences` step: a monolingual corpus gets a line for each sentence."""

from collections.abc import Callable, Iterator, Sequence

from preproc.portable.matching.matcher import Match, Matcher
from preproc.steps.context import StepContext
from preproc.steps.interfaces.splitting import SplittingStep
from preproc.text.sentences import sentence_splitter


class SplitSentences(SplittingStep, frozen=True, kw_only=True, tag="split-sentences"):
    def splitter(self, context: StepContext) -> Callable[[str], list[str]]:
        sentences_of = sentence_splitter(context.languages[0])
        if not (protected := context.protected):
            return sentences_of
        matcher = Matcher(protected.patterns, protected.glossaries, built_in=False)

        def outside_matches(line: str) -> list[str]:
            sentences = sentences_of(line)
            matches = matcher.find(line) if len(sentences) > 1 else []
            return [*_rejoined(line, sentences, matches)] if matches else sentences

        return outside_matches


def _rejoined(line: str, sentences: Sequence[str], matches: Sequence[Match]) -> Iterator[str]:
    """The line's sentences, joined again wherever a match lies between two of them."""
    ahead = [*reversed(matches)]
    start = line.index(sentences[0])
    end = start + len(sentences[0])
    for sentence in sentences[1:]:
        following = line.index(sentence, end)
        while ahead and ahead[-1].end <= end:
            ahead.pop()
        if not ahead or ahead[-1].start >= following:
            yield line[start:end]
            start = following
        end = following + len(sentence)
    yield line[start:end]
