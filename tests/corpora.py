"""The real corpora that several tests read."""

import gzip
import random

from preproc.text.lines import split_lines

NEWS = ["cs", "de", "fa", "fi", "fr", "hi", "it", "ru", "th", "vi", "zh"]
MORE_NEWS = ["ar", "hr", "ja", "ka", "km", "ms", "sr-Latn"]

# Each mixes two ways of writing.
MIXED_NEWS = ["my", "sr-Cyrl"]


def news(data, language):
    """NTREX, without its CRs."""
    folder = "more" if language in MORE_NEWS else "spellings" if language in MIXED_NEWS else "raw"
    path = data / "ntrex" / folder / f"news.{language}.gz"
    return split_lines(gzip.decompress(path.read_bytes()).replace(b"\r\n", b"\n"))


def labelled_pairs(data):
    """Each language of ParaCrawl's human evaluation, with rows of label, English and its text."""
    for path in sorted((data / "labelled").glob("paracrawl.en-*.tsv.gz")):
        _, *rows = split_lines(gzip.decompress(path.read_bytes()))
        yield path.name.split(".")[1][3:], [row.split("\t")[:3] for row in rows]


def multi30k(data, language, split="train"):
    return split_lines(gzip.decompress((data / f"multi30k/raw/{split}.{language}.gz").read_bytes()))


def as_mojibake(line):
    """What Windows-1252 makes of UTF-8, with its five gaps read as browsers read them."""
    return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in line.encode())


def noisy_multi30k(data, seed=1):
    """Rows of kind, English and German: each clean pair, and as many bad ones, shuffled."""
    english, german, french = (multi30k(data, language) for language in ("en", "de", "fr"))
    spoiled = {
        "shifted": german[1:] + german[:1],
        "French": french,
        "copied": english,
        "truncated": [" ".join(words[: len(words) // 2]) for words in map(str.split, german)],
        "mojibake": [*map(as_mojibake, german)],
    }
    draws = random.Random(seed)
    rows = [("clean", *pair) for pair in zip(english, german, strict=True)]
    for kind, targets in spoiled.items():
        changed = [at for at, target in enumerate(targets) if target != german[at]]
        chosen = draws.sample(changed, len(german) // len(spoiled))
        rows += [(kind, english[at], targets[at]) for at in chosen]
    draws.shuffle(rows)
    return rows
