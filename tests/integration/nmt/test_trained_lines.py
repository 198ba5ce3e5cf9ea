"""`evaluate` takes no line that a model was trained on for a test."""

import json
import shutil
from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError

MODEL = """
model = { encoder_layers = 1, decoder_layers = 1, width = 8, feed_forward = 8, heads = 1 }
train = { max_updates = 1, samples = 0 }
"""
REDRAW = "--set", "steps.1.every=5"


def write_corpus(name, numbers):
    for language, word in {"en": "line", "de": "Zeile", "ru": "строка"}.items():
        Path(f"{name}.{language}").write_text("".join(f"{word} {n}\n" for n in numbers))


def write_recipe(top='languages = ["en", "de"]', step='{ do = "bpe" }'):
    """4 of 40 lines are held out. After REDRAW they are 8, of which 4 were trained on."""
    write_corpus("a", range(40))
    steps = f'steps = [{{ do = "hold-out", into = "test", every = 10 }}, {step}]'
    Path("r.toml").write_text(f'{top}\nsplits.train = "a.{{lang}}"\n{steps}{MODEL}')


def counts(run, *arguments):
    found = json.loads(run("evaluate", *arguments, "--beam", 1, "--json").out)
    rows = found if isinstance(found, list) else [found]
    return [(row["sentences"], row["left_out"], row["trained_on"]) for row in rows]


@pytest.fixture
def redrawn(run):
    write_recipe()
    run("train", "r.toml")
    before = run("evaluate", "work/model", "--beam", 1)
    assert not before.err and "left_out" not in before.out
    run("run", "r.toml", *REDRAW)
    return before.out


def test_after_another_hold_out_only_the_unseen_lines_are_scored(run, redrawn):
    shown = run("evaluate", "work/model", "--beam", 1, "--save", "split.de")
    assert "warning: 4 of 8 lines of test are left out" in shown.err
    assert shown.out.replace("left_out        4\n", "") == redrawn
    # The saved translations still line up with the references.
    assert (
        Path("split.de").read_text()
        == run("translate", "work/model", "work/text/test.raw.en", "--beam", 1).out
    )
    assert counts(run, "work/model", "--keep-overlap") == [(8, 0, 4)]
    assert counts(run, "work/model", "--source", "a.en", "--reference", "a.de") == [(40, 0, 36)]
    translator = preproc.Translator("work/model")
    assert translator.evaluate(beam=1).left_out == 4
    assert translator.evaluate(beam=1, keep_overlap=True).sentences == 8

    shutil.move("work/model", "moved")
    shutil.rmtree("moved/checkpoints")
    assert counts(run, "moved", "--workdir", "work") == [(4, 4, 0)]


def test_either_side_counts_and_nothing_left_is_an_error(run, redrawn):
    write_corpus("t", [1, 77, 78])
    Path("t.de").write_text("neu\nZeile 2\nline 3\n")
    Path("o.toml").write_text(
        'languages = ["en", "de"]\nworkdir = "other"\n'
        'splits = { train = "n.{lang}", test = "t.{lang}", valid = "a.{lang}" }\n'
    )
    write_corpus("n", [100])
    write_corpus("a", [5, 6])
    run("run", "o.toml")
    assert counts(run, "work/model", "--workdir", "other") == [(1, 2, 0)]
    with pytest.raises(PreprocError, match=r"trained on every line of valid.*--keep-overlap"):
        counts(run, "work/model", "--workdir", "other", "--split", "valid")


def test_compared_models_are_scored_on_the_same_lines(run, redrawn):
    run("train", "r.toml", *REDRAW, "--workdir", "second")
    assert counts(run, "second/model") == [(8, 0, 0)]
    assert counts(run, "second/model", "work/model") == [(4, 4, 0)] * 2
    same = json.loads(run("evaluate", "work/model", "work/model", "--beam", 1, "--json").out)
    assert same[1]["bleu_p_value"] == same[1]["chrf_p_value"] == 1
    assert "left_out" in run("evaluate", "second/model", "work/model", "--beam", 1).out


def test_a_fine_tuned_model_was_trained_on_its_parents_lines_too(run, redrawn):
    write_corpus("n", [100, 101])
    write_corpus("t", [102])
    # With the new term, the parent's lines are cut into other subwords.
    Path("t.toml").write_text(
        'workdir = "tuned"\nsplits = { train = "n.{lang}", valid = "t.{lang}" }\n'
        'protect.terms = ["line", "Zeile", "15", "25"]\n'
        'train = { init_from = "work/model", max_updates = 1 }\n'
    )
    run("train", "t.toml")
    compared = "work/model", "tuned/model", "--workdir", "tuned", "--split", "valid"
    assert not run("evaluate", *compared, "--beam", 1).err
    shutil.rmtree("work/model")
    assert counts(run, "tuned/model", "--workdir", "work") == [(4, 4, 0)]


def test_a_mixture_and_a_language_model(run):
    write_recipe('languages = ["en", "de", "ru"]\ndirections = [["en", "*"], ["ru", "en"]]')
    run("train", "r.toml")
    run("run", "r.toml", *REDRAW)
    assert counts(run, "work/model") == [(4, 4, 0)] * 3

    write_recipe('languages = ["ru"]\nworkdir = "lm"', '{ do = "sentencepiece" }')
    run("train", "r.toml")
    run("run", "r.toml", *REDRAW)
    scores = preproc.Generator("lm/model").evaluate()
    assert (scores.sentences, scores.left_out) == (4, 4)


@pytest.mark.parametrize("intermediate", ["keep", "drop"])
def test_lines_that_differ_only_in_unknown_words_are_told_apart(run, intermediate):
    keys = f'binarize.threshold = 2\noutput.intermediate = "{intermediate}"'
    write_recipe(f'languages = ["en", "de"]\n{keys}', '{ do = "tokenize" }')
    run("train", "r.toml")
    assert counts(run, "work/model") == [(4, 0, 0)]
    shutil.copytree("work/data-bin", "bin")
    run("train", "r.toml", "--data-bin", "bin", "--workdir", "bare")
    assert counts(run, "bare/model") == [(4, 0, 0)]
    run("run", "r.toml", *REDRAW)
    assert counts(run, "work/model") == [(4, 4, 0)]


def test_keep_overlap_has_its_test_set_scored_whole_until_that_changes(run):
    write_recipe('languages = ["en", "de"]\nkeep_overlap = true\nsplits.valid = "v.{lang}"')
    write_corpus("v", [1, 2, 77])
    run("train", "r.toml")
    assert counts(run, "work/model", "--split", "valid") == [(3, 0, 2)]
    shutil.copytree("work/data-bin", "bin")
    run("train", "r.toml", "--data-bin", "bin", "--workdir", "bare")
    assert counts(run, "bare/model", "--split", "valid") == [(1, 2, 0)]
    run("run", "r.toml", *REDRAW)
    assert counts(run, "work/model") == [(4, 4, 0)]


def test_a_line_that_does_not_fit_in_memory_is_not_passed_over(run, redrawn, monkeypatch):
    def refuse(self, sizes):
        raise MemoryError

    monkeypatch.setattr("preproc.nmt.models.interface.Model.require_batch_room", refuse)
    with pytest.raises(PreprocError, match="does not fit in memory; allow more"):
        counts(run, "work/model")


def test_a_model_without_the_record_of_its_lines(run):
    write_recipe()
    run("train", "r.toml")
    Path("work/model/trained-lines.bin").write_bytes(b"damaged!")
    files = "--source", "a.en", "--reference", "a.de"
    assert counts(run, "work/model", *files) == [(40, 0, 36)]
    run("run", "r.toml", *REDRAW, "--workdir", "other")
    assert counts(run, "work/model", "--workdir", "other") == [(4, 4, 0)]

    for path in Path("work/data-bin").glob("train.*"):
        path.unlink()
    assert counts(run, "work/model") == [(4, 0, None)]
    run("run", "r.toml", *REDRAW)
    for workdir in "work", "other":
        with pytest.raises(PreprocError, match=r"test may hold lines that .*--keep-overlap"):
            counts(run, "work/model", "--workdir", workdir)
    assert counts(run, "work/model", "--keep-overlap") == [(8, 0, None)]

    for language in "en", "de":
        Path(f"a.{language}").write_text("".join(f"{'xyz' * n}\n" for n in range(1, 21)))
    run("run", "r.toml", "--workdir", "unrelated")
    assert counts(run, "work/model", "--workdir", "unrelated") == [(2, 0, None)]


def test_a_new_test_set_is_refused_if_training_had_steps_of_its_own(run):
    write_recipe(step='{ do = "replace", pattern = " ", replacement = "-", splits = ["train"] }')
    run("train", "r.toml")
    assert counts(run, "work/model") == [(4, 0, 0)]
    run("run", "r.toml", *REDRAW)
    with pytest.raises(PreprocError, match="test may hold lines that work/model was trained on"):
        preproc.Translator("work/model").evaluate(beam=1)
