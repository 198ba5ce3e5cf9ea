"""Recasing by a dictionary's counts, with whole words, SentencePiece and a truecaser."""

import io
import re
from collections import Counter
from functools import cache
from itertools import chain, product

import pytest
import sentencepiece

from preproc.portable.casing import spellings
from preproc.portable.casing.letters import upper
from preproc.portable.casing.recaser import Recaser
from tests.unit.portable.models import always, translate

MARK = "\U000f0000"
ENGLISH = [
    f"{start} {noun} {verb} {place}."
    for start, noun, verb, place in product(
        ["The", "A", "My friend's"],
        ["dog", "cat", "old teacher", "child with the iPhone"],
        ["sleeps", "runs", "does not work", "can help"],
        ["in the garden", "in New York", "in the USA", "at NASA", "in the west", "with Tom"],
    )
]


def words(texts):
    return [re.findall(r"\w+|\S", text) for text in texts]


@cache
def pieces(lines):
    model = io.BytesIO()
    options = {"vocab_size": 200, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, model_type="bpe", **options
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return lambda texts: processor.encode(list(texts), out_type=str)


def recaser(lines=ENGLISH, source="en", target="de", segment=words):
    return Recaser(Counter(chain(*segment(lines))), segment, source, target)


@pytest.fixture(params=["words", "pieces"])
def english(request):
    return recaser(segment=words if request.param == "words" else pieces(tuple(ENGLISH)))


def texts(recaser, sentences):
    return [recased.text for recased in recaser.recase(sentences)]


def headline(line):
    return re.sub(r"(?<= )(?!(?:in|the|at|with) )[a-z](?![A-Z])", lambda m: m[0].upper(), line)


@pytest.mark.parametrize("change", [str.upper, str.title, headline, str])
def test_a_sentence_is_written_as_in_training(english, change):
    assert texts(english, [*map(change, ENGLISH)]) == ENGLISH


@pytest.mark.parametrize(
    "line",
    [
        *("NASA", "OK", "PDF", "HTTPS", "USA, UK, EU", "A", "", "12:30", MARK, "MP3"),
        *("New York", "Angela Merkel", "Kanye West", "The dog runs to NASA", "The CAT scan"),
        *("这是 NASA 的 DOG", "NOT DOG を見る", "قال THE DOG", "ძაღლი დარბის"),
        "How old is the Garden Teacher?",
    ],
)
def test_what_is_left_alone(english, line):
    (recased,) = english.recase([line])
    assert (recased.text, recased.restore("ein iPhone")) == (line, "ein iPhone")


@pytest.mark.parametrize(
    ("line", "read", "written", "output"),
    [
        ("HELP!", "help!", "Hilfe!", "HILFE!"),
        (f"THE {MARK} RUNS", f"The {MARK} runs", f"Der {MARK} läuft", f"DER {MARK} LÄUFT"),
        ("THE DOG RUNS 5 km", "The dog runs 5 km", "5 km Straße", "5 km STRASSE"),
        ("THE PDF SLEEPS. THE CAT RUNS.", "The PDF sleeps. The cat runs.", "5 µm", "5 µM"),
        ("The Dog Runs", "The dog runs", "das iPhone der USA geht's", "Das iPhone Der USA Geht's"),
        ("A Dog in the Garden", "A dog in the garden", "wer im Hof ist", "Wer im Hof Ist"),
        ("A Dog without the Cat", "A dog without the cat", "er ist da", "Er ist Da"),
        ("The Cat-teacher Runs", "The cat-teacher runs", "er ist da", "Er Ist Da"),
        ("The dog does NOT work.", "The dog does not work.", "Er geht.", "Er geht."),
        ("THE DOG does not work at NASA.", "The dog does not work at NASA.", "Nein", "Nein"),
    ],
)
def test_the_case_is_given_back(english, line, read, written, output):
    (recased,) = english.recase([line])
    assert (recased.text, recased.restore(written)) == (read, output)


@pytest.mark.parametrize("trained", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("change", [str.upper, str.title])
def test_training_text_in_one_case(trained, change):
    lines = [line for line in ENGLISH if "'" not in line]
    assert texts(recaser([*map(trained, lines)]), [*map(change, lines)]) == [*map(trained, lines)]


def test_a_model_that_knows_headlines_reads_them():
    (recased,) = recaser([*ENGLISH, *map(headline, ENGLISH)]).recase(["The Dog Runs"])
    assert (recased.text, recased.restore("Der Hund rennt")) == ("The Dog Runs", "Der Hund rennt")


def test_a_few_lines_of_training_are_enough():
    lines = [f"{verb} the {noun}." for verb in ("Open", "Save") for noun in ("file", "tab")] * 9
    sentences = ["Open the File", "Save File", "OPEN THE TAB. Save the file."]
    expected = ["Open the file", "Save file", "Open the tab. Save the file."]
    assert texts(recaser(lines), sentences) == expected


def test_only_acronyms_that_training_lacks_are_unknown(english):
    lines = ["PDF", "OK.", "HTTPS, FTP", "NASA", "USA, PDF", "DOG", "Z", "The PDF"]
    unknown = [one.text for one in english.recase(lines) if one.is_unknown_acronym]
    assert unknown == lines[:3]
    assert not recaser([*map(str.upper, ENGLISH)]).recase(["BAT"])[0].is_unknown_acronym


def test_an_unknown_acronym_is_passed_on_unless_it_is_a_term():
    options = {"known": ["run", "USA"], "profile": {"lowercases": False}}
    lines = ["PDF", "USA", "Run! OK.", "UN"]
    results = translate(lines, always("Los!"), glossary=[("UN", "UNO")], **options)
    assert results == ["PDF", "Los!", "Los! OK.", "UNO"]


def test_an_unknown_acronym_stays_in_capitals():
    assert texts(recaser(ENGLISH * 10), ["THE DOG RUNS IN THE UK"]) == ["The dog runs in the UK"]


def test_french_gains_no_accent_that_it_may_not_have_lost():
    french = recaser(["Il a été à Paris, à Lyon et à Nice"] * 30, "fr")
    assert texts(french, ["IL A ÉTÉ À NICE"]) == ["Il a été à Nice"]


def test_steps_that_change_case_do_not_hide_capitals():
    usual = {word.lower(): word for word in chain(*words(ENGLISH))} | {"new": "new"}

    def truecased(lines):
        return [[usual.get(word.lower(), word) for word in line] for line in words(lines)]

    results = recaser(segment=truecased).recase(["THE DOG RUNS", "The Dog Runs"])
    assert [recased.restore("er rennt") for recased in results] == ["ER RENNT", "Er Rennt"]


@pytest.mark.parametrize(
    ("language", "line", "capitals"),
    [
        ("de", "Die Katze muss auf die große Straße", "DIE KATZE MUSS AUF DIE GROSSE STRASSE"),
        ("de", "Große Grüße", "GROßE GRÜßE"),
        ("tr", "İki kırmızı kedi ılık", "İKİ KIRMIZI KEDİ ILIK"),
        ("el", "Ο σκύλος τρέχει στους δρόμους", "Ο ΣΚΥΛΟΣ ΤΡΕΧΕΙ ΣΤΟΥΣ ΔΡΟΜΟΥΣ"),
        ("fr", "Le garçon a été en l'Europe", "LE GARCON A ETE EN L'EUROPE"),
        ("nl", "IJs smelt in IJsland", "IJS SMELT IN IJSLAND"),
        ("ru", "Кошка живёт в Москве", "КОШКА ЖИВЁТ В МОСКВЕ"),
        ("ka", "ძაღლი დარბის", "ძაღლი დარბის".upper()),
    ],
)
def test_each_language_reads_its_capitals(language, line, capitals):
    assert texts(recaser([line] * 30, language), [capitals]) == [line]


def test_german_nouns_make_no_title():
    german = recaser(["Die Katze kommt morgen", "Am Morgen ist die Katze da"] * 30, "de", "en")
    results = german.recase(["Die Katze", "Am Morgen", "Die Katze Kommt."])
    assert [recased.restore("a cat") for recased in results] == ["a cat", "a cat", "A Cat"]


@pytest.mark.parametrize(
    ("language", "written", "capitals", "title"),
    [
        ("tr", "iki ılık", "İKİ ILIK", "İki Ilık"),
        ("el", "ο σκύλος ή η γάτα", "Ο ΣΚΥΛΟΣ Ή Η ΓΑΤΑ", "Ο Σκύλος Ή Η Γάτα"),
        ("nl", "het ijs", "HET IJS", "Het IJs"),
        ("ka", "ძაღლი დარბის", "ძაღლი დარბის", "ძაღლი დარბის"),
        ("zh", "狗在跑。", "狗在跑。", "狗在跑。"),
    ],
)
def test_each_language_writes_its_capitals(language, written, capitals, title):
    results = recaser(target=language).recase(["THE DOG RUNS", "The Dog Runs"])
    assert [recased.restore(written) for recased in results] == [capitals, title]


def test_greek_capitals_keep_vowels_apart():
    assert upper("Μάιος, είναι, προϊόν, ταΐζω", "el") == "ΜΑΪΟΣ, ΕΙΝΑΙ, ΠΡΟΪΟΝ, ΤΑΪΖΩ"


def test_words_are_segmented_once_in_one_call_and_the_cache_is_bounded(monkeypatch):
    calls = []
    counts = Counter(chain(*words(ENGLISH)))
    english = Recaser(counts, lambda lines: calls.append(lines) or words(lines), "en", "de")
    monkeypatch.setattr(spellings, "CACHED_WORDS", 5)
    made = []
    for batch in ENGLISH, ["THE DOG", "A CAT"], ["THE CAT"], ["MY TEACHER RUNS"], ["THE CAT"]:
        english.recase(batch)
        made.append(len(calls))
    assert made == [0, 1, 1, 2, 3]
