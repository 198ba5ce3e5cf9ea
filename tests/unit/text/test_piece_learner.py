"""preproc's own SentencePiece learner."""

import random
import re
from dataclasses import replace

import pytest
import sentencepiece

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.native.choice import using_engine
from preproc.stages.units import learn_model
from preproc.text.lines import join_lines, split_lines
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec
from preproc.text.sentencepiece.learning import units
from preproc.text.sentencepiece.model_file import parse_model, trainer_settings
from preproc.text.sentencepiece.options import LearningOptions
from preproc.text.sentencepiece.schema import Piece
from tests.corpora import MORE_NEWS, NEWS, news
from tests.engines import both_engines
from tests.piece_models import learned
from tests.strategies import FRAGMENTS, random_lines

LOSSLESS = LearningOptions(
    normalization_rule_name="identity", escapes_marks=True, byte_fallback=True
)
algorithms = pytest.mark.parametrize("algorithm", ["unigram", "bpe"])


@pytest.fixture
def learn(tmp_path):
    def run(lines, size, run=None, **options):
        (tmp_path / "text").write_bytes(join_lines(lines))
        learning = replace(LOSSLESS, vocab_size=size, **options)
        return learn_model([tmp_path / "text"], learning, run or RunOptions(jobs=1))

    return run


def library(model):
    return sentencepiece.SentencePieceProcessor(model_proto=model, num_threads=1)


def learned_pieces(model):
    return [entry.piece for entry in parse_model(model).pieces if entry.type == Piece.NORMAL]


@algorithms
@pytest.mark.parametrize("language", ["de", "en", "zh", "th"])
def test_held_out_text_needs_no_more_pieces_than_with_the_librarys_model(
    data, learn, algorithm, language
):
    lines = news(data, language)
    ours = learn(lines[:1600], 3500, model_type=algorithm)
    settings = trainer_settings(replace(LOSSLESS, vocab_size=3500, model_type=algorithm))
    settings = {key: value for key, value in settings.items() if value not in ((), "")}
    theirs = learned(lines[:1600], normalization_rule_name="identity", **settings)
    assert len(library(ours)) == len(library(theirs)) == 3500
    counts = [sum(map(len, library(model).encode(lines[1600:]))) for model in (ours, theirs)]
    assert counts[0] <= 1.01 * counts[1]


@algorithms
@pytest.mark.parametrize("budget", [units.PHRASE_BUDGET_BYTES, 60_000])
def test_cores_and_chunks_do_not_change_the_model(data, learn, monkeypatch, algorithm, budget):
    monkeypatch.setattr(units, "PHRASE_BUDGET_BYTES", budget)
    lines = news(data, "de")[:500] + news(data, "th")[:1000]
    runs = RunOptions(jobs=1), RunOptions(jobs=2, chunk_size=20_000), RunOptions(3, 70_000)
    assert len({learn(lines, 1000, run, model_type=algorithm) for run in runs}) == 1


def test_phrases_beyond_the_budget_are_sampled_and_no_character_is_forgotten(data, monkeypatch):
    monkeypatch.setattr(units, "PHRASE_BUDGET_BYTES", 40_000)
    lines, counter, counts = news(data, "zh"), units.UnitCounter(LOSSLESS), units.UnitCounts()
    counter.add_text(join_lines(lines), 0)
    counts.add_packed(counter.take_packed())
    characters = "".join("".join(lines).split())
    assert counts.characters == {*characters, "▁"}
    entries = [(unit.decode().replace("▁", ""), count) for unit, count in counts.take().items()]
    assert sum(len(unit) for unit, _ in entries) < len(characters) / 4
    assert sum(len(unit) * count for unit, count in entries) == pytest.approx(len(characters), 0.1)


@pytest.mark.parametrize("algorithm", ["unigram", "bpe", "char", "word"])
@both_engines
def test_by_default_no_text_is_lost_even_in_unseen_scripts(data, learn, algorithm):
    odd = random_lines(
        random.Random(1), 2000, [*FRAGMENTS, *"▁\ufdd0\ufdd1\ufffd▅", "<s>", "<0x41>"]
    )
    training = news(data, "en")[:300] + odd[:300]
    model = learn(training, 800, RunOptions(1), model_type=algorithm)
    lines = odd + [line for name in NEWS + MORE_NEWS for line in news(data, name)[:100]]
    wanted = [" ".join(filter(None, line.split(" "))) for line in lines]
    for ids in (False, True):
        with using_engine("native"):
            encode, decode = EncoderSpec(model, ids).load(), DecoderSpec(model, ids).load()
        assert split_lines(decode(encode(join_lines(lines), 0), 0)) == wanted
    assert [library(model).decode(library(model).encode(line)) for line in odd[:99]] == wanted[:99]


@algorithms
def test_pieces_keep_to_the_options(data, learn, algorithm):
    lines = [f"{line} <b>x2y 2024" for line in news(data, "ru")[:400]]
    options = {"model_type": algorithm, "user_defined_symbols": ("<b>",), "required_chars": "中"}
    pieces = learned_pieces(learn(lines, 900, **options))
    assert {"中", "▁2024"} <= {*pieces} and "x2y" not in pieces
    assert not [piece for piece in pieces if "▁" in piece[1:] or "<b" in piece]
    options |= {"split_digits": True, "max_sentencepiece_length": 3}
    pieces = learned_pieces(learn(lines, 700, **options))
    assert max(map(len, pieces)) == 3
    assert {len(piece) for piece in pieces if any(map(str.isdigit, piece))} == {1}
    assert "x2y" in learned_pieces(learn(lines, 900, split_by_number=False, **options | JOINED))


JOINED = {"split_digits": False, "max_sentencepiece_length": 16}


def test_reserved_pieces_have_the_librarys_ids(data, learn):
    options = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": 300, "eos_piece": "[END]"}
    options |= {"control_symbols": ("<x>", "<y>"), "user_defined_symbols": ("<z>", "<pad>")}
    lines = news(data, "en")[:200]
    theirs = learned(
        lines,
        vocab_size=600,
        byte_fallback=True,
        **{key: [*value] if isinstance(value, tuple) else value for key, value in options.items()},
    )
    ours, theirs = (
        [
            (at, one.piece, one.type)
            for at, one in enumerate(parse_model(model).pieces)
            if one.type > 1
        ]
        for model in (learn(lines, 600, **options), theirs)
    )
    assert ours == theirs


@algorithms
def test_the_sizes_that_a_message_names_can_be_learned(data, learn, algorithm):
    lines = news(data, "hi")[:50]
    for size, limit, beyond in (10**7, r"at most (\d+)", 1), (2, r"at least (\d+)", -1):
        with pytest.raises(PreprocError) as raised:
            learn(lines, size, model_type=algorithm)
        named = int(re.search(limit, str(raised.value))[1])
        assert len(library(learn(lines, named, model_type=algorithm))) == named
        with pytest.raises(PreprocError, match=limit):
            learn(lines, named + beyond, model_type=algorithm)
    assert len(library(learn(lines, 10**7, model_type=algorithm, hard_vocab_limit=False))) > 400


@algorithms
def test_no_line_or_word_is_too_long(learn, algorithm):
    line = "".join(random.Random(1).choices(["hello", "world", "語言"], k=100_000))
    model = learn([line, "a" * 100_000], 300, model_type=algorithm)
    assert len(library(model).encode(line)) < 100_000


def test_a_sample_is_seeded_and_drawn_from_all_lines(learn):
    lines = ["abc abd"] * 500 + ["xyz xyw"] * 500
    options = {"input_sentence_size": 20, "hard_vocab_limit": False}
    assert learn(lines, 300, **options) == learn(lines, 300, **options)
    assert {"a", "x"} <= {*learned_pieces(learn(lines, 300, **options))}
    assert "x" not in learned_pieces(learn(lines, 300, shuffle_input_sentence=False, **options))
