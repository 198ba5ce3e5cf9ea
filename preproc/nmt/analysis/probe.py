"""`preproc probe`: statistics, off-diagonal bins and heat maps of a model's attention.

There are two passes over the sentences: with the reference as the target, and with the model's own
translation.
"""

import copy
import json
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from preproc.dataset.streams import SOURCE, SPANS, TARGET
from preproc.errors import PreprocError
from preproc.files.stored.folder import PROBE, Folder
from preproc.files.stored.traces import PROBE_FILES
from preproc.files.writing.atomic import make_folder
from preproc.messages import note, warn
from preproc.nmt.analysis import heatmaps
from preproc.nmt.analysis.attention import (
    Maps,
    Moments,
    axes_of,
    bin_sentences,
    off_diagonal_share,
    row_statistics,
    visit_maps,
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
from preproc.text.lines import join_lines

FORMAT_VERSION = 1
# The name of the second pass, and of the subfolder for its files.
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
    """Probe the first `limit` sentences of the set, and write the files into `output`."""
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
    passes = {"reference": reference}
    if problem := lack_of(predictor, [reference]):
        note(f"only the model's own translations are probed: {problem}")
        passes.clear()
    if predictor.folder.translates:
        candidates = predictor.candidates(text.sources, Search())
        translated = {
            SOURCE: reference[SOURCE],
            TARGET: [predictor.folder.target.ended(best.ids) for best in candidates],
        }
        if spans := predictor.folder.codecs.get(SPANS):
            translated[SPANS] = [
                spans.ended(label for label, _ in best.spans) for best in candidates
            ]
        passes[TRANSLATION] = translated
    # In double precision, the rounding that depends on the batch is too small to move an argmax.
    # MPS has no doubles.
    model = predictor.model
    model = model if model.device.type == "mps" else copy.deepcopy(model).double()
    splitter = Splitter(predictor.batch_tokens)
    moments = {
        name: _probe_pass(
            name, model, Corpus.of(streams), splitter=splitter, options=options, folder=folder
        )
        for name, streams in passes.items()
    }
    stats = {
        name: {kind: _as_json(group) for kind, group in kinds.items()}
        for name, kinds in moments.items()
    }
    header = {"version": FORMAT_VERSION, "sentences": len(text.references)}
    folder.write("stats.json", join_lines([json.dumps(header | stats, indent=1)]))
    groups = {
        f"{kind}, {name}": group for name, kinds in moments.items() for kind, group in kinds.items()
    }
    # The encoder never sees the target, so both passes give it the same figures.
    if "reference" in moments:
        groups.pop("encoder, translation", None)
    if not heatmaps.summary_fits(groups):
        warn("the model has too many layers or heads for a legible summary.png; see stats.json")
    elif groups:
        save(heatmaps.summary(groups), folder.file("summary.png"))


def _as_json(group: dict[str, Moments]) -> dict[str, object]:
    # Rounding hides the order of adding, which follows the batches. `+ 0` turns -0.0 into 0.0.
    figures = {
        statistic: {
            "mean": (np.round(moments.mean, 9) + 0).tolist(),
            "variance": np.round(moments.variance, 9).tolist(),
        }
        for statistic, moments in group.items()
    }
    return {"queries": next(iter(group.values())).count, **figures}


def _probe_pass(
    name: str,
    model: Model,
    corpus: Corpus,
    *,
    splitter: Splitter,
    options: ProbeOptions,
    folder: Folder,
) -> dict[str, dict[str, Moments]]:
    """Write the files of one pass over the sentences. Return its moments by kind and statistic."""
    prefix = f"{name}/" if name == TRANSLATION else ""
    moments: dict[str, dict[str, Moments]] = defaultdict(lambda: defaultdict(Moments))
    shares: dict[str, dict[int, Fraction]] = defaultdict(dict)

    def visit(row: int, maps: Maps) -> None:
        line, axes = row + 1, axes_of(model, corpus, row)
        for kind, weights in maps.items() if line <= options.heatmaps else ():
            if heatmaps.fits(weights):
                title = f"{kind.replace('_', ' ').capitalize()} attention, line {line}"
                figure = heatmaps.heat_map(weights, *axes[kind], title)
                save(figure, folder.file(f"{prefix}heatmap-{line}-{kind}.png"))
            else:
                warn(f"line {line} is too long for a legible heat map of {kind} attention")
        if line <= options.weights:
            folder.write(f"{prefix}weights-{line}.json", _weights_json(line, maps, axes))
        # All that can run out of memory comes first, so that a retry counts nothing twice.
        statistics = {kind: row_statistics(weights) for kind, weights in maps.items()}
        for kind, weights in maps.items():
            shares[kind][line] = off_diagonal_share(weights, options.threshold)
        for kind, by_name in statistics.items():
            for statistic, values in by_name.items():
                moments[kind][statistic].add(values)
        bar.update()

    with Progress(f"probe {name}", len(corpus), "line") as bar:
        visit_maps(model, corpus, splitter, visit)
    for kind, by_line in shares.items():
        folder.write(f"{prefix}off-diagonal-{kind}.tsv", _bins_tsv(by_line, options.bins))
    return moments


def _weights_json(line: int, maps: Maps, axes: dict[str, tuple[list[str], list[str]]]) -> bytes:
    kinds = {
        kind: {"queries": queries, "keys": keys, "weights": maps[kind].round(9).tolist()}
        for kind, (queries, keys) in axes.items()
    }
    return join_lines(
        [json.dumps({"version": FORMAT_VERSION, "line": line, **kinds}, ensure_ascii=False)]
    )


def _bins_tsv(shares: dict[int, Fraction], bins: int) -> bytes:
    rows = (
        f"{number}\t{number / bins:.4g}\t{(number + 1) / bins:.4g}\t"
        f"{len(lines)}\t{' '.join(map(str, lines))}"
        for number, lines in enumerate(bin_sentences(shares, bins))
    )
    return join_lines(["bin\tfrom\tto\tcount\tsentences", *rows])
