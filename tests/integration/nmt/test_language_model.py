import asyncio
import json
from contextlib import aclosing
from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError
from tests.benchmarks.models.bigram import kneser_ney, validation_perplexity

CONFIG = Path(__file__).parents[3] / "configs" / "lm.toml"
SMALL = ["model.width=64", "model.feed_forward=128", "model.decoder_layers=1", "model.dropout=0"]
PROMPTS = ["two dogs", "", "a man in a blue shirt is standing on a", "a", "two dogs"]


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    """configs/lm.toml, smaller and shorter."""
    schedule = ["train.epochs=2", "train.batch_tokens=768", "train.warmup_updates=40"]
    corpus = ['splits.train={files="train.{lang}", limit=6000}', "steps.bpe.merges=100"]
    overrides = [*SMALL, *corpus, *schedule, "train.learning_rate=0.01"]
    workdir = tmp_path_factory.mktemp("lm")
    return preproc.train(
        CONFIG, data=data / "multi30k" / "raw", workdir=workdir, overrides=overrides
    )


@pytest.fixture(scope="module")
def generator(model):
    return preproc.Generator(model)


def test_the_bigram_baseline_is_a_distribution():
    probability = kneser_ney([(0, 1), (0, 1), (1, 2), (2, 0), (0, 2)], 4)
    for first in range(4):
        assert sum(probability(first, second) for second in range(4)) == pytest.approx(1)


def test_perplexity_beats_bigrams_on_the_same_tokens(run, model, column):
    scores = json.loads(run("evaluate", model, "--split", "valid", "--json").out)
    assert scores["ppl"] == pytest.approx(column(model.parent, "ppl", "val")[-1], rel=1e-5)
    assert scores["ppl"] < validation_perplexity(model.parent / "data-bin", "en")
    assert scores["bleu"] is None


def test_generate_is_seeded_and_keeps_the_order(run, model, generator):
    Path("prompts").write_text("".join(f"{prompt}\n" for prompt in PROMPTS))
    lines = run("generate", model, "prompts", "--seed", 7, "--temperature", 0.9).out.splitlines()

    assert lines == generator.generate(PROMPTS, seed=7, temperature=0.9)
    assert lines == preproc.Generator(model, batch_tokens=1).generate(
        PROMPTS, seed=7, temperature=0.9
    )
    assert lines != generator.generate(PROMPTS, seed=8, temperature=0.9)
    assert all(line.startswith(p) and line != p for line, p in zip(lines, PROMPTS, strict=True))
    assert lines[0] != lines[4]


def test_a_prompt_is_kept_though_the_dictionary_lacks_it(generator):
    assert generator.generate(["a 日本 man"], max_length=1)[0].startswith("a 日本 man")


def test_the_asyncio_forms_give_the_same_texts(generator):
    async def scenario():
        single = await asyncio.gather(*map(generator.generate_async, PROMPTS))
        return single, [pair async for pair in generator.as_completed(PROMPTS)]

    single, finished = asyncio.run(scenario())
    assert single == [generator.generate([prompt])[0] for prompt in PROMPTS]
    assert sorted(finished) == list(enumerate(generator.generate(PROMPTS)))
    assert finished != sorted(finished)


def test_leaving_early_cancels_the_rest(generator):
    async def scenario():
        async with aclosing(generator.as_completed(PROMPTS * 20)) as results:
            await anext(results)
        # What is left is this task, and the worker that winds up the batch.
        assert len(asyncio.all_tasks()) <= 2
        return await generator.generate_async("a")

    assert asyncio.run(scenario()) == generator.generate(["a"])[0]


def test_a_language_model_is_probed_but_does_not_translate(run, model):
    run("probe", model, "--limit", 3, "--heatmaps", 0, "-o", "probe")
    stats = json.loads(Path("probe/stats.json").read_text())
    assert list(stats["reference"]) == ["decoder"] and "translation" not in stats
    assert "decoder.layers.0" in run("inspect", model).out
    with pytest.raises(PreprocError, match="use `preproc generate`"):
        preproc.Translator(model)
