"""The encoder and the decoder against the library."""

import gzip
import lzma
import random
from collections import Counter
from functools import cache
from math import exp

import pytest
import sentencepiece
from huggingface_hub import hf_hub_download

from preproc.errors import LineError, PreprocError
from preproc.text.lines import join_lines, split_lines
from preproc.text.sentencepiece import schema
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, check_model
from preproc.text.sentencepiece.schema import ModelProto, Piece
from tests.corpora import MORE_NEWS, NEWS, news
from tests.engines import both_engines, by_reference
from tests.piece_models import TEXT_PARTS, learned, made_up, table
from tests.strategies import FRAGMENTS, random_lines

OPTIONS = [
    {},
    {"normalization_rule_name": "identity", "byte_fallback": True},
    {"normalization_rule_name": "nfkc_cf", "split_digits": True},
    {"user_defined_symbols": ["<b>", "the", "of▁the", "，"], "control_symbols": ["<x>", "%"]},
    {"add_dummy_prefix": False, "unk_surface": "?", "unk_id": 7, "pad_id": 0},
    {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True},
    {"split_by_whitespace": False},
    {"treat_whitespace_as_suffix": True},
]


def apply(spec, lines, first_line=0):
    return split_lines(spec.load()(join_lines(lines), first_line))


def check(model, lines):
    library = sentencepiece.SentencePieceProcessor(model_proto=model, num_threads=1)
    for ids in (False, True):
        wanted = library.encode(lines, out_type=int if ids else str)
        found = apply(EncoderSpec(model, ids), lines)
        for line, ours, theirs in zip(lines, found, wanted, strict=True):
            assert ours == " ".join(map(str, theirs)), line
        for ours, tokens in zip(apply(DecoderSpec(model, ids), found), wanted, strict=True):
            assert ours == (library.decode(tokens) if tokens else ""), tokens


@cache
def mixed_text(data, lines):
    text = [line for language in ["en", *NEWS, *MORE_NEWS] for line in news(data, language)[:lines]]
    return text + random_lines(random.Random(1), 10 * lines, [*FRAGMENTS, "<b>", "<x>", "▁", "①"])


@pytest.mark.parametrize(
    "name",
    ["google-t5/t5-small/spiece.model", "FacebookAI/xlm-roberta-base/sentencepiece.bpe.model"],
)
def test_published_models_on_real_text(data, name):
    try:
        path = hf_hub_download(*name.rsplit("/", 1))
    except OSError as error:
        pytest.skip(f"the hub cannot be reached: {error}")
    with lzma.open(data / "novels.de.xz") as file:
        novels = split_lines(b"".join(file.readlines(1 << 20)))
    crawled = gzip.decompress((data / "labelled/paracrawl.en-el.tsv.gz").read_bytes())
    with open(path, "rb") as file:
        check(file.read(), mixed_text(data, 500) + novels + split_lines(crawled))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(kind, each) for kind in ("unigram", "bpe") for each in OPTIONS]
    + [("char", {}), ("word", {})],
    ids=lambda value: value if isinstance(value, str) else "+".join(value),
)
def test_the_librarys_models_with_each_option(data, algorithm, options):
    lines = [line for language in ("en", "ru", "zh") for line in news(data, language)[:120]]
    check(learned(lines, vocab_size=1500, model_type=algorithm, **options), mixed_text(data, 60))


@pytest.mark.parametrize("seed", range(4))
def test_made_up_models(seed):
    chosen = random.Random(seed)
    for _ in range(100):
        lines = random_lines(chosen, 30, TEXT_PARTS, 12) + random_lines(chosen, 2, TEXT_PARTS, 400)
        check(made_up(chosen), lines)


def test_any_tokens_are_decoded_as_by_the_library():
    chosen = random.Random(5)
    for _ in range(150):
        model = made_up(chosen)
        pieces = [entry.piece for entry in ModelProto.FromString(model).pieces]
        for ids, tokens in (False, [*pieces, "▁new▁", "▁"]), (True, range(len(pieces))):
            lines = random_lines(chosen, 20, [f"{token} " for token in tokens], 6)
            spec = DecoderSpec(model, ids, unmarks_unknown=chosen.random() < 0.5)
            assert apply(spec, lines) == by_reference(apply)(spec, lines)


def tiny(scores, **normalizer):
    pieces = [Piece(piece=piece, score=score) for piece, score in scores.items()]
    model = ModelProto(pieces=[Piece(piece="<unk>", type=Piece.UNKNOWN), *pieces])
    model.normalizer_spec.MergeFrom(type(model.normalizer_spec)(**normalizer))
    return model.SerializeToString()


def test_a_tie_is_settled_by_the_lines_running_score_and_not_by_the_cache():
    model = tiny({"▁": -1.1, "a": -7.3, ".": -3.3, "...": -5.7})
    lines = ["a " * count + "...." for count in range(200)]
    assert EncoderSpec(model).load().caches_words
    assert {line[-5:] for line in apply(EncoderSpec(model), lines)} == {". ...", "... ."}
    check(model, lines)


def test_both_engines_draw_the_same_pieces():
    chosen = random.Random(6)
    for _ in range(200):
        parsed = ModelProto.FromString(model := made_up(chosen))
        if parsed.trainer_spec.model_type <= 2:
            known = [entry.piece.encode() for entry in parsed.pieces if chosen.random() < 0.7]
            spec = EncoderSpec(
                model, chosen.random() < 0.5, 0.3, 7, 2, tuple(chosen.choice([known, []]))
            )
            lines = random_lines(chosen, 10, TEXT_PARTS, 12)
            assert apply(spec, lines, first_line=9) == by_reference(apply)(
                spec, lines, first_line=9
            )


def test_draws_follow_the_models_probabilities():
    scores = {"▁": -1, "a": -2, "b": -3, "ab": -2.5, "▁a": -4, "▁ab": -6}
    paths = ["▁ a b", "▁ ab", "▁a b", "▁ab"]
    weights = [exp(0.5 * sum(map(scores.get, path.split()))) for path in paths]
    drawn = Counter(apply(EncoderSpec(tiny(scores), alpha=0.5), ["ab"] * 20_000))
    shares = [drawn[path] / 20_000 for path in paths]
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], abs=0.01)


@both_engines
def test_no_model_or_token_can_shift_a_line():
    model = tiny({"▁": -1, "a": -1}, precompiled_charsmap=table({"x": "\n"}))
    with pytest.raises(LineError, match="line 2: the model's normalizer puts a line end"):
        apply(EncoderSpec(model), ["a", "axa"])
    assert apply(DecoderSpec(tiny({"a\nb": -1}), ids=True), ["1"]) == ["a b"]
    for token in ("3", "-1", "1.0", "９", "9" * 5000):
        with pytest.raises(LineError, match=r"line 2: .* is no id from 0 to 2"):
            apply(DecoderSpec(model, ids=True), ["1", f"2 {token}"])


def test_a_damaged_model_is_refused_or_keeps_the_lines():
    chosen, refused = random.Random(7), 0
    for _ in range(400):
        content = bytearray(made_up(chosen))
        content[chosen.randrange(len(content))] = chosen.randrange(256)
        try:
            check_model(content := bytes(content[: chosen.choice([None, None, -3])]))
        except PreprocError:
            refused += 1
        else:
            assert len(apply(EncoderSpec(content, ids=True), ["ab é.", "中"])) == 2
    assert 100 < refused < 400


@pytest.mark.parametrize("name", ["ModelProto", "TrainerSpec", "NormalizerSpec", "Piece"])
def test_the_schema_is_a_part_of_the_librarys(name):
    library = pytest.importorskip("sentencepiece.sentencepiece_model_pb2", exc_type=ImportError)
    theirs = getattr(library, name, library.ModelProto.SentencePiece)

    def facts(message):
        described = message.DESCRIPTOR
        values = {(each.name, each.number) for enum in described.enum_types for each in enum.values}
        fields = {(f.name, f.number, f.type, repr(f.default_value)) for f in described.fields}
        return fields | values

    assert facts(getattr(schema, name)) <= facts(theirs)
