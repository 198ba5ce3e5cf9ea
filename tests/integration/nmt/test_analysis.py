import json
from pathlib import Path

import numpy as np
import pytest

PNG = b"\x89PNG"


def test_inspect_and_plot(run, trained):
    tables = run("inspect", trained).out
    for expected in ("global gradient norm", "Adam's second moment", "entropy of the predictions"):
        assert expected in tables
    assert "decoder.layers.0 " in tables and "Every parameter has a gradient." in tables
    rows = {line.split()[0]: line.split() for line in tables.rpartition("\n\n")[2].splitlines()}
    assert float(rows["embedding.weight"][2]) > 0 == float(rows["decoder.norm.weight"][2])

    run("plot", trained, "-o", "run.png")
    assert Path("run.png").read_bytes().startswith(PNG)


def test_inspect_and_plot_without_diagnostics(run, recipe):
    run("train", recipe, "--workdir", "a", "--max-updates", 1, "--set", "train.diagnostics_every=0")
    tables = run("inspect", "a/model").out
    assert "No diagnostics" in tables and "Weight-decay groups" in tables
    run("plot", "a/model")
    assert Path("a/model/training.png").read_bytes().startswith(PNG)


def test_probe_agrees_with_its_raw_weights_at_any_batch_size(run, trained):
    options = ["probe", trained, "--limit", 12, "--bins", 4]
    run(*options, "-o", "together", "--weights", 12)
    run(*options, "-o", "alone", "--heatmaps", 0, "--batch-tokens", 1)
    for path in [Path("alone/stats.json"), *Path("alone").rglob("*.tsv")]:
        assert path.read_text() == Path("together", *path.parts[1:]).read_text()

    stats = json.loads(Path("together/stats.json").read_text())
    for name, folder in (
        ("reference", Path("together")),
        ("translation", Path("together/translation")),
    ):
        raw = [json.loads((folder / f"weights-{line}.json").read_text()) for line in range(1, 13)]
        for kind in ("encoder", "decoder", "cross"):
            maps = [np.array(sentence[kind]["weights"]) for sentence in raw]
            assert maps[0].shape[2:] == (len(raw[0][kind]["queries"]), len(raw[0][kind]["keys"]))
            peaks = np.concatenate([weights.max(-1) for weights in maps], -1)
            found = stats[name][kind]["argmax_probability"]
            assert np.array(found["mean"]) == pytest.approx(peaks.mean(-1), abs=1e-7)
            assert np.array(found["variance"]) == pytest.approx(peaks.var(-1), abs=1e-7)

            bins = (folder / f"off-diagonal-{kind}.tsv").read_text().split("\n")[1:-1]
            lines = sorted(int(line) for row in bins for line in row.split("\t")[4].split())
            assert (len(bins), lines) == (4, list(range(1, 13)))
            assert (folder / f"heatmap-1-{kind}.png").read_bytes().startswith(PNG)
    assert raw[0]["decoder"]["keys"] == ["</s>", *raw[0]["cross"]["queries"][:-1]]
    assert Path("together/summary.png").read_bytes().startswith(PNG)
