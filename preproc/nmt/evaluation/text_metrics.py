"""sacreBLEU's metrics, set up for a model's target text, and its paired bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from preproc.dataset.streams import holds_labels
from preproc.errors import import_extra
from preproc.nmt.data.codec import Codec
from preproc.nmt.evaluation.bleu import default_tokenizer, make_bleu
from preproc.nmt.evaluation.eval_set import EvalText
from preproc.text.casing.lowercaser import lower_turkish_i


@dataclass(frozen=True)
class TextMetrics:
    # `bleu`, and `chrf` unless the text is labels, whose letters mean nothing.
    metrics: dict[str, Any]
    references: list[list[str]]
    # Whether I is lowered to ı before scoring. sacreBLEU's own lowercasing would give i.
    dotless_i: bool = False

    @classmethod
    def of(
        cls, targets: Sequence[Codec], text: EvalText, tokenizer: str | None = None
    ) -> "TextMetrics":
        """One set of metrics that suits all the models whose target codecs are `targets`."""
        target, references = targets[0], _references(targets[0], text)
        # A model that was taught lower case alone is not marked down for it. The signature says so.
        caseless = any(codec.preprocessing.lowercases(codec.name) for codec in targets)
        dotless_i = any(map(_lowers_to_dotless_i, targets))
        if tokenizer is None:
            tokenizer = default_tokenizer(target.name, references[0])
        bleu = make_bleu(tokenizer, lowercase=caseless)
        if holds_labels(target.name):
            return cls({"bleu": bleu}, references)
        chrf = import_extra("sacrebleu.metrics", "train").CHRF(lowercase=caseless)
        return cls({"bleu": bleu, "chrf": chrf}, references, dotless_i)

    def on(self, target: Codec, text: EvalText) -> "TextMetrics":
        """The same metrics, for a part of the text."""
        return replace(self, references=_references(target, text))

    def score(self, name: str, translations: Sequence[str]) -> float:
        lines, *references = map(self._as_scored, [translations, *self.references])
        return float(self.metrics[name].corpus_score(lines, references).score)

    def signature(self, name: str) -> str:
        """sacreBLEU's signature of a metric, which is known once a text was scored."""
        return str(self.metrics[name].get_signature())

    def paired_bootstrap(self, systems: Sequence[Sequence[str]]) -> list[dict[str, float | None]]:
        """For each system, half the width of each 95% interval, and p against the first system."""
        test = import_extra("sacrebleu.significance", "train").PairedTest
        named = [(str(number), self._as_scored(lines)) for number, lines in enumerate(systems)]
        references = [*map(self._as_scored, self.references)]
        _, *by_metric = test(named, self.metrics, references, test_type="bs")()[1].values()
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


def _lowers_to_dotless_i(target: Codec) -> bool:
    """Whether the model lowercases I as Turkish does. Its step's language and dialect decide."""
    return target.preprocessing.lowercases(target.name) and "ı" in target.tokenize(["I"])[0]


def _references(target: Codec, text: EvalText) -> list[list[str]]:
    references = [text.references, *text.more_references]
    return references if target.takes_raw_text else [*map(target.tokenize, references)]
