"""`preproc clean`. The flags of its filters come from text/cleaning/registry.py."""

import os
from collections.abc import Sequence
from typing import Any, get_args

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.outputs import refuse_overwriting
from preproc.corpus.naming import check_names
from preproc.corpus.other_files import refuse_other_files
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.compression import plain_suffix, split_compression
from preproc.files.paths import STANDARD_STREAM, input_name
from preproc.files.reading.reader import read_blocks
from preproc.limits import MAX_COUNT
from preproc.stages.filter import FilterStage, FilterTotal
from preproc.text.cleaning import registry
from preproc.text.cleaning.options import INPUT, Option, Scale
from preproc.text.cleaning.rejections import heavy_loss


def _flag(option: Option) -> shared.Decorator:
    """The click option for one of the registry's."""
    kind, default = option.type, option.default
    if kind is bool:
        names = f"{option.flag}/{option.off_flag}" if option.off_flag else option.flag
        return click.option(names, is_flag=True, default=default, help=option.help)
    if isinstance(scale := kind, Scale):
        kind = shared.Number(scale.least, scale.most, min_open=scale.excludes_least)
        if scale.is_whole:
            kind = shared.Count(int(scale.least or 0), int(scale.most or MAX_COUNT))
    elif choices := get_args(kind):
        kind = click.Choice(choices)
    return click.option(
        option.flag,
        type=shared.FILE if kind is INPUT else kind,
        metavar=getattr(option.type, "metavar", None),
        multiple=isinstance(default, tuple),
        default=default,
        show_default=True,
        help=f"{option.help} 0 for no limit." if option.zero_is_off else option.help,
    )


@click.command(cls=shared.ManyValuesCommand)
@click.argument("source", type=shared.FILE)
@click.argument("target", type=shared.FILE, required=False)
@click.option(
    "-o",
    "--output",
    "prefix",
    metavar="PREFIX",
    required=True,
    help="Write PREFIX.LANG for each side; PREFIX.gz gives PREFIX.LANG.gz.",
)
@click.option("-s", "--source-lang", help="SOURCE's language.  [default: its suffix]")
@click.option("-t", "--target-lang", help="TARGET's language.  [default: its suffix]")
@shared.stacked(*map(_flag, registry.OPTIONS))
@shared.learn_from_option
@click.option("--rejected", type=shared.FILE, help="List dropped pairs here, with line and reason.")
@shared.run_options
def clean(
    source: str,
    target: str | None,
    prefix: str,
    source_lang: str | None,
    target_lang: str | None,
    learn_from: tuple[str, str] | None,
    rejected: str | None,
    options: RunOptions,
    **settings: Any,
) -> None:
    """Drop bad sentence pairs, and say why. Without TARGET, clean monolingual text.

    \b
    Example:
      preproc clean web.en web.de -o clean --min-score 0.5 --dedup --rejected dropped.tsv
    """
    inputs = [source] if target is None else [source, target]
    languages = [
        name or plain_suffix(path)
        for path, name in zip(inputs, (source_lang, target_lang), strict=False)
    ]
    _check_flags(settings, languages, learn_from)
    if target:
        refuse_other_files(inputs, languages)
    check_names(inputs, languages)
    outputs = _outputs(prefix, languages)
    others = [*settings["exclude"], *(learn_from or ()), *filter(None, [settings["scores"]])]
    for output in outputs:
        refuse_overwriting(output, "-o", others, texts=inputs)
    refuse_overwriting(rejected, "--rejected", [*inputs, *others])
    if [*inputs, *others].count(STANDARD_STREAM) > 1:
        raise click.UsageError("Only one input can be stdin.")
    outputs += [] if rejected is None else [rejected]
    excluded = (
        block for path in settings["exclude"] for block in read_blocks(path, options.reading)
    )
    judge = registry.clean_judge(languages, excluded, **settings)
    for note in judge.notes:
        messages.note(note)
    stage = FilterStage(
        judge, rejected=rejected is not None, escapes_listing=True, copied=len(inputs)
    )
    if registry.uses_scores(settings):
        from preproc.cli.corpus.scoring import filter_by_scores

        total = filter_by_scores(stage, inputs, outputs, options, settings["scores"], learn_from)
    else:
        total = run(stage, inputs, outputs, options).total
    _report(total, inputs)


def _check_flags(
    settings: dict[str, Any], languages: Sequence[str], learn_from: Sequence[str] | None
) -> None:
    """Refuse flags that cannot work on these inputs, or that would have no effect."""
    for filter_class in registry.FILTER_CLASSES:
        for option in filter_class.options:
            if settings[option.key] == option.default or not option.limit_at(settings[option.key]):
                continue
            if filter_class.needs_languages and not all(languages):
                raise click.UsageError(
                    f"{option.flag} needs the languages; name them with -s and -t."
                )
            if filter_class.needs_pairs and len(languages) == 1:
                raise click.UsageError(f"{option.flag} compares two sides; give TARGET.")
    scores, uses_scores = settings["scores"], registry.uses_scores(settings)
    runs_scorer = uses_scores and scores is None
    compares = any(settings[key] for key in ("dedup", "dedup_by", "dedup_keep", "exclude"))
    problems = {
        "Scores need a use: --min-score, --keep-best or --dedup-keep best.": (
            (scores or learn_from) and not uses_scores
        ),
        "With --scores nothing is learned; leave --learn-from out.": scores and learn_from,
        "Only pairs can be scored; give TARGET, or --scores.": runs_scorer and len(languages) == 1,
        "The scorer gives 0 to 1, so --min-score must lie between; try 0.5.": (
            runs_scorer and not 0 <= (settings["min_score"] or 0) < 1
        ),
        "--loose-match says how to compare; add --dedup or --exclude.": (
            settings["loose_match"] and not compares
        ),
        "--ignore-placeholders says how to compare; add --exclude.": (
            settings["ignore_placeholders"] and not settings["exclude"]
        ),
        "--exclude-by says how to compare; add --exclude.": (
            settings["exclude_by"] != "both" and not settings["exclude"]
        ),
    }
    for problem, applies in problems.items():
        if applies:
            raise click.UsageError(problem)


def _outputs(prefix: str, languages: list[str]) -> list[str]:
    """Each side's output: `clean.gz` gives `clean.en.gz` and so on."""
    if prefix == STANDARD_STREAM and len(languages) == 1:
        return [prefix]
    if prefix == STANDARD_STREAM or not os.path.basename(prefix):
        raise click.UsageError("-o takes the start of the files' names, such as data/clean.")
    if not all(languages) or len(set(languages)) < len(languages):
        raise click.UsageError("The inputs' suffixes cannot name the outputs; give -s and -t.")
    stem, compression = split_compression(prefix)
    return [f"{stem}.{language}{compression}" for language in languages]


def _report(total: FilterTotal, inputs: list[str]) -> None:
    """Print the counts, and warn if much was dropped."""
    unit, corpus = "pairs" if len(inputs) > 1 else "lines", " and ".join(map(input_name, inputs))
    dropped = ", ".join(f"{reason} {count}" for reason, count in total.counts.items())
    report = messages.warn if total.lines and not total.kept else messages.note
    report(f"kept {total.kept} of {total.lines} {unit}; dropped: {dropped}")
    if loss := heavy_loss(
        "clean",
        corpus,
        lines=total.lines,
        counts=total.counts,
        examples=total.examples,
        how_to_split="run `preproc split-sentences` first" if len(inputs) == 1 else None,
    ):
        messages.warn(loss)
