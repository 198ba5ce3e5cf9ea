"""Finding the tags, such as `<formal>`, that steer a model and must not be copied to its output."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.data.batches import Integers
from preproc.nmt.data.protected_tokens import ProtectedTokens, tags_among
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.training.sources.text import TrainedCorpus
from preproc.portable.profile import LEARNED
from preproc.text.sentencepiece.spelling import SPACE_MARK
from preproc.text.vocabulary.dictionary import SPECIALS

# <formal>, [formal], {formal}, >>deu<< or __de__, with the spaces that a tokenizer may put in.
LEADING_TAG = re.compile(
    r" *(<(?! ?/)[^<>]{1,64}(?<!/)(?<!/ )>|\[[^][]{1,64}]|\{[^{}]{1,64}}"
    r"|> ?>[^<>]{1,64}< ?<|_ ?_.{1,64}?_ ?_)"
)
# The first characters of those, and of a bracket that Moses has escaped.
OPENERS = (*"<[{>_&",)
# How many of the lines that begin like a tag are read: of all corpora, and at least of each.
SAMPLE_LINES, LEAST_LINES = 10_000, 200


def steering_tags(corpora: Sequence[TrainedCorpus], base: ModelFolder | None) -> list[str]:
    """The protected strings and leading tags that the targets lack, and those of `base`."""
    tags, inherited = _leading_tags(corpora), {*base.tags()} if base else set()
    codecs = corpora[0].codecs
    if codecs[TARGET].preprocessing.description.protected:
        source, target = (
            ProtectedTokens.counted(codecs[stream], {corpus.files[stream] for corpus in corpora})
            for stream in (SOURCE, TARGET)
        )
        tags.update(tags_among(source, target))
        inherited -= {*target.learned}
    return sorted(tags | inherited)


def _leading_tags(corpora: Sequence[TrainedCorpus]) -> set[str]:
    """The tags that begin many sources, and for which the targets mostly have nothing."""
    # Each tag's sources, and those of them whose targets lack it.
    sources, lacking = Counter[str](), Counter[str]()
    for corpus, candidates in zip(corpora, _rows_that_open(corpora), strict=True):
        rows = corpus.sample(max(SAMPLE_LINES // len(corpora), LEAST_LINES), candidates)
        # A sampled line stands for several, but one misaligned pair must not make a tag.
        scale = min(len(candidates) // max(len(rows), 1), LEARNED - 1)
        pairs = zip(corpus.words(SOURCE, rows), corpus.words(TARGET, rows), strict=True)
        for source, target in pairs:
            for tag in _tags_before(source):
                sources[tag] += scale
                lacking[tag] += scale * _is_steering(tag, source, target)
    return {tag for tag, count in sources.items() if LEARNED <= count < 2 * lacking[tag]}


def _rows_that_open(corpora: Sequence[TrainedCorpus]) -> Iterator[Integers]:
    """Each corpus's rows whose source begins with a bracket. A sample would miss a rare tag."""
    dictionary = corpora[0].codecs[SOURCE].dictionary  # all sources share one
    stored = [dictionary.tokens[number] for number in dictionary.read_as] or dictionary.tokens
    is_space = np.array([token == SPACE_MARK for token in stored])
    opens = np.array([token.lstrip(SPACE_MARK).startswith(OPENERS) for token in stored])
    for corpus in corpora:
        file = corpus.files[SOURCE]
        starts = file.offsets[corpus.rows]
        yield np.flatnonzero(opens[file.tokens[starts + is_space[file.tokens[starts]]]])


def _tags_before(source: str) -> Iterator[str]:
    """The tags that a line begins with, as the user wrote them, if text follows."""
    at = 0
    while (match := LEADING_TAG.match(source, at)) and (at := match.end()) < len(source):
        is_tokenized = match[1][1] == " "
        tag = re.sub(" |@(?=-@)|(?<=@-)@", "", match[1]) if is_tokenized else match[1]
        if tag not in SPECIALS:
            yield tag


def _is_steering(tag: str, source: str, target: str) -> bool:
    """Whether the tag is no markup, and the target has neither it nor a translation of it."""
    closing = f"</{re.split('[ >]', tag[1:])[0]}>"
    source, target = source.replace(" ", ""), target.replace(" ", "")
    # The brackets of other tags or placeholders may well be in both.
    text = source
    while match := LEADING_TAG.match(text):
        text = text[match.end() :]
    return closing not in source and target.count(tag[0]) <= text.count(tag[0])
