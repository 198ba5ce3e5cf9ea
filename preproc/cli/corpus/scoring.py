"""`preproc score`, and the scoring that `preproc clean` shares with it."""

from collections.abc import Sequence
from contextlib import ExitStack

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.outputs import refuse_overwriting
from preproc.corpus.naming import check_names, check_order
from preproc.engine.options import RunOptions
from preproc.engine.runner import check_distinct
from preproc.errors import PreprocError
from preproc.files.compression import plain_suffix
from preproc.files.output import Output, open_output
from preproc.files.paths import STANDARD_STREAM, NamedPath, StrPath, input_name
from preproc.files.reader import read_bytes
from preproc.files.scratch import scratch_for
from preproc.text.languages import are_varieties
from preproc.text.repair.suspects import MOJIBAKE_SHARE
from preproc.text.scoring import SEED, TooFewPairs

# If more than this share of the pairs scores low, the cause is likelier a mistake than noise.
MOSTLY = 0.8


@click.command()
@click.argument("source", type=shared.FILE)
@click.argument("target", type=shared.FILE)
@shared.output_option
@click.option("-s", "--source-lang", help="SOURCE's language.  [default: its suffix]")
@click.option("-t", "--target-lang", help="TARGET's language.  [default: its suffix]")
@shared.learn_from_option
@click.option(
    "--save-model", type=shared.FILE, help="Also write the scorer that was learned, for --model."
)
@click.option("--model", type=shared.FILE, help="Score by this saved model, and learn nothing.")
@click.option(
    "--seed", type=shared.Count(), help=f"Draws the pairs to learn from.  [default: {SEED}]"
)
@shared.run_options
def score(
    source: str,
    target: str,
    output: str,
    source_lang: str | None,
    target_lang: str | None,
    learn_from: tuple[str, str] | None,
    save_model: str | None,
    model: str | None,
    seed: int | None,
    options: RunOptions,
) -> None:
    """Write, for each pair, how likely it is a good translation: from 0 to 1.

    The scorer learns from the corpus itself, in any two languages.

    \b
    Example:
      preproc score web.en web.de -o web.scores
      preproc clean web.en web.de -o clean --scores web.scores --min-score 0.5
    """
    from preproc.text.scoring.model import parse_model

    if model and (learn_from or save_model or seed is not None):
        raise click.UsageError("--model learns nothing, so it takes no option for learning.")
    languages = source_lang or plain_suffix(source), target_lang or plain_suffix(target)
    check_names([source, target], languages)
    read = [source, target, *(learn_from or ())]
    if read.count(STANDARD_STREAM) > 1:
        raise click.UsageError("Only one input can be stdin.")
    refuse_overwriting(output, "-o", [*read, model])
    refuse_overwriting(save_model, "--save-model", read)
    check_distinct([output, *filter(None, [save_model])])
    if model:
        parse_model(learned := read_bytes(model), model)
    with ExitStack() as stack:
        # Opened first, so that a bad path is found before the work.
        saved = stack.enter_context(open_output(save_model)) if save_model else None
        scores = stack.enter_context(open_output(output))
        scratch = stack.enter_context(scratch_for(output))
        sides: Sequence[StrPath] = source, target
        if not model:
            sides = rereadable([source, target], scratch)
            seed = SEED if seed is None else seed
            learned = learn(sides, learn_from, options, languages=languages, seed=seed)
        if saved:
            saved.write(learned)
        score_into(scores, learned, sides, options, scratch=scratch)


def learn(
    sides: Sequence[StrPath],
    more: Sequence[str] | None,
    options: RunOptions,
    *,
    languages: Sequence[str],
    seed: int = SEED,
) -> bytes:
    """Learn a scorer from a corpus's two sides, and from those in `more`. Return its model."""
    from preproc.stages.score import learn_scorer

    if more:
        check_order(more, languages)
    corpora = [sides, *filter(None, [more])]
    try:
        return learn_scorer(corpora, options, seed=seed, one_language=are_varieties(*languages))
    except TooFewPairs as error:
        remedy = "give it more with --learn-from SOURCE TARGET, or use `preproc score --model`"
        raise PreprocError(f"{error}; {remedy}") from None


def score_into(
    output: Output, model: bytes, sides: Sequence[StrPath], options: RunOptions, *, scratch: str
) -> None:
    """Write a score for each pair, and warn of what explains many low ones."""
    from preproc.stages.score import write_scores
    from preproc.text.cleaning.checks.drift import describe_drifts
    from preproc.text.corpus_ranges import CorpusRanges

    scored = write_scores(model, sides, output, options, scratch=scratch, corpora=CorpusRanges())
    names = [*map(input_name, sides)]
    for _, problem in describe_drifts(scored.drifts[0], names, lambda line: f"line {line + 1:,}"):
        messages.warn(f"{' and '.join(names)} {problem}")
    if scored.in_mojibake > MOJIBAKE_SHARE * scored.lines:
        messages.warn(
            f"{scored.in_mojibake:,} of {scored.lines:,} pairs are in mojibake, and score low; "
            "`preproc repair` mends that"
        )
    elif scored.low > MOSTLY * scored.lines and not scored.drifts[0]:
        messages.warn(
            f"{scored.low:,} of {scored.lines:,} pairs score under 0.5; with --model or "
            "--learn-from, check that those have the same languages in the same order"
        )


def rereadable(inputs: Sequence[str], scratch: str) -> list[StrPath]:
    """The inputs, with a copy in place of each pipe."""
    from preproc.cli.corpus.inputs import copy_streams

    copies = copy_streams(inputs, scratch)
    return [
        NamedPath(copies[name], input_name(name)) if name in copies else name for name in inputs
    ]
