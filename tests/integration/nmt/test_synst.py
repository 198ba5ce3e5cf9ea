import json
import math
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import preproc
from preproc.errors import PreprocError
from preproc.portable.loops import without_loops
from tests.integration.nmt.test_processes import run_two_ranks
from tests.recipes import Project, lines_of

# A word with a capital and the words before it are a noun phrase.
PARSER = (
    r"""sed -E "s/[^ ]+/(W &)/g; s/(\(W [a-z][^)]*\) )*\(W [A-Z][^)]*\)/(NP &)/g; s/.*/(S &)/" """
)
PARSE = {"do": "parse", "languages": ["de"], "command": PARSER}
SPANS = {"do": "spans", "languages": ["de"], "span": 4}
STEPS = "tokenize", PARSE, {"do": "bpe", "merges": 500}, SPANS
SHAPE = {"architecture": "synst", "encoder_layers": 1, "decoder_layers": 1, "width": 64}
TRAIN = {
    "epochs": 2,
    "batch_tokens": 500,
    "learning_rate": 0.01,
    "warmup_updates": 30,
    "samples": 0,
}


def project_in(folder, lines, steps=STEPS, **tables):
    tables = {"model": SHAPE, "train": TRAIN, "binarize": {"joined_dictionary": True}} | tables
    return Project(folder).sample(lines).recipe(*steps, **tables)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    model = SHAPE | {"feed_forward": 128, "dropout": 0.0}
    # BLEU ranges from 57 to 82 with the first weights, which follow the dictionary's size.
    binarize = {"joined_dictionary": True, "dialect": "fairseq"}
    folder, train = tmp_path_factory.mktemp("synst"), TRAIN | {"epochs": 6}
    project = project_in(folder, 4000, model=model, train=train, binarize=binarize)
    return preproc.train(project.path)


@pytest.fixture
def small(tmp_path):
    return project_in(tmp_path, 100)


def scores(run, *arguments):
    return json.loads(run("evaluate", *arguments, "--json").out)


def test_the_sample_is_learned_and_true_spans_do_better_still(run, learned, column):
    for name in "span_nll", "token_nll":
        assert column(learned.parent, name)[0] > 2 > 0.7 > column(learned.parent, name)[-1]
    own, gold = scores(run, learned), scores(run, learned, "--gold-spans")
    assert own["gold_spans"] is None
    assert 70 < own["bleu"] < gold["bleu"] and own["chrf"] > 80
    assert 50 < own["span_f1"] < gold["span_f1"] == gold["span_exact"] == 100
    assert preproc.Translator(learned).evaluate(gold_spans=True).bleu == gold["bleu"]
    valid = scores(run, learned, "--split", "valid", "--beam=1")
    for name in "nll", "span_nll", "token_nll":
        assert valid[name] == pytest.approx(column(learned.parent, name, "val")[-1], rel=1e-4)


@pytest.mark.parametrize("beam", [1, 5])
def test_batch_size_changes_nothing_and_each_span_shows_its_words(run, learned, beam):
    arguments = "translate", learned, learned.parents[1] / "test.en", "--beam", beam
    shown = run(*arguments, "-v")
    assert (run(*arguments[:-2], "-v").err == shown.err) == (beam == 1)
    assert run(*arguments, "--batch-tokens", 1).out == shown.out and shown.out.count("\n") == 100
    subwords, outlines = (re.findall(rf"(?m)^{it}-\d+\t(?:.*\t)?(.*)", shown.err) for it in "HP")
    assert len(outlines) == 100
    for line, outline in zip(subwords, outlines, strict=True):
        spans = re.findall(r"<[A-Z]+(\d)> ([^<]+)", outline)
        assert [int(size) for size, _ in spans] == [len(words.split()) for _, words in spans]
        # Spans hold what the model wrote, before a loop is cut or a number is mended.
        written = without_loops("".join(words for _, words in spans), "", "de")
        if re.search(r"\d", line):
            written, line = (re.findall(r"[^\W\d]+", text) for text in (written, line))
        assert written == line


def test_odd_lines_get_a_line_each(learned):
    lines = ["", "42", "Привет, 世界。", "The king sees a hat. " * 60]
    found = preproc.Translator(learned).nbest(lines, 2)
    assert [best.text for best, _ in found[:2]] == ["", "42"]
    foreign, long = ([word for _, words in best.spans for word in words] for best, _ in found[2:])
    assert without_loops(" ".join(foreign), "", "de").split() == found[2][0].subwords != []
    assert long == found[3][0].subwords != []


def test_files_have_no_spans_and_are_scored_without(run, learned, trained):
    data = learned.parents[1]
    files = "--source", data / "test.en", "--reference", data / "test.de"
    done = run("evaluate", learned, *files, "--beam=1")
    assert "gets no NLL" in done.err and "nll" not in done.out and "span" not in done.out
    assert f"{scores(run, learned, '--beam=1')['bleu']:.2f}" in done.out
    with pytest.raises(PreprocError, match="needs the references' spans"):
        run("evaluate", learned, *files, "--gold-spans")
    with pytest.raises(PreprocError, match=r"is for SynST, and .* is a Transformer"):
        run("evaluate", trained, "--gold-spans")
    assert scores(run, trained, learned, "--beam=1")[1]["nll"] is None
    both = scores(run, trained, learned, "--workdir", learned.parent, "--gold-spans", "--beam=1")
    assert "span_f1" not in both[0] and both[1]["span_f1"] == 100 and both[1]["gold_spans"]
    options = "--limit", 2, "--heatmaps", 0, "-o", "p"
    assert "own translations" in run("probe", learned, *files, *options).err
    assert [*json.loads(Path("p/stats.json").read_text())] == [
        "version",
        "sentences",
        "translation",
    ]


def test_probe_inspect_and_export(run, learned):
    run("probe", learned, "--limit", 3, "--weights", 1, "--heatmaps", 0, "-o", "p")
    for folder in "p", "p/translation":
        maps = json.loads(Path(folder, "weights-1.json").read_text())
        labels = [it for it in maps["cross"]["queries"] if it.startswith("<")]
        assert maps["span_cross"]["queries"] == labels != maps["cross"]["queries"]
    shown = run("inspect", learned).out
    assert all(it in shown for it in ("span_nll", "span_cross", "Every parameter has a gradient"))
    with pytest.raises(PreprocError, match="is a SynST model"):
        run("export", learned, "--format", "ctranslate2", "-o", "out")


def test_a_stopped_run_resumes_exactly_and_a_bare_data_bin_trains_alike(run, small, column):
    assert "span_nll=" in run("train", small.path, "--workdir", "whole").err
    shutil.copytree("whole/data-bin", "bin")
    for stop in "--max-updates=3", "--set=train.epochs=2":
        run("train", small.path, "--workdir", "parts", "--data-bin", "bin", stop)
    for name in "span_nll", "token_nll", "grad_norm":
        assert column("parts", name) == column("whole", name)
    weights = (load_file(f"{it}/model/weights.safetensors") for it in ("parts", "whole"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert scores(run, "parts/model", "--gold-spans")["span_f1"] > 99

    for path in Path("bin").glob("*all_spans*"):
        path.unlink()
    assert "one size" in run("train", small.path, "--workdir", "fixed", "--data-bin", "bin").err
    assert column("fixed", "span_nll")[0] != column("whole", "span_nll")[0]
    Path("bin/train.en-de.de_spans.idx").unlink()
    with pytest.raises(PreprocError, match=r"de_spans\.idx is missing.*a spans step"):
        run("train", small.path, "--workdir", "none", "--data-bin", "bin")


def test_two_ranks_train_as_one_does(run, small, column, loopback, warm_preproc):
    run("train", small.path, "--workdir", "one")
    arguments = "train", small.path, "--workdir", "two", "--data-bin", "one/data-bin"
    run_two_ranks(warm_preproc, *arguments)
    for name in "span_nll", "token_nll":
        for table in "train", "val":
            assert column("two", name, table) == pytest.approx(column("one", name, table), rel=1e-4)


def test_a_teachers_translations_are_parsed_and_mixed_in(run, tmp_path, trained, column):
    taught = {"files": {"en": "test.en"}, "translate_with": str(trained), "tag": "kd", "weight": 2}
    splits = {"train": ["train.{lang}", taught], "valid": "valid.{lang}"}
    run("train", project_in(tmp_path, 100, splits=splits).path)
    assert column("work", "sentences", "corpora")[:2] == [100, 200]
    assert len(lines_of("work/text/train.spans.de_all_spans")) == 200


def test_fine_tuning_gives_ids_to_new_labels_and_keeps_the_old(run, tmp_path, learned):
    other = PARSE | {"command": PARSER.replace("(NP", "(DP")}
    train = {"init_from": str(learned), "freeze": ["embeddings"], "max_updates": 2}
    run(
        "train",
        project_in(tmp_path, 100, ["tokenize", other, "bpe", SPANS], model={}, train=train).path,
    )
    old, new = (lines_of(it / "dict.de_spans.txt") for it in (learned, Path("work/model")))
    assert new[: len(old)] == old and any(line.startswith("<DP2>") for line in new)
    before, after = (load_file(it / "weights.safetensors") for it in (learned, Path("work/model")))
    table = before["mask_embedding.weight"]
    assert torch.equal(after["mask_embedding.weight"][: len(table)], table)
    assert math.isfinite(scores(run, "work/model", "--beam=1")["span_nll"])


@pytest.mark.parametrize(
    ("override", "problem"),
    [
        ("train.bpe_dropout=0.1", "since spans count subwords"),
        ("train.sentencepiece_alpha=0.1", "since spans count subwords"),
        ("target=de_spans", "take `target` out"),
        ('languages=["de"]', "needs two languages"),
        ('directions=[["*", "*"]]', "one direction"),
        ('steps=[{do="tokenize"}]', "needs de_spans, which train lacks"),
        ('steps.spans.splits=["train"]', "needs de_spans, which valid lacks"),
        ("model.architecture=SynST", "synst"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(run, small, override, problem):
    with pytest.raises(PreprocError, match=problem):
        run("train", small.path, "--set", override)
    assert not Path("work/text").exists()


def test_one_label_that_ends_in_a_digit_is_refused(run, tmp_path):
    numbered = PARSE | {"command": PARSER.replace("s/.*/(S", "7s/NP/NP-1/; s/.*/(S")}
    with pytest.raises(PreprocError, match=r"7.*NP-1 .*labels that end in no digit"):
        run("train", project_in(tmp_path, 100, ["tokenize", numbered, SPANS]).path)


def test_spans_of_other_subwords_are_refused(run, small):
    run("run", small.path, "--workdir", "words", "--set", "steps.bpe.merges=5")
    run("run", small.path)
    for path in Path("words/data-bin").glob("*spans*"):
        shutil.copy(path, "work/data-bin")
    with pytest.raises(PreprocError, match="do not add up to the target's subwords"):
        run("train", small.path, "--data-bin", "work/data-bin", "--workdir", "mixed")


def test_a_bare_data_bin_gives_its_spans_to_whichever_model_reads_them(run, small):
    run("run", small.path)
    shutil.copytree("work/data-bin", "bin")
    for kind in "transformer", "synst":
        options = "--max-updates=1", f"--set=model.architecture={kind}"
        run("train", small.path, "--workdir", kind, "--data-bin", "bin", *options)
    both = scores(run, "transformer/model", "synst/model", "--gold-spans", "--beam=1")
    assert both[1]["span_f1"] > 99
    table = run("evaluate", "synst/model", "transformer/model", "--gold-spans", "--beam=1").out
    assert re.findall(r"(\w+)/model, given the true spans", table) == ["synst"]
    assert math.isnan(preproc.Translator("synst/model").evaluate("train", keep_overlap=True).nll)
    for path in Path("bin").glob("test*spans*"):
        path.unlink()
    without = scores(run, "synst/model")
    assert without["nll"] is None and without["sentences"] == both[1]["sentences"]


def test_a_stream_of_labels_has_span_scores_and_no_chrf(run, small):
    labels = "--set", "model.architecture=transformer", "--set", "target=de_spans"
    run("train", small.path, *labels)
    assert not [*Path("work").rglob("*all_spans*")]
    for models in ["work/model"], ["work/model"] * 2:
        shown = run("evaluate", *models, "--beam=1").out.lower()
        assert "bleu" in shown and "chrf" not in shown
    assert 0 < scores(run, "work/model")["span_f1"] < 100
    with pytest.raises(PreprocError, match="no chrF"):
        run("train", small.path, *labels, "--set", "train.choose_by=chrf")
