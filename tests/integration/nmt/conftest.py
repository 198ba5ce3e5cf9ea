import csv
import fcntl
import shutil
import sys
from pathlib import Path

import pytest
import torch

from preproc import messages
from preproc.cli.main import preproc as command_group

# The models are tiny, and other tests run beside these.
torch.set_num_threads(1)

RECIPE_TABLES = """
[model]
encoder_layers = 1
decoder_layers = 2
width = 32
feed_forward = 64
heads = 2
dropout = 0.1
attention_dropout = 0.1

[train]
epochs = 3
batch_tokens = 400
learning_rate = 0.01
warmup_updates = 10
"""


def run_in_process(*arguments):
    """Starting Python with torch takes longer than most of these tests do."""
    try:
        command_group.main(list(map(str, arguments)), standalone_mode=False)
    finally:
        messages.set_quiet(False)


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """Run `preproc ARGUMENTS` in tmp_path, and return its stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def call(*arguments):
        capfd.readouterr()
        run_in_process(*arguments)
        return capfd.readouterr()

    return call


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A folder from `preproc init --moses`."""
    folder = tmp_path_factory.mktemp("sample") / "project"
    run_in_process("init", "--moses", folder)
    return folder


@pytest.fixture(scope="session")
def trained(sample, tmp_path_factory, worker_id):
    """The model folder of the sample's own recipe, trained to its end by one of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = (base if worker_id == "master" else base.parent) / "trained"
    with open(shared.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if shared.exists():
            shutil.copytree(shared, sample / "work")
        else:
            run_in_process("train", sample / "recipe.toml", "--workdir", sample / "work", "-q")
            shutil.copytree(sample / "work", shared)
    return sample / "work" / "model"


@pytest.fixture
def recipe(sample, tmp_path):
    """The sample's recipe in tmp_path, with a part of its data and a model that trains at once."""
    (tmp_path / "data").mkdir()
    for path in (sample / "data").glob("*.??"):
        lines = path.read_bytes().splitlines(keepends=True)[: 200 if path.stem == "train" else 20]
        (tmp_path / "data" / path.name).write_bytes(b"".join(lines))
    preparation = (sample / "recipe.toml").read_text().partition("\n[model]")[0]
    (tmp_path / "recipe.toml").write_text(preparation + RECIPE_TABLES)
    return tmp_path / "recipe.toml"


@pytest.fixture
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")


@pytest.fixture
def column():
    def read(workdir, name, table="train"):
        with open(Path(workdir, "model", f"{table}.csv"), newline="") as file:
            return [float(row[name]) for row in csv.DictReader(file)]

    return read
