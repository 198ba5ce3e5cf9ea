"""What `translate` takes from the source as it is."""

import json
import shutil
from pathlib import Path

import pytest

import preproc
from tests.recipes import lines_of

URL = "https://Example.org/Ü?a=1&b=[2]"
SETTINGS = {"protect": {"patterns": [":web:", "</?[a-z]+>"], "terms": ["iPhone X"]}}


@pytest.fixture(scope="module", params=["moses", "sentencepiece"])
def tagged(request, sample, tmp_path_factory):
    """Its training text has the tag <up> in the source alone, and one URL on both sides."""
    folder = tmp_path_factory.mktemp("tagged")
    for language in "en", "de":
        lines = lines_of(sample / f"data/train.{language}")[:1200]
        if language == "en":
            lines[::4] = [f"<up> {line}" for line in lines[::4]]
        lines[1::4] = [f"{line} www.seen.org" for line in lines[1::4]]
        (folder / f"train.{language}").write_text("\n".join(lines) + "\n")
    overrides = SETTINGS | {"splits.valid": None, "splits.test": None, "steps.clean": None}
    if request.param == "sentencepiece":
        overrides |= {"steps.tokenize": None, "steps.truecase": None}
        overrides["steps.bpe"] = {"do": "sentencepiece", "size": 500}
    return preproc.train(
        sample / "recipe.toml", data=folder, workdir=folder / "work", overrides=overrides
    )


def test_protected_text_comes_through_whether_or_not_training_saw_it(tagged):
    translator = preproc.Translator(tagged)
    lines = {
        f"The girl needs a book. {URL}": [URL],
        f"{URL} The girl needs an iPhone X, @anna.": [URL, "iPhone X", "@anna"],
        "The <b>girl</b> needs www.seen.org and www.seen.org": [
            "<b>",
            "</b>",
            *["www.seen.org"] * 2,
        ],
        "Девочка 看 www.пример.рф " * 90: ["www.пример.рф"] * 90,
    }
    for (line, matches), hypotheses in zip(
        lines.items(), translator.nbest([*lines], 2), strict=True
    ):
        for text in (each.text for each in hypotheses):
            assert all(text.count(match) >= matches.count(match) for match in matches), text
            assert ("seen.org" in text) <= ("seen.org" in line) or "пример" in line, text
    assert URL not in preproc.Translator(tagged, copy=False).translate(next(iter(lines)))


def test_an_unseen_url_takes_the_place_of_a_learned_one(tagged):
    translator = preproc.Translator(tagged)
    seen = translator.translate("The girl needs a book. www.seen.org")
    assert " www.seen.org" in seen
    assert translator.translate(f"The girl needs a book. {URL}") == seen.replace(
        "www.seen.org", URL
    )


def test_the_sentence_after_a_url_without_a_space_is_translated(tagged):
    text = preproc.Translator(tagged).translate("https://example.com是我们的网站，欢迎。")
    assert text.startswith("https://example.com") and "网站" not in text


def test_markup_leaves_the_words_as_they_were(tagged):
    plain, marked = preproc.Translator(tagged).translate(
        ["The girl needs a book.", "<b>The girl</b> needs a book."]
    )
    assert marked.startswith("<b>") and marked.replace("<b>", "").replace("</b>", "") == plain


def test_a_tag_is_not_copied_nor_by_a_model_that_has_no_list_of_them(tagged, tmp_path):
    older = shutil.copytree(tagged, tmp_path / "older")
    description = json.loads((older / "model.json").read_bytes())
    assert description.pop("tags") == ["<up>"]
    (older / "model.json").write_text(json.dumps(description))
    for model in tagged, older:
        text = preproc.Translator(model).translate(f"<up> The girl needs a book. {URL}")
        assert "<up>" not in text and URL in text


def test_a_line_without_letters_is_passed_on(run, tagged):
    lines = ["12:30 – 14:00", "  ***\t", "١٢٣؟", "👍", URL, "", "The girl needs a book."]
    Path("input").write_text("\n".join(lines) + "\n")
    *passed, translated = run("translate", tagged, "input").out.split("\n")[:-1]
    assert passed == lines[:-1] and translated != lines[-1]
    assert run("translate", tagged, "input", "--no-copy").out.split("\n")[0] != lines[0]
    assert preproc.Translator(tagged).translate(["<up> 12:30", "<up> "]) == ["12:30", ""]
    rows = run("translate", tagged, "input", "--nbest", 2).out.split("\n")
    assert rows[:2] == [f"1\t0.0000\t{lines[0]}"] * 2


def test_a_model_of_digits_still_translates_them(tmp_path):
    (tmp_path / "train.in").write_text("1 2\n" * 50)
    (tmp_path / "train.out").write_text("3 4 5\n" * 50)
    recipe = {
        "languages": ["in", "out"],
        "splits": {"train": "train.{lang}"},
        "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "feed_forward": 16},
        "train": {"epochs": 40, "learning_rate": 0.03, "warmup_updates": 1, "validate_every": 99},
    }
    model = preproc.train(recipe, data=tmp_path, workdir=tmp_path / "work")
    assert preproc.Translator(model).translate("1 2") == "3 4 5"
