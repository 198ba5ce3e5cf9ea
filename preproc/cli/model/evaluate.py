"""`preproc evaluate`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from preproc import messages
from preproc.cli.model import options as shared
from preproc.cli.options import Count, output_option
from preproc.cli.outputs import open_outputs
from preproc.errors import PreprocError
from preproc.nmt.search.requests import DEFAULT_BEAM, Search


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
@shared.handling_options
@shared.inference_options
def evaluate(
    model: str,
    others: tuple[str, ...],
    *,
    steps: tuple[int, ...],
    save: tuple[str, ...],
    as_json: bool,
    output: str,
    tokenizer: str | None,
    gold_spans: bool,
    **flags: Any,
) -> None:
    """Score a model: NLL and perplexity, sacreBLEU and chrF, and tokenized BLEU.

    Lines of a split that a model was trained on are left out, and counted.
    Any other models are compared with the first, on its split, by sacreBLEU's paired bootstrap.
    A multilingual model is scored in all its directions, unless --from or --to narrows them.

    \b
    Example:
      preproc evaluate work/model --split valid --json
    """
    with shared.usage_errors():
        search = Search(flags.pop("beam"), length_penalty=flags.pop("length_penalty"))
    systems = _systems([model, *others], steps)
    paths = _saved_paths(save, len(systems))
    inputs = [flags["source"], *flags["references"], *shared.files_of(model, *others)]
    inputs += shared.handling_files(flags)
    eval_set = shared.take_eval_set(flags)
    import msgspec

    from preproc.nmt.evaluation import comparison, scoring
    from preproc.nmt.store.model_folder import ModelFolder

    # The output is opened first, which keeps the prints of plug-ins out of it.
    with open_outputs({"-o": [output], "--save": paths}, inputs) as (report, *files):
        # Everything is checked before any text is translated.
        folders = [ModelFolder.open(path, trust_code=flags["trust_code"]) for path, _ in systems]
        for folder, (_, step) in zip(folders, systems, strict=True):
            folder.target.preprocessing.check_trusted()
            folder.require_weights(step)
        if save and not folders[0].translates:
            raise PreprocError("a language model is only scored, so --save has nothing to keep")
        texts, metrics = scoring.texts_to_score(
            folders, eval_set, search, tokenizer, only_one=bool(save), gold_spans=gold_spans
        )
        results = []
        for path, step in systems:
            with shared.using_model(path, checkpoint=step, **flags) as predictor:
                results.append(
                    {
                        direction: scoring.score(
                            predictor.towards(direction, None),
                            corpora,
                            search,
                            metrics[direction],
                            gold_spans=gold_spans,
                            translate_left_out=bool(save),
                        )
                        for direction, corpora in texts.items()
                    }
                )
            del predictor  # one model's weights are held at a time
        for file, by_direction in zip(files, results, strict=False):
            (result,) = by_direction.values()
            file.write("".join(f"{line}\n" for line in result.whole).encode())
        figures, shown = comparison.report(
            systems, results, metrics, names_directions=bool(folders[0].description.target_tags)
        )
        report.write((msgspec.json.encode(figures) if as_json else shown.encode()) + b"\n")
    if len(paths) > len(save):
        messages.note(f"wrote {', '.join(paths)}")


def _systems(models: list[str], steps: Sequence[int]) -> list[tuple[str, int | None]]:
    """Pair model folders with --checkpoint values. A single one of either goes with all others.

    A checkpoint of None stands for the weights that training chose.
    """
    if len(models) > 1 and len(steps) > 1 and len(models) != len(steps):
        raise click.UsageError("give one --checkpoint for all models, or one for each")
    return [
        (models[index % len(models)], steps[index % len(steps)] if steps else None)
        for index in range(max(len(models), len(steps)))
    ]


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
