import json
import math
import select
import shutil
import subprocess
from pathlib import Path

import click
import pytest
from sacrebleu.metrics import BLEU, CHRF

import preproc
from preproc.errors import PreprocError
from preproc.nmt.store.model_folder import ModelFolder
from preproc.workdir import WorkFolder
from tests.processes import PATIENCE, started


@pytest.fixture(scope="module")
def translator(trained):
    return preproc.Translator(trained)


@pytest.fixture(scope="module")
def sources(sample):
    return (sample / "data" / "test.en").read_text().splitlines()[:40]


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def test_a_moved_model_translates_raw_text_in_order(run, trained, translator, sources):
    shutil.copytree(trained, "moved", ignore=shutil.ignore_patterns("checkpoints", "*.csv"))
    lines = ["", sources[0], " \t", *sources[1:5], ""]
    output = run("translate", "moved", write("input", lines)).out.split("\n")[:-1]

    assert output == [translator.translate(line) for line in lines]
    assert [bool(line) for line in output] == [bool(line.strip()) for line in lines]
    assert not any(trace in line for line in output for trace in ("@@", " .", "&quot;", "</s>"))


def test_batch_size_does_not_change_a_translation(trained, translator, sources):
    alone = preproc.Translator(trained, batch_tokens=1)
    for options in ({}, {"beam": 1}, {"top_k": 5, "temperature": 2.0}):
        assert alone.translate(sources, **options) == translator.translate(sources, **options)


def test_beam_1_equals_sampling_from_the_top_1(translator, sources):
    assert translator.translate(sources, beam=1) == translator.translate(sources, top_k=1, seed=9)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_vanishing_temperature_is_greedy(translator, sources):
    cold = translator.translate(sources[:3], top_k=5, temperature=1e-320)
    assert cold == translator.translate(sources[:3], beam=1)


def test_nbest_verbose_and_timed(run, trained, translator, sources):
    lines = [sources[0], "", sources[1]]
    out, err = run("translate", trained, write("input", lines), "--nbest", 3, "-v", "--timed")
    expected = translator.nbest(lines, 3)

    rows = [row.split("\t") for row in out.split("\n")[:-1]]
    assert rows == [
        [str(number), f"{one.score:.4f}", one.text]
        for number, found in enumerate(expected, 1)
        for one in found
    ]
    assert expected[0][0].text == translator.translate(sources[0])
    assert expected[0][0].score > expected[0][1].score > expected[0][2].score
    assert f"H-3\t{expected[2][0].score:.4f}\t{' '.join(expected[2][0].subwords)}\n" in err
    assert err.startswith("S-1\t") and "3 lines and" in err


def test_verbose_shows_what_the_model_read(run, trained, sources):
    lines = [sources[0], sources[1], f"{sources[0]} 😍 {sources[1]}"]
    rows = run("translate", trained, write("input", lines), "-v").err.splitlines()
    first, second, both = (row.split("\t")[1] for row in rows if row.startswith("S-"))
    assert both == f"{first} {second}"


def test_odd_and_over_long_lines_yield_one_line_each(run, trained, translator, sources):
    lines = [" ".join(sources), "</s> <pad> \x00 \u2028 a\rb", "日本語", sources[0]]
    Path("input").write_bytes("\r\n".join(lines).encode())
    out, err = run("translate", trained, "input", "--beam", 1)
    assert not err
    assert out.split("\n")[0] == " ".join(translator.translate(sources, beam=1))
    assert out.split("\n")[3:] == [translator.translate(sources[0], beam=1), ""]
    assert len(translator.translate(["one\ntwo", "three"])) == 2


@pytest.mark.parametrize(("options", "read"), [([], "\xe9"), (["--no-compose"], "e@@ \u0301")])
def test_decomposed_accents_are_composed_unless_told_not_to(run, trained, options, read):
    shown = run("translate", trained, write("input", ["e\u0301"]), "-v", *options).err
    assert shown.startswith(f"S-1\t{read}\n")


def test_a_pipe_is_answered_line_by_line(trained, translator, sources):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with started("preproc", "translate", trained, stderr=None, **pipes) as process:
        for line in sources[:2]:
            process.stdin.write(f"{line}\n".encode())
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline().decode() == f"{translator.translate(line)}\n"
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


def test_scores_equal_sacrebleus_and_the_runs_own_nll(run, trained, translator, sample):
    scores = json.loads(run("evaluate", trained, "--split", "valid", "--json").out)
    source, reference = (sample / "data" / f"valid.{language}" for language in ("en", "de"))
    outputs = translator.translate(source.read_text().splitlines())
    references = [reference.read_text().splitlines()]
    bleu = BLEU(lowercase="case:lc" in scores["signature"])

    assert scores["bleu"] == bleu.corpus_score(outputs, references).score
    assert scores["signature"] == str(bleu.get_signature())
    assert scores["chrf"] == CHRF(lowercase=bleu.lowercase).corpus_score(outputs, references).score
    assert scores["ppl"] == pytest.approx(math.exp(scores["nll"]))
    chosen = ModelFolder.open(trained).read_weights()[1]
    assert scores["nll"] == pytest.approx(chosen.validation_nll, rel=1e-5)

    files = ["--source", source, "--reference", reference, "--batch-tokens", 300]
    again = json.loads(run("evaluate", trained, *files, "--json").out)
    assert again == scores | {
        name: pytest.approx(scores[name], rel=1e-5) for name in ("nll", "ppl")
    }


def test_tokenized_bleu_is_of_the_tokens(run, trained, translator, sample, sources):
    references = write("ref.de", (sample / "data" / "test.de").read_text().splitlines()[1:41])
    scores = translator.evaluate(source=write("input", sources), reference=references)
    tokens = [
        " ".join(best.subwords).replace("@@ ", "") for (best,) in translator.nbest(sources, 1)
    ]
    # The references are shifted by a line, so that the score is far from 100.
    tokenized = WorkFolder.load(trained.parent).text("test", "de").read_text().replace("@@ ", "")
    expected = BLEU(tokenize="none").corpus_score(tokens, [tokenized.splitlines()[1:41]]).score
    assert scores.tokenized_bleu == pytest.approx(expected)


def test_held_out_files_must_be_aligned(translator, run):
    with pytest.raises(PreprocError, match="a has 2 lines, but b has 1 line;"):
        translator.evaluate(source=write("a", ["x", "y"]), reference=write("b", ["x"]))
    assert translator.evaluate(source=write("a", ["x", ""]), reference="b").sentences == 1
    with pytest.raises(PreprocError, match="is not a work folder"):
        translator.evaluate(workdir=".")


@pytest.mark.parametrize(
    "arguments",
    [
        ("translate", "--beam", 2, "--top-k", 3),
        ("translate", "--beam", 2, "--nbest", 3),
        ("generate", "--temperature", 0),
        ("evaluate", "--source", "a"),
        ("evaluate", "--split", "test", "--source", "a", "--reference", "b"),
    ],
)
def test_contradictory_options_are_usage_errors(run, trained, arguments):
    with pytest.raises(click.UsageError):
        run(arguments[0], trained, *arguments[1:])


@pytest.mark.parametrize(
    ("name", "change", "problem"),
    [
        ("model.json", lambda text: text.replace(b'"version": 2', b'"version": 3'), "upgrade"),
        ("model.json", lambda text: text[:40], "model.json is damaged"),
        ("weights.safetensors", lambda data: data[:-4] + b"\0\0\0\1", "checksum"),
        (
            "weights.safetensors",
            lambda data: data.replace(b'"version":"2"', b'"version":"3"'),
            "upgrade",
        ),
        ("dict.de.txt", lambda text: text + b"extra 1\n", "dict.de.txt is damaged or has changed"),
    ],
)
def test_a_broken_model_folder_is_explained(trained, tmp_path, name, change, problem):
    copy = shutil.copytree(trained, tmp_path / "copy", ignore=shutil.ignore_patterns("checkpoints"))
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    with pytest.raises(PreprocError, match=problem):
        preproc.Translator(copy)


def test_the_wrong_folder_or_kind_of_model_is_explained(trained):
    with pytest.raises(PreprocError, match=r"not a model folder; use .*model$"):
        preproc.Translator(trained.parent)
    with pytest.raises(PreprocError, match="use `preproc translate`"):
        preproc.Generator(trained)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: preproc.Translator(None), "model must be a string or a path, not None"),
        (lambda model: preproc.Translator(model).translate(5), "text must be a string or a list"),
        (lambda model: preproc.Translator(model).translate(["a", None]), "each of text must be"),
        (lambda model: preproc.Translator(model).translate("a", beam="5"), "beam must be a whole"),
        (lambda model: preproc.Translator(model).nbest(["a"]), "missing a required argument: 'n'"),
        (lambda model: preproc.train("recipe.toml", max_memory="2G"), "max_memory must be"),
    ],
)
def test_a_wrong_argument_is_a_preproc_error(trained, call, message):
    with pytest.raises(PreprocError, match=message):
        call(trained)
