"""`preproc evaluate`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from preproc import messages
from preproc.cli.model import options as shared
from preproc.cli.options import Count, output_option
from preproc.cli.outputs import refuse_overwriting
from preproc.engine.runner import check_distinct
from preproc.errors import PreprocError
from preproc.files.writing.output import open_output
from preproc.nmt.search.requests import DEFAULT_BEAM, Search

if TYPE_CHECKING:
    from preproc.dataset.mixture import Direction
    from preproc.nmt.evaluation.eval_set import EvalSet
    from preproc.nmt.evaluation.scoring import Evaluation
    from preproc.nmt.evaluation.text_metrics import TextMetrics
    from preproc.nmt.store.model_folder import ModelFolder

    Results = dict[Direction, Evaluation]
    Metrics = dict[Direction, TextMetrics | None]

# A model folder, and the update of a checkpoint, or None for the weights that training chose.
System = tuple[str, int | None]


@click.command()
@shared.model_argument
@click.argument("others", nargs=-1, type=click.Path(readable=False), metavar="[MODEL]...")
@shared.eval_set_options
@click.option(
    "--keep-overlap", is_flag=True, help="Also score a split's lines that were trained on."
)
@click.option(
    "--beam",
    type=shared.HYPOTHESES,
    metavar="N",
    help=f"The width of the beam search; 1 is greedy.  [default: {DEFAULT_BEAM}; for SynST, 1]",
)
@shared.length_penalty_option
@click.option(
    "--tokenizer",
    metavar="NAME",
    help="sacreBLEU's tokenizer: 13a, intl, zh, char, ja-mecab...  [default: by the script]",
)
@click.option(
    "--gold-spans", is_flag=True, help="Give SynST the references' spans, for an upper bound."
)
@click.option(
    "--checkpoint",
    "steps",
    type=Count(),
    multiple=True,
    metavar="UPDATE",
    help="Use this update's checkpoint. Give one for each model, or several of one to compare.",
)
@click.option(
    "--save",
    multiple=True,
    metavar="FILE",
    help="Also write the translations. Give a file for each model, or one name to be numbered.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, or a list of them.")
@output_option
@shared.copy_option
@shared.inference_options
def evaluate(
    model: str,
    others: tuple[str, ...],
    *,
    steps: tuple[int, ...],
    save: tuple[str, ...],
    as_json: bool,
    output: str,
    **flags: Any,
) -> None:
    """Score a model: NLL and perplexity, sacreBLEU and chrF, and tokenized BLEU.

    Lines of a split that a model was trained on are left out, and counted.
    Further models are compared with the first, on its split, by sacreBLEU's paired bootstrap.
    A multilingual model is scored in each direction that --from and --to leave open.

    \b
    Example:
      preproc evaluate work/model --split valid --json
    """
    with shared.usage_errors():
        search = Search(flags.pop("beam"), length_penalty=flags.pop("length_penalty"))
    systems = _systems([model, *others], steps)
    paths = _saved_paths(save, len(systems))
    eval_set = shared.take_eval_set(flags)
    check_distinct([output, *paths])
    needs = *map(str, eval_set.files), *shared.files_of(model, *others)
    for path in output, *paths:
        refuse_overwriting(path, "--save" if path in paths else "-o", needs)
    import msgspec

    # The output is opened first, which keeps the prints of plug-ins out of it.
    with open_output(output) as report:
        with ExitStack() as stack:
            files = [stack.enter_context(open_output(path)) for path in paths]
            folder, results, metrics = _score(systems, eval_set, search, saves=bool(files), **flags)
            for file, by_direction in zip(files, results, strict=False):
                (result,) = by_direction.values()
                file.write("".join(f"{line}\n" for line in result.whole).encode())
        if len(paths) > len(save):
            messages.note(f"wrote {', '.join(paths)}")
        figures, shown = _presented(
            systems, results, metrics, by_direction=bool(folder.description.target_tags)
        )
        report.write((msgspec.json.encode(figures) if as_json else shown.encode()) + b"\n")


def _presented(
    systems: Sequence[System], results: "list[Results]", metrics: "Metrics", *, by_direction: bool
) -> tuple[object, str]:
    """The scores twice: as the value for --json, and as text for people."""
    from preproc.nmt.evaluation import comparison

    if len(systems) == 1:
        if len(rows := comparison.by_direction(results[0])) > 1 or by_direction:
            return rows, comparison.as_direction_table(rows)
        (result,) = results[0].values()
        return result.scores, str(result.scores)
    rows, tables = [], []
    for direction, text_metrics in metrics.items():
        named = {"direction": str(direction)} if by_direction else {}
        names = [{"model": folder, "checkpoint": step, **named} for folder, step in systems]
        compared = comparison.compare(
            names, [result[direction] for result in results], text_metrics
        )
        rows += compared
        tables.append("\n".join([*named.values(), comparison.as_table(compared)]))
    return rows, "\n\n".join(tables)


def _systems(models: list[str], steps: Sequence[int]) -> list[System]:
    """Pair models with checkpoints. A single one of either goes with each of the others."""
    if len(models) > 1 and len(steps) > 1 and len(models) != len(steps):
        raise click.UsageError("give one --checkpoint for all models, or one for each")
    count = max(len(models), len(steps))
    chosen: list[int | None] = [*steps] or [None]
    return [(models[at % len(models)], chosen[at % len(chosen)]) for at in range(count)]


def _saved_paths(names: Sequence[str], count: int) -> list[str]:
    """A --save file for each of `count` models. One name is numbered: out.1.de, out.2.de."""
    if "-" in names:
        raise click.UsageError("--save needs a file, since the scores go to stdout")
    if len(names) == 1 and count > 1:
        folder, name = os.path.split(names[0])
        stem, dot, suffixes = name.partition(".")
        return [os.path.join(folder, f"{stem}.{at + 1}{dot}{suffixes}") for at in range(count)]
    if names and (len(names) != count or len({*map(os.path.realpath, names)}) != count):
        raise click.UsageError("give one --save, or another for each model")
    return [*names]


def _score(
    systems: Sequence[System],
    eval_set: "EvalSet",
    search: Search,
    *,
    saves: bool,
    tokenizer: str | None,
    gold_spans: bool,
    **options: Any,
) -> "tuple[ModelFolder, list[Results], Metrics]":
    """Return the first model's folder, each system's results, and each direction's metrics.

    All checks come before any text is translated. One model's weights are held at a time.
    """
    from preproc.nmt.evaluation import scoring
    from preproc.nmt.store.model_folder import ModelFolder

    folders = [ModelFolder.open(path, trust_code=options["trust_code"]) for path, _ in systems]
    for folder, (_, step) in zip(folders, systems, strict=True):
        folder.target.preprocessing.check_trusted()
        folder.check_has_weights(step)
    if saves and not folders[0].translates:
        raise PreprocError("a language model is only scored, so --save has nothing to keep")
    texts, metrics = scoring.texts_to_score(
        folders, eval_set, search, tokenizer, only_one=saves, gold_spans=gold_spans
    )
    results = []
    for path, step in systems:
        with shared.using_model(path, checkpoint=step, **options) as predictor:
            results.append(
                {
                    direction: scoring.score(
                        predictor.towards(direction, None),
                        corpora,
                        search,
                        metrics[direction],
                        gold_spans=gold_spans,
                        translate_left_out=saves,
                    )
                    for direction, corpora in texts.items()
                }
            )
        del predictor
    return folders[0], results, metrics
