import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import preproc
from preproc.errors import PreprocError
from tests.recipes import inline, lines_of

RELEASE = Path(__file__).parents[2] / "compatibility" / "0.1.0"


@pytest.fixture
def tune(recipe, trained):
    """Fine-tune on the `recipe` fixture's data, with a recipe of little more than `init_from`."""

    def run(workdir="tuned", base=trained, train=(), trust_code=False, data_bin=None, **tables):
        settings = {"init_from": str(base), "epochs": 2, "batch_tokens": 400, "warmup_updates": 4}
        splits = {split: f"data/{split}.{{lang}}" for split in ("train", "valid", "test")}
        keys = {"splits": splits, "train": settings | dict(train)} | tables
        path = recipe.with_name("tune.toml")
        path.write_text("".join(f"{key} = {inline(value)}\n" for key, value in keys.items()))
        return preproc.train(
            path, workdir=path.parent / workdir, trust_code=trust_code, data_bin=data_bin
        )

    return run


def weights(model):
    return load_file(model / "weights.safetensors")


def tokens(model, language="en"):
    return [line.rpartition(" ")[0] for line in lines_of(model / f"dict.{language}.txt")]


def change_lines(folder, language, change, splits=("train", "valid", "test")):
    for path in (folder / f"data/{split}.{language}" for split in splits):
        path.write_text("".join(f"{change(line)}\n" for line in lines_of(path)))


def test_with_no_update_it_is_the_original(tune, trained, tmp_path):
    change_lines(tmp_path, "de", lambda line: f"{line} 好")
    tuned = tune(train={"max_updates": 0})
    torch.testing.assert_close(weights(tuned), weights(trained), atol=0, rtol=0)
    for name in "dict.en.txt", "preprocessing/bpe.codes", "preprocessing/pipeline.json":
        assert (tuned / name).read_bytes() == (trained / name).read_bytes()
    files = {"source": tmp_path / "data/test.en", "reference": tmp_path / "data/test.de"}
    assert preproc.Translator(tuned).evaluate() == preproc.Translator(trained).evaluate(**files)


def test_it_learns_a_new_script_and_tag_under_new_ids_and_resumes_exactly(
    tune, trained, tmp_path, column
):
    change_lines(tmp_path, "en", lambda line: f"<ru> {line}")
    change_lines(tmp_path, "de", lambda line: f"да {line}")
    keys = {"protect": {"terms": ["<ru>", "Zürich 2"]}}
    settings = {"learning_rate": 0.01, "epochs": 4, "bpe_dropout": 0.02}
    untouched = tune("parts", train=settings | {"max_updates": 0}, **keys)
    lines = lines_of(trained.parent.parent / "data/test.en")[:30]
    assert preproc.Translator(untouched).translate(lines) == preproc.Translator(trained).translate(
        lines
    )

    tuned, old = tune(train=settings, **keys), tokens(trained)
    assert tokens(tuned)[: len(old)] == old
    assert {"&lt;ru&gt;", "д@@", "д", "а@@", "а"} <= {*tokens(tuned)[len(old) :]}
    assert "2" in tokens(tuned)
    assert preproc.Translator(tuned).translate("<ru> The girl needs a book.").startswith("Да ")
    assert column(tuned.parent, "step", "val")[0] == 0
    assert column(tuned.parent, "lr")[0] == pytest.approx(0.01 / 4)

    tune("parts", train=settings | {"max_updates": 3}, **keys)
    torch.testing.assert_close(
        weights(tune("parts", train=settings, **keys)), weights(tuned), atol=0, rtol=0
    )
    assert column(untouched.parent, "step", "val").count(0) == 1


@pytest.mark.parametrize("new_ids", [False, True])
@pytest.mark.parametrize("part", ["encoder", "embeddings"])
def test_frozen_parts_stay_but_new_ids_learn(tune, trained, tmp_path, capfd, part, new_ids):
    if new_ids:
        change_lines(tmp_path, "de", lambda line: f"{line} 好")
    before, after = weights(trained), weights(tune(train={"freeze": [part], "max_updates": 4}))
    for name, tensor in before.items():
        assert torch.equal(after[name][: len(tensor)], tensor) == name.startswith(part[:9]), name
    table, count = after["embedding.weight"], len(before["embedding.weight"])
    assert (
        len(table) > count and not torch.equal(table[count], before["embedding.weight"].mean(0))
    ) == new_ids
    assert "no gradient" not in capfd.readouterr().err


def test_a_copy_of_the_models_recipe_fine_tunes_it(run, recipe, sample, trained, tune):
    options = ["--set", f"train.init_from={trained}", "--max-updates", 0, "--data", "data"]
    run("train", sample / "recipe.toml", "--workdir", "copy", *options)
    short = tune(train={"max_updates": 0})
    for name in "test.en-de.en.bin", "dict.de.txt":
        assert (
            Path("copy/data-bin", name).read_bytes()
            == (short.parent / "data-bin" / name).read_bytes()
        )


def test_the_recipes_own_steps_come_first_unless_it_repeats_the_models(tune):
    def kept(workdir, *steps):
        model = tune(workdir, train={"max_updates": 0}, steps=[*steps])
        return json.loads((model.parent / "report.json").read_bytes())["splits"]["train"]["kept"]

    clean = {"do": "clean", "max": 8, "plain_count": True}
    assert 200 > kept("raw", clean) > kept("subwords", {"do": "bpe"}, clean) > 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": {"width": 32}}, r"model\.width is 32, but .* has 64"),
        ({"model": {"norm": "post"}}, r"model\.norm is"),
        ({"languages": ["de", "en"]}, "languages is"),
        ({"target": "de_spans"}, "target is"),
        ({"steps": [{"do": "bpe", "merges": 99}]}, r"steps\.1\.merges is 99, but .* has 400"),
        ({"steps": [{"do": "tokenize", "escape": False}]}, r"steps\.1\.escape is false"),
        ({"steps": [{"do": "tokenize", "languages": ["en"]}]}, r"steps\.1\.languages is"),
        ({"steps": [{"do": "tokenize", "splits": ["train"]}]}, r"steps\.tokenize\.splits would"),
        ({"steps": [{"do": "bpe", "codes": "other.codes"}]}, r"steps\.1\.codes is not the file"),
        ({"steps": [{"do": "bpe", "splits": ["test"]}]}, r"steps\.1 .* every split"),
        ({"steps": [{"do": "bpe"}, {"do": "tokenize"}]}, r"steps\.2\.do: .* tokenize before bpe"),
        ({"steps": [{"do": "sentencepiece"}]}, r"steps\.1\.do: a further sentencepiece"),
        ({"steps": [{"do": "bpe"}, {"do": "lowercase"}]}, r"steps\.2\.do: a further lowercase"),
        ({"binarize": {"joined_dictionary": False}}, r"binarize\.joined_dictionary is false"),
        ({"binarize": {"ids": "sentencepiece"}}, "binarize: ids is"),
        ({"binarize": {"dictionaries": {"en": "other.txt"}}}, r"binarize: dictionaries\.en is not"),
        ({"base": "nowhere"}, r"train\.init_from: .*nowhere is not a model folder"),
    ],
)
def test_a_contradiction_is_refused_by_its_key_before_any_work(tune, tmp_path, keys, message):
    (tmp_path / "other.codes").write_text("#version: 0.2\na b\n")
    (tmp_path / "other.txt").write_text("word 1\n")
    with pytest.raises(PreprocError, match=message):
        tune(**keys)
    assert not (tmp_path / "tuned/text").exists()


def test_it_never_writes_over_the_model_nor_resumes_from_another(tune, recipe):
    first = tune("first", train={"max_updates": 1})
    with pytest.raises(PreprocError, match="is the model that this recipe would write"):
        tune("first", base=first)
    tune("second", train={"max_updates": 1})
    with pytest.raises(
        PreprocError, match="init_from does not have the weights that the run began"
    ):
        tune("second", base=first)
    for key in "train.freeze=['encoder']", "train.max_updates=0":
        with pytest.raises(PreprocError, match="init_from"):
            preproc.train(recipe, overrides=[key])


def test_a_term_that_only_the_new_text_has_is_known_afterwards(tune, tmp_path):
    base = tune("base", protect={"terms": ["Zorbo", "<rare>"]}, train={"max_updates": 0})
    assert "Zorbo 0" in lines_of(base / "dict.en.txt")
    change_lines(tmp_path, "en", lambda line: line.replace("Anna", "Zorbo"))
    change_lines(tmp_path, "de", lambda line: line.replace("Anna", "Zorbo"))
    path = tmp_path / "data/train.en"
    path.write_text("<rare> " + path.read_text())
    tuned = tune(base=base, train={"max_updates": 0})
    assert f"Zorbo {2 * path.read_text().count('Zorbo')}" in lines_of(tuned / "dict.en.txt")
    assert json.loads((tuned / "model.json").read_bytes())["tags"] == ["<rare>"]


def test_new_ids_are_far_less_likely_than_the_unk_that_a_model_writes(tune, recipe):
    base = preproc.train(recipe, overrides={"binarize.threshold": 60, "train.max_updates": 12})
    assert "<unk>" in preproc.Translator(base).translate("The girl needs a book.")
    tuned = tune(base=base, train={"max_updates": 1, "learning_rate": 1e-9})
    new = {*tokens(tuned)} - {*tokens(base)}
    translator = preproc.Translator(tuned, copy=False, keep_loops=True)
    (found,) = translator.nbest("The girl needs a book.", 9, top_k=3)
    assert len(new) > 50 and all(new.isdisjoint(each.subwords) for each in found)


def test_a_worse_result_is_warned_of(tune, capfd):
    tune(train={"learning_rate": 0.3, "max_updates": 5})
    assert "validation NLL was better before fine-tuning" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["bpe", "sentencepiece", "language-model"])
def test_a_model_of_format_1_is_fine_tuned(tune, column, name):
    base = RELEASE / name / "work/model"
    splits = {split: f"{RELEASE}/{split}.{{lang}}" for split in ("train", "valid")}
    tuned = tune(base=base, splits=splits, train={"max_updates": 2})
    assert column(tuned.parent, "nll", "val")[0] == pytest.approx(
        column(base.parent, "nll", "val")[-1], rel=0.02
    )
    assert column(tuned.parent, "step") == [1, 2]
    assert tokens(tuned)[: len(tokens(base))] == tokens(base)


def test_a_further_symbol_becomes_a_piece_with_an_id(tune):
    base, steps = (
        RELEASE / "sentencepiece/work/model",
        [{"do": "sentencepiece", "symbols": ["<med>"]}],
    )
    tuned = tune(base=base, steps=steps, train={"max_updates": 0})
    old, new = (preproc.Preprocessor(it, "en").lines(["<med> a", "a book"]) for it in (base, tuned))
    assert "<med>" in new[0].split() and "<med>" in tokens(tuned) and old[1] == new[1]


def test_a_data_bin_must_have_the_models_ids(run, tune, trained):
    prefixes = ["-s", "en", "-t", "de", "--trainpref", "data/train", "--joined-dictionary"]
    run("binarize", *prefixes, "--destdir", "other")
    with pytest.raises(PreprocError, match="does not begin with the ids"):
        tune(data_bin="other")
    same = shutil.copytree(trained.parent / "data-bin", "same")
    tuned = tune(data_bin=same, train={"max_updates": 1})
    assert preproc.Translator(tuned).translate("The girl needs a book.").startswith("Das ")


def test_the_models_commands_run_only_when_trusted_and_where_they_did(tune, recipe, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "script.sed").write_text("s/girl/lass/\n")
    steps = [{"do": "command", "command": "sed -f script.sed"}, {"do": "tokenize"}]
    overrides = {"steps": steps, "train.max_updates": 1}
    base = preproc.train(shutil.copy(recipe, home), data=tmp_path / "data", overrides=overrides)
    with pytest.raises(PreprocError, match="pass --trust-code"):
        tune(base=base)
    tuned = tune(base=base, trust_code=True, train={"max_updates": 0})
    assert preproc.Preprocessor(tuned, "en", trust_code=True)("A girl.") == "A lass ."
