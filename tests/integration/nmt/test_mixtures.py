"""Models of several directions, with weighted, tagged and synthetic corpora."""

import csv
import json
import re
import runpy
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import LocalCluster

import preproc
from preproc.errors import PreprocError
from preproc.files.reading.reader import read_lines
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.store.model_folder import WeightsRecord
from tests.integration.nmt.test_processes import (
    run_two_ranks,
    two_ranks,
    updates_logged,
    wait_for_updates,
)
from tests.processes import started
from tests.recipes import SPLITS, Project, lines_of, third_language

SHAPE = {"encoder_layers": 1, "decoder_layers": 1, "width": 48, "feed_forward": 96, "heads": 2}
TRAIN = {"epochs": 2, "batch_tokens": 400, "learning_rate": 0.01, "warmup_updates": 30}
PIECES = {"do": "sentencepiece", "size": 520}
DIRECTIONS = "en-de, en-ru, de-en"
SENTENCE = "The girl needs a book."
GREEK = str.maketrans("abdeghiklmnorstu", "αβδεγχικλμνορστυ")


def filled(folder, lines):
    project = Project(folder).sample(lines)
    for split in "train", "valid", "test":
        for language in "en", "de":
            own = lines_of(folder / f"{split}.{language}")[: lines if split == "train" else 12]
            project.write(f"{split}.{language}", own)
        project.write(f"{split}.ru", third_language(own))
        project.write(f"{split}.el", [line.translate(GREEK) for line in own])
        project.write(f"loud-{split}.de", [f"Oh! {line}" for line in own])
    return project


def loud(split, **keys):
    files = {"en": f"{split}.en", "de": f"loud-{split}.de"}
    return {"name": "loud", "files": files, "tag": "loud", "directions": [["en", "de"]], **keys}


def mixed(project, **train):
    few = {"name": "few", "files": "train.{lang}", "languages": ["en", "ru"], "skip": 100}
    plain = {"files": "train.{lang}", "languages": ["en", "de"]}
    splits = {it: [name, loud(it)] for it, name in SPLITS.items()}
    return project.recipe(
        PIECES,
        languages=["en", "de", "ru"],
        directions=[["en", "*"], ["de", "en"]],
        temperature=2,
        splits=splits | {"train": [plain, loud("train", weight=0.4), few]},
        model=SHAPE,
        train=TRAIN | train,
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    project = mixed(filled(tmp_path_factory.mktemp("mixed"), 1000), choose_by="bleu", epochs=3)
    return preproc.train(project.path)


@pytest.fixture
def project(tmp_path):
    return filled(tmp_path, 150)


def table(model, name):
    with open(Path(model, f"{name}.csv"), newline="") as file:
        return [*csv.DictReader(file)]


def is_cyrillic(line):
    return len(re.findall("[а-я]", line)) > len(re.findall("[a-z]", line))


def test_it_writes_the_language_and_the_manner_that_is_asked_for(model, run):
    lines, translator = lines_of(model.parents[1] / "test.en"), preproc.Translator(model)
    german = translator.translate(lines, target_lang="de")
    shouted = translator.translate(lines, target_lang="de", tag="loud")
    Path("in").write_text("\n".join([*lines, "", "<2de> book " * 80]) + "\n")
    *russian, empty, long = run(
        "translate", model, "in", "--from", "en-GB", "--to", "ru"
    ).out.splitlines()
    # A tag within the text does not steer, and is copied like any other.
    assert long.count("<2de>") == 80 and is_cyrillic(long.replace("<2de>", ""))
    assert all(map(is_cyrillic, russian)) and not any(map(is_cyrillic, german + shouted))
    assert all(it.startswith("Oh! ") for it in shouted) and not any("Oh!" in it for it in german)
    assert empty == "" and "<" not in "".join([*german, *russian, *shouted])


def test_an_epoch_has_each_corpus_in_the_share_that_weight_and_temperature_imply(model):
    # en-de has 2,000 lines, en-ru 900 and de-en 1,000.
    wanted = {
        "en-de train": 0.5 * 2000**0.5,
        "en-de loud": 0.5 * 0.4 * 2000**0.5,
        "en-ru few": 900**0.5,
        "de-en train": 1000**0.5,
    }
    updates = table(model, "train")
    for epoch in "123":
        rows = [row for row in table(model, "corpora") if row["epoch"] == epoch]
        shares = {row["name"]: float(row["share"]) * sum(wanted.values()) for row in rows}
        assert shares == pytest.approx(wanted, rel=0.002)
        own = [row for row in updates if row["epoch"] == epoch]
        for column in (
            lambda it: int(it["sentences"]),
            lambda it: int(it["tokens"]) * float(it["nll"]),
        ):
            assert sum(map(column, rows)) == pytest.approx(sum(map(column, own)), rel=1e-5)


def test_validation_and_evaluate_agree_by_direction_and_corpus(model, run):
    logged = {row["name"]: row for row in table(model, "scores")[-6:]}
    step = logged["all"]["step"]
    arguments = "evaluate", model, "--split", "valid", "--beam", 1, "--checkpoint", step
    rows = json.loads(run(*arguments, "--json").out)
    names = ["valid.en-de valid", "valid.en-de loud", "en-de", "valid.en-ru", "valid.de-en"]
    assert [(it["direction"], it["corpus"]) for it in rows[1:4]] == [
        ("en-de", "loud"),
        ("en-de", None),
        ("en-ru", None),
    ]
    for name, row in zip(names, rows, strict=True):
        assert [float(logged[name][it]) for it in ("nll", "bleu")] == pytest.approx(
            [row["nll"], row["bleu"]], rel=1e-4
        )
    assert float(logged["all"]["bleu"]) == pytest.approx(sum(it["bleu"] for it in rows[2:]) / 3)
    assert re.search(r"en-de +loud +12 ", run(*arguments, "--to", "de").out)
    assert json.loads(run(*arguments, "--to", "ru", "--json").out) == rows[3:4]
    scores = preproc.Translator(model, checkpoint=int(step)).evaluate(
        "valid", beam=1, target_lang="de"
    )
    assert scores.bleu == rows[2]["bleu"]
    assert {row["direction"] for row in table(model, "samples")} == {*DIRECTIONS.split(", ")}


def test_the_other_commands_take_it(model, run):
    assert re.search(r"en-de +none, <loud>", run("inspect", model).out)
    assert (
        run("evaluate", model, model, "--from", "en", "--beam", 1).out.count("paired bootstrap")
        == 2
    )
    run("probe", model, "--to", "ru", "--limit", 1, "--weights", 1, "--heatmaps", 0, "-o", "out")
    assert json.loads(Path("out/weights-1.json").read_text())["encoder"]["keys"][0] == "<2ru>"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, f"name the direction with --from and --to .* has {DIRECTIONS}"),
        ({"source_lang": "en"}, f"name the direction with --to .* has {DIRECTIONS}"),
        ({"target_lang": "fr"}, f"does not know the language 'fr'; it has {DIRECTIONS}"),
        ({"source_lang": "ru"}, f"does not translate from ru; it has {DIRECTIONS}"),
        ({"target_lang": "de", "tag": "soft"}, "has no tag 'soft'; it has <loud>"),
    ],
)
def test_a_wrong_direction_or_tag_is_an_error_that_lists_the_right_ones(model, keys, message):
    with pytest.raises(PreprocError, match=message):
        preproc.Translator(model).translate(SENTENCE, **keys)


def test_each_file_of_an_xliff_chooses_its_direction(model, run):
    file = '<file source-language="en" target-language="{}"><trans-unit><source>{}</source>'.format
    files = [f"{file(code, SENTENCE)}</trans-unit></file>" for code in ("de-AT", "ru", "fr")]
    Path("a.xlf").write_text(f"<xliff>{''.join(files)}</xliff>")
    german, russian = (
        preproc.Translator(model).translate(SENTENCE, target_lang=code) for code in ("de", "ru")
    )
    for options, targets in ([], [german, russian]), (["--to", "ru"], [russian]):
        done = run("translate", model, "a.xlf", *options)
        assert re.findall("([^>]*)</target>", done.out) == targets and "into fr" in done.err


def test_an_untrained_direction_is_tried_with_a_warning(model, trained, capfd):
    assert preproc.Translator(model).translate("Das Kind.", source_lang="de", target_lang="ru")
    assert f"not trained on de-ru, so expect little; it has {DIRECTIONS}" in capfd.readouterr().err
    with pytest.raises(PreprocError, match="does not translate into en; it has en-de"):
        preproc.Translator(trained).translate(SENTENCE, target_lang="en")
    assert "mixture" not in json.loads((trained / "model.json").read_text())
    assert not (trained / "corpora.csv").exists()


@pytest.mark.parametrize("format", ["ctranslate2", "huggingface"])
def test_an_export_carries_the_tags(model, run, format):
    run("export", model, "--format", format, "-o", "out")
    lines, script = lines_of(model.parents[1] / "test.en"), runpy.run_path("out/translate.py")
    for to, tag in ("ru", None), ("de", "loud"):
        wanted = preproc.Translator(model).translate(lines, beam=1, target_lang=to, tag=tag)
        assert script["translate"](lines, 1, to, tag) == wanted
    with pytest.raises(ValueError, match="--to must be one of de, ru, en"):
        script["translate"](lines)
    # German ends no sentence at the period of an ordinal number.
    line = "Er kauft am 3. Mai ein Buch. Sie sieht z.B. Hunde."
    wanted = preproc.Translator(model).translate([line], beam=1, source_lang="de")
    assert script["translate"]([line], 1, source="de") == wanted
    assert "<2de>" not in script["encode"](["<2de>"])[0].split()
    if format == "huggingface":
        split = script["AutoTokenizer"].from_pretrained("out").tokenize
        assert split(f"<2de> <loud> {SENTENCE}") == ["<2de>", "<loud>", *split(SENTENCE)]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_killed_run_logs_the_same_as_an_unbroken_one(project, run, ranks, loopback, warm_preproc):
    mixed(project, epochs=500, samples=0, save_every=4, update_tokens=800, sentencepiece_alpha=0.5)
    arguments = ["train", project.path, "--workdir"]
    with ExitStack() as stack:
        command = warm_preproc, *arguments, "a"
        if ranks == 1:
            processes = [stack.enter_context(started(*command, cwd="."))]
        else:
            processes = stack.enter_context(two_ranks(*command))
        wait_for_updates(processes[0], "a", 14)
        # The kernel kills a warm command with its client, and stderr is open until then.
        for process in processes:
            process.kill()
        for process in processes:
            process.communicate(timeout=200)
        assert any(process.returncode < 0 for process in processes)
    limit = "--max-updates", updates_logged("a") + 14
    for workdir in "a", "whole":
        if ranks == 1:
            run(*arguments, workdir, *limit)
        else:
            run_two_ranks(warm_preproc, *arguments, workdir, *limit)
    for name in "train", "corpora", "scores":
        parts, whole = ([row["nll"] for row in table(f"{it}/model", name)] for it in ("a", "whole"))
        assert parts == whole and len(whole) > 7


def test_new_weights_start_the_epoch_over_and_a_new_tag_is_refused(project, run):
    arguments = "train", mixed(project).path, "--max-updates"
    run(*arguments, 2)
    notes = run(*arguments, 3, "--set", "splits.train.loud.weight=3").err
    assert "weights or the temperature have changed" in notes and "epoch 1 starts over" in notes
    with pytest.raises(PreprocError, match=r"the data has changed \(tags\)"):
        run(*arguments, 4, "--set", "splits.train.few.tag=loud")


def test_a_bare_multilingual_data_bin_gets_its_tags(project, run):
    prefixes = "--trainpref", "train", "--testpref", "test", "--destdir", "bin"
    run("binarize", "-s", "en", "-t", "de", "--joined-dictionary", *prefixes)
    run(
        "binarize",
        "-s",
        "en",
        "-t",
        "ru",
        "--joined-dictionary",
        "--srcdict",
        "bin/dict.de.txt",
        *prefixes,
    )
    run("train", mixed(project).path, "--data-bin", "bin", "--max-updates", 2)
    assert "<2ru> 0" in lines_of("work/model/dict.en.txt")
    done = run("evaluate", "work/model", "--beam", 1)
    assert re.findall(r"(?m)^(\w+-\w+) +12 ", done.out) == ["en-de", "en-ru", "de-en"]
    assert "warning" not in done.err


@pytest.mark.parametrize("parent", ["model", "trained"])
def test_fine_tuning_adds_a_language(request, parent, tmp_path, capfd):
    base, project = request.getfixturevalue(parent), filled(tmp_path, 500)
    train = TRAIN | {"init_from": str(base), "epochs": 5, "warmup_updates": 10, "samples": 0}
    keys = {"languages": ["en", "de", "el"], "directions": [["en", "*"]]}
    tuned = preproc.train(project.recipe(train=train, **keys).path)
    lines, translator = lines_of(tmp_path / "test.en"), preproc.Translator(tuned)
    for language in "el", "de":
        outputs = translator.translate(lines, target_lang=language)
        assert all(bool(re.search("[α-ω]", line)) == (language == "el") for line in outputs)
    old, new = (lines_of(each / "dict.en.txt") for each in (base, tuned))
    assert [it.split()[0] for it in new[: len(old)]] == [it.split()[0] for it in old]
    greek = " ".join(lines_of(tmp_path / "test.el"))
    own, with_old_subwords = preproc.Preprocessor(tuned, "el"), preproc.Preprocessor(base, "de")
    assert own(greek).count(" ") < with_old_subwords(greek).count(" ") / 2
    if parent == "model":
        steps = (preproc.Preprocessor(each, "ru")("Дас Кинд") for each in (base, tuned))
        assert len({*steps}) == 1 and translator.translate(SENTENCE, target_lang="ru")


@pytest.mark.parametrize("parent", ["bpe", "sentencepiece"])
def test_a_language_added_to_an_old_model_loses_no_text(project, data, parent):
    for language in "en", "th", "fa":
        lines = [*read_lines(data / f"ntrex/raw/news.{language}.gz")]
        project.write(f"news.{language}", lines[:60])
    base = Path(__file__).parents[2] / f"compatibility/0.1.0/{parent}/work/model"
    keys = {
        "languages": ["en", "th", "fa"],
        "directions": [["en", "*"]],
        "train": {"init_from": str(base)},
    }
    prepared = project.recipe(splits={"train": "news.{lang}"}, **keys).run()
    steps = prepared.pipeline()
    for language, marks in ("th", "[\u0e31-\u0e3a\u0e48-\u0e4c]+"), ("fa", ".\u200c."):
        lines = lines_of(project.folder / f"news.{language}")
        again = steps.decode(steps.encode(lines, language), language)
        assert re.findall(marks, "".join(again)) == re.findall(marks, "".join(lines)) != []
    if parent == "sentencepiece":
        unseen = steps.encode([lines_of(project.folder / "news.th")[0][::-1] + "猫"], "th")[
            0
        ].split()
        assert {*unseen} < {line.split()[0] for line in lines_of(prepared.dictionary("th"))}


def test_a_work_folder_serves_the_opposite_direction_with_its_weights(project, run):
    run("run", mixed(project).path)
    opposite = "--set", 'directions=[["ru", "en"], ["en", "de"]]', "--set", "temperature=1"
    options = "--data-bin", "work/data-bin", "--workdir", "other", "--max-updates", 1
    notes = run("train", project.path, *opposite, *options).err
    assert "ru-en few: 50 lines" in notes and "loud: 150 lines, tagged <loud>, 60 in" in notes
    assert len(table("other/model", "corpora")) == 3


def back_translating(project, model, **keys):
    synthetic = {"name": "news", "files": {"de": "train.de"}, "tag": "bt"}
    synthetic["translate_with"] = {"model": str(model), **keys} if keys else str(model)
    steps = {"do": "clean", "max": 9}, {"do": "hold-out", "size": 5}
    return project.recipe(*steps, splits={"train": ["test.{lang}", synthetic]})


def synthetic_side(project):
    (path,) = project.work.glob("text/parts/train.translated.*.en")
    return lines_of(path)


def test_back_translation_is_a_cached_task_with_an_account(project, model):
    shutil.copytree(model, teacher := project.folder / "teacher")
    prepared = back_translating(project, "teacher").run()
    german = lines_of(project.folder / "train.de")
    assert synthetic_side(project) == preproc.Translator(model).translate(german, target_lang="en")
    real, news = project.report["corpora"][:2]
    assert (real["lines"]["held_out"], news["lines"]["held_out"]) == (5, 0)
    assert news["read"] == 150 == news["lines"]["kept"] + news["rejected"]
    assert all(
        german[int(it["line"]) - 1] == it["de"]
        for it in project.rejected()
        if it["corpus"] == "news"
    )
    assert prepared.mixture.parts["train"][1].tag == "<bt>"

    (teacher / "weights.safetensors").touch()
    edits = "splits.train.1=", "output.intermediate=compress", 'directions=[["*", "*"]]'
    project.run("steps.clean.max=8", "splits.train.news.weight=2", *edits)
    assert not any("translate" in step for step in project.redone())
    step = sorted((teacher / "checkpoints").iterdir())[0].stem[5:]
    opened = Predictor.open(teacher, "cpu", None, trust_code=False, checkpoint=int(step))
    opened.folder.save_weights(opened.model.state_dict(), WeightsRecord("best", [1]))
    project.run()
    assert "train translate news de en" in project.redone()


def test_a_text_is_split_into_sentences_before_it_is_translated(project, model):
    german = lines_of(project.folder / "train.de")[:6]
    project.write("news.de", [" ".join(german[:4]), " ".join([german[4], "Weg damit.", german[5]])])
    news = {"files": {"de": "news.de"}, "translate_with": str(model)}
    steps = "split-sentences", {"do": "drop", "patterns": ["damit"]}
    prepared = project.recipe(*steps, splits={"train": [news, "test.{lang}"]}).run()
    english = preproc.Translator(model).translate(german, target_lang="en")
    for language, lines in ("de", german), ("en", english):
        real = lines_of(project.folder / f"test.{language}")
        assert lines_of(prepared.text("train", language)) == lines + real
    assert [(row["line"], row["de"]) for row in project.rejected()] == [("2", "Weg damit.")]
    assert project.report["corpora"][0]["read"] == 7


def test_a_paragraph_stays_one_line_and_no_translation_by_other_rules_is_kept(
    project, model, monkeypatch
):
    german, translator = lines_of(project.folder / "train.de")[:24], preproc.Translator(model)
    project.write(
        "train.de", paragraphs := [*map(" ".join, zip(german[::2], german[1::2], strict=True))]
    )
    english = translator.translate(german, target_lang="en")
    by_sentence = [*map(" ".join, zip(english[::2], english[1::2], strict=True))]
    whole = preproc.Translator(model, split=False).translate(paragraphs, target_lang="en")
    back_translating(project, model, split=False).run()
    assert synthetic_side(project) == whole != by_sentence

    def by_earlier_rules(self, lines, search, first_line):
        if first_line > 5:
            raise KeyboardInterrupt
        return [[Hypothesis("earlier", 0.0, [])] for _ in lines]

    back_translating(project, model)
    with monkeypatch.context() as patch:
        patch.setattr("preproc.recipe.corpus_transforms.translate_with.REVISION", 1)
        patch.setattr(Predictor, "translate", by_earlier_rules)
        patch.setattr("preproc.engine.resume.Journal.is_due", lambda it: bool(it._paths))
        with pytest.raises(KeyboardInterrupt):
            project.run(chunk_size=200)
    assert any(b"earlier" in path.read_bytes() for path in project.work.glob("text/parts/.*.en*"))
    project.run(chunk_size=200)
    assert synthetic_side(project) == by_sentence


def test_sampling_is_the_same_in_a_pool_on_dask_and_after_an_interruption(
    project, model, monkeypatch, capfd
):
    back_translating(project, model, top_k=5, seed=3)
    german = lines_of(project.folder / "train.de")
    wanted = preproc.Translator(model).translate(german, target_lang="en", top_k=5, seed=3)
    translate, calls = Predictor.translate, []

    def interrupted(self, lines, search, first_line):
        calls.append(first_line)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return translate(self, lines, search, first_line)

    with monkeypatch.context() as patch:
        patch.setattr(Predictor, "translate", interrupted)
        patch.setattr("preproc.engine.resume.Journal.is_due", lambda it: bool(it._paths))
        with pytest.raises(KeyboardInterrupt):
            project.run(chunk_size=2000)
        project.run(chunk_size=2000)
    assert calls[3] == calls[2] > 0 and synthetic_side(project) == wanted

    with LocalCluster(n_workers=2, processes=False, dashboard_address=None) as cluster:
        for options in {"jobs": 2}, {"scheduler": cluster.scheduler_address}:
            shutil.rmtree(project.work)
            project.run(chunk_size=2000, **options)
            assert synthetic_side(project) == wanted


def test_a_teacher_distils_one_text_into_each_language(project, model):
    source = {
        "files": "valid.en",
        "languages": ["en"],
        "translate_with": {"model": str(model), "beam": 1},
    }
    keys = {"languages": ["en", "de", "ru"], "directions": [["en", "*"]]}
    prepared = project.recipe(splits={"train": source}, **keys).run()
    for language in "de", "ru":
        outputs = lines_of(prepared.text(f"train.en-{language}", language))
        assert [*map(is_cyrillic, outputs)] == [language == "ru"] * 12


def test_a_teacher_of_the_wrong_direction_is_refused(project, trained):
    with pytest.raises(PreprocError, match=r"needs a model from de into en, and .* has en-de"):
        back_translating(project, trained).run()
