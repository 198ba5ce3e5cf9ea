"""Native BPE, the reference engine, subword-nmt as it comes, and greedy learning done naively."""

import io
import pickle
import random
import re
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from subword_nmt import apply_bpe, get_vocab, learn_bpe

from preproc.files.reading.reader import read_all
from preproc.text.bpe.codes import Codes, parse_codes
from preproc.text.bpe.learner import count_subwords, learn_codes
from preproc.text.bpe.options import SegmenterOptions, letters_of
from preproc.text.bpe.segmenter import JoinerSpec, SegmenterSpec
from preproc.text.lines import join_lines, split_lines
from preproc.text.vocabulary.counts import count_words, new_counts
from tests.engines import both_engines, by_reference
from tests.strategies import mixed_lines, random_lines

LETTERS = [*"aaabbc  é中\U0001f600"]
AWKWARD = [*LETTERS, "</w>", "</", "w>", "\t", "\xa0", "\r", "\0", "@@"]


def counts_of(lines):
    counts = new_counts()
    count_words(counts, join_lines(lines))
    return counts


def segmented(lines, codes, first_line=0, **options):
    segment = SegmenterSpec(SegmenterOptions(codes, **options)).load()
    return split_lines(segment(join_lines(lines), first_line))


def joined(lines, separator="@@"):
    return split_lines(JoinerSpec(separator).load()(join_lines(lines), 0))


def words(lines):
    return [[*filter(None, line.split(" "))] for line in lines]


def library(codes, **options):
    return apply_bpe.BPE(io.StringIO(codes.to_bytes().decode()), **options)


def greedy(counts, merges, min_frequency):
    words = [(word.decode(), count) for word, count in counts if b"\r" not in word]
    words = [([*word[:-1], word[-1] + "</w>"], count) for word, count in words]
    learned = ""
    for _ in range(merges):
        pairs = Counter()
        for symbols, count in words:
            for pair in pairwise(symbols):
                pairs[pair] += count
        count, best = max(((count, pair) for pair, count in pairs.items()), default=(0, None))
        if count < min_frequency:
            break
        learned += " ".join(best) + "\n"
        for symbols, _ in words:
            for at in range(len(symbols)):
                if tuple(symbols[at : at + 2]) == best:
                    symbols[at : at + 2] = ["".join(best)]
    return learned.encode()


def scrambled_codes(generator, fragments, separate_end):
    """Merges in an order, and with repeats, that no learner would give."""
    symbols = sorted({*"".join(fragments)} - {" ", "\r"})
    symbols += ["</w>"] if separate_end else [f"{symbol}</w>" for symbol in symbols]
    lines = []
    for _ in range(250):
        left, right = generator.choices(symbols[:6] + symbols + [*"aaabbc"] * 9, k=2)
        symbols.append(left + right)
        lines.append(f"{left} {right}\n")
    generator.shuffle(lines)
    return Codes("".join(lines).encode(), separate_end)


@both_engines
@pytest.mark.parametrize("seed", range(12))
def test_learning_equals_subword_nmt(seed):
    lines = random_lines(random.Random(seed), 150, LETTERS, longest=30)
    wanted = io.StringIO()
    learn_bpe.learn_bpe(lines, wanted, 200, 1 + seed % 3, total_symbols=seed % 2)
    codes = learn_codes(counts_of(lines), 200, min_frequency=1 + seed % 3, total=seed % 2)
    assert codes.to_bytes().decode() == wanted.getvalue()


@pytest.mark.parametrize("seed", range(40))
def test_learning_stays_greedy_where_subword_nmt_strays(seed):
    fragments = AWKWARD if seed % 2 else ["a", "a", "b", "</w>", " "]
    counts = counts_of(random_lines(random.Random(seed), 40, fragments, longest=25))
    assert learn_codes(counts, 90, min_frequency=1 + seed % 3).merges == greedy(
        counts.items(), 90, 1 + seed % 3
    )


@settings(max_examples=100)
@given(st.lists(mixed_lines, max_size=8))
def test_any_text_is_learned_and_segmented(lines):
    counts = counts_of(lines * 2)
    codes = learn_codes(counts, 30)
    assert codes.merges == greedy(counts.items(), 30, 2)
    assert parse_codes(codes.to_bytes()) == codes
    assert segmented(lines, codes) == by_reference(segmented)(lines, codes)


def test_counts_beyond_32_bits():
    counts = new_counts()
    for word, count in [(b"abc", 2**32), (b"bcd", 2**32 + 1), (b"xy", 7), (b"zz", 0)]:
        counts.add(word, count)
    assert learn_codes(counts, 9).merges == greedy(counts.items(), 9, 2)


@both_engines
@pytest.mark.parametrize("seed", range(16))
def test_segmenting_equals_subword_nmt(seed):
    generator = random.Random(seed)
    codes = scrambled_codes(generator, AWKWARD, separate_end=seed % 2)
    lines = random_lines(generator, 200, AWKWARD, 20) + random_lines(generator, 20, "aaabbc", 300)
    options = {"separator": ["@@", "￭", "", "+" * 40][seed // 4]}
    wanted = [library(codes, **options).process_line(line) for line in lines]
    assert segmented(lines, codes, dialect="subword-nmt", **options) == wanted
    # The default departs only in lines that would not come back.
    for line, found, old in zip(lines, segmented(lines, codes, **options), wanted, strict=True):
        assert found == old or words(joined([old], **options)) != words([line])


@pytest.mark.parametrize("seed", range(40))
def test_every_word_comes_back(seed):
    generator = random.Random(seed)
    separator = ["@@", "+", "￭", "aba", "@@"][seed % 5]
    fragments = [*"aab  é@", separator, separator, separator[0]]
    codes = scrambled_codes(generator, fragments, separate_end=seed % 2)
    lines = random_lines(generator, 60, fragments, 20)
    known = sorted(set(" ".join(segmented(lines, codes, separator=separator)).split()))[::2]
    options = {
        "separator": separator,
        "vocabulary": tuple(map(str.encode, known)) * generator.randrange(2),
        "glossaries": generator.choice([(), (re.escape(separator),), ("a@+", "b")]),
        "dropout": generator.choice([0, 0.3]),
        "only_known": seed % 3 == 0,
    }
    found = segmented(lines, codes, **options)
    assert found == by_reference(segmented)(lines, codes, **options)
    assert words(joined(found, separator)) == words(lines)


@both_engines
@pytest.mark.parametrize("seed", range(8))
def test_only_known_leaves_no_unknown_subword_but_letters(seed):
    generator = random.Random(seed)
    fragments = [*LETTERS, "@@", "</w>"]
    codes = scrambled_codes(generator, fragments, separate_end=seed % 2)
    lines = random_lines(generator, 200, fragments, 25)
    known = sorted(set(" ".join(segmented(lines, codes)).split()))[::2]
    options = {"vocabulary": tuple(map(str.encode, known)), "dropout": seed // 4 * 0.2}
    found = segmented(lines, codes, glossaries=("中",), only_known=True, **options)
    subwords = {*" ".join(found).split()}
    assert subwords <= {*known, *letters_of([join_lines(lines)])}
    assert any(len(subword) > 3 for subword in subwords)
    # Also by way of ids, which cannot store an empty subword.
    assert words(joined([" ".join(line.split()) for line in found])) == words(lines)


@both_engines
@pytest.mark.parametrize("seed", range(8))
def test_vocabulary_and_glossaries_equal_subword_nmt(seed):
    generator = random.Random(seed)
    codes = scrambled_codes(generator, LETTERS, separate_end=seed % 2)
    lines = random_lines(generator, 300, LETTERS, 25)
    known = sorted(set(" ".join(segmented(lines, codes)).split()))[:: 2 + seed % 3]
    glossaries = [(), ("ab+", "c"), ("a|bb", "中."), ("^c", "a?c$")][seed // 2]
    oracle = library(codes, vocab=set(known), glossaries=list(glossaries))
    vocabulary = tuple(subword.encode() for subword in known)
    found = segmented(lines, codes, vocabulary=vocabulary, glossaries=glossaries)
    assert found == [oracle.process_line(line) for line in lines]


@pytest.mark.parametrize("dropout", [0.1, 0.5, 0.95, 1])
@pytest.mark.parametrize("seed", range(4))
def test_dropout_is_the_same_in_both_engines(dropout, seed):
    generator = random.Random(seed)
    codes = scrambled_codes(generator, LETTERS, separate_end=seed % 2)
    lines = random_lines(generator, 100, LETTERS, 30) + random_lines(generator, 10, "aaabbc", 200)
    options = {"dropout": dropout, "seed": -seed, "glossaries": ("cc",) * (seed // 2)}
    found = segmented(lines, codes, **options)
    assert found == by_reference(segmented)(lines, codes, **options)
    assert found[50:] == segmented(lines[50:], codes, first_line=50, **options)
    assert (found == segmented(lines, codes, epoch=1, **options)) == (dropout == 1)
    assert [line.split() for line in split_lines(JoinerSpec().load()(join_lines(found), 0))] == [
        line.split() for line in lines
    ]


def test_dropout_drops_at_its_rate():
    found = segmented(["ab"] * 20_000, Codes(b"a b</w>\n"), dropout=0.3)
    assert found.count("a@@ b") / 20_000 == pytest.approx(0.3, abs=0.01)
    after_a_drop = [second for first, second in pairwise(found) if first != "ab"]
    assert after_a_drop.count("a@@ b") / len(after_a_drop) == pytest.approx(0.3, abs=0.02)


@both_engines
def test_a_merge_that_spells_the_end_mark_invents_nothing():
    codes = parse_codes(b"#version: 0.2\nx</ w>\na x</w>\n")
    assert segmented(["ax"], codes, vocabulary=(b"q",)) == ["a@@ x"]


@both_engines
def test_counting_equals_subword_nmt():
    lines = random_lines(random.Random(3), 3000, AWKWARD) + ["a"] * 2000 + ["b c"] * 2000
    wanted = io.StringIO()
    get_vocab.get_vocab(lines, wanted)
    counts = counts_of(lines)
    assert counts.listing().decode() == wanted.getvalue()
    for protocol in (4, 5):
        assert pickle.loads(pickle.dumps(counts, protocol)).items() == counts.items()


@both_engines
def test_subword_counts_follow_from_word_counts():
    lines = random_lines(random.Random(4), 500, AWKWARD, 20)
    counts = counts_of(lines)
    codes = learn_codes(counts_of(lines), 40)
    wanted = counts_of(segmented(lines, codes)).listing()
    assert count_subwords(counts, SegmenterOptions(codes)).listing() == wanted


def test_real_text(data):
    for path in sorted(data.glob("ntrex/raw/*")):
        lines = split_lines(read_all(path))[:500]
        codes = learn_codes(counts_of(lines), 1500)
        oracle = library(codes)
        assert segmented(lines, codes) == [oracle.process_line(line) for line in lines], path.name
