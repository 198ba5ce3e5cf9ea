"""Training, shortages, resuming and decoding on PREPROC_TEST_DEVICE, for `make check-gpu`.

By default that is the CPU, so that these tests cannot go stale between two runs on a GPU.
"""

import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import preproc
from preproc.nmt.models.transformer import Transformer
from tests.integration.nmt.test_synst import project_in
from tests.recipes import Project, lines_of, third_language
from tests.sentence_encoder import EXAMPLE, similarities, write_encoder

DEVICE = os.environ.get("PREPROC_TEST_DEVICE", "cpu")
on_cuda = pytest.mark.skipif(DEVICE != "cuda", reason="`make check-gpu` runs this")
# cuBLAS reads this when it starts, which here is before any run asks to be repeatable.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


@pytest.fixture
def train(recipe, tmp_path):
    def run(workdir, device=DEVICE, attention_dropout=0.1, **settings):
        settings = {"precision": "float32", "update_tokens": 800, "max_updates": 6} | settings
        overrides = {"train": settings, "model.attention_dropout": attention_dropout}
        overrides["train.samples"] = 0
        options = {"device": device, "deterministic": True, "overrides": overrides}
        return preproc.train(recipe, workdir=tmp_path / workdir, **options).parent

    return run


# Without dropout, attention takes the fused kernel.
@pytest.mark.parametrize("attention_dropout", [0.0, 0.1] if DEVICE == "cuda" else [0.0])
@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("float32", 1e-4), ("tf32", 1e-2), ("float16", 1e-2), ("auto", 2e-2)],
)
def test_each_precision_trains_as_the_cpu_does_and_resumes_exactly(
    train, column, precision, tolerance, attention_dropout
):
    train = partial(
        train, attention_dropout=attention_dropout, gradient_checkpointing=precision == "auto"
    )
    whole = train("whole", precision=precision)
    assert column(whole, "nll") == pytest.approx(column(train("cpu", "cpu"), "nll"), rel=tolerance)
    assert column(whole, "skipped")[-1] == 0
    train("parts", precision=precision, max_updates=3)
    parts = train("parts", precision=precision)
    assert column(parts, "nll") == column(whole, "nll")
    weights = (load_file(each / "model/weights.safetensors") for each in (parts, whole))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_a_shortage_changes_no_update(train, column, monkeypatch):
    free, forward = train("free"), Transformer.forward

    def with_room_for_20_sentences(model, batch):
        size = 1 << 50 if len(batch["source"]) > 20 else 1
        torch.empty(size, dtype=torch.uint8, device=model.device)
        return forward(model, batch)

    monkeypatch.setattr(Transformer, "forward", with_room_for_20_sentences)
    short = train("short")
    assert column(short, "oom")[-1] > 0 and column(short, "tokens") == column(free, "tokens")
    assert column(short, "nll") == pytest.approx(column(free, "nll"), rel=1e-4)


@on_cuda
def test_a_real_cap_changes_no_update(run, recipe, column):
    options = ["--set", "model.feed_forward=65536", "--set", "train.precision=float32"]
    options += ["--batch-tokens", 4000, "--max-updates", 2, "--device", DEVICE]
    run("train", recipe, "--workdir", "free", *options)
    torch.cuda.empty_cache()
    run("train", recipe, "--workdir", "capped", *options, "--max-memory", "1200M")
    assert column("capped", "oom")[-1] > 0 == column("free", "oom")[-1]
    assert column("capped", "nll") == pytest.approx(column("free", "nll"), rel=1e-3)


@pytest.mark.parametrize("search", [{"beam": 1}, {"beam": 5}, {"top_k": 5}])
def test_decoding_gives_the_cpus_translations(trained, sample, search):
    lines = lines_of(sample / "data/test.en")[:40]
    own = preproc.Translator(trained, device=DEVICE, batch_tokens=200).translate(lines, **search)
    assert own == preproc.Translator(trained, device="cpu").translate(lines, **search)


def test_the_manuals_sentence_encoder_scores_pairs_as_the_cpu_does(tmp_path):
    project = Project(tmp_path).sample(80)
    sources, targets = lines_of(tmp_path / "train.en"), lines_of(tmp_path / "train.de")
    project.pairs("train", pairs := [*zip(sources, third_language(targets), strict=True)])
    write_encoder(tmp_path / "LaBSE", [line for pair in pairs for line in pair])
    project.write("labse.py", EXAMPLE)
    step = {"do": "similarity", "model": "LaBSE", "min_score": 0.6}
    project.recipe(step, plugins=["labse.py"], splits={"train": "train.{lang}"})
    done = preproc.run_recipe(project.path, jobs=2, device=DEVICE)

    expected = similarities(tmp_path / "LaBSE", pairs)
    scores = [*map(float, lines_of(project.work / "text/train.similarity.scores"))]
    assert scores == pytest.approx(expected, abs=1e-3)
    kept = [source for source, score in zip(sources, scores, strict=True) if score >= 0.6]
    assert lines_of(done.text("train", "en")) == kept and 0 < len(kept) < len(pairs)


@on_cuda
def test_fine_tuning_validating_copying_and_probing(run, recipe, trained, sample):
    keys = {
        "init_from": str(trained),
        "freeze": ["embeddings"],
        "choose_by": "bleu",
        "max_updates": 3,
    }
    overrides = {"train": keys, "protect": {"patterns": [":web:"], "terms": ["<new>"]}}
    model = preproc.train(
        sample / "recipe.toml", data="data", workdir="a", overrides=overrides, device=DEVICE
    )
    assert " www.a.org " in preproc.Translator(model, device=DEVICE).translate(
        "The www.a.org girl needs a book."
    )
    run("probe", model, "--limit", 3, "-o", "probe", "--device", DEVICE)
    assert Path("probe/stats.json").exists()


@on_cuda
def test_a_mixture_with_a_translated_corpus(recipe, trained, column):
    synthetic = {"files": {"en": "valid.en"}, "translate_with": str(trained), "tag": "kd"}
    overrides = {
        "directions": [["*", "*"]],
        "splits.train": [{"files": "train.{lang}", "weight": 0.5}, synthetic],
        "train": {"precision": "float32", "epochs": 1, "choose_by": "bleu"},
    }
    own, on_cpu = (
        preproc.train(
            recipe, workdir=recipe.parent / name, overrides=overrides, device=device
        ).parent
        for name, device in (("own", DEVICE), ("cpu", "cpu"))
    )
    assert column(own, "nll", "corpora") == pytest.approx(
        column(on_cpu, "nll", "corpora"), rel=1e-3
    )


@on_cuda
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="NCCL needs a GPU for each rank")
def test_two_gpus_train_as_one_does(train, recipe, column):
    launcher = [
        "torchrun",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "--no-python",
    ]
    options = ["--workdir", recipe.parent / "two", "--update-tokens", "800", "--max-updates", "6"]
    subprocess.run(
        [*launcher, "preproc", "train", recipe, *options, "--set", "train.precision=float32"],
        check=True,
    )
    assert column(recipe.parent / "two", "nll") == pytest.approx(
        column(train("one"), "nll"), rel=1e-3
    )
    refused = [*launcher, "preproc", "train", recipe, "--data", "nowhere"]
    done = subprocess.run(refused, capture_output=True, text=True, timeout=120)
    assert done.returncode and "preproc: error:" in done.stderr


@on_cuda
def test_synst_trains_and_translates_as_on_the_cpu(tmp_path, column):
    project, options = project_in(tmp_path, 200), {"overrides": ["train.precision=float32"]}
    own, on_cpu = (
        preproc.train(project.path, workdir=tmp_path / name, device=device, **options)
        for name, device in (("own", DEVICE), ("cpu", "cpu"))
    )
    for name in "span_nll", "token_nll":
        assert column(own.parent, name) == pytest.approx(column(on_cpu.parent, name), rel=1e-3)
    lines = lines_of(tmp_path / "test.en")[:20]
    here, there = (preproc.Translator(own, device=it) for it in (DEVICE, "cpu"))
    assert here.translate(lines, beam=3) == there.translate(lines, beam=3)
    assert here.evaluate(gold_spans=True).bleu == there.evaluate(gold_spans=True).bleu
