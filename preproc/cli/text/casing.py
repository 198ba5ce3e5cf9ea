"""`preproc lowercase`, `train-truecase`, `truecase` and `detruecase`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.outputs import refuse_overwriting, run_transform
from preproc.engine.options import RunOptions
from preproc.files.compression import plain_suffix
from preproc.files.output import open_output
from preproc.files.paths import is_stream
from preproc.files.reader import parse_file, read_blocks
from preproc.stages.lines import count_after
from preproc.text.casing.lowercaser import LowercaserSpec
from preproc.text.casing.truecase_model import EvidenceSpec, checked_model, format_model
from preproc.text.casing.truecaser import DetruecaserSpec, TruecaserSpec
from preproc.text.languages import known_language, language_code

model_option = click.option(
    "-m",
    "--modelfile",
    "--model",
    "model",
    type=shared.FILE,
    required=True,
    help="The model, in Moses' format.",
)
first_tokens_option = click.option(
    "-p",
    "--possibly-use-first-token",
    "first_tokens",
    is_flag=True,
    help="In learning, also count a sentence's first word if it is in lower case.",
)


@click.command()
@shared.text_options
def lowercase(**text: Any) -> None:
    """Lowercase text, as Python's str.lower does.

    \b
    Example:
      preproc lowercase train.de -o train.lc.de
    """
    run_transform(LowercaserSpec(), **text)


@click.command("train-truecase", cls=shared.ManyValuesCommand)
@model_option
@first_tokens_option
@click.option(
    "-a", "--is-asr", is_flag=True, expose_value=False, help="Accepted: the model is the same."
)
@shared.inputs_option
@shared.run_options
def train_truecase(model: str, first_tokens: bool, sources: list[str], options: RunOptions) -> None:
    """Learn a truecasing model from tokenized text.

    \b
    Example:
      preproc train-truecase train.tok.de -m truecase.de
    """
    refuse_overwriting(model, "-m", sources)
    _learn(model, EvidenceSpec(first_tokens), sources, options=options)


@click.command()
@model_option
@first_tokens_option
@click.option("-a", "--is-asr", "asr", is_flag=True, help="Ignore the case that the input has.")
@shared.text_options
def truecase(
    model: str, first_tokens: bool, asr: bool, source: str, output: str, options: RunOptions
) -> None:
    """Give each word its usual case. A model that does not exist is learned from the input.

    \b
    Example:
      preproc truecase -m truecase.de test.tok.de -o test.tc.de
    """
    refuse_overwriting(output, "-o", [model])
    with ExitStack() as stack:
        if not is_stream(model) and not os.path.exists(model):
            messages.warn(f"{model} does not exist, so it is learned from the input")
            if is_stream(source):
                source = stack.enter_context(_spooled(source, options))
                options = replace(options, reading=replace(options.reading, encoding=None))
            _learn(model, EvidenceSpec(first_tokens), [source], options=options)
        spec = TruecaserSpec(parse_file(model, checked_model), asr)
        run_transform(spec, source=source, output=output, options=options)


def _learn(model: str, evidence: EvidenceSpec, sources: list[str], *, options: RunOptions) -> None:
    with open_output(model) as file:
        file.write(format_model(count_after(evidence, sources, options).items()))


@contextmanager
def _spooled(stream: str, options: RunOptions) -> Iterator[str]:
    """A copy in UTF-8 that can be read twice."""
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="preproc-") as file:
        file.writelines(read_blocks(stream, options.reading))
        file.flush()
        yield file.name


@click.command()
@click.option(
    "-a", "--is-headline", "headline", is_flag=True, help="Capitalize all but small English words."
)
@click.option(
    "-l",
    "--language",
    "--lang",
    "language",
    help="Turkish and Azerbaijani get İ for i.  [default: the input's suffix]",
)
@shared.text_options
def detruecase(headline: bool, language: str | None, **text: Any) -> None:
    """Capitalize the starts of sentences in tokenized text.

    \b
    Example:
      preproc detruecase output.tc.de | preproc detokenize -l de
    """
    code = language_code(language) if language else known_language(plain_suffix(text["source"]))
    run_transform(DetruecaserSpec(headline, code or ""), **text)
