"""The `sentencepiece` step, and the ids of its pieces."""

import pytest
import sentencepiece

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import read_dictionary
from preproc.dataset.mixture import Direction
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.nmt.data.data_bin import DataBin
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS
from preproc.workdir import DropoutEncoder
from tests.engines import both_engines
from tests.piece_models import learned
from tests.recipes import SAMPLE, lines_of

STEP = {"do": "sentencepiece", "size": 450}
SUPPLIED = {"do": "sentencepiece", "model": "m.model"}
ODD = ["他问：10³ 升，", "1\xa0000\tm ▁ می\u200cروم", "a\x85b\u2028c ;\r x"]
TRAINING = SAMPLE["train.de"].decode().splitlines()[:300]


def stored(prepared, split):
    data = IndexedDataset(prepared.prefix(split, "de"))
    return [data[line].tolist() for line in range(len(data))]


def as_trained_on(prepared, split, prefix=None):
    """The tokens of each line, as the trainer reads them."""
    side = DataBin(prepared.data_bin, Direction("en", "de")).read_side(
        prefix or prepared.prefix(split, "de"), "de"
    )
    tokens = read_dictionary(prepared.dictionary("de")).tokens
    return [" ".join(tokens[each] for each in side[line][:-1]) for line in range(len(side))]


@pytest.mark.parametrize(
    ("engine", "keys"),
    [("native", {}), ("reference", {}), ("native", {"version": 1})],
    indirect=["engine"],
)
def test_no_text_is_lost_on_the_way_to_ids(project, engine, keys):
    project.sample().pairs("test", [(line, line) for line in ODD])
    prepared = project.recipe(STEP, **keys).run()
    assert prepared.pipeline().decode(as_trained_on(prepared, "test"), "de") == ODD
    assert project.report["splits"]["test"]["sides"]["de"]["unknown"] == 0


@both_engines
def test_a_no_break_space_in_a_piece_is_binarized(project):
    project.sample().write("train.de", [f"{line} 1\xa0000" for line in TRAINING])
    step = STEP | {"size": 120, "byte_fallback": False, "coverage": 1}
    prepared = project.recipe(step).run()
    pieces = as_trained_on(prepared, "train")
    assert prepared.pipeline().decode(pieces, "de") == lines_of(project.folder / "train.de")
    project.write("train.de", [f"{line} 1\r000" for line in TRAINING])
    assert b"\r" not in project.run().dictionary("de").read_bytes()


def test_the_keys_reach_the_model_and_the_cache(project):
    project.sample().recipe(STEP).run()
    keys = "symbols=['<2de>']", "split_digits=true", "normalization=nfkc_cf"
    prepared = project.run(*(f"steps.1.{key}" for key in keys))
    assert prepared.pipeline().encode(["<2de>1000 DER"], "de") == ["▁ <2de> 1 0 0 0 ▁der"]


@pytest.mark.parametrize("subwords", [STEP, {"do": "bpe", "merges": 50}])
def test_every_protected_term_has_an_id(project, subwords):
    project.sample().pairs("test", [("a", "Der Acme® Pro kauft R&D")])
    terms = {"terms": ["Acme® Pro", "R&D"]}
    limits = {"size": 300} if subwords is STEP else {"threshold": 2}
    project.recipe("tokenize", subwords, protect=terms, binarize=limits)
    assert FAIRSEQ_IDS.unk not in stored(project.run(), "test")[0]


@both_engines
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
        {"unk_id": 9, "eos_id": 20, "eos_piece": "[END]", "user_defined_symbols": ["\r", "\xa0"]},
        {"normalization_rule_name": "identity", "byte_fallback": True, "vocab_size": 380},
    ],
)
def test_a_models_own_ids_and_unknowns(project, options):
    project.sample().write("m.model", model := learned(TRAINING, **{"vocab_size": 120} | options))
    project.pairs("test", [(line, line) for line in ODD + TRAINING])
    prepared = project.recipe(SUPPLIED, binarize={"ids": "sentencepiece"}, keep_overlap=True).run()
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    wanted = library.encode(ODD + TRAINING, add_eos=True)
    assert stored(prepared, "test") == wanted
    unknown = sum(line.count(library.unk_id()) for line in wanted)
    assert project.report["splits"]["test"]["sides"]["de"]["unknown"] == unknown
    assert (unknown > 0) != ("byte_fallback" in options)
    pieces = [" ".join(library.id_to_piece(line[:-1])) for line in wanted]
    assert as_trained_on(prepared, "test") == pieces


def test_a_supplied_models_unknowns_are_reported_where_they_have_counted_ids(project):
    project.sample().write("m.model", model := learned(TRAINING, vocab_size=120))
    project.pairs("train", [(line, line) for line in [*ODD[:2], *TRAINING]])
    prepared = project.recipe(SUPPLIED).run()
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    unknown = sum(line.count(0) for line in library.encode(ODD[:2] + TRAINING))
    assert project.report["splits"]["train"]["sides"]["de"]["unknown"] == unknown > 0
    assert not any(FAIRSEQ_IDS.unk in line for line in stored(prepared, "train"))


def test_a_step_after_the_pieces_is_warned_of_under_the_models_ids(project, capfd):
    project.sample().recipe(STEP, "lowercase", binarize={"ids": "sentencepiece"}).run()
    assert "lowercase changes the pieces in de" in capfd.readouterr().err


def test_protected_matches_come_back_however_they_are_spelled(project):
    project.sample().write("train.de", [f"{line} x\uffffy" for line in TRAINING])
    protect = {"patterns": [":web:", ":basic:"]}
    pipeline = project.recipe(STEP, protect=protect).run().pipeline()
    lines = ["a <s>b</s> <unk> <0x41> <a href='c d'>", "http://a.b/x▁y\ufdd0z x\uffffy"]
    assert pipeline.decode(pipeline.encode(lines, "de"), "de") == lines


def test_only_the_default_size_gives_way_to_a_small_text(project):
    model = (
        project.sample().recipe("sentencepiece").run().workdir / "preprocessing/sentencepiece.model"
    )
    size = len(sentencepiece.SentencePieceProcessor(str(model)))
    with pytest.raises(PreprocError, match=f"at most {size} pieces"):
        project.run("steps.sentencepiece.size=8000")


def test_too_high_an_alpha_is_refused_before_training(project):
    prepared = project.sample().recipe(STEP | {"algorithm": "bpe"}).run()
    with pytest.raises(PreprocError, match=r"train\.sentencepiece_alpha: .* at most 1"):
        DropoutEncoder(prepared, {"sentencepiece_alpha": 2}, 1)


@pytest.mark.parametrize(
    ("step", "tables", "message"),
    [
        (SUPPLIED | {"split_digits": True}, {}, "`split_digits` is for learning"),
        (STEP | {"size": "8k"}, {}, "size: expected `int` or 'auto', got '8k'"),
        (STEP | {"symbols": [""]}, {}, "`symbols` cannot hold ''"),
        (STEP | {"symbols": ["</s>"]}, {}, "`symbols` cannot hold </s>"),
        ("bpe", {"binarize": {"ids": "sentencepiece"}}, "needs a sentencepiece step for en"),
        (STEP, {"binarize": {"ids": "sentencepiece", "size": 9}}, "takes no threshold, size"),
        (STEP, {"binarize": {"ids": "sentencepiece"}, "protect": {"terms": ["a"]}}, "protect"),
        (SUPPLIED, {"binarize": {"ids": "sentencepiece"}}, "has no id for </s>"),
    ],
)
def test_refusals(project, step, tables, message):
    project.sample().write("m.model", learned(TRAINING, vocab_size=120, eos_id=-1))
    with pytest.raises(PreprocError, match=message):
        project.recipe(step, **tables).run()


def test_protected_text_stays_whole_with_a_supplied_models_byte_fallback(project):
    project.sample().write("m.model", learned(TRAINING, vocab_size=380, byte_fallback=True))
    pipeline = project.recipe(SUPPLIED, protect={"terms": ["New York"]}).run().pipeline()
    (pieces,) = pipeline.encode(["Der New York, ja"], "de")
    assert "New▁York" in pieces.split()
    assert pipeline.decode([pieces], "de") == ["Der New York, ja"]


@pytest.mark.parametrize(
    ("step", "tables"),
    [
        (STEP, {"protect": {"terms": ["Zoë"]}}),
        (SUPPLIED, {}),
        (SUPPLIED, {"binarize": {"ids": "sentencepiece"}}),
        (STEP | {"algorithm": "bpe"}, {}),
    ],
)
def test_each_epoch_draws_other_pieces_of_the_same_text(project, step, tables):
    project.sample().write("m.model", learned(TRAINING, vocab_size=120, character_coverage=1))
    prepared = project.recipe(step, **tables).run()

    def epoch(number, **options):
        encoder = DropoutEncoder(prepared, {"sentencepiece_alpha": 0.2}, 1)
        prefixes = encoder.encode(number, project.folder / "drawn", RunOptions(**options))
        return as_trained_on(prepared, "train", prefixes["train"]["de"])

    assert epoch(1, jobs=1) == epoch(1, jobs=2, chunk_size=2000) != epoch(2)
    assert prepared.pipeline().decode(epoch(1), "de") == TRAINING
    with pytest.raises(PreprocError, match=r"train\.bpe_dropout needs a bpe step"):
        DropoutEncoder(prepared, {"bpe_dropout": 0.1}, 1)
