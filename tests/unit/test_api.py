import pickle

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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: preproc.Tokenizer()("a\nb"), "holds an LF"),
        (lambda: preproc.Tokenizer()("\udcff"), "surrogate"),
        (lambda: preproc.Tokenizer(dialect="x"), "unknown dialect"),
        (lambda: preproc.Tokenizer(engine="x"), "unknown engine"),
        (lambda: preproc.Tokenizer(protected_patterns=["("]), "no regular expression"),
        (lambda: preproc.BPE("missing"), "cannot read missing"),
    ],
)
def test_errors(call, message):
    with pytest.raises(preproc.PreprocError, match=message):
        call()


def test_one_string_is_not_taken_for_its_characters():
    with pytest.raises(TypeError, match="list of strings"):
        preproc.Tokenizer().lines("ab")
