import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import preproc
from preproc.errors import PreprocError
from preproc.nmt.store.model_folder import ModelFolder

CONFIGS = Path(__file__).parents[3] / "configs"


def settings(*pairs):
    return [part for pair in pairs for part in ("--set", pair)]


def checkpoints(workdir):
    return sorted(Path(workdir, "model", "checkpoints").iterdir())


def steps_kept(workdir):
    return [int(path.stem.removeprefix("step-")) for path in checkpoints(workdir)]


def weights(workdir):
    return load_file(Path(workdir, "model", "weights.safetensors"))


@pytest.fixture
def recipe(recipe):
    """Without sample translations, on which an untrained model spends long."""
    recipe.write_text(recipe.read_text().replace("[train]\n", "[train]\nsamples = 0\n"))
    return recipe


def test_the_sample_is_learned(trained, column):
    nll = column(trained.parent, "nll")
    assert nll[0] > 4
    assert column(trained.parent, "nll", "val")[-1] < 0.4
    assert preproc.Translator(trained).evaluate("test").bleu > 70


def test_every_token_is_trained_on_once_an_epoch(run, recipe, column):
    run("train", recipe, "--workdir", "a", *settings("train.samples=3"))
    header = Path("a/model/train.csv").read_text().partition("\n")[0]
    assert header.startswith("step,epoch,nll,ppl,lr,tokens,tokens_per_s,grad_norm,oom")
    tokens = Path("a/data-bin/train.en-de.de.bin").stat().st_size // 2
    assert sum(column("a", "tokens")) == 3 * tokens
    assert sum(column("a", "sentences")) == 3 * 200
    assert max(column("a", "tokens")) <= 400
    assert column("a", "ppl") == pytest.approx([math.exp(nll) for nll in column("a", "nll")])
    assert column("a", "epoch", "val") == [1, 2, 3]
    assert len(column("a", "step", "samples")) == 9


@pytest.mark.parametrize("extra", ["train.bpe_dropout=0", "train.bpe_dropout=0.2"])
def test_a_stopped_run_resumes_exactly(run, recipe, column, extra):
    options = settings(extra, "train.average_last=2", "train.samples=1")
    run("train", recipe, "--workdir", "whole", *options)
    end_of_epoch = int(column("whole", "step", "val")[0])
    for stop in (3, 3, end_of_epoch, end_of_epoch + 2):
        run("train", recipe, "--workdir", "parts", "--max-updates", stop, *options)
        assert column("parts", "step")[-1] == stop
    run("train", recipe, "--workdir", "parts", *options)

    for name in ("step", "epoch", "nll", "lr", "tokens", "grad_norm"):
        assert column("parts", name) == column("whole", name)
    validated = column("parts", "step", "val")
    assert validated == sorted({3, end_of_epoch + 2, *column("whole", "step", "val")})
    torch.testing.assert_close(weights("parts"), weights("whole"), atol=0, rtol=0)


def test_bpe_dropout_is_redrawn_each_epoch(run, recipe, column):
    run("train", recipe, "--workdir", "a", *settings("train.bpe_dropout=0.2"))
    totals = dict.fromkeys([1, 2, 3], 0)
    for epoch, tokens in zip(column("a", "epoch"), column("a", "tokens"), strict=True):
        totals[epoch] += tokens
    assert len(set(totals.values())) == 3
    assert min(totals.values()) > Path("a/data-bin/train.en-de.de.bin").stat().st_size // 2


def test_sampled_pieces_under_a_models_own_ids_resume_and_translate(run, recipe, column):
    head = recipe.read_text().partition('[[steps]]\ndo = "tokenize"')[0]
    tables = "".join(recipe.read_text().partition("[binarize]")[1:])
    recipe.write_text(f'{head}[[steps]]\ndo = "sentencepiece"\nsize = 400\n{tables}')
    options = settings("train.sentencepiece_alpha=0.3", "binarize.ids=sentencepiece")
    run("train", recipe, "--workdir", "whole", *options)
    run("train", recipe, "--workdir", "parts", "--max-updates", 15, *options)
    run("train", recipe, "--workdir", "parts", *options)
    assert column("parts", "nll") == column("whole", "nll")
    updates = [*zip(column("whole", "epoch"), column("whole", "tokens"), strict=True)]
    assert len({sum(size for at, size in updates if at == epoch) for epoch in (1, 2, 3)}) == 3
    # Scoring reads the stored ids, and translating starts from raw text.
    nll = float(run("evaluate", "whole/model", "--split", "valid").out.split()[1])
    assert nll == pytest.approx(min(column("whole", "nll", "val")), abs=1e-3)
    translated = run("translate", "whole/model", "-i", "data/test.en").out
    assert translated.count("\n") == 20 and not {"▁", "<"} & {*translated}


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        (settings("train.gradient_checkpointing=true"), 1e-5),
        (["--deterministic"], 1e-5),
        (settings("train.precision=bfloat16"), 2e-2),
    ],
)
def test_ways_of_computing_leave_the_run_as_it_is(run, recipe, column, options, tolerance):
    run("train", recipe, "--workdir", "plain", "--max-updates", 6)
    run("train", recipe, "--workdir", "other", "--max-updates", 6, *options)
    assert column("other", "tokens") == column("plain", "tokens")
    assert column("other", "nll") == pytest.approx(column("plain", "nll"), rel=tolerance)


def test_a_new_run_cannot_cut_updates_before_batches(recipe, tmp_path):
    with pytest.raises(PreprocError, match="whole_batches = false is only for resuming"):
        preproc.train(recipe, workdir=tmp_path / "new", overrides={"train.whole_batches": False})
    assert not (tmp_path / "new").exists()


def test_the_seed_matters_and_the_api_trains_as_the_command_does(run, recipe, column):
    run("train", recipe, "--workdir", "a", "--max-updates", 2)
    run("train", recipe, "--workdir", "b", "--max-updates", 2, "--seed", 2)
    folder = preproc.train(recipe, workdir="c", overrides=["train.max_updates=2"])
    assert column(folder.parent, "nll") == column("a", "nll") != column("b", "nll")


def test_post_norm_with_untied_embeddings_learns(run, recipe, column):
    run(
        "train",
        recipe,
        "--workdir",
        "a",
        *settings("model.norm=post", "model.tie_embeddings=false"),
    )
    assert column("a", "nll")[-1] < column("a", "nll")[0] - 1


@pytest.mark.parametrize("damage", ["truncated", "flipped"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(run, recipe, column, damage):
    options = ["--workdir", "a", *settings("train.save_every=2")]
    run("train", recipe, "--workdir", "whole", "--max-updates", 8)
    run("train", recipe, *options, "--max-updates", 6)
    logged = Path("a/model/train.csv").read_bytes()
    content = bytearray(checkpoints("a")[-1].read_bytes())
    content[-100] ^= 1
    checkpoints("a")[-1].write_bytes(content if damage == "flipped" else content[:5000])

    notes = run("train", recipe, *options, "--max-updates", 8).err
    assert "warning" in notes and "step-00000006.safetensors is damaged" in notes
    assert "resuming after update 4" in notes
    assert column("a", "nll") == column("whole", "nll")
    assert Path("a/model/train.csv").read_bytes().startswith(logged)


def test_a_run_that_cannot_be_resumed_is_refused_and_left_alone(run, recipe):
    run("train", recipe, "--workdir", "a", "--max-updates", 2)

    def refused(reason, *options):
        files = [path for path in Path("a/model").rglob("*") if path.is_file()]
        before = [path.read_bytes() for path in files]
        with pytest.raises(PreprocError, match=reason):
            run("train", recipe, "--workdir", "a", *options)
        assert [path.read_bytes() for path in files] == before

    refused("model.heads was 2, and is now 4", *settings("model.heads=4"))
    for language in ("en", "de"):
        path = Path(f"data/train.{language}")
        path.write_bytes(b"".join(reversed(path.read_bytes().splitlines(keepends=True))))
    refused(r"the data has changed \(train.en-de.de.bin")
    checkpoints("a")[0].write_bytes(b"")
    refused("every checkpoint")
    checkpoints("a")[0].unlink()
    refused("no checkpoint to resume from")


def test_rows_logged_before_the_first_checkpoint_stand_unless_a_setting_changes(
    run, recipe, column
):
    def crash_and_train(*options):
        shutil.rmtree("a/model/checkpoints")
        Path("a/model/weights.safetensors").unlink()
        run("train", recipe, "--workdir", "a", *options)

    run("train", recipe, "--workdir", "a", "--max-updates", 2)
    logged = Path("a/model/train.csv").read_bytes()
    crash_and_train("--max-updates", 3)
    assert Path("a/model/train.csv").read_bytes().startswith(logged)
    assert column("a", "step") == [1, 2, 3]
    crash_and_train("--max-updates", 1, *settings("train.learning_rate=0.1"))
    assert column("a", "lr") == [0.01]


def test_changed_settings_apply_and_are_named(run, recipe, column):
    run("train", recipe, "--workdir", "a", "--max-updates", 2)
    options = ["--max-updates", 3, "--batch-tokens", 100, *settings("train.learning_rate=0.1")]
    notes = run("train", recipe, "--workdir", "a", *options).err
    assert "train.learning_rate was 0.01, and is now 0.1" in notes
    assert "epoch 1 starts over" in notes
    assert column("a", "lr") == pytest.approx([0.001, 0.002, 0.03])


def test_patience_stops_the_run_and_the_best_is_kept_and_chosen(run, recipe, column):
    # Validation references that do not belong to their sources get worse as the model learns.
    shutil.copy("data/valid.en", "data/valid.de")
    options = settings("train.validate_every=2", "train.patience=3", "train.keep_last=2")
    notes = run("train", recipe, "--workdir", "a", *options).err
    nll, steps = column("a", "nll", "val"), column("a", "step", "val")

    assert "no better validation NLL" in notes
    assert nll.index(min(nll)) == len(nll) - 4
    assert steps_kept("a") == [steps[-4], *steps[-2:]]
    assert preproc.Translator("a/model").evaluate("valid", beam=1).nll == pytest.approx(min(nll))
    run("train", recipe, "--workdir", "a", *options)
    assert column("a", "step")[-1] == steps[-1]


def test_checkpoints_are_averaged(run, recipe):
    Path("bin").mkdir()
    run("run", recipe, "--workdir", "prepared")
    for path in Path("prepared/data-bin").iterdir():
        if path.name.startswith(("train", "dict")):
            shutil.copy(path, "bin")
    options = settings("train.average_last=3", "train.keep_last=1")
    notes = run("train", recipe, "--data-bin", "bin", "--workdir", "a", *options).err

    assert "no validation data" in notes and "the average of 3 checkpoints" in notes
    saved = [load_file(path) for path in checkpoints("a")]
    means = {name: sum(one[f"model/{name}"] for one in saved) / 3 for name in weights("a")}
    torch.testing.assert_close(weights("a"), means)


def test_a_bare_data_bin_with_two_dictionaries_and_the_other_direction(run, recipe):
    prefixes = [f"--{split}pref=data/{split}" for split in ("train", "valid", "test")]
    run("binarize", "-s", "de", "-t", "en", *prefixes, "--destdir", "bin")
    notes = run("train", recipe, "--data-bin", "bin", "--workdir", "a", "--max-updates", 5).err

    assert "without its preprocessing" in notes
    assert "source_embedding.weight" in weights("a")
    assert json.loads(run("evaluate", "a/model", "--json", "--beam", 1).out)["sentences"] == 20
    assert len(run("translate", "a/model", "data/test.en", "--beam", 1).out.splitlines()) == 20

    Path("bin/dict.de.txt").write_text("nur 1\n")
    with pytest.raises(PreprocError, match=r"has ids that bin/dict\.de\.txt lacks"):
        run("train", recipe, "--data-bin", "bin", "--workdir", "b")


def test_unknown_words_in_binarized_references_match_nothing(run, recipe):
    prefixes = [f"--{split}pref=data/{split}" for split in ("train", "test")]
    destination = ["--destdir", "a/data-bin", "--thresholdtgt", 10**6]
    run("binarize", "-s", "en", "-t", "de", *prefixes, *destination)
    run("train", recipe, "--data-bin", "a/data-bin", "--workdir", "a", "--max-updates", 10)
    Path("a").rename("moved")
    translator = preproc.Translator("moved/model", keep_loops=True)

    assert translator.translate("a dog").startswith("<unk> <unk> <unk> <unk>")
    scores = translator.evaluate()
    assert (scores.bleu, scores.tokenized_bleu, scores.chrf) == (0, 0, 0)
    assert scores.nll < 1


def test_a_fresh_run_does_not_inherit_preprocessing(run, recipe):
    run("train", recipe, "--workdir", "a", "--max-updates", 1)
    options = ["--workdir", "a", "--data-bin", shutil.copytree("a/data-bin", "bin")]
    run("train", recipe, *options, "--max-updates", 2)
    assert ModelFolder.open("a/model").source.takes_raw_text

    shutil.rmtree("a/model/checkpoints")
    Path("a/model/weights.safetensors").unlink()
    for stop in (1, 2):
        run("train", recipe, *options, "--max-updates", stop)
        assert not ModelFolder.open("a/model").source.takes_raw_text


def test_a_work_folders_data_bin_brings_its_preprocessing(run, recipe):
    run("run", recipe, "--workdir", "prepared")
    run("train", recipe, "--data-bin", "prepared/data-bin", "--workdir", "a", "--max-updates", 1)
    assert ModelFolder.open("a/model").source.takes_raw_text
    assert preproc.Translator("a/model").evaluate(beam=1).sentences == 20


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--device", "tpu"], "unknown device"),
        (["--device", "cuda:99"], "cuda"),
        (["--data-bin", "nowhere"], "is not a folder"),
        (["--data-bin", "data"], "has no train data for en-de"),
        (["--max-memory", "10M"], "in use before the first batch"),
        (settings("model.heads=5"), "multiple of heads"),
        (settings("model.width=131072"), "65536"),
        (settings("train.clip_norm=inf"), "clip_norm must be finite"),
        (
            ["--max-updates", 3, *settings("train.learning_rate=1000", "train.weight_decay=1e6")],
            "has diverged",
        ),
    ],
)
def test_bad_requests_are_explained(run, recipe, options, problem):
    with pytest.raises(PreprocError, match=problem):
        run("train", recipe, "--workdir", "a", *options)


def test_an_empty_split_is_called_empty(run, recipe):
    for path in Path("data").glob("train.*"):
        path.write_text("")
    with pytest.raises(PreprocError, match=r"train\.en-de\.de has no lines"):
        run("train", recipe, "--workdir", "a")


def test_100_updates_on_multi30k_lower_the_nll_by_2_nats(run, data, column):
    raw = data / "multi30k" / "raw"
    # Small updates, for time: the recipe's own size learns more from each.
    options = ["--max-updates", 100, "--batch-tokens", 120, "--set", "splits.valid="]
    run("train", CONFIGS / "multi30k.toml", "--data", raw, "--workdir", "a", *options)
    nll = column("a", "nll")
    assert sum(nll[-10:]) / 10 < nll[0] - 2
