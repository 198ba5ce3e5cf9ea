"""The SentencePiece commands and class, with the library as their oracle."""

import hashlib
import http.server
import os
import pickle
import subprocess
import threading

import pytest
import sentencepiece

import preproc
from preproc.text.sentencepiece.model_file import parse_model
from tests.piece_models import learned
from tests.recipes import SAMPLE, lines_of

LINES = [*SAMPLE["train.de"].decode().splitlines()[:400], "", "他问：10³ ▁ ok"]
TEXT = "".join(f"{line}\n" for line in LINES)
MODEL = learned(LINES[:400], vocab_size=140)
LIBRARY = sentencepiece.SentencePieceProcessor(model_proto=MODEL)


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "text").write_text(TEXT)
    (tmp_path / "m.model").write_bytes(MODEL)


def written(lines):
    return "".join(" ".join(map(str, tokens)) + "\n" for tokens in lines).encode()


def test_learning_splitting_and_joining_lose_nothing(cli, tmp_path):
    (tmp_path / "saved").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-16"))
    cli("learn-sentencepiece", "saved", "-s", 500, "-o", "own.model", "--symbols", "<2de>", "in K")
    model = (tmp_path / "own.model").read_bytes()
    piped = cli(
        "learn-sentencepiece", "-s", 500, "-o", "-", "--symbols", "<2de>", "in K", stdin=TEXT
    )
    assert piped.stdout == model
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    listed = [line.split("\t") for line in lines_of(tmp_path / "own.vocab")]
    assert [piece for piece, _ in listed] == library.id_to_piece([*range(500)])
    assert listed[3:5] == [["<2de>", "0"], ["in▁K", "0"]]
    assert float(listed[-1][1]) == pytest.approx(library.get_score(499), rel=1e-5)
    for flags, kind in ([], str), (["--ids"], int):
        split = cli("sentencepiece", "-m", "own.model", "text", *flags).stdout
        assert split == written(library.encode(LINES, out_type=kind))
        joined = cli("sentencepiece", "-m", "own.model", "--undo", *flags, stdin=split)
        assert joined.stdout.decode() == TEXT


def test_a_draw_depends_on_the_seed_and_the_lines_number_alone(cli):
    def drawn(*flags):
        return cli("sentencepiece", "-m", "m.model", "text", "--alpha", 0.2, *flags).stdout

    assert drawn() == drawn("-j2", "--chunk-size", 900) == drawn("--engine", "reference")
    assert drawn() != drawn("--seed", 2)
    usual = written(LIBRARY.encode(LINES, out_type=str))
    assert drawn() != usual and drawn().replace(b" ", b"") == usual.replace(b" ", b"")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--model=m.model --output_format=piece --input=text", {"out_type": str}),
        ("-model m.model --output_format id text", {"out_type": int}),
        ("--model=m.model --extra_options=reverse:bos:eos:unk", {"out_type": str, "all": True}),
        ("--model=m.model --extra_options=reverse:bos:eos --output_format=id", {"all": True}),
    ],
)
def test_spm_encode_and_spm_decode(cli, flags, options):
    extras = dict.fromkeys(["reverse", "add_bos", "add_eos", "emit_unk_piece"], "all" in options)
    kind = options.get("out_type", int)
    wanted = LIBRARY.encode(LINES, out_type=kind, **extras)
    assert cli("spm_encode", *flags.split(), stdin=TEXT).stdout == written(wanted)
    form = f"--input_format={'id' if kind is int else 'piece'}"
    decoded = cli("spm_decode", "--model=m.model", form, stdin=written(wanted)).stdout
    assert decoded == written([LIBRARY.decode(tokens) if tokens else ""] for tokens in wanted)


def test_spm_encode_takes_several_inputs(cli):
    wanted = written(LIBRARY.encode(LINES * 2, out_type=str))
    assert cli("spm_encode", "--model=m.model", "text", "text").stdout == wanted


@pytest.mark.parametrize("kind", ["unigram", "bpe", "char", "word"])
def test_spm_train_has_the_librarys_defaults_and_flags(cli, tmp_path, kind):
    (tmp_path / "symbols").write_text("<sep> \r\n \r\n")
    flags = (
        f"--input=text,text --model_prefix=p -vocab_size 150 --model_type={kind} --pad_id 3 "
        "--noadd_dummy_prefix --split_digits --hard_vocab_limit false --num_threads=64 "
        '--control_symbols=<a>,",",<b> --user_defined_symbols_file=symbols --character_coverage=1 '
        "--train_extremely_large_corpus=true --max_sentence_length=9000"
    )
    cli("spm_train", *flags.split())
    model = parse_model((tmp_path / "p.model").read_bytes())
    reserved = ["<unk>", "<s>", "</s>", "<pad>", "<a>", ",", "<b>", "<sep>"]
    assert [entry.piece for entry in model.pieces[:8]] == reserved
    assert len(lines_of(tmp_path / "p.vocab")) == len(model.pieces)
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    assert trainer.ModelType.Name(trainer.model_type) == kind.upper()
    assert trainer.split_digits and not (trainer.byte_fallback or normalizer.add_dummy_prefix)
    assert (
        normalizer.precompiled_charsmap == parse_model(MODEL).normalizer_spec.precompiled_charsmap
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("spm_train --input=text --model_prefix=p --shrinking_factor=0.5", "--shrinking_factor"),
        ("spm_train --input=text --model_prefix=p --vocab_size=9999", "--vocab_size is 9999"),
        ("spm_train --input=text --model_prefix=p --bos_id=0", "<s> has the id"),
        ("spm_encode --model=m.model --vocabulary=v", "no flag --vocabulary"),
        ("spm_encode --model=m.model --output=out text text", "Several inputs go to stdout"),
        ("spm_train --input=text --model_prefix=p --use_all_vocab", "for word and char"),
        ("spm_encode --model=m.model --output_format=nbest_id", "--output_format"),
        ("spm_encode --model=m.model --output_format=sample_id", "--nbest_size=-1"),
        ("spm_decode --model=m.model --input_format=id text", "text, line 1: "),
        ("learn-sentencepiece text -s 99 -o p.model", "--size is 99, but this text needs at least"),
        ("learn-sentencepiece text -o p.model.gz", "compressed"),
        ("learn-sentencepiece text -o text", "text would be written over"),
        ("learn-sentencepiece text -o p.model --symbols <unk>", "--symbols cannot hold '<unk>'"),
        ("learn-sentencepiece -o p.model --symbols <de> text", "take the file text for a symbol"),
        ("sentencepiece -m text", "text is not a SentencePiece model"),
        ("sentencepiece -m m.model -o m.model", "m.model would be written over"),
        ("sentencepiece -m hf://owner/file", "hf://OWNER/REPOSITORY"),
    ],
)
def test_refusals_name_their_cause_and_write_nothing(cli, tmp_path, command, message):
    done = subprocess.run(
        ["preproc", *command.split()], cwd=tmp_path, input=b"", capture_output=True
    )
    assert done.returncode in (1, 2) and b"Traceback" not in done.stderr
    assert message in done.stderr.decode()
    assert sorted(os.listdir(tmp_path)) == ["m.model", "text"]


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_the_class(tmp_path, engine):
    split = pickle.loads(pickle.dumps(preproc.SentencePiece(tmp_path / "m.model", engine=engine)))
    assert split.lines(LINES) == [" ".join(each) for each in LIBRARY.encode(LINES, out_type=str)]
    ids = preproc.SentencePiece(tmp_path / "m.model", ids=True, engine=engine)(LINES[0])
    assert [*map(int, ids.split())] == LIBRARY.encode(LINES[0])
    assert preproc.SentencePiece(tmp_path / "m.model", ids=True, undo=True)(ids) == LINES[0]


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        found = self.path == "/owner/name/resolve/v1/sub/m.model"
        self.send_response(200 if found else 404)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(MODEL).hexdigest()}"')
        self.send_header("Content-Length", str(len(MODEL) * found))
        self.end_headers()
        return found

    def do_GET(self):
        self.wfile.write(MODEL * self.do_HEAD())

    def log_message(self, *arguments):
        pass


def test_a_model_on_the_hub(cli, tmp_path):
    name, wanted = "hf://owner/name@v1/sub/m.model", written(LIBRARY.encode(LINES, out_type=str))
    (tmp_path / "project").mkdir()
    (tmp_path / "project/r.toml").write_text(
        'languages = ["de"]\nsplits.train = {files = {de = "../text"}}\n'
        f'steps = [{{do = "sentencepiece", model = "{name}"}}]\n'
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
        cli("run", "project/r.toml", env=env)
        missing = cli("sentencepiece", "-m", "hf://owner/name/none", env=env, status=1)
        server.shutdown()
    assert b"cannot get hf://owner/name/none" in missing.stderr
    assert (tmp_path / "project/work/text/train.sentencepiece.de").read_bytes() == wanted
    offline = env | {"HF_HUB_OFFLINE": "1"}
    assert cli("sentencepiece", "-m", name, "text", env=offline).stdout == wanted


def test_a_no_break_space_stays_in_its_piece(cli, tmp_path):
    (tmp_path / "text").write_text(TEXT.replace(".", "\xa0!"))
    cli("learn-sentencepiece", "text", "-s", 400, "-o", "own.model")
    cli("sentencepiece", "-m", "own.model", "text", "-o", "pieces")
    binarize = "binarize", "--only-source", "--trainpref", "pieces"
    assert b"0.000% unknown" in cli(*binarize).stderr
    kept = (tmp_path / "data-bin/dict.txt").read_text()
    assert "\n\xa0! " in kept
    assert cli("vocab", "pieces", "--format", "fairseq").stdout.decode() == kept
    assert "\n\xa0!\t" in cli("vocab", "pieces", "--format", "opennmt").stdout.decode()

    # A dictionary from elsewhere is obeyed, and written as it came.
    (tmp_path / "given").write_text(foreign := kept[: kept.index("<preproc-1")])
    assert b"0.000% unknown" in cli(*binarize, "--srcdict", "given", "--destdir", "other").stderr
    assert (tmp_path / "other/dict.txt").read_text() == foreign

    cli(*binarize, "--dialect", "fairseq")
    cut = (tmp_path / "data-bin/dict.txt").read_text()
    assert "\xa0" not in cut and "<preproc-1" not in cut
    assert cli("vocab", "pieces", "--format=fairseq", "--dialect=fairseq").stdout.decode() == cut


def test_binarize_gives_every_piece_an_id_unless_it_is_limited(cli, tmp_path):
    (tmp_path / "text").write_text(TEXT)
    cli("learn-sentencepiece", "text", "-o", "own.model")
    cli("sentencepiece", "-m", "own.model", "text", "-o", "train")
    cli("sentencepiece", "-m", "own.model", "-o", "valid", stdin="สวัสดี")
    binarize = "binarize", "--only-source", "--trainpref=train", "--validpref=valid", "--pieces"
    assert b"valid: 1 lines, 20 tokens, 0.000% unknown" in cli(*binarize, "own.model").stderr
    assert b"20 tokens, 90.000% unknown" in cli(*binarize, "own.model", "--thresholdsrc", 1).stderr
    assert b"text is not" in cli(*binarize, "text", status=1).stderr


def test_binarize_knows_every_letter_and_byte_of_text_with_byte_pieces(cli, tmp_path):
    (tmp_path / "train").write_text("▁你好 <0xE4> <0xB8> <0x96>\n")
    (tmp_path / "valid").write_text("▁ 好 你 <0xF0> <0x9F> <0x98> <0x80>\n")
    binarize = "binarize", "--only-source", "--trainpref=train", "--validpref=valid"
    assert b"valid: 1 lines, 8 tokens, 0.000% unknown" in cli(*binarize).stderr
    assert b"8 tokens, 87.500% unknown" in cli(*binarize, "--dialect=fairseq").stderr
