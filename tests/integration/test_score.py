"""`preproc score`, `preproc repair`, and `preproc clean` with scores."""

import gzip
import random
import re
import signal
import zlib

import numpy as np
import pytest

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.stages.sample import SampleSize, SampleStage
from preproc.text.lines import join_lines
from tests.benchmarks.scorer import (
    SHIFTED,
    mixed,
    refresd,
    roc_auc,
    romanized,
    scored,
    shifted,
    table_of,
)
from tests.corpora import (
    MIXED_NEWS,
    MORE_NEWS,
    NEWS,
    as_mojibake,
    labelled_pairs,
    multi30k,
    news,
    noisy_multi30k,
)
from tests.processes import started, wait_until
from tests.recipes import SAMPLE, lines_of
from tests.strategies import random_lines
from tools.scorer.noise import BAD_LABELS, GOOD_LABELS


def write(folder, name, source, target):
    for language, lines in ("en", source), ("de", target):
        (folder / f"{name}.{language}").write_bytes(join_lines(lines))


@pytest.fixture
def noisy(tmp_path):
    """The synthetic sample, with every tenth target from another pair."""
    source, target = (SAMPLE[f"train.{it}"].decode().splitlines()[:1000] for it in ("en", "de"))
    write(tmp_path, "a", source, [target[at - 15 * (at % 10 == 0)] for at in range(1000)])
    return "a.en", "a.de"


@pytest.mark.parametrize("language", NEWS + MORE_NEWS + MIXED_NEWS)
def test_news_is_kept_and_a_shift_is_found(data, language):
    english, lines = news(data, "en"), news(data, language)
    assert (scored(english[:1000], lines[:1000])[0] < 0.5).mean() <= 0.03
    scores, drifts = scored(english, shifted(lines))
    assert (scores[SHIFTED] < 0.5).mean() >= 0.85
    assert any(abs(it.start - SHIFTED.start) <= 3 and it.shift == -1 for it in drifts)


def test_short_clean_pairs_are_kept(data):
    for sides in (
        [multi30k(data, language)[:6000] for language in ("en", "de")],
        [side[::10] for side in table_of(data / "tatoeba.en-de.tsv.gz")[:2]],
    ):
        scores, drifts = scored(*sides)
        assert (scores < 0.5).mean() <= 0.03 and not drifts


@pytest.mark.parametrize("every", [50, 4])
def test_a_minority_spelling_stays_and_a_foreign_language_goes(data, every):
    english, russian = news(data, "en"), news(data, "ru")
    target = mixed(russian, romanized(russian), every)
    target[1::20], target[3::200] = news(data, "fi")[1::20], romanized(russian)[103::200]
    for sides in (english, target), (target, english):
        goes = scored(*sides)[0] < 0.5
        assert goes[::every].mean() <= 0.05
        assert goes[1::20].mean() >= 0.9 and goes[3::200].mean() >= 0.8


def test_terms_of_a_word_or_two_stay(cli, tmp_path, data):
    cli("convert", data / "formats/pontoon.sw.tmx.gz", "-s", "en", "-t", "sw", "-o", "memory")
    source, target = (lines_of(tmp_path / f"memory.{each}") for each in ("en", "sw"))
    is_term = [a != b and len(a.split()) <= 2 for a, b in zip(source, target, strict=True)]
    assert (scored(source, target)[0][is_term] < 0.5).mean() <= 0.02
    assert (scored(source, mixed(target, target[::-1], 7))[0][::7] < 0.5).mean() >= 0.8


def test_a_rare_domain_is_no_noise(data):
    source, target = (multi30k(data, it) + news(data, it) for it in ("en", "de"))
    assert (scored(source, target)[0][-1997:] < 0.5).mean() <= 0.05


def test_each_kind_of_synthetic_noise_goes(data):
    kinds, *sides = zip(*noisy_multi30k(data)[:12_000], strict=True)
    goes, kinds = scored(*sides)[0] < 0.5, np.array(kinds)
    assert goes[kinds == "clean"].mean() <= 0.03
    assert min(goes[kinds == kind].mean() for kind in {*kinds} - {"clean"}) >= 0.85


def test_the_weights_fit_the_features(data):
    """The labelled web pairs were fitted on, so this only guards against stale weights."""
    *sides, is_good = refresd(data)
    scores, _ = scored(*sides)
    assert roc_auc(scores[is_good], scores[~is_good]) >= 0.82
    labels, *sides = zip(*dict(labelled_pairs(data))["de"], strict=True)
    scores, _ = scored(*sides)
    assert roc_auc(*(scores[np.isin(labels, it)] for it in (GOOD_LABELS, BAD_LABELS))) >= 0.92
    assert np.allclose(scored(*sides[::-1])[0], scores, atol=0.5)


def test_any_text_gets_a_number():
    draws = random.Random(1)
    source, target = (random_lines(draws, 1500) for _ in range(2))
    source[:3], target[:3] = ["", "a " * 50_000, "1 2"], ["leer", "中" * 70_000, "1 2"]
    scores, _ = scored(source, [line.replace("\r", "") for line in target])
    assert len(scores) == 1500 and scores[0] == 0 and ((scores >= 0) & (scores < 1)).all()


def test_the_same_bytes_however_it_is_run(cli, tmp_path, noisy):
    wanted = cli("score", *noisy, "-j", 1, "--save-model", "model").stdout
    goes = np.array(wanted.split(), float) < 0.5
    assert re.fullmatch(rb"(0\.\d{6}\n){1000}", wanted)
    assert goes[::10].mean() > 0.9 and goes.sum() <= 100
    assert cli("score", *noisy, "-j", 3, "--chunk-size", 3000).stdout == wanted
    assert cli("score", *noisy, "--model", "model", "--chunk-size", 999).stdout == wanted
    piped = gzip.compress((tmp_path / "a.en").read_bytes().replace(b"\n", b"\r\n"))
    cli("score", "-", "a.de", "-o", "scores.gz", stdin=piped)
    assert gzip.decompress((tmp_path / "scores.gz").read_bytes()) == wanted
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a.de",
        "a.en",
        "model",
        "scores.gz",
    ]


def test_a_sample_depends_only_on_the_distinct_pairs_and_the_seed(tmp_path):
    def sample(numbers, size, seed=1, **options):
        write(tmp_path, "a", map(str, numbers), ("x" * (number % 9) for number in numbers))
        stage, sides = SampleStage(size, seed), [tmp_path / "a.en", tmp_path / "a.de"]
        return run(stage, sides, [], RunOptions(**options)).total[0].in_order().pairs

    numbers = [*range(3000)]
    shuffled = random.Random(1).sample(numbers * 2, 6000)
    for size in SampleSize(100, 10**6), SampleSize(1000, 500):
        wanted = sample(numbers, size, jobs=1)
        assert len(wanted) == 100 or 490 < sum(len(b"".join(pair)) for pair in wanted) <= 500
        assert sample(shuffled, size, jobs=2, chunk_size=300) == wanted
        assert sample(numbers, size, seed=2, jobs=1) != wanted


def test_a_small_corpus_needs_more_to_learn_from(cli, tmp_path, noisy):
    write(tmp_path, "few", *(lines_of(tmp_path / name)[:20] * 30 for name in noisy))
    error = cli("score", "few.en", "few.de", "-o", "out", status=1).stderr
    assert b"at least 200 different pairs to learn from, and has 20; give it more" in error
    assert not [*tmp_path.glob("*out*")]
    scores = cli("score", "few.en", "few.de", "--learn-from", *noisy).stdout.split()
    assert [float(each) < 0.5 for each in scores[:20]] == [at % 10 == 0 for at in range(20)]


def test_a_damaged_model_is_refused(cli, tmp_path, noisy):
    cli("score", *noisy, "--save-model", "model")
    head, body = (tmp_path / "model").read_bytes().split(b"\n", 1)
    for content, message in {
        b"0.5\n": b"no scorer's model",
        b"preproc scorer 3\n" + body: b"format version 3",
        head + b"\n" + body[:-9]: b"is damaged",
        head + b"\n" + zlib.compress(b"\x80"): b"is damaged",
    }.items():
        (tmp_path / "model").write_bytes(content)
        assert message in cli("score", *noisy, "--model", "model", status=1).stderr


def test_shifts_and_mojibake_are_warned_of(cli, tmp_path, data):
    write(tmp_path, "a", news(data, "en"), shifted(news(data, "th")))
    warning = cli("clean", "a.en", "a.de", "-o", "b", "--min-score", 0.5).stderr.decode()
    assert re.search(r"a.de go out of step at line 667, for 66\d lines: .* 1 line earlier", warning)
    write(tmp_path, "a", news(data, "en")[:500], map(as_mojibake, news(data, "ru")[:500]))
    done = cli("score", "a.en", "a.de")
    assert b"in mojibake" in done.stderr and np.median(np.array(done.stdout.split(), float)) < 0.5


@pytest.mark.parametrize("limit", [("--min-score", 0.5), ("--keep-best", 0.85)])
def test_clean_scores_by_itself_as_score_does(cli, tmp_path, noisy, limit):
    scores = [*map(float, cli("score", *noisy).stdout.split())]
    best = sorted(range(1000), key=lambda at: -scores[at])
    wanted = (
        sorted(best[:850])
        if "best" in limit[0]
        else [at for at in range(1000) if scores[at] >= 0.5]
    )
    lines = lines_of(tmp_path / "a.de")
    for name in noisy:
        (tmp_path / f"wide.{name}").write_bytes((tmp_path / name).read_text().encode("utf-16-le"))
    cli("clean", "wide.a.en", "wide.a.de", "-o", "own", "--encoding", "utf-16-le", *limit)
    cli("clean", *noisy, "-o", "given", "--scores", "-", *limit, stdin=join_lines(map(str, scores)))
    assert (
        lines_of(tmp_path / "own.de")
        == lines_of(tmp_path / "given.de")
        == [lines[at] for at in wanted]
    )
    assert not [*tmp_path.glob(".*")]
    (tmp_path / "scores").write_bytes(join_lines(map(str, scores)))
    cli(
        "clean",
        "wide.a.en",
        "wide.a.de",
        "-o",
        "both",
        "--encoding",
        "utf-16-le",
        "--scores",
        "scores",
        *limit,
    )
    assert lines_of(tmp_path / "both.de") == lines_of(tmp_path / "own.de")


def test_overlap_by_one_side_and_loosely(cli, tmp_path):
    write(tmp_path, "a", ["Thank you!", "b", "c"], ["x", "THANK  YOU", "z"])
    (tmp_path / "test").write_text("thank you.\n")
    for flags, kept in {
        (): "xTz",
        ("--loose-match",): "z",
        ("--loose-match", "--exclude-by", "source"): "Tz",
    }.items():
        cli("clean", "a.en", "a.de", "-o", "b", "--exclude", "test", *flags)
        assert "".join(line[0] for line in lines_of(tmp_path / "b.de")) == kept


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clean a.en a.de -o b --min-score 50", "gives 0 to 1"),
        ("clean a.en a.de -o b --keep-best 50", "not in the range"),
        ("clean a.en a.de -o b --scores a.en", "Scores need a use"),
        ("clean a.en -o b --min-score 0.5", "Only pairs can be scored"),
        ("clean a.en a.de -o b --loose-match", "add --dedup or --exclude"),
        ("score a.en a.de -o a.de", "would be written over"),
        ("score a.en a.de --model m --seed 2", "learns nothing"),
    ],
)
def test_options_that_make_no_sense_are_refused(cli, noisy, arguments, message):
    assert message in cli(*arguments.split(), status=2).stderr.decode()


def test_scoring_goes_on_after_a_kill(cli, tmp_path, noisy):
    cli("score", *noisy, "--save-model", "model")
    write(tmp_path, "big", *(lines_of(tmp_path / name) * 150 for name in noisy))
    arguments = "score big.en big.de --model model -j 1 --chunk-size 20K -o scores".split()  # noqa: SIM905
    with started("preproc", *arguments, cwd=tmp_path) as process:
        wait_until(lambda: (tmp_path / ".scores.scratch/.evidence.resume").exists())
        process.send_signal(signal.SIGKILL)
    assert b"resuming score after line" in cli(*arguments).stderr
    assert (tmp_path / "scores").read_bytes() == cli(*arguments[:5]).stdout
    assert not [*tmp_path.glob(".*")]


def test_repair_counts_in_every_worker(cli):
    done = cli(
        "repair", "-j", 2, "--chunk-size", 100, "--skip", "tags", stdin="Ã¼ber <b>\nok\n" * 50
    )
    assert done.stdout.decode() == "über <b>\nok\n" * 50
    assert b"repaired 50 of 100 lines: mojibake 50, entities 0, controls 0, spaces 0" in done.stderr


@pytest.mark.parametrize("shift", [1, 20])
def test_a_corpus_without_one_true_pair_scores_low(data, shift):
    scores, drifts = scored(multi30k(data, "en")[:3000], multi30k(data, "de")[shift : 3000 + shift])
    assert (scores < 0.5).mean() > 0.95
    assert [(it.start, it.end, it.shift) for it in drifts] == [
        (0, 3000, -1 if shift == 1 else None)
    ]


@pytest.mark.parametrize("separator", ["", "<p>"])
def test_lines_between_the_pairs_change_nothing(data, separator):
    sides = [multi30k(data, language)[:3000] for language in ("en", "de")]
    scores, drifts = scored(*([it for line in side for it in (line, separator)] for side in sides))
    assert (scores[::2] < 0.5).mean() <= 0.03 and not drifts


@pytest.mark.parametrize("languages", [("zh", "ja"), ("hr", "sr-Latn"), ("th", "km"), ("fr", "it")])
def test_languages_that_share_words_or_lack_english(data, languages):
    assert (scored(*(news(data, each)[:1000] for each in languages))[0] < 0.5).mean() <= 0.03


def test_a_model_in_the_wrong_order_is_warned_of(cli, noisy):
    cli("score", *noisy, "--save-model", "model")
    assert b"in the same order" in cli("score", *noisy[::-1], "--model", "model").stderr
