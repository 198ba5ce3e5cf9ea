"""The options that commands share."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

from preproc import messages
from preproc.engine.options import RunOptions, use_native
from preproc.errors import PreprocError
from preproc.files.compression import plain_suffix
from preproc.files.encodings import canonical_encoding
from preproc.files.options import MAX_LINE_BYTES, ReadOptions
from preproc.files.paths import STANDARD_STREAM
from preproc.text.moses import COMPOSE

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
# Checked by the reader, whose errors are the same for every command.
FILE = click.Path(allow_dash=True, readable=False)


class Size(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Bytes: 4096, 64K, 1.5G or 2GiB. The units are powers of 1024."""

    name = "bytes"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])I?)?B?", str(value).upper())
        size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
        if not 0 < size < 1 << 60:
            self.fail(f"{value!r} is not a size like 4096, 64K or 1.5G", param, ctx)
        return size


class ManyValuesCommand(click.Command):
    """As in argparse, an option with `multiple=True` takes values up to the next option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        many = {name for param in self.params if param.multiple for name in param.opts}
        spread: list[str] = []
        taking = None
        for index, argument in enumerate(args):
            if argument == "--":
                spread += args[index:]
                break
            if re.match(r"--?[a-zA-Z]", argument):
                taking = argument if argument in many else None
            elif taking and spread[-1] != taking:
                spread.append(taking)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def _with_options(command: Function, wrapper: Function, *options: Decorator) -> Function:
    functools.update_wrapper(wrapper, command)
    for option in reversed(options):
        wrapper = option(wrapper)
    return wrapper


def _encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        return name and canonical_encoding(name)
    except PreprocError as error:
        raise click.BadParameter(str(error)) from None


def reading_options(command: Function) -> Function:
    """Passes `reading: ReadOptions`, and applies `-q`."""

    def wrapper(
        encoding: str | None, on_invalid: Any, max_line_bytes: int, quiet: bool, **rest: Any
    ) -> Any:
        messages.set_quiet(quiet)
        return command(reading=ReadOptions(encoding, on_invalid, max_line_bytes), **rest)

    return _with_options(
        command,
        wrapper,
        click.option(
            "--encoding",
            callback=_encoding,
            help="The input's encoding, unless it has a byte order mark.  [default: utf-8]",
        ),
        click.option(
            "--on-invalid",
            type=click.Choice(["error", "replace"]),
            default=ReadOptions.on_invalid,
            help="Stop at bytes that cannot be decoded, or write U+FFFD.",
        ),
        click.option(
            "--max-line-bytes",
            type=Size(),
            default=MAX_LINE_BYTES,
            help="Refuse longer lines.  [default: 16M]",
        ),
        click.option("-q", "--quiet", is_flag=True, help="Show no progress and no notes."),
    )


def run_options(command: Function) -> Function:
    """Passes `options: RunOptions`. It includes `reading_options`."""

    def wrapper(
        jobs: int,
        chunk_size: int | None,
        engine: str | None,
        scheduler: str | None,
        reading: ReadOptions,
        **rest: Any,
    ) -> Any:
        options = RunOptions(
            jobs=jobs,
            chunk_size=chunk_size,
            scheduler=scheduler,
            native=use_native(engine),
            reading=reading,
        )
        return command(options=options, **rest)

    return _with_options(
        command,
        wrapper,
        click.option(
            "-j",
            "--jobs",
            "--num-workers",
            "--workers",
            "jobs",
            type=click.IntRange(-1, 4096),
            default=0,
            metavar="N",
            help="Worker processes.  [default: the usable cores]",
        ),
        click.option("--chunk-size", type=Size(), help="Input that a worker takes at a time."),
        click.option(
            "--engine",
            type=click.Choice(["native", "reference"]),
            help="The compiled kernels, or sacremoses and subword-nmt.  [default: native]",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        reading_options,
    )


output_option = click.option(
    "-o",
    "--output",
    type=FILE,
    default=STANDARD_STREAM,
    help="Compressed by its suffix.  [default: stdout]",
)


def input_option(command: Function) -> Function:
    """Passes `source: str`, from `INPUT` or `-i INPUT`; `-` is stdin."""

    def wrapper(positional: str | None, named: str | None, **rest: Any) -> Any:
        if positional is not None and named is not None:
            raise click.UsageError("Give the input once: as INPUT, or with -i.")
        given = named if positional is None else positional
        return command(source=STANDARD_STREAM if given is None else given, **rest)

    return _with_options(
        command,
        wrapper,
        click.argument("positional", metavar="[INPUT]", type=FILE, required=False),
        click.option("-i", "--input", "named", type=FILE, help="[default: stdin]"),
    )


def inputs_option(command: Function) -> Function:
    """Passes `sources: list[str]`. The command must be a `ManyValuesCommand`."""

    def wrapper(positional: tuple[str, ...], named: tuple[str, ...], **rest: Any) -> Any:
        return command(sources=[*positional, *named] or [STANDARD_STREAM], **rest)

    return _with_options(
        command,
        wrapper,
        click.argument("positional", metavar="[INPUT]...", type=FILE, nargs=-1),
        click.option("-i", "--input", "named", type=FILE, multiple=True, help="[default: stdin]"),
    )


def text_options(command: Function) -> Function:
    """Passes `source`, `output` and `options`."""
    return input_option(output_option(run_options(command)))


language_option = click.option(
    "-l", "--language", "--lang", "language", help="[default: the input's suffix, else en]"
)
compose_option = click.option(
    "--compose/--no-compose", default=COMPOSE, help="Put lines with decomposed accents into NFC."
)
counts_option = click.option(
    "--counts", type=FILE, help="Also write the output's word counts to this file."
)


def choose_language(language: str | None, source: str) -> str:
    from preproc.text.languages import known_language, language_code

    if language is not None:
        return language_code(language)
    if found := known_language(plain_suffix(source)):
        return found
    messages.note("assuming English; name the language with -l")
    return "en"
