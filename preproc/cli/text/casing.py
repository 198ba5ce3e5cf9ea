"""`preproc lowercase`, `train-truecase`, `truecase` and `detruecase`."""

from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import open_outputs, refuse_overwriting, run_transform
from preproc.engine.options import RunOptions
from preproc.files.compression import plain_suffix
from preproc.files.reading.reader import parse_file
from preproc.stages.lines import count_after
from preproc.text.casing.detruecaser import DetruecaserSpec
from preproc.text.casing.lowercaser import LowercaserSpec, has_dotless_i
from preproc.text.casing.truecase_model import EvidenceSpec, format_model, supplied_model
from preproc.text.casing.truecaser import TruecaserSpec
from preproc.text.languages import known_language, language_code
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect

MODEL_NAMES = "-m", "--modelfile", "--model", "model"
dialect_option = shared.dialect_option(
    StepDialect,
    DEFAULT_DIALECT,
    "`unicode` knows each language's rules for case. `sacremoses` gives that tool's bytes.",
)
language_option = click.option(
    "-l",
    "--language",
    "--lang",
    "language",
    help="The text's language, for the Turkish İ or the Dutch IJ.  [default: the input's suffix]",
)


@click.command()
@language_option
@dialect_option
@shared.text_options
def lowercase(language: str | None, dialect: StepDialect, **text: Any) -> None:
    """Lowercase text.

    \b
    Example:
      preproc lowercase train.de -o train.lc.de
    """
    dotless_i = has_dotless_i(_language(language, text["source"]), dialect)
    run_transform(LowercaserSpec(dotless_i), **text)


@click.command("train-truecase", cls=shared.ManyValuesCommand)
@click.option(
    "-o",
    "--output",
    *MODEL_NAMES,
    type=shared.FILE,
    required=True,
    help="The model to write, in Moses' format.",
)
@click.option(
    "-p",
    "--possibly-use-first-token",
    "first_tokens",
    is_flag=True,
    help="Also count a sentence's first word if it is in lower case.",
)
@click.option(
    "-a", "--is-asr", is_flag=True, expose_value=False, help="Has no effect; sacremoses takes it."
)
@shared.inputs_option
@shared.run_options
def train_truecase(model: str, first_tokens: bool, sources: list[str], options: RunOptions) -> None:
    """Learn a truecasing model from tokenized text.

    \b
    Example:
      preproc train-truecase train.tok.de -m truecase.de
    """
    with open_outputs({"-m": [model]}, sources) as (file,):
        file.write(format_model(count_after(EvidenceSpec(first_tokens), sources, options).items()))


@click.command()
@click.option(*MODEL_NAMES, type=shared.FILE, required=True, help="The model, in Moses' format.")
@click.option(
    "-p",
    "--possibly-use-first-token",
    is_flag=True,
    expose_value=False,
    help="Has no effect here; it is for train-truecase.",
)
@click.option(
    "-a",
    "--is-asr",
    "asr",
    is_flag=True,
    help="Ignore the input's case, as for a speech recognizer's output.",
)
@language_option
@dialect_option
@shared.text_options
def truecase(
    model: str, asr: bool, language: str | None, dialect: StepDialect, **text: Any
) -> None:
    """Give each word its usual case, by a model from train-truecase.

    \b
    Example:
      preproc truecase -m truecase.de test.tok.de -o test.tc.de
    """
    refuse_overwriting(text["output"], "-o", [model], texts=[text["source"]])
    dotless_i = has_dotless_i(_language(language, text["source"]), dialect)
    run_transform(TruecaserSpec(parse_file(model, supplied_model), asr, dotless_i), **text)


@click.command()
@click.option(
    "-a",
    "--is-headline",
    "headline",
    is_flag=True,
    help="Capitalize each word, except English ones such as `of` and `the`.",
)
@language_option
@dialect_option
@shared.text_options
def detruecase(headline: bool, language: str | None, dialect: StepDialect, **text: Any) -> None:
    """Capitalize the starts of sentences in tokenized text.

    \b
    Example:
      preproc detruecase output.tc.de | preproc detokenize -l de
    """
    run_transform(DetruecaserSpec(headline, _language(language, text["source"]), dialect), **text)


def _language(named: str | None, source: str) -> str:
    """The language's code, or "" if it is unknown: most languages have the same rules for case."""
    return language_code(named) if named else known_language(plain_suffix(source)) or ""
