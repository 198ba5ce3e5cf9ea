"""The options that commands share, and their types. `main` adds -q to every command."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

import click

from preproc import messages
from preproc.engine.options import MAX_JOBS, RunOptions
from preproc.errors import PreprocError
from preproc.files.compression import plain_suffix
from preproc.files.paths import STANDARD_STREAM
from preproc.files.reading import MAX_LINE_BYTES, ReadOptions
from preproc.files.reading.encodings import canonical_encoding
from preproc.limits import MAX_COUNT
from preproc.native.choice import ENGINES, using_engine
from preproc.text.moses import COMPOSE

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
# click does not check the file: the reader does, with the same errors for every command.
FILE = click.Path(allow_dash=True, readable=False)


class OutputFolder(click.Path):
    """A folder to write. An empty name, as from an unset variable, is not the current folder."""

    def __init__(self) -> None:
        super().__init__(file_okay=False, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not value:
            self.fail("it needs the name of a folder", param, ctx)
        return super().convert(value, param, ctx)


class Size(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Bytes: 4096, 64K, 1.5G or 2GiB. The units are powers of 1024."""

    name = "bytes"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if match := re.fullmatch(r"(\d{1,19})(\.\d+)? ?(?:([KMGT])I?)?B?", str(value).upper()):
            # A float would round the largest whole numbers up, beyond the limit.
            number = float(match[1] + match[2]) if match[2] else int(match[1])
            size = int(number * 1024 ** " KMGT".index(match[3] or " "))
            if 0 < size < 1 << 60:
                return size
        raise click.BadParameter(
            f"{value!r} is not a size like 4096, 64K or 1.5G, below 2^60", ctx, param
        )


class Count(click.IntRange):
    """A whole number from `least` to `most`. `--help` does not show the limits of 64 bits."""

    name = "integer"

    def __init__(self, least: int = 0, most: int = MAX_COUNT) -> None:
        super().__init__(least if least > -MAX_COUNT else None, most if most < MAX_COUNT else None)
        self._least, self._most = least, most

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        with suppress(ValueError):
            if self._least <= (number := int(value)) <= self._most:
                return number
        limits = f"of whole numbers from {self._least:,} to {self._most:,}"
        raise click.BadParameter(f"{value} is not in the range {limits}", ctx, param)


class Number(click.FloatRange):
    """A float within limits. Unlike `click.FloatRange`, it refuses `nan`."""

    name = "float"

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if number != number:
            self.fail(f"{value} is not a number", param, ctx)
        return number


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


# The type of other tools' options in which a negative number means no limit.
SIGNED_COUNT = Count(-MAX_COUNT)


def stacked(*options: Decorator) -> Decorator:
    """Several options as one decorator. `--help` lists them in this order."""

    def decorate(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _derived(name: str, derive: Function, *options: Decorator) -> Decorator:
    """Options that reach the command as the one argument `name`.

    `derive` builds that argument. Its parameters are named after the options, whose values go to
    `derive` and not to the command.
    """
    keys = derive.__code__.co_varnames[: derive.__code__.co_argcount]

    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def wrapper(**values: Any) -> Any:
            values[name] = derive(*map(values.pop, keys))
            return command(**values)

        return stacked(*options)(wrapper)

    return decorate


def option_with_default(*names: str, default: object, help: str, **more: Any) -> Decorator:
    return click.option(*names, default=default, show_default=True, help=help, **more)


def dialect_option(dialects: object, default: str, help: str) -> Decorator:
    """--dialect, whose choices are the values of the `Literal` type `dialects`."""
    choice = click.Choice(get_args(dialects))
    return option_with_default("--dialect", type=choice, default=default, help=help)


def engine_option(command: Function) -> Function:
    """--engine, which holds for as long as the command runs."""

    @click.option(
        "--engine",
        type=click.Choice(ENGINES),
        help="`native` is preproc's compiled code. `reference` gives the same bytes more slowly, "
        "through Python libraries such as sacremoses.  [default: native]",
    )
    @functools.wraps(command)
    def wrapper(engine: str | None, **values: Any) -> Any:
        with using_engine(engine):
            return command(**values)

    return wrapper


def _encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        return name and canonical_encoding(name)
    except PreprocError as error:
        raise click.BadParameter(str(error)) from None


def _one_input(positional: str | None, named: str | None) -> str:
    if positional is not None and named is not None:
        raise click.UsageError("Give the input once: as INPUT, or with -i.")
    return next(path for path in (positional, named, STANDARD_STREAM) if path is not None)


reading_options = _derived(
    "reading",
    lambda encoding, on_invalid, max_line_bytes: ReadOptions(encoding, on_invalid, max_line_bytes),
    click.option(
        "--encoding",
        callback=_encoding,
        help="The input's encoding, unless it has a byte order mark.  [default: utf-8]",
    ),
    click.option(
        "--on-invalid",
        type=click.Choice(["error", "replace"]),
        default=ReadOptions.on_invalid,
        help="Stop at bytes that cannot be decoded, or write U+FFFD for them.  [default: error]",
    ),
    click.option(
        "--max-line-bytes",
        type=Size(),
        default=MAX_LINE_BYTES,
        help="Refuse longer lines.  [default: 16M]",
    ),
)
run_options = _derived(
    "options",
    lambda jobs, chunk_size, scheduler, reading: RunOptions(
        jobs, chunk_size, scheduler, reading=reading
    ),
    click.option(
        "-j",
        "--jobs",
        "--num-workers",
        "--workers",
        "jobs",
        type=Count(-1, MAX_JOBS),
        default=0,
        metavar="N",
        help="The number of worker processes.  [default: one for each usable core]",
    ),
    click.option(
        "--chunk-size", type=Size(), help="Input that a worker takes at a time, as in 64K."
    ),
    engine_option,
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."
    ),
    reading_options,
)
output_option = click.option(
    "-o",
    "--output",
    type=FILE,
    default=STANDARD_STREAM,
    help="The file to write. .gz, .bz2, .xz and .zst compress it.  [default: stdout]",
)
INPUT_HELP = "Another way to give INPUT.  [default: stdin]"
input_option = _derived(
    "source",
    _one_input,
    click.argument("positional", metavar="[INPUT]", type=FILE, required=False),
    click.option("-i", "--input", "named", type=FILE, help=INPUT_HELP),
)
# Several inputs, for a `ManyValuesCommand`.
inputs_option = _derived(
    "sources",
    lambda positional, named: [*positional, *named] or [STANDARD_STREAM],
    click.argument("positional", metavar="[INPUT]...", type=FILE, nargs=-1),
    click.option("-i", "--input", "named", type=FILE, multiple=True, help=INPUT_HELP),
)
# The command gets `source`, `output` and `options`, to pass on to `outputs.run_transform`.
text_options = stacked(input_option, output_option, run_options)
language_option = click.option(
    "-l",
    "--language",
    "--lang",
    "language",
    help="The text's language.  [default: the input's suffix, else en]",
)
compose_option = click.option(
    "--compose/--no-compose",
    default=COMPOSE,
    help="Put lines with decomposed accents into Unicode's NFC.  [default: on]",
)
trust_option = click.option(
    "--trust-code",
    is_flag=True,
    help="Run the plug-ins and commands among the folder's steps. They can do anything you can.",
)
learn_from_option = click.option(
    "--learn-from",
    type=FILE,
    nargs=2,
    metavar="SOURCE TARGET",
    help="More pairs for the scorer to learn from, such as a clean corpus.",
)
counts_option = click.option(
    "--counts", type=FILE, help="Also write the output's word counts to this file."
)


def choose_language(language: str | None, source: str) -> str:
    """The code of -l's language, else of the input's suffix, else English. A guess gets a note."""
    from preproc.text.languages import is_ambiguous, known_language, language_code

    if language is not None:
        return language_code(language)
    if code := known_language(suffix := plain_suffix(source)):
        if not is_ambiguous(suffix):
            return code
        before = plain_suffix(source.rpartition(f".{suffix}")[0])
        if len(before) != 2 or not known_language(before):  # news.en.bak is no Bashkir
            messages.note(f"assuming that .{suffix} is the language; name another with -l")
            return code
    messages.note("assuming English; name the language with -l")
    return "en"
