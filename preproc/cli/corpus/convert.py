"""`preproc convert`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.corpus.inputs import copy_streams, group_inputs
from preproc.cli.outputs import refuse_overwriting
from preproc.corpus.account import SectionAccount, rejected_in
from preproc.corpus.convert import Conversion
from preproc.corpus.formats import FORMATS, LANGUAGE_SLOT, format_by_suffix, format_named
from preproc.corpus.formats.interface import Format, WriteRequest
from preproc.corpus.locate import ARCHIVE_SUFFIXES, CorpusFiles, DataFolder
from preproc.corpus.scratch import Scratch
from preproc.corpus.settings import CorpusSettings, Language
from preproc.engine.options import RunOptions
from preproc.engine.runner import check_distinct
from preproc.errors import PreprocError
from preproc.files.compression import plain_suffix, split_compression
from preproc.files.encodings import WORKBOOKS
from preproc.files.output import open_output
from preproc.files.paths import STANDARD_STREAM, input_name, is_stream
from preproc.files.scratch import scratch_for
from preproc.settings import convert as checked

WRITTEN = "text", "tsv", "csv", "jsonl", "parquet", "tmx"


def _columns(ctx: click.Context, param: click.Parameter, given: str | None) -> dict[str, int | str]:
    pairs = (each.partition("=") for each in given.split(",")) if given else ()
    columns = {name.strip(): (column or name).strip() for name, _, column in pairs}
    return {
        name: int(it) if it.isdecimal() and len(it) < 20 else it for name, it in columns.items()
    }


@click.command()
@click.argument("inputs", metavar="INPUT...", type=shared.FILE, nargs=-1, required=True)
@click.option("-s", "--source-lang", required=True)
@click.option("-t", "--target-lang", help="Leave it out for text in one language.")
@click.option(
    "-o",
    "--output",
    type=shared.FILE,
    default=STANDARD_STREAM,
    help="FILE.tsv, .csv, .jsonl, .parquet or .tmx, or the PREFIX of PREFIX.LANG.  "
    "[default: TSV on stdout]",
)
@click.option("--format", type=click.Choice([*FORMATS]), help="[default: by each input's suffix]")
@click.option("--to", type=click.Choice(WRITTEN), help="[default: by the output's suffix]")
@click.option(
    "--columns", callback=_columns, metavar="en=2,de=3", help="Each side's column, field or tag."
)
@click.option(
    "--extra-columns", callback=_columns, metavar="score,id=1", help="Further columns to keep."
)
@click.option("--header/--no-header", default=None, help="Whether a table has a header.")
@click.option("--header-row", type=shared.Count(1, 100_000), metavar="N", help="It is this row.")
@click.option("--delimiter", help="What separates the cells of a CSV file.")
@click.option("--quoted/--no-quoted", default=None, help="Whether cells may be in quotes.")
@click.option(
    "--bad-rows",
    type=click.Choice(["error", "reject"]),
    default="error",
    help="Stop at a malformed row, or count it and go on.",
)
@click.option("--translator", help="Whose references to take from a WMT set.")
@click.option("--rejected", type=shared.FILE, help="List the units that were left out here.")
@shared.run_options
def convert(
    inputs: tuple[str, ...],
    source_lang: str,
    target_lang: str | None,
    output: str,
    to: str | None,
    header_row: int | None,
    rejected: str | None,
    options: RunOptions,
    **keys: Any,
) -> None:
    """Convert corpora between TMX, XLIFF, CSV, TSV, JSONL, Parquet, WMT's sets and plain sides.

    An INPUT may have {lang} and wildcards, and may lie in a zip or tar archive.

    \b
    Example:
      preproc convert memory.tmx 'europarl.zip/Europarl.de-en.{lang}' -s en -t de -o train.parquet
    """
    languages = _languages(source_lang, target_lang)
    keys["header"] = header_row or keys["header"]
    keys["delimiter"] = keys["delimiter"] and keys["delimiter"].replace("\\t", "\t")
    request = WriteRequest(languages, (*keys["extra_columns"],))
    format, path = _destination(output, to, request)
    outputs = [*format.files(path, request), *filter(None, [rejected])]
    check_distinct(outputs)
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_for(outputs[0]))
        corpora = _corpora(inputs, languages, keys, scratch=scratch, options=options)
        for each in outputs:
            read = (str(file) for corpus in corpora for file in corpus.inputs)
            refuse_overwriting(each, "--rejected" if each is rejected else "-o", read)
        listing = stack.enter_context(open_output(rejected)) if rejected else None
        conversion = stack.enter_context(closing(Conversion(corpora, Scratch(scratch), options)))
        conversion.write(format, path, may_spread=not is_stream(outputs[0]))
        if listing:
            conversion.list_rejected(listing)
    _report(conversion.accounts, "pairs" if target_lang else "lines", rejected)


def _languages(source: str, target: str | None) -> tuple[str, ...]:
    languages = (source,) if target is None else (source, target)
    for language in languages:
        try:
            checked(language, Language, Path())
        except PreprocError:
            raise click.UsageError(
                f"{language!r} is no language's name, such as de or pt-BR."
            ) from None
    if target and source.lower() == target.lower():
        raise click.UsageError("The two languages need different names, such as en and en_simple.")
    return languages


def _destination(output: str, to: str | None, request: WriteRequest) -> tuple[Format, str]:
    is_one_column = len(request.languages) + len(request.extra_columns) == 1
    name = to or format_by_suffix(output)
    if name == "text" and is_stream(output) and not os.path.isdir(output) and not is_one_column:
        if to:
            raise click.UsageError("Plain text needs a file for each side; give -o PREFIX.")
        name = "tsv"
    format = format_named(name)
    is_archive = plain_suffix(output).lower() in ARCHIVE_SUFFIXES
    if not format.can_write or is_archive or output.lower().endswith(WORKBOOKS):
        raise click.UsageError(f"{output} cannot be written; choose from {', '.join(WRITTEN)}.")
    if name == "text" and (os.path.isdir(output) or not os.path.basename(output)):
        raise click.UsageError("-o takes the start of the files' names, such as data/train.")
    format.check_usable()
    if name != "text" or LANGUAGE_SLOT in output or is_stream(output):
        return format, output
    stem, compression = split_compression(output)
    return format, f"{stem}.{LANGUAGE_SLOT}{compression}"


def _corpora(
    inputs: Sequence[str],
    languages: tuple[str, ...],
    keys: dict[str, Any],
    *,
    scratch: str,
    options: RunOptions,
) -> list[CorpusFiles]:
    if inputs.count(STANDARD_STREAM) > 1:
        raise click.UsageError("Only one input can be stdin.")
    format = keys["format"] or (
        "tsv"
        if keys["columns"] and all(format_by_suffix(each) == "text" for each in inputs)
        else None
    )
    groups = group_inputs(inputs, languages, format)
    copies = copy_streams(inputs, scratch)
    shown = {copy: input_name(name) for name, copy in copies.items()}
    folder = DataFolder(Path(), frozenset(), options.reading, from_command=True)
    corpora = []
    for files in groups:
        named = dict.fromkeys(languages, files) if isinstance(files, str) else files
        name = " and ".join(map(input_name, dict.fromkeys(named.values())))
        table = _keys_for(named[languages[0]], inputs, keys) | {"name": name}
        table["files"] = {it: copies.get(named[it], named[it]) for it in named}
        corpus = folder.locate(checked(table, CorpusSettings, Path()), languages)
        shards = [
            [it._replace(shown=shown.get(str(it.file), "")) for it in own] for own in corpus.shards
        ]
        corpora.append(replace(corpus, shards=tuple(map(tuple, shards))))
    return corpora


def _keys_for(name: str, inputs: Sequence[str], keys: dict[str, Any]) -> dict[str, Any]:
    """An option such as --delimiter is for those inputs whose format takes it."""
    own, *others = (format_named(format_by_suffix(each)).keys for each in (name, *inputs))
    foreign = set() if keys["format"] else frozenset().union(*others) - own - {"extra_columns"}
    return {key: value for key, value in keys.items() if key not in foreign}


def _report(accounts: Sequence[SectionAccount], unit: str, rejected: str | None) -> None:
    pairs, counts = sum(account.pairs for account in accounts), rejected_in(accounts)
    if not counts:
        (messages.note if pairs else messages.warn)(f"wrote {pairs:,} {unit}")
        return
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in counts.items())
    where = f"see {rejected}" if rejected else "list them with --rejected FILE"
    (messages.note if rejected else messages.warn)(
        f"wrote {pairs:,} {unit} of {pairs + sum(counts.values()):,} units; "
        f"left out: {reasons}; {where}"
    )
