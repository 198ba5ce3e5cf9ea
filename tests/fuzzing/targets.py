"""What the fuzzer calls. Each target takes any bytes, and fails only on a fault of ours.

A kernel is built afresh for each input, so that its buffers are as small as they can be, and its
result is compared with the reference engine's.
"""

import os
import random
import tempfile
from contextlib import suppress
from functools import cache

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.engine.stage import Block
from preproc.errors import PreprocError
from preproc.files.reading import ReadOptions
from preproc.files.reading.encodings import clean_block
from preproc.files.reading.reader import read_all
from preproc.native import scan
from preproc.stages.filter import FilterStage
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.learner import learn_codes
from preproc.text.bpe.options import SegmenterOptions
from preproc.text.bpe.segmenter import SegmenterSpec
from preproc.text.casing import truecase_model
from preproc.text.casing.detruecaser import DetruecaserSpec
from preproc.text.casing.lowercaser import LowercaserSpec
from preproc.text.casing.truecaser import TruecaserSpec
from preproc.text.cleaning._judge import measure
from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.cleaning.duplicates import loosened
from preproc.text.cleaning.registry import clean_judge
from preproc.text.moses.detokenizer import DetokenizerSpec
from preproc.text.moses.dialects import DIALECTS
from preproc.text.moses.non_printing import NonPrintingSpec
from preproc.text.moses.normalizer import NormalizerSpec
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.tokenizer import TokenizerSpec
from preproc.text.repair.repairer import RepairSpec
from preproc.text.scoring._lexicon import Lexicon, Pairs
from preproc.text.scoring._surface import count_pairs
from preproc.text.scoring.scorer import terms_of
from preproc.text.scoring.trigrams import BUCKETS
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, algorithm_of
from preproc.text.sentencepiece.learning.learner import learn_from_units
from preproc.text.sentencepiece.learning.units import UnitCounter, UnitCounts
from preproc.text.sentencepiece.options import LearningOptions
from preproc.text.sentencepiece.schema import ModelProto, Piece
from preproc.text.sentences import SentenceSpec
from preproc.text.vocabulary.counts import count_words, new_counts, parse_counts
from preproc.text.vocabulary.dictionary import Dictionary
from tests.corpus_files import read_corpus
from tests.engines import by_reference
from tests.piece_models import made_up, table
from tests.workbooks import edited, ods, xlsx

LANGUAGES = ("en", "fr", "de", "fi", "ca", "cs", "tdt", "zh")
PART = b"\xff"  # cuts one input into several files
SCRATCH = tempfile.TemporaryDirectory()


def lines_of(raw):
    return clean_block(raw, ReadOptions(on_invalid="replace"))


def parts(data, count):
    """A byte of options, then `count` clean texts."""
    pieces = data[1:].split(PART, count - 1)
    return data[0] if data else 0, *map(lines_of, pieces + [b""] * (count - len(pieces)))


def file_of(name, content):
    with open(path := os.path.join(SCRATCH.name, name), "wb") as file:
        file.write(content)
    return path


@cache
def slow_to_load(step):
    return by_reference(step.load)()


def compare(step, text, keep=False):
    reference = slow_to_load(step) if keep else by_reference(step.load)()
    found = step.load()(text, 0)
    assert found == reference(text, 0)
    assert found.count(b"\n") == text.count(b"\n")


def tokenizer(data):
    bits, text = parts(data, 1)
    options = TokenizerOptions(
        LANGUAGES[bits & 7], DIALECTS[(bits >> 3 & 3) % 3], bits & 32 > 0, bits & 64 > 0
    )
    compare(TokenizerSpec(options, compose=False), text, keep=True)


def moses_steps(data):
    bits, text = parts(data, 1)
    flags = [bits >> bit & 1 > 0 for bit in range(3, 7)]
    language = LANGUAGES[bits & 7]
    for step in (
        NormalizerSpec(language, *flags),
        NormalizerSpec(language, *flags, dialect="sacremoses"),
        DetokenizerSpec(language, flags[0], "sacremoses"),
        DetokenizerSpec(language, flags[0], "unicode"),
        NonPrintingSpec(),
    ):
        compare(step, text, keep=True)


def sentences(data):
    bits, text = parts(data, 1)
    step = SentenceSpec(LANGUAGES[bits & 7])
    assert step.load()(text, 0) == slow_to_load(step)(text, 0)


def casing(data):
    bits, text, written = parts(data, 2)
    compare(LowercaserSpec(), text)
    compare(DetruecaserSpec(bits & 1 > 0, "nl" if bits & 8 else "fi"), text)
    spec = truecase_model.EvidenceSpec(bits & 2 > 0)
    evidence = [load()(text, 0) for load in (spec.load, by_reference(spec.load))]
    assert evidence[0].split() == evidence[1].split()
    models = [truecase_model.format_model(counted(evidence[0]).items())]
    with suppress(PreprocError):
        models.append(truecase_model.checked_model(written))
    for model in models:
        compare(TruecaserSpec(model, bits & 4 > 0, bits & 8 > 0), text)


def counted(text):
    counts = new_counts()
    count_words(counts, text)
    return counts


def learner(data):
    bits, text = parts(data, 1)
    counts = new_counts()
    counts.add_packed(counted(text).packed())
    assert counts.listing() == by_reference(counted)(text).listing()
    codes = learn_codes(counts, 60, min_frequency=bits & 3)
    assert parse_codes(codes.to_bytes()) == codes
    compare(SegmenterSpec(SegmenterOptions(codes, dropout=(bits >> 2 & 3) / 4)), text)


def codes(data):
    bits, written, listing, text = parts(data, 3)
    with suppress(PreprocError):
        known = tuple(word for word, _ in parse_counts(listing))
        options = SegmenterOptions(
            parse_codes(written),
            "@@"[: bits & 3],
            known,
            (),
            (bits >> 6) / 4,
            only_known=bool(bits & 4),
        )
        compare(SegmenterSpec(options), text)


def piece_model(data):
    """The library refuses more faults in a table than the reader does, so it is no oracle here."""
    try:
        algorithm_of(data)
    except ValueError:
        return
    text = "ab a..b é中 \t▁x\n\n ab \U00020000\n".encode()
    for ids, alpha in (False, 0), (True, 0), (True, 0.5):
        with suppress(PreprocError):
            encoded = EncoderSpec(data, ids, alpha, with_ids=(b"a",)).load()(text, 0)
            decoded = DecoderSpec(data, ids).load()(encoded, 0)
            assert encoded.decode().count("\n") == decoded.decode().count("\n") == 3


def pieces(data):
    bits, text = parts(data[1:], 1)
    model, ids = made_up(random.Random(data[:2])), bits & 1 > 0
    alpha = 0.3 * (bits & 2 > 0 and algorithm_of(model) in ("unigram", "bpe"))
    compare(encoder := EncoderSpec(model, ids, alpha), text)
    compare(DecoderSpec(model, ids), encoder.load()(text, 0))
    compare(DecoderSpec(model, unmarks_unknown=bits & 4 > 0), text)


def piece_learner(data):
    bits, text = parts(data, 1)
    options = LearningOptions(
        vocab_size=260 + (bits & 31) * 4,
        model_type="bpe" if bits & 32 else "unigram",
        max_sentencepiece_length=60 if bits & 64 else 4,
        split_digits=bits > 127,
        hard_vocab_limit=False,
        byte_fallback=True,
        normalization_rule_name="identity",
        escapes_marks=True,
    )
    counter, counts = UnitCounter(options), UnitCounts()
    counter.add_text(text, 0)
    counts.add_packed(counter.take_packed())
    with suppress(PreprocError):
        compare(encoder := EncoderSpec(model := learn_from_units(counts, options)), text)
        decoded = DecoderSpec(model).load()(encoder.load()(text, 0), 0)
        assert decoded.split() == text.split()


def dictionary(data):
    _, written, text = parts(data, 2)
    dictionaries = [Dictionary.from_counts(counted(written).items())]
    with suppress(PreprocError):
        dictionaries.append(Dictionary.parse(written))
    for each in dictionaries:
        assert Dictionary.parse(each.to_bytes()) == each
        assert each.encoder()(text) == by_reference(each.encoder)()(text)


def cleaning(data):
    bits, left, right, excluded = parts(data, 3)
    lines = max(left.count(b"\n"), right.count(b"\n"))
    texts = tuple(text + b"\n" * (lines - text.count(b"\n")) for text in (left, right))

    def filtered():
        limits = {"min": bits & 1, "max": 5, "ratio": 2.0, "max_word_length": bits >> 4}
        judge = clean_judge(["en", "de"], [excluded], dedup=bits & 2 > 0, **limits)
        stage = FilterStage(judge, rejected=True)
        worker, total = stage.load(), stage.new_total()
        outputs = worker.process(Block(texts, lines, 0))
        if decision := stage.merge(total, worker.summarize()):
            outputs, summary = stage.revise(outputs, decision)
            stage.merge(total, summary)
        assert total.lines == lines
        return [*outputs], total

    assert filtered() == by_reference(filtered)()
    assert [sum(side) for side in measure(texts, 4, [1.0, 2.0])[0]] == [lines, lines]


def content(data):
    """The content rules, loose matching and repair."""
    bits, left, right = parts(data, 2)
    lines = max(left.count(b"\n"), right.count(b"\n"))
    texts = [text + b"\n" * (lines - text.count(b"\n")) for text in (left, right)]
    limits = {"min_script": 0.5, "min_letters": 0.5, "max_repeats": 2, "max_copied": 0.5}
    judge = clean_judge(
        ["en", "th"],
        match_urls=True,
        match_placeholders=True,
        drop_markup=True,
        max_word_length=9,
        **limits,
    )
    pairs = judge.load(is_reviewed=True)(texts)
    sizes = len(pairs.verdicts), *map(len, pairs.measures.values())
    assert {*sizes, loosened(texts[0]).count(b"\n")} == {lines}
    repair = RepairSpec(("mojibake",), bits & 1 > 0)
    assert repair.load()(left, 0) == by_reference(repair.load)()(left, 0)
    assert RepairSpec().load()(texts[1], 0).count(b"\n") == lines


def scorer(data):
    """Each line is paired with the next."""
    lines = lines_of(data).split(b"\n")[:-1]
    blocks = [TokenBlock(), TokenBlock()]
    for block, side in zip(blocks, (lines, lines[1:] + lines[:1]), strict=True):
        block.load(b"".join(line + b"\n" for line in [*side, b"a b"]))
    pairs, lexicon = Pairs(*map(terms_of, blocks)), Lexicon()
    learned = lexicon.learn(pairs, 3)
    loaded = Lexicon(lexicon.links(), lexicon.counts())
    described = loaded.describe(pairs, np.ones(pairs.count, np.uint8))
    counts = count_pairs(*blocks, np.zeros((2, BUCKETS, 4), np.float32))
    assert all(np.isfinite(each).all() for each in (learned, described, counts))


def read_both_ways(name, data):
    """With the kernels and without, a corpus gives the same units, or is refused."""
    results = []
    for read in (read_corpus, by_reference(read_corpus)):
        try:
            results.append(read(file_of(name, data), bad_rows="reject"))
        except PreprocError:
            results.append(None)
    assert results[0] == results[1]


def tmx(data):
    read_both_ways("corpus.tmx", b"<tmx><body>%b%b</body></tmx>" % (UNIT, data))


def po(data):
    read_both_ways("corpus.po", data)


def tbx(data):
    read_both_ways("corpus.tbx", b"<martif><termEntry>%b</termEntry></martif>" % data)


def xlsx_rows(data):
    workbook = xlsx({"A": [("en", "de"), ((0.5, "0%"), (45000, "d mmm"))]})
    rows = data.decode(errors="ignore") + "</sheetData>"
    read_both_ways("corpus.xlsx", edited(workbook, "</sheetData>", rows))


def ods_rows(data):
    rows = data.decode(errors="ignore") + "</table:table>"
    read_both_ways("corpus.ods", edited(ods({"A": [("en", "de")]}), "</table:table>", rows))


def tsv(data):
    read_both_ways("corpus.tsv", data)


def index(data):
    file_of("data.bin", bytes(data[0] if data else 0))
    with suppress(PreprocError):
        dataset = IndexedDataset(file_of("data.idx", data[1:]).removesuffix(".idx"))
        assert sum(len(dataset[line]) for line in range(len(dataset))) == len(dataset.tokens)


def reader(data):
    assert scan.is_utf8(data) == (data.decode(errors="ignore").encode() == data)
    assert scan.count_lines(data) == data.count(b"\n")
    with suppress(PreprocError):
        text = read_all(file_of("text", data), ReadOptions(max_line_bytes=1000)).decode()
        assert not text or (text.endswith("\n") and "\r\n" not in text)


SENTENCES = (
    "Mr. O'Neil's „café“, No. 5... <b>(中文)</b> &amp; İΣ e-mail | 1,5 %'\nThe US is the end.\n"
)
TEXT = SENTENCES.encode()
CODES = (
    b"#version: 0.2\na b\nab a\nb a</w>\n\xffab@@ 2\na 1\n\xff" + b"ababa " + b"ab" * 40 + b"a\n"
)
INDEX = b"MMIDIDX\0\0\1" + bytes(7) + b"\x08\2" + bytes(7) + b"\1\0\0\0" * 2 + bytes(8) + b"\2"
MODEL = ModelProto(
    pieces=[Piece(piece="<unk>", type=Piece.UNKNOWN), Piece(piece="..", type=Piece.USER_DEFINED)]
    + [Piece(piece=piece, score=-len(piece)) for piece in ("▁", "a", "b", "ab", "▁ab", "中")],
    trainer_spec={"model_type": "BPE"},
    normalizer_spec={"precompiled_charsmap": table({"é": "a b", "a.": ""})},
).SerializeToString()
UNIT = (
    '<tu id="1"><prop type="a">b</prop>'
    '<tuv xml:lang="en"><seg><ph/>R&amp;<hi>&#x4e2d;</hi>'
    '<ph type="lb"/> <bpt>&lt;a b="c"></bpt><ut>%s</ut></seg></tuv>\n'
    "<tuv lang='fr'><seg>é</seg></tuv> <tuv xml:lang='de'><note>c</note><seg>&lt;ü</seg></tuv></tu>"
).encode()
# Each target with an input that reaches well into it.
TARGETS = {
    tokenizer: b"\x60" + TEXT,
    moses_steps: b"\x78" + TEXT,
    sentences: b"\0" + 'Dr. Li (a. B) left. "Go!" he said. 好。「ไทย」 Τι; 3.5\n'.encode(),
    casing: b"\2" + TEXT + b"\xffthe (3/4) The (1)\nUS (2/2)\n",
    learner: b"\1aaaa abab a</w>a " + TEXT,
    codes: b"\2" + CODES,
    piece_model: MODEL,
    pieces: "\0\0ab aaaa.... é中 ▁x\t <0xC3> <0xA9> <unk>\n".encode(),
    piece_learner: b"\x5faaaa abab abab 12 12 " + TEXT,
    dictionary: b"\0a 2\nb 1 #fairseq:overwrite\n\xffa b\tc </s>\n",
    cleaning: b"\x62a b\tc\na\na\n\xffx\ny\ny\n\xffa\n",
    content: b"\1" + TEXT + "Ã¼\t1,000 www.a.b\n".encode() + PART + "ไทย ไทย 1 000\n".encode(),
    scorer: TEXT * 2 + "ภาษาไทย 12 345\n".encode(),
    tmx: UNIT * 3,
    po: b'#, fuzzy\nmsgid "\\303\\274"\n"a"\nmsgid_plural "b"\nmsgstr[0] "c"\nmsgstr[1] "d"\n',
    tbx: b'<langSet xml:lang="en"><tig><term>a</term><termNote type="status">b</termNote></tig>'
    b'</langSet><langSet xml:lang="de"><tig><term><hi>c</hi></term></tig></langSet>',
    xlsx_rows: b'<row r="3"><c r="A3" s="2"><v>59.5</v></c><c t="s"><f>A1</f><v>1</v></c></row>',
    ods_rows: b'<table:table-row><table:table-cell table:number-columns-repeated="2">'
    b'<text:p>a<text:s text:c="2"/></text:p></table:table-cell></table:table-row>',
    tsv: b'a\tb\n\xc3\xa9\t\n\t"c"\n',
    index: b"\4" + INDEX + bytes(7),
    reader: SENTENCES.encode("utf-16"),
}
