"""`preproc probe`: statistics, off-diagonal bins and heat maps of a model's attention."""

import copy
import json
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from preproc.dataset.streams import SOURCE, SPANS, TARGET
from preproc.errors import PreprocError
from preproc.files.atomic import make_folder
from preproc.files.folder import PROBE, Folder
from preproc.files.output import write_output
from preproc.files.traces import PROBE_FILES
from preproc.messages import note, warn
from preproc.nmt.analysis import heatmaps
from preproc.nmt.analysis.attention_maps import Maps, axes_of, visit_maps
from preproc.nmt.analysis.attention_statistics import (
    Moments,
    bin_sentences,
    off_diagonal_share,
    row_statistics,
)
from preproc.nmt.analysis.drawing import save
from preproc.nmt.data.batches import Corpus
from preproc.nmt.evaluation.eval_set import EvalSet, EvalText
from preproc.nmt.evaluation.scoring import lack_of
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import Model
from preproc.nmt.search.requests import Search
from preproc.progress import Progress

FORMAT_VERSION = 1
# The pass over the model's translations, and its subfolder.
TRANSLATION = "translation"


@dataclass(frozen=True)
class ProbeOptions:
    # How many of the first sentences get heat maps, and how many get their raw weights written.
    heatmaps: int
    weights: int
    # How far from the diagonal an argmax counts as off it, and the bins for the share of those.
    threshold: int
    bins: int


def probe(
    predictor: Predictor,
    eval_set: EvalSet,
    output: Path,
    options: ProbeOptions,
    *,
    limit: int | None,
) -> None:
    ((direction, corpora),) = eval_set.read(predictor.folder, only_one=True).items()
    if len({part.tag for part in corpora}) > 1:
        raise PreprocError(
            "the set's corpora have different tags; choose one with --tag, or --tag ''"
        )
    predictor = predictor.towards(direction, corpora[0].tag)
    text = EvalText.joined([part.text for part in corpora]).sliced(0, limit)
    # Checked first, so that a folder that cannot be made wastes no work.
    folder = Folder(output, PROBE)
    folder.check([*folder.matching("", PROBE_FILES), *folder.matching(TRANSLATION, PROBE_FILES)])
    make_folder(output)
    if text.more_references:
        warn("only the first --reference is probed; run once for each")
    reference = text.encoded(predictor.folder)
    passes = {"reference": (reference, "")}
    if problem := lack_of(predictor, [reference]):
        note(f"only the model's own translations are probed: {problem}")
        passes.clear()
    if predictor.folder.translates:
        candidates = [best for best, *_ in predictor.search(text.sources, Search())]
        translated = {
            SOURCE: reference[SOURCE],
            TARGET: [predictor.folder.target.ended(best.ids) for best in candidates],
        }
        if spans := predictor.folder.codecs.get(SPANS):
            translated[SPANS] = [
                spans.ended(label for label, _ in best.spans) for best in candidates
            ]
        passes[TRANSLATION] = translated, f"{TRANSLATION}/"
    # In double precision, the rounding that depends on the batch is too small to move an argmax.
    model = predictor.model
    model = model if model.device.type == "mps" else copy.deepcopy(model).double()

    moments = {}
    for name, (streams, prefix) in passes.items():
        corpus = Corpus.of(streams)
        with Progress(f"probe {name}", len(corpus), "line") as bar:
            gathered = _PassStatistics(model, corpus, options, bar, folder, prefix)
            visit_maps(model, corpus, Splitter(predictor.batch_tokens), gathered.add)
        gathered.write_bins()
        moments[name] = gathered.moments

    stats = {
        name: {kind: _as_json(group) for kind, group in kinds.items()}
        for name, kinds in moments.items()
    }
    header = {"version": FORMAT_VERSION, "sentences": len(text.references)}
    _write(folder.file("stats.json"), json.dumps(header | stats, indent=1))
    groups = {f"{kind}, {name}": g for name, kinds in moments.items() for kind, g in kinds.items()}
    # The encoder never sees the target.
    if "reference" in moments:
        groups.pop("encoder, translation", None)
    if not heatmaps.summary_fits(groups):
        warn("the model has too many layers or heads for a legible summary.png; see stats.json")
    elif groups:
        save(heatmaps.summary(groups), folder.file("summary.png"))


def _as_json(group: dict[str, Moments]) -> dict[str, object]:
    # Rounded, so that the order of adding, which follows the batches, does not show.
    figures = {
        statistic: {
            "mean": (np.round(moments.mean, 9) + 0).tolist(),
            "variance": np.round(moments.variance, 9).tolist(),
        }
        for statistic, moments in group.items()
    }
    return {"queries": next(iter(group.values())).count, **figures}


def _write(path: Path, text: str) -> None:
    write_output(path, f"{text}\n".encode())


@dataclass
class _PassStatistics:
    """The attention statistics of one pass over the sentences, and its files."""

    model: Model
    corpus: Corpus
    options: ProbeOptions
    bar: Progress
    folder: Folder
    # What the names of the files begin with.
    prefix: str

    def __post_init__(self) -> None:
        self.moments: dict[str, dict[str, Moments]] = defaultdict(lambda: defaultdict(Moments))
        self._shares: dict[str, dict[int, Fraction]] = defaultdict(dict)

    def add(self, row: int, maps: Maps) -> None:
        if row < self.options.heatmaps:
            self._draw(row, maps)
        if row < self.options.weights:
            self._write_weights(row, maps)
        # All that can run out of memory comes first, so that a retry counts nothing twice.
        statistics = {kind: row_statistics(weights) for kind, weights in maps.items()}
        for kind, weights in maps.items():
            self._shares[kind][row + 1] = off_diagonal_share(weights, self.options.threshold)
        for kind, by_name in statistics.items():
            for name, values in by_name.items():
                self.moments[kind][name].add(values)
        self.bar.update()

    def write_bins(self) -> None:
        bins = self.options.bins
        for kind, shares in self._shares.items():
            lines = ["bin\tfrom\tto\tcount\tsentences"]
            for number, members in enumerate(bin_sentences(shares, bins)):
                bounds = f"{number / bins:.4g}\t{(number + 1) / bins:.4g}"
                lines.append(f"{number}\t{bounds}\t{len(members)}\t{' '.join(map(str, members))}")
            _write(self.folder.file(f"{self.prefix}off-diagonal-{kind}.tsv"), "\n".join(lines))

    def _draw(self, row: int, maps: Maps) -> None:
        axes = axes_of(self.model, self.corpus, row)
        for kind, weights in maps.items():
            if not heatmaps.fits(weights):
                warn(f"line {row + 1} is too long for a legible heat map of {kind} attention")
                continue
            title = f"{kind.replace('_', ' ').capitalize()} attention, line {row + 1}"
            figure = heatmaps.heat_map(weights, *axes[kind], title)
            save(figure, self.folder.file(f"{self.prefix}heatmap-{row + 1}-{kind}.png"))

    def _write_weights(self, row: int, maps: Maps) -> None:
        content: dict[str, object] = {"version": FORMAT_VERSION, "line": row + 1}
        for kind, (queries, keys) in axes_of(self.model, self.corpus, row).items():
            weights = maps[kind].round(9).tolist()
            content[kind] = {"queries": queries, "keys": keys, "weights": weights}
        _write(
            self.folder.file(f"{self.prefix}weights-{row + 1}.json"),
            json.dumps(content, ensure_ascii=False),
        )
