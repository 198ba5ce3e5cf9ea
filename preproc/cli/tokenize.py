"""`preproc tokenize`."""

import click

from preproc.cli import options as shared
from preproc.cli.filtering import run_filter
from preproc.engine.options import RunOptions
from preproc.stages.tokenize import Tokenize, read_patterns, read_prefixes
from preproc.text.moses.dialects import DIALECTS
from preproc.text.moses.tokenizer import TokenizerOptions


@click.command()
@shared.language_option
@click.option("-a", "--aggressive-dash-splits", is_flag=True, help="Write well @-@ known.")
@click.option(
    "-x",
    "--escape/--no-escape",
    "--xml-escape/--no-xml-escape",
    default=True,
    help="Write & | < > ' \" [ ] as entities.",
)
@click.option(
    "-p",
    "--protected-patterns",
    metavar="FILE|:basic:|:web:",
    help="Keep the matches of these regular expressions whole.",
)
@click.option(
    "-c",
    "--custom-nb-prefixes",
    type=shared.FILE,
    help="Nonbreaking prefixes, in place of the language's own.",
)
@click.option(
    "--dialect",
    type=click.Choice(DIALECTS),
    default=DIALECTS[0],
    help="Match sacremoses or tokenizer.perl, or keep marks, joiners and CJK words whole.",
)
@shared.compose_option
@shared.counts_option
@shared.filter_options
def tokenize(
    language: str | None,
    aggressive_dash_splits: bool,
    escape: bool,
    protected_patterns: str | None,
    custom_nb_prefixes: str | None,
    dialect: str,
    compose: bool,
    counts: str | None,
    source: str,
    output: str,
    options: RunOptions,
) -> None:
    """Split text into tokens, as Moses does.

    \b
    Example:
      preproc tokenize -l de -a train.de -o train.tok.de
    """
    rules = TokenizerOptions(
        shared.choose_language(language, source),
        dialect,
        aggressive_dash_splits,
        escape,
        () if protected_patterns is None else read_patterns(protected_patterns),
        None if custom_nb_prefixes is None else read_prefixes(custom_nb_prefixes),
    )
    run_filter(Tokenize(rules, compose), source, output, options, counts)
