import random
import signal
import threading

import pytest
import sentencepiece

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.stages import units
from preproc.steps.context import LearningInput, StepContext
from preproc.steps.lines.sentencepiece import Sentencepiece
from preproc.steps.protected import Protected
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.protection.shield import Shield
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec
from tests.engines import both_engines, by_reference
from tests.processes import wait_until

CONTEXT = StepContext(label="sp", languages=("en",), protected=Protected())


@pytest.fixture
def corpus(tmp_path):
    choose = random.Random(1).choices
    words = ["".join(choose("abcdeé", k=5)) for _ in range(200)]
    path = tmp_path / "text"
    path.write_text("".join(" ".join(choose(words, k=8)) + "\n" for _ in range(400)))
    return path


def learn(path, size, jobs=None, **keys):
    (model,) = Sentencepiece(size=size, byte_fallback=False, **keys).resources(CONTEXT)
    return model.make(LearningInput([path], RunOptions(jobs), None, {}))


def apply(transform, text):
    return transform(text.encode(), 0).decode()


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
def test_pieces_are_the_librarys_and_can_be_undone(corpus, algorithm):
    model = learn(corpus, 60, algorithm=algorithm)
    text = corpus.read_text() + "\nunseen 中 characters\n"
    pieces = apply(EncoderSpec(model).load(), text)
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    assert library.vocab_size() == 60
    assert [line.split() for line in pieces.split("\n")] == library.encode(
        text.split("\n"), out_type=str
    )
    assert apply(DecoderSpec(model).load(), pieces) == text


@pytest.mark.parametrize("sample", [0, 150])
def test_learning_is_deterministic(corpus, sample):
    models = {learn(corpus, 60, sample=sample, jobs=jobs) for jobs in (1, 2, 2)}
    assert len(models) == 1


def test_ctrl_c_does_not_wait_for_the_library(corpus, monkeypatch):
    interrupted, waited = threading.Event(), []

    def read_lines(path, reading):
        yield from path.read_text().splitlines()
        waited.append(threading.current_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        waited.append(interrupted.wait(60))

    monkeypatch.setattr(units, "read_lines", read_lines)
    with pytest.raises(KeyboardInterrupt):
        by_reference(learn)(corpus, 60)
    interrupted.set()
    wait_until(lambda: waited[0] not in threading.enumerate())
    assert waited[1:] == [True]


def test_terms_and_patterns_stay_whole(corpus):
    model = learn(corpus, 60, coverage=1, symbols=("a,b", "New York", PLACEHOLDER))
    pieces = apply(Shield(EncoderSpec(model).load(), ("#[0-9]+",)), "abc a,b New York #12\n")
    assert {"a,b", "New▁York", "#12"} <= set(pieces.split())
    assert apply(DecoderSpec(model).load(), pieces) == "abc a,b New York #12\n"


@pytest.mark.parametrize(
    ("text", "size", "message"),
    [
        (b"", 60, "no text to learn from"),
        (b"\n \n", 60, "no text to learn from"),
        (b"ab ba\n", 600, r"^steps.sp.size is 600, but this text gives at most \d+ pieces"),
        (
            b"abcdef\n",
            5,
            "^steps.sp.size is 5, but this text needs at least 10 pieces .*steps.sp.coverage",
        ),
        (b"ab\nab\xff\n", 60, "text, line 2: not valid UTF-8"),
    ],
)
@both_engines
def test_failures_are_one_clear_line(tmp_path, text, size, message):
    (tmp_path / "text").write_bytes(text)
    with pytest.raises(PreprocError, match=message):
        learn(tmp_path / "text", size)


@pytest.mark.parametrize("content", [b"", b"<unk>\t0\n<s>\t0\n"])
def test_another_file_is_no_model(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(PreprocError, match="model is not a SentencePiece model"):
        Sentencepiece(model=tmp_path / "model").resources(CONTEXT)
