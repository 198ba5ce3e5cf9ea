"""The engine that the user chooses is the one that runs, wherever the work is done."""

import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster
from sacremoses import MosesTokenizer

import preproc
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.native.choice import current_engine
from preproc.stages.lines import LinePass, LineStage
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.tokenizer import TokenizerSpec

TEXT = "Hello, world!\nIt is well-known.\n" * 40
RECIPE = """
languages = ["en"]
[splits]
train = "text.{lang}"
[[steps]]
do = "tokenize"
[[steps]]
do = "bpe"
merges = 5
"""
KERNELS = {"preproc.text.moses._tokenizer", "preproc.text.bpe._segmenter"}
LIBRARIES = {"sacremoses", "subword_nmt"}


def imported_by(cli, *arguments, **variables):
    """The kernels and libraries that a command or its workers import."""
    log = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | variables).stderr
    return {*re.findall(r"\| +(\S+)\n", log.decode())} & (KERNELS | LIBRARIES)


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_commands_workers_run_the_chosen_engine(cli, tmp_path, engine, start_method):
    (tmp_path / "text").write_text(TEXT)
    command = "tokenize", "text", "-j2", "--chunk-size", 300, "--engine", engine
    expected = "sacremoses" if engine == "reference" else "preproc.text.moses._tokenizer"
    assert imported_by(cli, *command, PREPROC_START_METHOD=start_method) == {expected}


def test_a_recipe_runs_the_chosen_engine(cli, tmp_path, engine):
    (tmp_path / "text.en").write_text(TEXT)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    imported = imported_by(cli, "run", "recipe.toml", "--engine", engine)
    assert imported == (LIBRARIES if engine == "reference" else KERNELS)


@pytest.fixture
def library_calls(monkeypatch):
    """The lines that sacremoses is given in this process."""
    lines, tokenize = [], MosesTokenizer.tokenize

    def recording(self, line, *arguments, **options):
        lines.append(line)
        return tokenize(self, line, *arguments, **options)

    monkeypatch.setattr(MosesTokenizer, "tokenize", recording)
    return lines


def test_objects_keep_their_engines_in_threads_and_pickles(library_calls):
    def tokenize(engine):
        tokenizer = preproc.Tokenizer("en", engine=engine)
        return [tokenizer(f"{engine}!"), pickle.loads(pickle.dumps(tokenizer))(f"{engine}!")]

    engines = ["reference", "native", None] * 4
    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(tokenize, engines)] == [[f"{engine} !"] * 2 for engine in engines]
    tokenize("reference")
    assert library_calls == ["reference!"] * 10
    assert current_engine() == "native"


def test_a_clusters_workers_run_the_chosen_engine(tmp_path, engine, library_calls):
    (tmp_path / "text").write_text(TEXT)
    stage = LineStage([LinePass([TokenizerSpec(TokenizerOptions())])])
    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        options = RunOptions(chunk_size=300, scheduler=cluster.scheduler_address)
        run(stage, [tmp_path / "text"], [tmp_path / "out"], options)
    assert len(library_calls) == (80 if engine == "reference" else 0)
