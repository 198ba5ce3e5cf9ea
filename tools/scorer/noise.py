"""Small corpora with known faults, made of labelled pairs, for fitting the scorer's weights."""

import re
import zlib
from functools import partial
from typing import NamedTuple

GOOD_LABELS, BAD_LABELS = ("V", "F"), ("A", "L")
LATIN = "abcdefghijklmnopqrstuvwxyz"


class Row(NamedTuple):
    source: str
    target: str
    # One of FAULTS, or "good"; None for a pair that is neither.
    kind: str | None


def as_labelled(rows):
    kinds = dict.fromkeys(GOOD_LABELS, "good") | dict.fromkeys(BAD_LABELS, "any")
    return [Row(source, target, kinds.get(label)) for label, source, target in rows]


def made_up_corpus(rows, foreign_lines, draws):
    """Some good pairs, maybe longer or in another script, of which a share is spoiled."""
    pool = [row for row in rows if row.kind == "good" or (not row.kind and draws.random() < 0.5)]
    draws.shuffle(pool)
    if draws.random() < 0.5:
        pool = [*filter(None, map(_as_prose, pool))]
    if longest := draws.choice([0, 0, 0, 80, 250]):  # joined, to be as long as news is
        pool = [
            one._replace(source=f"{one.source} {two.source}", target=f"{one.target} {two.target}")
            if len(one.source) < longest and two.kind
            else one
            for one, two in zip(pool[::2], pool[1::2], strict=False)
        ]
    pool = pool[: draws.choice([300, 600, None, None])]
    script = draws.choice([None, None, None, _in_an_alphabet, _like_thai, _like_chinese])
    pool = [row._replace(target=_own_words_as(script, row)) for row in pool] if script else pool
    if not script and draws.random() < 0.25:
        pool = [*map(_in_a_close_language, pool)]
        if draws.random() < 0.5:
            pool = [Row(*map(_all_like_chinese, row[:2]), row.kind) for row in pool]
    share = draws.choice([0.03, 0.1, 0.2, 0.4])
    by_size = sorted(pool, key=lambda row: len(row.target))
    faults = [_unrelated] * 4 + [_cut, _altered, _translated] * 2
    faults += _padded, _copied, _swapped, _foreign
    faults = draws.sample(faults, draws.choice([1, 2, 4, len(faults)]))
    near = {row: by_size[at - 1] for at, row in enumerate(by_size)}
    corpus = []
    for row in pool:
        if draws.random() < share and row.source != row.target:
            alike = max(draws.sample(pool, 20), key=partial(_shared_words, row))
            other = draws.choice([near[row], alike, draws.choice(pool)])
            row = draws.choice(faults)(row, other, draws.choice(foreign_lines), draws)
        corpus.append(row)
    return corpus, _lessons(pool, draws) if draws.random() < 0.5 else []


def _as_prose(row):
    """Without the numbers, names and signs that give most bad pairs of the web away."""
    sides = [re.findall(r"[^\W\d_]+,?", text.lower()) for text in row[:2]]
    shared = {word.rstrip(",") for word in sides[0]} & {word.rstrip(",") for word in sides[1]}
    sides = [[word for word in side if word.rstrip(",") not in shared] for side in sides]
    texts = (" ".join(side).capitalize().rstrip(",") + "." for side in sides)
    return Row(*texts, row.kind) if min(map(len, sides)) > 2 else None


def _in_a_close_language(row):
    """Some words are the same on both sides, as in Czech and Slovak, or Chinese and Japanese."""
    shared = [word for word in row.source.split() if _hash(word) % 2]
    words = row.target.split() or [""]
    for at, word in enumerate(shared):
        words[at * len(words) // len(shared)] = word
    return row._replace(target=" ".join(words))


def _all_like_chinese(text):
    return re.sub(r"([^\W\d_]+)( ?)", lambda word: _like_chinese(*word.groups()), text)


def _shared_words(row, other):
    """As a neighbour in the same document would have. Near-copies are no other sentence."""
    own = set(row.source.lower().split())
    shared = len(own.intersection(other.source.lower().split()))
    return shared * (2 * shared < len(own)) / (len(other.source) + 50)


def _lessons(pool, draws):
    """More to learn from: the pool's own words, as in a large corpus, or a narrow domain's."""
    share, times = draws.choice([(0.5, 1), (0.8, 2), (1, 1), (0.15, 25), (0.25, 12)])
    if times > 2:
        pool = sorted(pool, key=lambda row: len(row.source))[: len(pool) // 2]
    taught = draws.sample(pool, int(len(pool) * share))
    return [
        (f"{one.source} {two.source}", f"{one.target} {two.target}")
        for _ in range(times)
        for one, two in zip(taught, draws.sample(taught, len(taught)), strict=True)
    ]


def _unrelated(row, other, foreign, draws):
    return Row(row.source, other.target, "unrelated") if other != row else row


def _cut(row, other, foreign, draws):
    side = draws.choice(["source", "target"])
    text = getattr(row, side)
    if len(row.source) < 25:
        return row
    short = text[: max(1, int(len(text) * draws.uniform(0.15, 0.6)))]
    return row._replace(kind="partial", **{side: short.rpartition(" ")[0] or short})


def _padded(row, other, foreign, draws):
    side = draws.choice(["source", "target"])
    if len(other.source) < 0.6 * len(row.source):
        return row
    parts = draws.sample([getattr(row, side), getattr(other, side)], 2)
    return row._replace(kind="partial", **{side: " ".join(parts)})


def _altered(row, other, foreign, draws):
    """A stretch of one side is replaced, or one is added."""
    side = draws.choice(["source", "target"])
    words, strange = (getattr(each, side).split() for each in (row, other))
    size = int(len(words) * draws.uniform(0.35, 0.6))
    if not 3 <= size <= len(strange) or other == row:
        return row
    start = draws.randint(0, len(words) - size)
    words[start : start + size * draws.randint(0, 1)] = strange[-size - 1 : -1]
    return row._replace(kind="partial", **{side: " ".join(words)})


def _copied(row, other, foreign, draws):
    text = draws.choice([row.source, row.source, row.target])
    return Row(text, text, "language")


def _swapped(row, other, foreign, draws):
    return Row(row.target, row.source, "language")


def _translated(row, other, foreign, draws):
    """A true translation, but into a third language."""
    target = _own_words_as(_in_a_cipher, row._replace(target=row.source), keeps=row.target)
    return Row(row.source, target, "language") if len(row.source) > 25 else row


def _foreign(row, other, foreign, draws):
    return Row(row.source, foreign, "language")


def _own_words_as(script, row, keeps=None):
    """Rewrite the target's words, but for half the names that it shares with the source."""
    shared = set(re.findall(r"\w+", keeps or row.source))

    def rewritten(word):
        stays = word[1] in shared and not word[1].islower() and _hash(word[1]) % 2
        return word[0] if stays else script(word[1], word[2])

    return re.sub(r"([^\W\d_]+)( ?)", rewritten, row.target)


def _hash(text):
    return zlib.crc32(text.lower().encode())


def _in_a_cipher(word, space):
    letters = "obkdufgjeclmnrapqstvixwzyh"
    return word.translate(str.maketrans(LATIN + LATIN.upper(), letters + letters.upper())) + space


def _in_an_alphabet(word, space):
    return "".join(chr(0x10D0 + ord(letter) * 7 % 33) for letter in word.lower()) + space


def _like_thai(word, space):
    return "".join(chr(0xE01 + _hash(word[:size]) % 46) for size in range(1, min(len(word), 5) + 1))


def _like_chinese(word, space):
    parts = [word[:3], word[:5], word[5:]][: 1 + (len(word) > 3) + (len(word) > 9)]
    return "".join(chr(0x4E00 + _hash(part) % 2500) for part in parts)
