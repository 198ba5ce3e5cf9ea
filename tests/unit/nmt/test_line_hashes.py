import random

import pytest

from preproc.nmt.data.line_hashes import LineHasher
from preproc.text.vocabulary.dictionary import Dictionary

WORDS = ["a", "b", "ab", "ba", "น้ำ", "\0"]


def cut(word, rng):
    ends = sorted({len(word), *(rng.randint(1, len(word)) for _ in range(2))})
    return [word[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@pytest.mark.parametrize("pieces", [False, True])
def test_lines_have_one_hash_exactly_if_they_have_one_text(pieces):
    rng = random.Random(1)

    def segmented(word):
        if pieces:
            return cut(f"▁{word}", rng)
        *first, last = cut(word, rng)
        return [*(f"{it}@@" for it in first), last]

    lines = [tuple(rng.choices(WORDS, k=rng.randrange(5))) for _ in range(3000)]
    tokens = [[token for word in line for token in segmented(word)] for line in lines]
    dictionary = Dictionary((("▁a" if pieces else "a", 1),))
    hashes = LineHasher("th", dictionary).of_tokens(tokens).tolist()
    assert len({*lines}) == len({*hashes}) == len({*zip(lines, hashes, strict=True)})
    assert {*hashes}.isdisjoint(LineHasher("en", dictionary).of_tokens(tokens).tolist())
