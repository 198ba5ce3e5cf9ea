"""A kind of subword step that nothing in the package knows, with T5's special ids."""

import json
import sys
from pathlib import Path

import pytest

from preproc.dataset.indexed import IndexedDataset
from preproc.errors import PreprocError
from preproc.nmt.store.model_folder import ModelFolder
from preproc.steps import registry
from preproc.steps.context import Resource
from preproc.steps.interfaces.subword import SubwordStep
from preproc.text.lines import each_line
from preproc.text.vocabulary.dictionary import Dictionary, SpecialIds
from preproc.workdir import WorkFolder

T5_IDS = SpecialIds(pad=0, eos=1, unk=2)


class Spell(SubwordStep, frozen=True, kw_only=True, tag="spell"):
    """`да нет` becomes `д ##а н ##е ##т`."""

    # A subword that is written as [UNK].
    lacks: str = ""

    def resources(self, context):
        def learn(text):
            letters = {*b"".join(word for word, _ in text.word_counts().items()).decode()}
            subwords = [mark + letter for letter in sorted(letters) for mark in ("", "##")]
            return "\n".join(["[PAD]", "[SEP]", "[UNK]", *subwords]).encode()

        return [Resource("vocab", learn, ["train"], joint=True, counts_words=True)]

    def transform(self, context):
        def spell(line):
            subwords = " ".join(" ##".join(word) for word in line.split(" ")).split(" ")
            return " ".join("[UNK]" if subword == self.lacks else subword for subword in subwords)

        return each_line(spell)

    def inverse(self, context):
        return each_line(lambda line: line.replace(" ##", ""))

    def dictionary(self, context, counts):
        return Dictionary.with_ids(context.files["vocab"].decode().split("\n"), T5_IDS, counts)

    def unknown_among(self, context, subwords):
        return ["[UNK]"]


class ProtectingSpell(Spell, frozen=True, kw_only=True, tag="spell"):
    handles_protection = True

    def transform(self, context):
        return context.shield(super().transform(context))


PAIRS = {
    "yes": "да",
    "no": "нет",
    "he is at home": "он уже дома",
    "my cat": "мой кот",
    "we are not there yet": "мы еще не там",
}
# A stand-in for a parser, which makes one phrase of each line.
PARSER = r"sed -E 's/([^ ]+)/(NN \1)/g; s/.*/(ROOT (NP &))/'"
RECIPE = """
languages = ["en", "ru"]
keep_overlap = true
splits = { train = "train.{lang}", valid = "valid.{lang}", test = "valid.{lang}" }
steps = [{ do = "spell" }]
binarize = { ids = "spell", joined_dictionary = true }
train = { epochs = 3, batch_tokens = 160, learning_rate = 0.01, warmup_updates = 10 }

[model]
encoder_layers = 1
decoder_layers = 1
width = 32
feed_forward = 64
heads = 2
dropout = 0.0
"""


@pytest.fixture(autouse=True)
def project(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "preproc.steps.lines.spell", sys.modules[__name__])
    for kinds in registry.KINDS, registry.STORED_KINDS:
        monkeypatch.setitem(kinds, "spell", "lines.spell.Spell")
    for language, lines in ("en", PAIRS), ("ru", PAIRS.values()):
        text = "".join(f"{line}\n" for line in lines)
        (tmp_path / f"train.{language}").write_text(text * 130)
        (tmp_path / f"valid.{language}").write_text(text)
    (tmp_path / "recipe.toml").write_text(RECIPE)


def translations(run, *options):
    return run("translate", "work/model", "valid.en", *options).out.splitlines()


def test_a_model_learns_and_decodes_with_the_steps_special_ids(run):
    run("train", "recipe.toml", "-j", 1)
    vocabulary = Path("work/preprocessing/spell.vocab").read_text().split("\n")
    stored = IndexedDataset(WorkFolder.load("work").prefix("test", "ru"))[0]
    assert [vocabulary[number] for number in stored] == ["д", "##а", "[SEP]"]
    target = ModelFolder.open("work/model").target
    assert target.dictionary.tokens[: len(vocabulary)] == [
        "<pad>",
        "</s>",
        "<unk>",
        *vocabulary[3:],
    ]
    assert target.encode(["д€"]) == [[vocabulary.index("д"), T5_IDS.unk, T5_IDS.eos]]

    for options in ("--beam", 1), ("--beam", 3):
        assert translations(run, *options) == [*PAIRS.values()]

    log = run("export", "work/model", "--format", "ctranslate2", "-o", "ct2").err
    assert "8 of 8 greedy translations are the same" in log
    with pytest.raises(PreprocError, match="need fairseq's special ids"):
        run("export", "work/model", "--format", "huggingface", "-o", "hf")


def test_synst_gets_whole_words_and_their_sizes_from_the_step(run):
    parse = f'{{ do = "parse", languages = ["ru"], command = {json.dumps(PARSER)} }}'
    steps = f'steps=[{{ do = "spell" }}, {parse}, {{ do = "spans", languages = ["ru"], span = 9 }}]'
    run("train", "recipe.toml", "-j", 1, "--set", steps, "--set", "model.architecture=synst")
    spans = WorkFolder.load("work").text("test", "ru_spans").read_text().splitlines()
    assert spans[:3] == ["<NP2>", "<NP3>", "<NP9>"]
    assert translations(run)[:2] == ["да", "нет"]


def test_a_model_is_fine_tuned_on_new_letters(run):
    run("train", "recipe.toml", "-j", 1, "--set", "train.max_updates=1")
    Path("train.ru").write_text(Path("train.ru").read_text().replace("нет", "ні"))
    tuning = "--set", "train.init_from=work/model", "--set", "train.max_updates=1"
    run("train", "recipe.toml", "-j", 1, "--workdir", "tuned", *tuning)
    old, new = (ModelFolder.open(f"{work}/model").target for work in ("work", "tuned"))
    assert new.dictionary.special_ids == T5_IDS
    assert new.dictionary.tokens[: len(old.dictionary)] == old.dictionary.tokens
    assert [side.to_text(side.encode(["ні"])) for side in (old, new)] == [["н <unk>"], ["ні"]]


def test_subwords_are_joined_by_the_step_where_there_is_no_raw_text(run):
    run("train", "recipe.toml", "-j", 1, "--set", "train.max_updates=1")
    target = ModelFolder.open("work/model").without_steps().target
    assert target.to_text(target.encode(["д ##а"])) == ["да"]


def test_a_tab_among_counted_subwords_keeps_its_id(run):
    Path("train.ru").write_text(Path("train.ru").read_text().replace("нет", "н\tт"))
    run("run", "recipe.toml", "-j", 1, "--set", "binarize.ids=counted")
    assert "##\t" in Dictionary.parse(Path("work/data-bin/dict.ru.txt").read_bytes()).ids


@pytest.mark.parametrize("ids", ["spell", "counted"])
def test_the_report_counts_the_steps_unknown_token_once_with_or_without_an_id(run, ids):
    run("run", "recipe.toml", "-j", 1, "--set=steps.spell.lacks=д", f"--set=binarize.ids={ids}")
    dictionary = Dictionary.parse(Path("work/data-bin/dict.ru.txt").read_bytes())
    assert ("[UNK]" in dictionary.ids) == (ids == "counted")
    sides = json.loads(Path("work/report.json").read_text())["splits"]["test"]["sides"]
    assert [sides[language]["unknown"] for language in ("en", "ru")] == [0, 2]


def test_a_shielded_step_keeps_protected_text_in_one_piece(run, monkeypatch):
    monkeypatch.setitem(registry.STORED_KINDS, "spell", "lines.spell.ProtectingSpell")
    run("run", "recipe.toml", "-j", 1, "--set=binarize.ids=counted", '--set=protect.terms=["кот"]')
    pipeline = WorkFolder.load("work").pipeline()
    assert pipeline.encode(["мой кот"], "ru") == ["м ##о ##й кот"]
    assert pipeline.decode(["м ##о ##й кот"], "ru") == ["мой кот"]
    assert "кот" in Dictionary.parse(Path("work/data-bin/dict.ru.txt").read_bytes()).ids


def test_checks_for_other_files_than_the_steps_are_refused_before_any_work(run, monkeypatch):
    monkeypatch.setattr(Spell, "file_checks", lambda self: {"words": bytes.decode})
    with pytest.raises(ValueError, match=r"\['vocab'\], but its `file_checks`"):
        run("run", "recipe.toml", "-j", 1)
    assert not Path("work/text").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["binarize.ids=counted", 'protect.terms=["cat"]'], "cannot keep protected text"),
        (["train.bpe_dropout=0.1"], "bpe_dropout needs a bpe step"),
        (["binarize.ids=bpe", 'steps=[{ do = "bpe" }]'], "a bpe step has no ids of its own"),
        (["binarize.ids=bpe"], "needs a bpe step for en that makes subwords"),
        (["binarize.ids=spel"], "unknown ids 'spel'; did you mean 'spell'"),
        (["binarize.ids=countd"], "unknown ids 'countd'; did you mean 'counted'"),
    ],
)
def test_what_a_step_does_not_offer_is_refused(run, settings, message):
    with pytest.raises(PreprocError, match=message):
        run("train", "recipe.toml", "-j", 1, *(f"--set={setting}" for setting in settings))
