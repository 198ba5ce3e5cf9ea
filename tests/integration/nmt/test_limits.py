import subprocess
import sys
from pathlib import Path

import click
import pytest
import torch
from msgspec.structs import replace

import preproc
from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import PreprocError
from preproc.limits import MAX_COUNT
from preproc.nmt import memory
from preproc.nmt.data.codec import Codec
from preproc.nmt.models.registry import model_class
from preproc.nmt.store.model_folder import ModelFolder
from preproc.text.vocabulary.dictionary import Dictionary


@pytest.mark.parametrize(
    "setting",
    [
        "model.encoder_layers=4097",
        "model.decoder_layers=1000000000",
        "model.feed_forward=2000000000",
        "model.heads=1000000000",
        "model.dropout=nan",
        "train.learning_rate=1e300",
        "train.weight_decay=inf",
        "train.clip_norm=nan",
        f"train.epochs={MAX_COUNT + 1}",
        "train.seed=4294967296",
    ],
)
def test_a_setting_past_its_limit_is_refused_by_name(run, recipe, setting):
    with pytest.raises(PreprocError, match=setting.partition("=")[0]):
        run("train", recipe, "--set", setting)


def test_the_largest_counts_mean_never(run, recipe, column):
    keys = "max_updates patience batch_tokens update_tokens warmup_updates validate_every"
    keys += " save_every keep_last average_last samples diagnostics_every"
    settings = {f"train.{key}": MAX_COUNT for key in keys.split()} | {"train.clip_norm": 1e308}
    preproc.train(recipe, overrides=settings | {"train.epochs": 1})
    preproc.train(recipe, overrides=settings | {"train.epochs": MAX_COUNT, "train.max_updates": 2})
    assert column("work", "step") == [1, 2]
    translator = preproc.Translator("work/model", batch_tokens=MAX_COUNT)
    assert translator.translate("A dog.", top_k=MAX_COUNT, seed=2**128 - 1, temperature=1e308)


@pytest.mark.parametrize(
    ("command", "option", "value"),
    [
        ("translate", "--beam", 10_001),
        ("translate", "--nbest", 10**9),
        ("translate", "--seed", 2**128),
        ("translate", "--temperature", "inf"),
        ("generate", "--max-length", 10**9),
        ("generate", "--top-k", "9" * 5000),
        ("evaluate", "--beam", 10**9),
        ("evaluate", "--length-penalty", "nan"),
    ],
)
def test_an_option_past_its_limit_is_refused_by_name(run, command, option, value):
    with pytest.raises(click.UsageError) as refusal:
        run(command, "model", option, value)
    assert option.lstrip("-") in refusal.value.format_message()


@pytest.mark.parametrize("key", ["beam", "top_k", "seed", "temperature", "length_penalty"])
def test_python_refuses_a_number_too_long_to_print(trained, key):
    with pytest.raises(PreprocError, match=key.replace("_", ".")):
        preproc.Translator(trained).translate("a", **{key: 10**5000})


def test_refusals_and_apply_do_without_torch(trained):
    program = """if True:
        import sys, click, preproc
        from preproc.cli.main import preproc as group
        for command in ("translate", "generate", "evaluate"):
            try:
                group.main([command, "model", "--length-penalty", "nan"], standalone_mode=False)
            except click.UsageError:
                print(command)
        preproc.Preprocessor(sys.argv[1], "en")
        print("torch" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program, trained], capture_output=True, text=True)
    assert done.stdout.split() == ["translate", "generate", "evaluate", "False"], done.stderr


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("norm", ["pre", "post"])
@pytest.mark.parametrize("source", ["joined", "own", None])
def test_parameters_are_counted_without_a_model(trained, tied, norm, source):
    folder = ModelFolder.open(trained)
    settings = replace(folder.description.model, tie_embeddings=tied, norm=norm)
    own = Codec("en", Dictionary((("a", 1),)), folder.target.preprocessing)
    side = {"joined": folder.target, "own": own}.get(source)
    codecs = {name: it for name, it in {SOURCE: side, TARGET: folder.target}.items() if it}
    description = replace(folder.description, model=settings)
    kind = model_class("transformer", codecs)
    folder = ModelFolder(trained, description, folder.stored, kind, codecs)
    assert folder.parameter_count == sum(map(torch.numel, folder.new_model().parameters()))


def test_what_the_machine_cannot_hold_is_split_or_refused(run, recipe, column, monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 8 << 20)
    with pytest.raises(PreprocError, match=r"model\.width = 512.*use a smaller model"):
        run("train", recipe, "--set", "model.width=512")
    assert not Path("work").exists()

    run("train", recipe, "--batch-tokens", 10**12, "--max-updates", 1)
    assert column("work", "sentences") == [200] and column("work", "oom")[0] > 0
    with pytest.raises(PreprocError, match="use a smaller beam"):
        preproc.Translator("work/model").translate("A dog.", beam=10_000)


@pytest.mark.parametrize("option", ["--max-line-bytes", "--chunk-size"])
def test_the_largest_size_is_taken(run, recipe, option):
    assert "is ready" in run("run", recipe, option, 2**60 - 1).err
    with pytest.raises(click.UsageError, match="not a size"):
        run("run", recipe, option, 2**60)
