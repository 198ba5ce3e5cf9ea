import pytest

from preproc.portable.matching.glossary import Glossary
from tests.unit.portable.models import always, by_table, translate

GLOSSARY = [
    ("dog", "Köter"),
    ("dog", "Töle"),
    ("hot dog", "Würstchen"),
    ("May", "Mai"),
    ("US", "USA"),
    ("寺", "temple"),
    ("서울", "Seoul"),
    ("cafe\u0301", "Café"),
    ("file", "fichier"),
    ("", "nothing"),
]


@pytest.mark.parametrize(
    ("sentence", "terms"),
    [
        ("Dog, DOG, hot dog, dogma, hotdog", ["Köter", "Köter", "Würstchen"]),
        ("It may be May, for us in the US", ["Mai", "USA"]),
        ("この寺は서울에서", ["temple", "Seoul"]),
        ("a café", ["Café"]),
    ],
)
def test_terms_are_whole_words_and_the_longest_wins(sentence, terms):
    assert [match.translation for match in Glossary(GLOSSARY, ("en", "de")).find(sentence)] == terms


@pytest.mark.parametrize(
    ("languages", "terms"),
    [
        (("en", "fr"), ["Chien", "chien", "câble USB"]),
        (("en", "de"), ["Chien", "Chien", "Câble USB"]),
        (("de", "fr"), ["Chien"]),
    ],
)
def test_a_glossary_that_capitalizes_every_term_matches_lower_case(languages, terms):
    pairs = [("Dog", "Chien"), ("USB Cable", "Câble USB"), ("Apple", "Apple"), ("US", "USA")]
    matches = Glossary(pairs, languages).find("Dog, dog, USB cable, apple, us")
    assert [match.translation for match in matches] == terms


def test_a_term_keeps_the_models_capital_where_the_source_has_no_case():
    assert translate("寺がある", always("Temple here"), glossary=GLOSSARY) == "Temple here"


@pytest.mark.parametrize("output", ["Des Köters Ball", "Der Ball vom Straßenköter"])
def test_a_term_that_the_model_used_stays_as_it_is(output):
    assert translate("The ball of the dog", always(output), glossary=GLOSSARY) == output


def test_a_hypothesis_with_the_term_is_preferred():
    beam = always(["Der Hund", "Der Köter"])
    assert translate("The dog", beam, glossary=GLOSSARY) == "Der Köter"


def test_the_term_replaces_the_models_own_word():
    model = by_table({"I see a dog": "Einen Hunde sehe ich", "dog": "Ein Hund."})
    result = translate("I see a dog", model, known=["dog", "Ein"], glossary=GLOSSARY)
    assert result == "Einen Köter sehe ich"


def test_a_guess_at_an_unknown_term_replaces_no_other_word():
    table = {"A man has a dog": "Ein Mann hat was", "dog": "Mann", "A man has a": "Ein Mann hat"}
    result = translate("A man has a dog", by_table(table), glossary=GLOSSARY)
    assert result == "Ein Mann hat Köter"


def test_a_term_alone_needs_no_model_and_starts_with_the_sources_capital():
    assert translate(["file", "File:"], always([]), glossary=GLOSSARY) == ["fichier", "Fichier:"]
