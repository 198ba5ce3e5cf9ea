"""A model folder says nothing of where it was made, and `evaluate` finds its data all the same."""

import shutil
from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError


def test_no_file_of_a_model_or_an_export_names_the_makers_folder(run, recipe, tmp_path):
    corpus = f'"{tmp_path}/data/%s.{{lang}}"'
    Path("r.toml").write_text(f"""languages = ["en", "de"]
workdir = "{tmp_path}/work"
splits.train = [{{ files = {corpus % "train"}, weight = 2 }}]
splits.valid = [{corpus % "valid"}, {corpus % "test"}]
steps = [{{ do = "sentencepiece" }}]
model = {{ encoder_layers = 1, decoder_layers = 1, width = 8, feed_forward = 8, heads = 1 }}
train = {{ epochs = 1, sinks = ["tensorboard"] }}
""")
    run("train", tmp_path / "r.toml")
    Path("t.toml").write_text(f'train = {{ init_from = "{tmp_path}/work/model", epochs = 1 }}')
    run("train", "t.toml", "--data-bin", tmp_path / "work/data-bin", "--workdir", "tuned")
    for format in "ctranslate2", "huggingface":
        run("export", tmp_path / "tuned/model", "--format", format, "-o", tmp_path / format)

    folders = "work/model", "tuned/model", "ctranslate2", "huggingface"
    files = [path for it in folders for path in Path(it).rglob("*") if path.is_file()]
    assert {"corpora.csv", "model.bin", "config.json"} <= {path.name for path in files}
    assert not [path for path in files if tmp_path.name.encode() in path.read_bytes()]


def test_the_data_bin_is_found_if_it_stays_or_moves_along(run, recipe):
    run("run", recipe, "--workdir", "project/work")
    options = "--data-bin", "project/work/data-bin", "--max-updates", 1
    run("train", recipe, *options, "--workdir", "project/other")
    shutil.copytree("project/other", "alone")
    assert preproc.Translator("alone/model").evaluate(beam=1).sentences == 20
    Path("project").rename("moved")
    assert preproc.Translator("moved/other/model").evaluate(beam=1).sentences == 20
    with pytest.raises(PreprocError, match="give --workdir"):
        preproc.Translator("alone/model").evaluate()
