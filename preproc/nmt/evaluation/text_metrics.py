"""Metrics that compare outputs with references: sacreBLEU's BLEU and chrF, and span accuracy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from http.client import HTTPException
from typing import Any

import regex

from preproc.dataset.streams import holds_labels
from preproc.errors import PreprocError, import_extra, nearest
from preproc.nmt.data.codec import Codec
from preproc.nmt.evaluation.eval_set import EvalText
from preproc.text.casing.lowercaser import lower_turkish_i
from preproc.text.languages import script_of
from preproc.text.scripts import UNSPACED, is_unspaced

# How many lines, spread over the whole text, are read to tell its script.
SAMPLED_LINES = 500
# A token of an unspaced script that has more characters than this is a phrase, and not a word.
LONGEST_WORD = 8
# BLEU's longest n-gram.
MAX_ORDER = 4
# The field of `Scores` that has each metric's signature.
SIGNATURES: dict[Any, str] = {"bleu": "signature", "chrf": "chrf_signature"}


def make_bleu(tokenizer: str, *, lowercase: bool = False) -> Any:
    """sacreBLEU's BLEU object, with a clear error if its tokenizer is not at hand."""
    metric = import_extra("sacrebleu.metrics", "train").BLEU
    if tokenizer not in metric.TOKENIZERS:
        raise PreprocError(
            f"sacreBLEU has no tokenizer {tokenizer!r}; {nearest(tokenizer, metric.TOKENIZERS)}"
        )
    try:
        return metric(lowercase=lowercase, force=True, tokenize=tokenizer)
    except ImportError:
        problem = "needs sentencepiece; run: pip install sentencepiece"
    # sacreBLEU exits if a download's certificate is bad.
    except (OSError, HTTPException, RuntimeError, SystemExit) as error:
        language, _, mecab = tokenizer.partition("-")
        models = import_extra("sacrebleu.utils", "train").SACREBLEU_DIR
        problem = (
            f"needs MeCab; run: pip install 'sacrebleu[{language}]'"
            if mecab == "mecab"
            else f"needs a model that sacreBLEU could not download or read ({error}); "
            f"put a whole copy into {models}/models"
        )
    raise PreprocError(f"the tokenizer {tokenizer} {problem}")


def default_tokenizer(language: str, references: Sequence[str]) -> str:
    """The name of the sacreBLEU tokenizer for the references' script.

    The text counts as well as the language's name, which may be made up, such as `tgt`.
    """
    if holds_labels(language):
        return "none"
    script, text = script_of(language), _sample(references)
    letters = len(regex.findall(r"\p{L}", text))

    def share(scripts: str) -> float:
        return len(regex.findall(f"[{scripts}]", text)) / max(1, letters)

    if is_unspaced(text):
        japanese = script == "Jpan" or share(r"\p{Hiragana}\p{Katakana}") > 0.05
        # sacreBLEU's own choice for Japanese and Korean needs MeCab, which is a separate install.
        return "zh" if share(r"\p{Han}") > 0.1 and not japanese else "char"
    if script in ("Hani", "Hans", "Hant"):
        return "zh"
    return "char" if script in {*UNSPACED, "Kore", "Hang"} or share(r"\p{Hangul}") > 0.5 else "13a"


def tokens_are_words(lines: Sequence[str]) -> bool:
    """Whether spaces separate words. In unsegmented text such as Thai they separate phrases."""
    tokens = _sample(lines).split()
    if not is_unspaced("".join(tokens)):
        return True
    in_phrases = sum(len(token) for token in tokens if len(token) > LONGEST_WORD)
    return in_phrases < sum(map(len, tokens)) / 2 and any(
        len(line.split()) >= MAX_ORDER for line in lines
    )


def _sample(lines: Sequence[str]) -> str:
    return " ".join(lines[:: len(lines) // SAMPLED_LINES + 1])


@dataclass(frozen=True)
class TextMetrics:
    """sacreBLEU's metrics, set up for one target language and its references."""

    # sacreBLEU's objects: `bleu`, and `chrf` unless the text is labels, whose letters mean nothing.
    metrics: dict[str, Any]
    # The lines of each reference.
    references: list[list[str]]
    # Whether I is lowered to ı before scoring. sacreBLEU's own lowercasing would give i.
    dotless_i: bool = False

    @classmethod
    def of(
        cls, targets: Sequence[Codec], text: EvalText, tokenizer: str | None = None
    ) -> "TextMetrics":
        """Metrics that are fair to all of several models, whose target codecs are `targets`."""
        target, references = targets[0], _references(targets[0], text)
        # Case is ignored if a model was trained on lowercased text. The signature shows it.
        caseless = any(codec.preprocessing.lowercases(codec.name) for codec in targets)
        if tokenizer is None:
            tokenizer = default_tokenizer(target.name, references[0])
        metrics = {"bleu": make_bleu(tokenizer, lowercase=caseless)}
        if not holds_labels(target.name):
            metrics["chrf"] = import_extra("sacrebleu.metrics", "train").CHRF(lowercase=caseless)
        # A lowercasing step's language and dialect decide what becomes of I, so try it.
        dotless_i = any(
            codec.preprocessing.lowercases(codec.name) and "ı" in codec.tokenize(["I"])[0]
            for codec in targets
        )
        return cls(metrics, references, dotless_i)

    def on(self, target: Codec, text: EvalText) -> "TextMetrics":
        """The same metrics, for a part of the text."""
        return replace(self, references=_references(target, text))

    def score(self, name: str, translations: Sequence[str]) -> float:
        lines, *references = map(self._as_scored, [translations, *self.references])
        return float(self.metrics[name].corpus_score(lines, references).score)

    def figures(self, translations: Sequence[str]) -> dict[str, float | str]:
        """Each metric's score and signature, under the names of the fields of `Scores`."""
        scores = {name: self.score(name, translations) for name in self.metrics}
        # sacreBLEU knows a signature only after it has scored a text.
        return scores | {
            SIGNATURES[name]: str(metric.get_signature()) for name, metric in self.metrics.items()
        }

    def paired_bootstrap(self, systems: Sequence[Sequence[str]]) -> list[dict[str, float | None]]:
        """For each system, half the width of each 95% interval, and p against the first system."""
        test = import_extra("sacrebleu.significance", "train").PairedTest
        named = [(str(number), self._as_scored(lines)) for number, lines in enumerate(systems)]
        references = [*map(self._as_scored, self.references)]
        _, *by_metric = test(named, self.metrics, references, test_type="bs")()[1].values()
        for baseline, *others in by_metric:
            for result in others:
                # sacreBLEU counts samples with a greater difference, so a tie may get its lowest p.
                if result.score == baseline.score:
                    result.p_value = 1.0
        return [
            {
                f"{name}_{figure}": None if value is None else float(value)
                for name, result in zip(self.metrics, results, strict=True)
                for figure, value in (("ci", result.ci), ("p_value", result.p_value))
            }
            for results in zip(*by_metric, strict=True)
        ]

    def _as_scored(self, lines: Sequence[str]) -> Sequence[str]:
        return (
            [lower_turkish_i(line.encode()).decode() for line in lines] if self.dotless_i else lines
        )


def _references(target: Codec, text: EvalText) -> list[list[str]]:
    """The references in the form of the model's output: raw, or tokenized if it takes subwords."""
    references = [text.references, *text.more_references]
    return references if target.takes_raw_text else [*map(target.tokenize, references)]


def span_accuracy(predicted: Sequence[list[str]], true: Sequence[list[str]]) -> dict[str, float]:
    """The F1 of the spans' labels, and the share of sentences with all right, in percent.

    For F1, order does not count: a span is right if the reference has an unmatched equal one.
    """
    pairs = [*zip(predicted, true, strict=True)]
    right = sum((Counter(output) & Counter(reference)).total() for output, reference in pairs)
    spans = sum(len(output) + len(reference) for output, reference in pairs)
    return {
        "span_f1": 200 * right / spans if spans else 100.0,
        "span_exact": 100 * sum(output == reference for output, reference in pairs) / len(pairs),
    }
