"""`preproc normalize`, `tokenize` and `detokenize`."""

from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
from preproc.engine.options import RunOptions
from preproc.files.reader import parse_file
from preproc.text.moses.detokenizer import DetokenizerSpec
from preproc.text.moses.dialects import DIALECTS, Dialect
from preproc.text.moses.normalizer import NormalizerSpec
from preproc.text.moses.options import TokenizerOptions, parse_prefix_file
from preproc.text.moses.tokenizer import TokenizerSpec


@click.command()
@shared.language_option
@click.option(
    "--normalize-quote-commas/--no-normalize-quote-commas",
    "quote_commas",
    default=NormalizerSpec.quote_commas,
    help="Move commas and periods across quotes, as the language does.",
)
@click.option(
    "-d",
    "--normalize-numbers/--no-normalize-numbers",
    "numbers",
    default=NormalizerSpec.numbers,
    help="Turn a no-break space between digits into a period or a comma.",
)
@click.option(
    "-p",
    "--replace-unicode-puncts",
    "unicode_punctuation",
    is_flag=True,
    help="First turn CJK punctuation and digits into ASCII.",
)
@click.option(
    "-c",
    "--remove-control-chars",
    "remove_controls",
    is_flag=True,
    help="Afterwards delete the characters of Unicode's category C.",
)
@shared.compose_option
@shared.text_options
def normalize(
    language: str | None, source: str, output: str, options: RunOptions, **choices: bool
) -> None:
    """Normalize punctuation, as Moses does.

    \b
    Example:
      preproc normalize -l de train.de -o train.norm.de
    """
    spec = NormalizerSpec(shared.choose_language(language, source), **choices)
    run_transform(spec, source=source, output=output, options=options)


@click.command()
@shared.language_option
@click.option("-a", "--aggressive-dash-splits", is_flag=True, help="Write well @-@ known.")
@click.option(
    "-x",
    "--escape/--no-escape",
    "--xml-escape/--no-xml-escape",
    default=TokenizerOptions.escape,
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
    default=TokenizerOptions.dialect,
    help="Match sacremoses or tokenizer.perl, or keep marks, joiners and CJK words whole.",
)
@shared.compose_option
@shared.counts_option
@shared.text_options
def tokenize(
    language: str | None,
    aggressive_dash_splits: bool,
    escape: bool,
    protected_patterns: str | None,
    custom_nb_prefixes: str | None,
    dialect: Dialect,
    compose: bool,
    **text: Any,
) -> None:
    """Split text into tokens, as Moses does.

    \b
    Example:
      preproc tokenize -l de -a train.de -o train.tok.de
    """
    rules = TokenizerOptions(
        shared.choose_language(language, text["source"]),
        dialect,
        aggressive_dash_splits,
        escape,
        () if protected_patterns is None else _patterns(protected_patterns),
        None if custom_nb_prefixes is None else parse_file(custom_nb_prefixes, parse_prefix_file),
    )
    run_transform(TokenizerSpec(rules, compose), **text)


def _patterns(source: str) -> tuple[str, ...]:
    from preproc.text.protection.patterns import BUILT_IN, parse_patterns

    return BUILT_IN.get(source) or parse_file(source, parse_patterns)


@click.command()
@shared.language_option
@click.option(
    "-x",
    "--xml-unescape/--no-xml-unescape",
    "--unescape/--no-unescape",
    "unescape",
    default=DetokenizerSpec.unescape,
    help="Turn the tokenizer's entities back into & | < > ' \" [ ].",
)
@shared.text_options
def detokenize(language: str | None, unescape: bool, **text: Any) -> None:
    """Join tokens into plain text.

    \b
    Example:
      preproc detokenize -l de output.tok.de -o output.de
    """
    spec = DetokenizerSpec(shared.choose_language(language, text["source"]), unescape)
    run_transform(spec, **text)
