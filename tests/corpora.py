"""The real corpora that several tests read."""

import gzip

from preproc.text.lines import split_lines

NEWS = ["cs", "de", "fa", "fi", "fr", "hi", "it", "ru", "th", "vi", "zh"]
MORE_NEWS = ["ar", "hr", "ja", "ka", "km", "ms", "sr-Latn"]


def news(data, language):
    """NTREX, without its CRs."""
    path = data / "ntrex" / ("more" if language in MORE_NEWS else "raw") / f"news.{language}.gz"
    return split_lines(gzip.decompress(path.read_bytes()).replace(b"\r\n", b"\n"))


def labelled_pairs(data):
    """Each language of ParaCrawl's human evaluation, with rows of label, English and its text."""
    for path in sorted((data / "labelled").glob("paracrawl.en-*.tsv.gz")):
        _, *rows = split_lines(gzip.decompress(path.read_bytes()))
        yield path.name.split(".")[1][3:], [row.split("\t")[:3] for row in rows]
