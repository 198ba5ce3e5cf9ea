"""What translating must know of a model, as plain data that an export stores in JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

# The most subwords in a source. Decoding time grows with the square of this.
LONGEST_INPUT = 250
# From this many occurrences on, a model is taken to have learned what to do with a subword.
LEARNED = 5

# From raw texts to the model's subwords.
Segmenter = Callable[[Sequence[str]], list[list[str]]]


def longest_output(source_length: int) -> int:
    """The most subwords to write for a source of this many, which include </s> but no tags."""
    return 2 * source_length + 10


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A model, set to one direction."""

    source_language: str
    target_language: str
    # The source language's abbreviations, which end no sentence.
    prefixes: Sequence[str] = ()
    # How often training saw each subword of the source's dictionary, and of the target's.
    counts: Mapping[str, int] = field(default_factory=dict)
    target_counts: Mapping[str, int] = field(default_factory=dict)
    # The recipe's protected patterns, and the expressions that find its protected terms.
    patterns: Sequence[str] = ()
    term_patterns: Sequence[str] = ()
    # The matches of those that the model has learned to copy, from the most frequent on.
    learned: Sequence[str] = ()
    # The matches that steer the model and are not copied, such as <formal>.
    steering_tags: Sequence[str] = ()
    # In subwords. A longer source is cut, even between the words of a clause.
    longest: int = LONGEST_INPUT
    # Hardly any training source was longer, so a longer one is better cut into clauses.
    practised: int = LONGEST_INPUT
    reads_paragraphs: bool = False
    lowercases: bool = False
    # False if the model's input is split into subwords already.
    reads_raw_text: bool = True
    # False for a model of digits, symbols or labels, whose output is taken as it comes.
    is_for_words: bool = True
