"""Plug-ins that take batches, a device and a model folder."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import preproc
from preproc.engine import devices
from preproc.errors import PreprocError
from preproc.recipe import cache
from preproc.steps.plugins import model_folders
from tests.processes import started, wait_until
from tests.recipes import lines_of

PAIRS = [(f"line {n}", f"строка {n}") for n in range(50)]
HEAD = "import functools, os, sys, time\nfrom pathlib import Path\nimport numpy, preproc\n"
# Puts the text of the folder's file before each line.
PREFIX = """
@preproc.step(batch=8, inverse=lambda lines, device: [f"{line} {device}" for line in lines])
def mine(lines, model: Path):
    return [(model / "sub/prefix").read_text() + line for line in lines]
"""


@pytest.fixture
def plug_in(project):
    """Writes a recipe whose one step is the function `mine` of this source."""
    project.pairs("a", PAIRS)

    def write(source, **keys):
        project.write("mine.py", HEAD + source)
        step = {"do": "mine", **keys}
        return project.recipe(step, splits={"train": "a.{lang}"}, plugins=["mine.py"])

    return write


def scores(project):
    return [*map(float, lines_of(project.work / "text/train.mine.scores"))]


@pytest.mark.parametrize(
    "options", [{}, {"jobs": 2, "chunk_size": 100}, {"jobs": 2, "start_method": "spawn"}]
)
def test_batches_are_the_same_for_any_workers_and_chunks(project, plug_in, options):
    batches = [range(start, min(start + 8, 50)) for start in range(0, 50, 8)]
    expected = [100 * batch[0] + len(batch) for batch in batches for _ in batch]
    label = "[100 * int(lines[0].split()[1]) + len(lines)] * len(lines)"
    plug_in(f"@preproc.pair_filter(batch=8)\ndef mine(lines, _) -> list[float]: return {label}")
    project.run(**options)
    assert scores(project) == expected
    done = plug_in(f"@preproc.step(batch=8)\ndef mine(lines): return [*map(str, {label})]")
    assert [*map(int, lines_of(done.run(**options).text("train", "de")))] == expected
    assert preproc.Preprocessor(project.work, "en").lines(lines_of(project.folder / "a.en")) == [
        *map(str, expected)
    ]
    plug_in(
        f"@preproc.pair_filter(batch=8)\ndef mine(lines, _): return numpy.array({label}) == 808"
    )
    kept = lines_of(project.run(**options).text("train", "de"))
    assert kept == [target for _, target in PAIRS[8:16]]


def test_a_scorers_limit_is_a_known_key_and_drops_nan(plug_in):
    source = (
        "@preproc.pair_filter(batch=8)\n"
        "def mine(lines, _): return [numpy.nan if line == 'line 0' else 1 for line in lines]"
    )
    with pytest.raises(PreprocError, match="did you mean 'min_score'"):
        plug_in(source, min_scor=0).run()
    kept = lines_of(plug_in(source, min_score=0).run().text("train", "de"))
    assert kept == [target for _, target in PAIRS[1:]]


def test_a_batch_has_its_columns(project, plug_in):
    project.write("a.tsv", ["en\tde\tsize", *(f"{en}\t{de}\t{len(en)}" for en, de in PAIRS)])
    source = (
        "@preproc.pair_filter(batch=8, columns=['size'])\n"
        "def mine(sources, targets, sizes): return [numpy.float32(size) for size in sizes]"
    )
    corpus = "splits.train={files='a.tsv', extra_columns=['size']}"
    done = plug_in(source, min_score=7).run(corpus)
    assert lines_of(done.text("train", "de")) == [target for _, target in PAIRS[10:]]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("[1 / (line != 'line 12') for line in lines]", r"line 13: .* raised ZeroDivisionError"),
        ("[1 for line in lines if line != 'line 12']", "line 13: .* returned 0 results, and must"),
        ("[None if line == 'line 12' else 1 for line in lines]", "line 13: .* returned None"),
        ("[1]", "line 1: .* returned 1 results, .* each line, on the batch of 8 lines"),
        ("[1 / (len(lines) < 8)] * len(lines)", "line 1: .* raised Zero.* none of them alone"),
        ("0.5", "line 1: .* type float, and must return a list, an array or a tensor"),
        ("numpy.ones((len(lines), 2))", "line 1: .* type list, and must return a number"),
    ],
)
def test_a_fault_in_a_batch_names_the_step_and_the_line(plug_in, result, message):
    source = f"@preproc.pair_filter(batch=8)\ndef mine(lines, _): return {result}"
    with pytest.raises(PreprocError, match=message) as caught:
        plug_in(source, min_score=0).run(jobs=2)
    assert "the step mine " in str(caught.value)


@pytest.mark.parametrize("batch", [0, True, 2.0, "8"])
def test_a_batch_is_a_count(batch):
    with pytest.raises(PreprocError, match="batch must be the most lines"):
        preproc.step(batch=batch)(scores)


def test_device_is_an_ordinary_key_without_batches(plug_in):
    done = plug_in("@preproc.step\ndef mine(line, device): return device", device="tpu").run()
    assert lines_of(done.text("train", "de"))[0] == "tpu"


def test_torch_is_not_imported_unless_a_device_is_asked_for(project, plug_in):
    plug_in("@preproc.step(batch=8)\ndef mine(lines): return lines")
    program = (
        "import preproc, sys; preproc.run_recipe('recipe.toml'); print('torch' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=project.folder) == b"False\n"
    )


# Logs each load of its model with its process, and its end.
LOADING = """
class Model:
    def __del__(self, log=Path(__file__).with_name("freed"), pid=os.getpid):
        log.write_text(str(pid()))

@functools.cache
def load(device):
    import torch
    with open(Path(__file__).with_name("loads"), "a") as log:
        print(os.getpid(), device, torch.get_num_threads(), file=log)
    return Model()

@preproc.pair_filter(batch=2)
def mine(sources, targets, device):
    return [bool(load(device))] * len(sources)
"""


def test_each_worker_on_the_cpu_loads_once_and_takes_one_thread(project, plug_in):
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        plug_in(LOADING).run(jobs=2, start_method="fork")
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    loads = [line.split() for line in lines_of(project.folder / "loads")]
    assert [load[1:] for load in loads] == [["cpu", "1"]] * 2 and loads[0][0] != loads[1][0]


def test_an_accelerator_gets_one_copy_which_is_freed_after_the_task(project, plug_in, monkeypatch):
    """torch is told that it has a GPU, which the plug-in does not touch."""
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    plug_in(LOADING).run(jobs=4)
    loads = [line.split()[:2] for line in lines_of(project.folder / "loads")]
    assert loads == [[str(os.getpid()), "cuda:0"]]
    assert (project.folder / "freed").read_text() == str(os.getpid())


def test_without_torch_a_device_is_passed_on_as_it_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert [*map(devices.device_name, [None, "auto", "cuda:1"])] == ["cpu", "cpu", "cuda:1"]


def test_a_killed_scorer_resumes(project, plug_in, cli):
    plug_in(
        "@preproc.pair_filter(batch=2)\ndef mine(lines, _) -> list[int]:\n"
        "    time.sleep(0.1 * ('SLOW' in os.environ))\n"
        "    return [int(line.split()[1]) for line in lines]"
    )
    command = "run", "recipe.toml", "-j", 1
    with started("env", "SLOW=1", "preproc", *command, cwd=project.folder) as process:
        wait_until(lambda: [*project.work.glob("text/.train.mine.scores.resume")])
        os.kill(process.pid, signal.SIGKILL)
    assert b"resuming mine after line" in cli(*command).stderr
    assert scores(project) == [*range(50)]


def test_a_folder_is_watched_but_neither_copied_nor_read_again(project, plug_in, monkeypatch):
    weights = bytes(6 << 20)
    project.write("m/weights", weights)
    project.write("m/sub/prefix", "один ")
    assert lines_of(plug_in(PREFIX, model="m").run().text("train", "de"))[0] == "один строка 0"
    assert sum(path.stat().st_size for path in project.work.rglob("*")) < 1 << 20

    project.write("m/.cache/log", "hidden")
    with monkeypatch.context() as patch:
        patch.delattr(cache, "_hash")
        patch.delattr(model_folders, "digest_of_file")
        project.run()
    assert project.redone() == set()

    # The first of these bytes lies between two pieces of the sampled digest.
    changed = weights[:70_000] + b"1" + weights[70_001:]
    for name, content in ("m/weights", changed), ("m/new", ""), ("m/sub/prefix", "два "):
        project.write(name, content)
        done = project.run()
        assert {"record mine.1-m", "train mine en de"} <= project.redone()
    assert lines_of(done.text("train", "de"))[0] == "два строка 0"


def test_a_stored_step_finds_its_folder_and_knows_it(
    project, plug_in, cli, tmp_path_factory, monkeypatch
):
    models, shipped = tmp_path_factory.mktemp("models"), tmp_path_factory.mktemp("shipped")
    (prefix := models / "m/sub/prefix").parent.mkdir(parents=True)
    prefix.write_text("> ")
    plug_in(PREFIX, model=str(models / "m")).run()
    stored = b"".join(path.read_bytes() for path in project.work.glob("preprocessing/*"))
    assert models.name.encode() not in stored
    assert preproc.Preprocessor(project.work, "de")("да") == "> да"
    undone = cli("apply", "work", "a.de", "--undo", "--device", "cpu").stdout.decode()
    assert undone.startswith("строка 0 cpu\n")
    with pytest.raises(PreprocError, match="unknown device 'tpu'"):
        preproc.Preprocessor(project.work, "de", device="tpu")

    work = shutil.copytree(project.work, shipped / "work", ignore=shutil.ignore_patterns(".*"))
    with pytest.raises(PreprocError, match="put the folder 'm', or a link to it, in the current"):
        preproc.Preprocessor(work, "de", trust_code=True)
    (shipped / "m").symlink_to(models / "m")
    assert preproc.Preprocessor(work, "de", trust_code=True)("да") == "> да"
    prefix.write_text("< ")
    with pytest.raises(PreprocError, match=r"prefix' has changed.* PREPROC_ACCEPT_CHANGED_SCRIPTS"):
        preproc.Preprocessor(work, "de", trust_code=True)
    monkeypatch.setenv("PREPROC_ACCEPT_CHANGED_SCRIPTS", "1")
    assert preproc.Preprocessor(work, "de", trust_code=True)("да") == "< да"
