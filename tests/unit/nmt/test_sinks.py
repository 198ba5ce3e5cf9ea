import csv
import sys

import pytest

from preproc.errors import PreprocError
from preproc.files.stored.folder import MODEL, Folder
from preproc.nmt.store.metrics import CsvTables, MetricsTable, trim_tables
from preproc.nmt.training.sinks import Sinks


def log(folder, steps, value=1.5):
    tables = CsvTables(folder)
    for step in steps:
        tables.write("train", step, [{"nll": value}])
    return (folder / "train.csv").read_text()


def test_rows_are_appended_and_never_repeated(tmp_path):
    log(tmp_path, [1, 2])
    with open(tmp_path / "train.csv", "a") as file:
        file.write("3,1.")
    assert log(tmp_path, [2, 3], value=0.5) == "step,nll\n1,1.5\n2,1.5\n3,0.5\n"


@pytest.mark.parametrize(
    "saved", ["step;nll\n1;1,5\n2;1,5\n", '"step","nll"\n"1","1.5"\n"2","1.5"\n']
)
def test_a_table_that_a_spreadsheet_saved_is_not_wiped(tmp_path, saved):
    Folder(tmp_path, MODEL).claim(["train.csv"])
    (tmp_path / "train.csv").write_text(saved)
    assert log(tmp_path, [2, 3]) == f"{saved}3,1.5\n"


def test_rows_of_updates_that_will_not_be_repeated_are_dropped(tmp_path):
    log(tmp_path, [1, 2, 3])
    trim_tables(tmp_path, 1)
    assert log(tmp_path, [2], value=0.5) == "step,nll\n1,1.5\n2,0.5\n"


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@@ x", "'@@ x"),
        ("\t=1", "' =1"),
        ("a\r=1", "a =1"),
        ("a;=1", "a;'=1"),
        ('say "a, b" = 1', 'say "a, b" = 1'),
    ],
)
def test_corpus_text_is_no_formula(tmp_path, text, cell):
    CsvTables(tmp_path).write("samples", 1, [{"source": text, "score": -1.0}])
    with open(tmp_path / "samples.csv", newline="") as file:
        assert list(csv.reader(file))[1:] == [["1", cell, "-1"]]


def test_reading_passes_over_a_torn_row_but_not_an_altered_one(tmp_path):
    (tmp_path / "train.csv").write_text("step,nll,\r\n1,2.5,\r\n,,\r\n2")
    assert MetricsTable(tmp_path, "train").column("nll") == [2.5]
    (tmp_path / "train.csv").write_text("step,nll\n1,\n2,2.5\n")
    with pytest.raises(PreprocError, match="'nll' holds more than numbers"):
        MetricsTable(tmp_path, "train").column("nll")


def run_sinks(folder, extras):
    sinks = Sinks()
    sinks.open(folder, 0, extras)
    for step in (1, 2):
        sinks.write("train", step, [{"nll": 5.0 - step}])
        sinks.write("layers", step, [{"name": "embedding", "grad_norm": 0.5}])
    sinks.close()


def test_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run_sinks(tmp_path, ["tensorboard"])
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in events.Scalars("train/nll")] == [(1, 4), (2, 3)]
    assert events.Scalars("layers/embedding/grad_norm")[0].value == 0.5


def test_wandb_offline(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    import wandb

    (tmp_path / "model").mkdir()
    run_sinks(tmp_path / "model", ["wandb"])
    wandb.teardown()
    (record,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"train/nll" in record.read_bytes()
    assert "failed" not in capsys.readouterr().err


def test_failing_sinks_are_reported_once_and_stop_nothing(tmp_path, monkeypatch, capsys):
    (tmp_path / "tensorboard").write_text("a file where a folder should be")
    (tmp_path / "layers.csv" / "a folder that is not empty").mkdir(parents=True)
    monkeypatch.setitem(sys.modules, "wandb", None)
    run_sinks(tmp_path, ["tensorboard", "wandb"])

    assert MetricsTable(tmp_path, "train").column("nll") == [4, 3]
    warnings = capsys.readouterr().err.splitlines()
    assert [line.split()[4] for line in warnings] == ["tensorboard", "wandb", "csv"]
    assert "pip install" in warnings[1]
