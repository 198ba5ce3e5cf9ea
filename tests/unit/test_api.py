import pickle

import numpy as np
import pytest

import preproc


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_text_to_subwords(tmp_path, engine):
    tokenize = preproc.Tokenizer("EN", aggressive_dash_splits=True, engine=engine)
    assert tokenize("Isn't it well-known?\r\n") == "Isn &apos;t it well @-@ known ?"
    assert tokenize.lines(iter(["a,b\n", ""])) == ["a , b", ""]
    assert tokenize.lines([]) == []

    (tmp_path / "text").write_text("walked talked\n")
    preproc.learn_bpe(tmp_path / "text", tmp_path / "codes", 10, engine=engine)
    segment = pickle.loads(pickle.dumps(preproc.BPE(tmp_path / "codes", engine=engine)))
    assert segment("stalked") == "s@@ t@@ alked"


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_text_to_sentences(engine):
    split = pickle.loads(pickle.dumps(preproc.SentenceSplitter("German", engine=engine)))
    assert split(np.str_("Am 3. Mai. Ja.")) == ["Am 3. Mai.", "Ja."]
    assert split("Titel\n\nEin\nSatz.\n") == ["Titel", "Ein\nSatz."]
    assert split(" ") == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: preproc.Tokenizer()("a\nb"), "holds an LF"),
        (lambda: preproc.Tokenizer()("\udcff"), "surrogate"),
        (lambda: preproc.Tokenizer(dialect="x"), "unknown dialect"),
        (lambda: preproc.Tokenizer(engine="x"), "unknown engine"),
        (lambda: preproc.Tokenizer(protected_patterns=["("]), "no regular expression"),
        (lambda: preproc.BPE("missing"), "cannot read missing"),
        (lambda: preproc.BPE(None), "codes must be a string or a path, not None"),
        (lambda: preproc.BPE("a\0"), "codes holds a NUL"),
        (lambda: preproc.Tokenizer(5), "language must be a string, not 5"),
        (lambda: preproc.Tokenizer(escape="no"), "escape must be True or False"),
        (lambda: preproc.Tokenizer(escpe=False), "Tokenizer: .*unexpected keyword .*'escpe'"),
        (lambda: preproc.Tokenizer(protected_patterns="a"), "must be a list of strings, not 'a'"),
        (lambda: preproc.Tokenizer()(b"a"), "line must be a string, not b'a'"),
        (lambda: preproc.SentenceSplitter()(["a"]), "text must be a string"),
        (lambda: preproc.Tokenizer().lines("ab"), "lines must be a list of strings"),
        (lambda: preproc.Tokenizer().lines(iter(["a", None])), "each of lines must be a string"),
        (lambda: preproc.learn_bpe("a", "b", "300"), "symbols must be a whole number"),
        (lambda: preproc.run_recipe([]), "path must be a string or a path or a dict"),
        (lambda: preproc.run_recipe("r", overrides="a=1"), "overrides must be a dict or a list"),
        (lambda: preproc.run_recipe({"languages": object()}), "the recipe: languages: expected"),
        (lambda: preproc.run_recipe({5: 1}), "the recipe: unknown key '5'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(preproc.PreprocError, match=message):
        call()


def test_one_string_is_not_taken_for_its_characters():
    with pytest.raises(TypeError, match="list of strings"):
        preproc.Tokenizer().lines("ab")


def test_what_python_takes_for_a_type_is_taken(tmp_path):
    (tmp_path / "text").write_text("walked talked\n")
    preproc.learn_bpe(iter([tmp_path / "text"]), bytes(tmp_path / "codes"), 1e1, jobs=np.int64(-1))
    assert preproc.BPE(tmp_path / "codes", glossaries=iter(["st"]))("stalked") == "st@@ alked"
    assert preproc.Tokenizer(escape=0).lines(np.array(["a&b"])) == ["a & b"]
