"""`preproc parse`, with the real spaCy models. The English one is required."""

import gzip
import importlib.util
import json
import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest

from preproc.errors import PreprocError
from preproc.parsers.spacy_model import LANGUAGES, SpacyModel
from preproc.text.syntax.sentences import MAX_WORDS, parse_lines
from preproc.text.syntax.trees import read_tree

CAT = "The sleepy cat closed its eyes ."
CAT_TREE = (
    "(ROOT (S (NP (DT The) (JJ sleepy) (NN cat))"
    " (VP (VBD closed) (NP (PRP$ its) (NNS eyes))) (. .)))"
)
ODD_LINES = [
    ".",
    "( ( ) :-) f(x) ) )",
    "&quot; R &amp; D &#91; 1 &#93; &quot; , well @-@ known - - -",
    "’ s don ’ t l ’ ’ t ’ s",
    "One sentence . Another one ! And a third ?",
    "a\0b \U0001f600 中文 ​ " + "x" * 5000,
    " , ".join(["cats"] * (MAX_WORDS // 2)),
]


def require_model(language):
    if language != "en" and not importlib.util.find_spec(model := LANGUAGES[language].model):
        pytest.skip(f"the spaCy model {model} is not installed")


def assert_words_kept(lines, trees):
    """Read with a regular expression, so that the tree reader's leniency hides nothing."""
    for line, tree in zip(lines, trees, strict=True):
        words = line.replace("(", "-LRB-").replace(")", "-RRB-").split()
        assert re.findall(r"\([^() ]+ ([^() ]+)\)", tree) == words
        assert str(read_tree(tree)) == tree


def lines_of(text):
    return text.decode().split("\n")[:-1]


@pytest.fixture(scope="module")
def english():
    return SpacyModel.find("en").load()


def test_pieces_escapes_empty_and_long_lines(cli):
    lines = [CAT.replace("sleepy", "sle@@ epy"), "", "I don &apos;t know .", "a " * (MAX_WORDS + 1)]
    done = cli("parse", "-l", "en", stdin="\n".join(lines))
    assert lines_of(done.stdout) == [
        CAT_TREE,
        "",
        "(ROOT (S (NP (PRP I)) (VP (VBP don) (RB &apos;t) (VP (VB know))) (. .)))",
        "(ROOT (X" + " (XX a)" * (MAX_WORDS + 1) + "))",
    ]
    assert b"1 of 3 sentences got a flat tree: 1 too long" in done.stderr


def test_odd_lines_keep_their_words(english):
    counts = Counter()
    assert_words_kept(ODD_LINES, parse_lines(english, ODD_LINES, counts))
    assert counts == Counter(sentences=len(ODD_LINES))


@pytest.mark.parametrize(
    ("language", "line", "expected"),
    [
        (
            "de",
            "Ein Mann schläft auf einem Sofa .",
            "(ROOT (S (NP (ART Ein) (NN Mann))"
            " (VP (VVFIN schläft) (PP (APPR auf) (NP (ART einem) (NN Sofa)))) ($. .)))",
        ),
        (
            "fr",
            "Un homme travaille dans l ’ usine .",
            "(ROOT (S (NP (DET Un) (NOUN homme)) (VP (VERB travaille)"
            " (PP (ADP dans) (NP (DET l) (DET ’) (NOUN usine)))) (PUNCT .)))",
        ),
    ],
)
def test_other_languages_get_penn_phrases(language, line, expected):
    require_model(language)
    trees = parse_lines(SpacyModel.find(language).load(), [line, *ODD_LINES], Counter())
    assert trees[0] == expected
    assert_words_kept(ODD_LINES, trees[1:])


@pytest.mark.parametrize("language", ["en", "de"])
def test_real_text_keeps_every_token_for_any_worker_count(cli, data, tmp_path, language):
    require_model(language)
    captions = cli("tokenize", data / f"multi30k/raw/val.{language}.gz").stdout
    news = gzip.decompress((data / f"ntrex/perl/news.tok.{language}.gz").read_bytes())
    lines = lines_of(captions + news)[::4]
    (tmp_path / f"text.{language}").write_bytes("".join(f"{line}\n" for line in lines).encode())

    done = cli("parse", f"text.{language}", "-j", 2)
    trees = lines_of(done.stdout)
    assert len(trees) == 753
    assert_words_kept(lines, trees)
    assert b"flat tree" not in done.stderr

    # Every fifth line, so that each sentence also has other neighbours in its batch.
    alone = cli("parse", "-l", language, "-j", 1, "--chunk-size", 999, stdin="\n".join(lines[::5]))
    assert lines_of(alone.stdout) == trees[::5]


def test_a_command_runs_in_the_pool_and_its_crash_leaves_no_output(cli, tmp_path):
    program = "for line in open(0): print(f'(S1 (N{int(line)} {line.strip()}))')"
    arguments = ["--command", shlex.join([sys.executable, "-S", "-c", program])]
    arguments += ["in", "-o", "out", "-j", 2, "--chunk-size", 100]
    text = "".join(f"{number}\n" for number in range(100))
    (tmp_path / "in").write_text(f"{text}word\n")
    assert b"exit status 1" in cli("parse", *arguments, status=1).stderr
    assert not (tmp_path / "out").exists()
    (tmp_path / "in").write_text(text)
    cli("parse", *arguments)
    assert (tmp_path / "out").read_text() == "".join(f"(ROOT (N{n} {n}))\n" for n in range(100))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--model", "en_absent_sm"], 1, "python -m spacy download en_absent_sm"),
        (["--model", "no/such"], 1, "no such folder"),
        (["--model", "."], 1, "not a spaCy model"),
        (["-l", "fi"], 1, "knows en, de, fr, but not fi"),
        (["-l", "de", "--model", "en_core_web_sm"], 1, "a model for en"),
        (["--model", "a", "--command", "cat"], 2, "not both"),
        (["--command", "sleep 100", "--timeout", 0.2], 1, "timed out"),
    ],
)
def test_errors(cli, arguments, status, message):
    assert message in cli("parse", *arguments, stdin=CAT, status=status).stderr.decode()


def test_a_broken_model_is_a_clear_error(tmp_path):
    (tmp_path / "meta.json").write_text(json.dumps({"lang": "en", "name": "x", "version": "1"}))
    (tmp_path / "config.cfg").write_text("nonsense")
    with pytest.raises(PreprocError, match="cannot load the spaCy model"):
        SpacyModel.find("en", str(tmp_path)).load()


def test_finding_a_model_imports_no_spacy_and_loading_it_no_torch():
    program = f"""
import sys
from preproc.stages.parse import parse_stage
stage = parse_stage("en", model={SpacyModel.find("en").folder!r})
print("spacy" in sys.modules)
stage.load()
print("spacy" in sys.modules, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\nTrue False\n"
