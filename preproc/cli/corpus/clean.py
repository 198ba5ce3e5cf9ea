"""`preproc clean`."""

import os
from types import SimpleNamespace
from typing import Any, get_args

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.options import option_with_default
from preproc.cli.outputs import refuse_overwriting
from preproc.corpus.naming import check_names
from preproc.engine.options import RunOptions
from preproc.engine.runner import check_distinct, run
from preproc.files.compression import plain_suffix, split_compression
from preproc.files.encodings import UTF8_MARK
from preproc.files.output import open_output
from preproc.files.paths import STANDARD_STREAM, NamedPath, input_name
from preproc.files.reader import read_blocks
from preproc.stages.filter import FilterStage, FilterTotal
from preproc.text.cleaning.content import ContentRules, allows_copies
from preproc.text.cleaning.duplicates import KnownLines, Sides
from preproc.text.cleaning.rejections import heavy_loss
from preproc.text.cleaning.rules import Rules
from preproc.text.cleaning.scores import ScoreRules

COUNT, SHARE, SIDES = shared.Count(), shared.Number(0, 1), click.Choice(get_args(Sides))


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
@click.option("-s", "--source-lang", help="[default: SOURCE's suffix]")
@click.option("-t", "--target-lang", help="[default: TARGET's suffix]")
@option_with_default(
    "--min", "min_words", type=COUNT, default=Rules.min_words, help="Fewest words."
)
@option_with_default("--max", "max_words", type=COUNT, default=Rules.max_words, help="Most words.")
@option_with_default(
    "--ratio",
    type=shared.Number(1),
    default=Rules.ratio,
    help="Most words of the longer side for each word of the shorter.",
)
@click.option("--max-word-length", type=shared.Count(1), help="Most characters in a word.")
@click.option(
    "--plain-count",
    is_flag=True,
    help="Count words by whitespace alone, as Moses does, even in Chinese or Thai.",
)
@click.option(
    "--keep-identical/--drop-identical",
    default=None,
    help="Pairs whose sides are equal.  [default: drop, but keep between varieties of a language]",
)
@click.option(
    "--min-script",
    type=SHARE,
    metavar="SHARE",
    help="Of a side's letters, in its language's script.",
)
@click.option("--min-letters", type=SHARE, metavar="SHARE", help="Of a side's characters.")
@click.option("--drop-markup", is_flag=True, help="Drop a pair with HTML tags or entities.")
@click.option(
    "--max-repeats",
    type=COUNT,
    default=ContentRules.max_repeats,
    metavar="N",
    help="Of one word or phrase in a row.",
)
@click.option(
    "--max-copied",
    type=SHARE,
    metavar="SHARE",
    help="Of the letters, in words that both sides have.",
)
@click.option("--match-numbers", is_flag=True, help="Drop a pair whose numbers disagree.")
@click.option("--match-urls", is_flag=True, help="Drop a pair whose URLs disagree.")
@click.option(
    "--lang-id", is_flag=True, help="Drop a pair if a side is clearly in another language."
)
@click.option(
    "--min-score",
    type=shared.Number(),
    metavar="X",
    help="Drop a pair that scores lower, as by `preproc score`. 0.5 suits any corpus.",
)
@click.option(
    "--keep-best",
    type=shared.Number(0, 1, min_open=True),
    metavar="SHARE",
    help="Keep at most this share of the pairs: those that score highest.",
)
@click.option("--scores", type=shared.FILE, help="A number for each pair, in place of scoring.")
@shared.learn_from_option
@click.option("--dedup", is_flag=True, help="Keep only the first of equal pairs.")
@click.option("--dedup-by", type=SIDES, help="As --dedup, but compare only these sides.")
@click.option(
    "--dedup-keep",
    type=click.Choice(["first", "best"]),
    help="As --dedup, and keep the first copy, or the one that scores highest.",
)
@click.option(
    "--exclude",
    type=shared.FILE,
    multiple=True,
    help="Drop a pair if a side is a line of these files, such as test sets.",
)
@option_with_default(
    "--exclude-by", type=SIDES, default=Rules.exclude_by, help="The sides that are looked up there."
)
@click.option(
    "--loose-match",
    is_flag=True,
    help="Let --dedup and --exclude ignore case, spacing and punctuation.",
)
@click.option("--rejected", type=shared.FILE, help="List dropped pairs here, with line and reason.")
@shared.run_options
def clean(prefix: str, rejected: str | None, options: RunOptions, **flags: Any) -> None:
    """Drop bad sentence pairs, and say why. Without TARGET, clean monolingual text.

    \b
    Example:
      preproc clean web.en web.de -o clean --min-score 0.5 --dedup --rejected dropped.tsv
    """
    given = SimpleNamespace(**flags)
    inputs = [given.source] if given.target is None else [given.source, given.target]
    languages = [given.source_lang, given.target_lang][: len(inputs)]
    names = [name or plain_suffix(path) for path, name in zip(inputs, languages, strict=True)]
    scoring = ScoreRules(
        min_score=given.min_score, keep_best=given.keep_best, best_copy=given.dedup_keep == "best"
    )
    _check_options(given, names, scoring)
    check_names(inputs, names)
    outputs = _outputs(prefix, names)
    others = [*given.exclude, *(given.learn_from or ()), *filter(None, [given.scores])]
    for output in outputs:
        refuse_overwriting(output, "-o", others, texts=inputs)
    refuse_overwriting(rejected, "--rejected", [*inputs, *others])
    if [*inputs, *others].count(STANDARD_STREAM) > 1:
        raise click.UsageError("Only one input can be stdin.")
    outputs += [] if rejected is None else [rejected]
    stage = FilterStage(
        _rules(given, names, scoring, options),
        len(inputs),
        rejected=rejected is not None,
        escapes_listing=True,
        copied=len(inputs),
    )
    if scoring:
        total = _run_with_scores(stage, inputs, outputs, options, given=given, names=names)
    else:
        total = run(stage, inputs, outputs, options).total
    _report(total, inputs)


def _check_options(given: SimpleNamespace, names: list[str], scoring: ScoreRules) -> None:
    scores_itself = scoring and given.scores is None
    dedups = given.dedup or given.dedup_by or given.dedup_keep
    by_language = "--lang-id" if given.lang_id else "--min-script"
    problems = {
        f"{by_language} needs the languages; name them with -s and -t.": (
            (given.lang_id or given.min_script is not None) and not all(names)
        ),
        "Scores need a use: --min-score, --keep-best or --dedup-keep best.": (
            (given.scores or given.learn_from) and not scoring
        ),
        "With --scores nothing is learned; leave --learn-from out.": given.scores
        and given.learn_from,
        "Only pairs can be scored; give TARGET, or --scores.": scores_itself and len(names) == 1,
        "The scorer gives 0 to 1, so --min-score must lie between; try 0.5.": (
            scores_itself and not 0 <= (given.min_score or 0) < 1
        ),
        "--loose-match says how to compare; add --dedup or --exclude.": (
            given.loose_match and not (dedups or given.exclude)
        ),
        "--exclude-by says how to compare; add --exclude.": (
            given.exclude_by != Rules.exclude_by and not given.exclude
        ),
        "--max-copied, --match-numbers and --match-urls compare two sides; give TARGET.": (
            len(names) == 1
            and (given.max_copied is not None or given.match_numbers or given.match_urls)
        ),
    }
    for problem, applies in problems.items():
        if applies:
            raise click.UsageError(problem)


def _rules(
    given: SimpleNamespace, names: list[str], scoring: ScoreRules, options: RunOptions
) -> Rules:
    excluded = (block for path in given.exclude for block in read_blocks(path, options.reading))
    copies = allows_copies(given.keep_identical, names)
    if copies and given.max_copied is not None:
        messages.note(
            f"a copy is a good translation between {' and '.join(names)}, "
            "so --max-copied applies only with --drop-identical"
        )
    return Rules(
        min_words=given.min_words,
        max_words=given.max_words,
        ratio=given.ratio,
        max_word_length=given.max_word_length,
        plain_count=given.plain_count,
        identical=not (given.keep_identical or copies),
        content=ContentRules.of(given, names, copies=copies),
        languages=tuple(names) if given.lang_id else (),
        scores=scoring,
        dedup=bool(given.dedup or given.dedup_by or given.dedup_keep),
        dedup_by=given.dedup_by or Rules.dedup_by,
        excluded=KnownLines.of(excluded, loose=given.loose_match),
        exclude_by=given.exclude_by,
        loose_match=given.loose_match,
    )


def _run_with_scores(
    stage: FilterStage,
    inputs: list[str],
    outputs: list[str],
    options: RunOptions,
    *,
    given: SimpleNamespace,
    names: list[str],
) -> FilterTotal:
    if os.path.isfile(given.scores or "") and not any(map(bytes.strip, read_blocks(given.scores))):
        messages.warn(f"{given.scores} has no number, so no pair can go for its score")
    # Like any side file, the scores are read by their own byte order mark, or as UTF-8.
    as_they_are = [given.scores] if given.scores and not options.reading.encoding else []
    if as_they_are and not stage.judge.ranking:
        return run(stage, [*inputs, *as_they_are], outputs, options).total
    from preproc.cli.corpus import scoring
    from preproc.files.scratch import scratch_for
    from preproc.stages.ranking import run_filter

    check_distinct(outputs)
    with scratch_for(outputs[0]) as scratch:
        files = scoring.rereadable([*inputs, *as_they_are], scratch)
        if not as_they_are:
            path = NamedPath(os.path.join(scratch, "scores"), given.scores or "the scores")
            with open_output(path.path) as scores:
                scores.write(UTF8_MARK)
                if given.scores:
                    for block in read_blocks(given.scores):
                        scores.write(block)
                else:
                    model = scoring.learn(files, given.learn_from, options, languages=names)
                    scoring.score_into(scores, model, files, options, scratch=scratch)
            files.append(path)
        return run_filter(stage, files, outputs, options, scratch=scratch)


def _outputs(prefix: str, names: list[str]) -> list[str]:
    if prefix == STANDARD_STREAM and len(names) == 1:
        return [prefix]
    if prefix == STANDARD_STREAM or not os.path.basename(prefix):
        raise click.UsageError("-o takes the start of the files' names, such as data/clean.")
    if not all(names) or len(set(names)) < len(names):
        raise click.UsageError("The inputs' suffixes cannot name the outputs; give -s and -t.")
    stem, compression = split_compression(prefix)
    return [f"{stem}.{name}{compression}" for name in names]


def _report(total: FilterTotal, inputs: list[str]) -> None:
    unit, corpus = "pairs" if len(inputs) > 1 else "lines", " and ".join(map(input_name, inputs))
    dropped = ", ".join(f"{reason} {count}" for reason, count in total.counts.items())
    report = messages.warn if total.lines and not total.kept else messages.note
    report(f"kept {total.kept} of {total.lines} {unit}; dropped: {dropped}")
    if loss := heavy_loss(
        "clean", corpus, lines=total.lines, counts=total.counts, examples=total.examples
    ):
        messages.warn(loss)
