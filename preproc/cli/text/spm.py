"""`preproc spm_train`, `spm_encode` and `spm_decode`: SentencePiece's own command lines."""

import csv
from dataclasses import fields, replace
from typing import Any, get_args

import click

from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
from preproc.cli.text.sentencepiece import read_model, write_model
from preproc.engine.options import MAX_JOBS, RunOptions
from preproc.errors import check_known
from preproc.files.paths import STANDARD_STREAM, is_stream
from preproc.files.reading.reader import read_lines
from preproc.text.sentencepiece import options as choices
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, algorithm_of
from preproc.text.sentencepiece.options import LearningOptions
from preproc.text.transform import TransformSpec

# The values that Abseil takes for a boolean flag.
TRUTHS = ("true", "false", "t", "f", "yes", "no", "y", "n", "1", "0")
SEED = shared.Count(0, 2**32 - 1)
# The types of spm_train's flags, where the default's type is not strict enough.
TRAINER_TYPES: dict[str, Any] = {
    "vocab_size": shared.Count(1, choices.MAX_SIZE),
    "model_type": click.Choice(get_args(choices.Algorithm), case_sensitive=False),
    "character_coverage": shared.Number(choices.MIN_COVERAGE, 1),
    "input_sentence_size": shared.Count(),
    "random_seed": SEED,
    "normalization_rule_name": click.Choice(get_args(choices.Normalization)),
    "max_sentencepiece_length": shared.Count(1, 512),
    **{f"{role}_id": shared.Count(-1, choices.MAX_SIZE) for role in ("unk", "bos", "eos", "pad")},
}
# The flags whose value is a list, with commas between its entries.
LISTS = ("user_defined_symbols", "control_symbols")


class AbseilCommand(click.Command):
    """Parses flags as SentencePiece's tools do, through the library Abseil.

    A flag has one dash or two, and `--flag` and `--noflag` set a boolean. Each is respelled as
    `--flag=value` for click.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        flags = {name.lstrip("-"): option for option in options for name in option.opts}
        truths = {
            name for name, flag in flags.items() if flag.type is click.BOOL and not flag.is_flag
        }
        waiting, spelled = args[::-1], []
        while waiting and waiting[-1] != "--":
            argument = waiting.pop()
            name, equals, value = argument.lstrip("-").partition("=")
            if not argument.startswith("-") or argument == STANDARD_STREAM:
                spelled.append(argument)
            elif name in truths and not equals:
                has_value = waiting and waiting[-1].lower() in TRUTHS
                spelled.append(f"--{name}={waiting.pop() if has_value else 'true'}")
            elif name.startswith("no") and name[2:] in truths and not equals:
                spelled.append(f"--{name[2:]}=false")
            elif not (flag := flags.get(name)):
                ctx.fail(f"preproc's {self.name} has no flag {argument.partition('=')[0]}.")
            else:
                spelled.append(f"{max(flag.opts, key=len)}{equals}{value}")
                if waiting and not equals and not flag.is_flag:
                    spelled.append(waiting.pop())
        return super().parse_args(ctx, spelled + waiting[::-1])


def _flag(name: str, default: object, kind: Any = None, **more: Any) -> shared.Decorator:
    kind = kind or type(default)
    return click.option(f"--{name}", type=kind, default=default, show_default=True, **more)


def _without_effect(name: str, kind: Any) -> shared.Decorator:
    return click.option(f"--{name}", type=kind, expose_value=False, help="Has no effect.")


def _comma_separated(text: str) -> list[str]:
    try:
        return [entry for row in csv.reader([text]) for entry in row if entry]
    except csv.Error:
        raise click.UsageError(f"{text[:60]!r} is too long, or holds a line end.") from None


common_flags = shared.stacked(_without_effect("minloglevel", int), shared.run_options)


@click.command("spm_train", cls=AbseilCommand)
@click.option("-i", "--input", required=True, help="Files, with commas between them.")
@click.option(
    "-o",
    "--model_prefix",
    "model_prefix",
    required=True,
    help="Write PREFIX.model and PREFIX.vocab.",
)
@shared.stacked(
    *(
        _flag(
            field.name, "" if field.name in LISTS else field.default, TRAINER_TYPES.get(field.name)
        )
        for field in fields(LearningOptions)
        if field.name not in choices.PREPROC_OPTIONS
    ),
    *(_flag(f"{name}_file", "") for name in (*LISTS, "required_chars")),
)
@_flag("input_format", "text", click.Choice(["text", ""]), expose_value=False)
@click.option("--num_threads", type=shared.Count(1, MAX_JOBS), help="The most worker processes.")
@_without_effect("max_sentence_length", int)
@_without_effect("seed_sentencepiece_size", int)
@_without_effect("self_test_sample_size", int)
@_without_effect("train_extremely_large_corpus", bool)
@common_flags
def spm_train(
    input: str, model_prefix: str, num_threads: int | None, options: RunOptions, **flags: Any
) -> None:
    """Learn a model, with the flags and defaults of SentencePiece's spm_train.

    The flags mean what they mean there. New scripts are simpler with learn-sentencepiece.

    \b
    Example:
      preproc spm_train --input=train.en,train.de --model_prefix=spm --vocab_size=32000
    """
    needs = [flags[f"{name}_file"] for name in (*LISTS, "required_chars")]
    for name in LISTS:
        lines = read_lines(path) if (path := flags.pop(f"{name}_file")) else ()
        flags[name] = (
            *_comma_separated(flags[name]),
            *filter(None, (line.strip(" ") for line in lines)),
        )
    if path := flags.pop("required_chars_file"):
        flags["required_chars"] += "".join(read_lines(path))
    if flags["use_all_vocab"] and flags["model_type"] in ("unigram", "bpe"):
        raise click.UsageError("--use_all_vocab is for word and char models.")
    if not (sources := _comma_separated(input)):
        raise click.UsageError("--input names no file.")
    options = replace(options, jobs=min(num_threads or MAX_JOBS, options.workers))
    write_model(sources, LearningOptions(**flags), options, f"{model_prefix}.model", needs=needs)


line_flags = shared.stacked(
    click.argument("positional", metavar="[INPUT]...", type=shared.FILE, nargs=-1),
    click.option("--model", type=shared.FILE, required=True, help="The .model file."),
    click.option("-i", "--input", help=shared.INPUT_HELP),
    click.option("-o", "--output", help="The file to write.  [default: stdout]"),
    click.option(
        "--extra_options", default="", help="Any of bos, eos, reverse and unk, as in bos:eos."
    ),
    common_flags,
)


def _extras(model: bytes, ids: bool, flags: dict[str, Any]) -> list[TransformSpec]:
    """The transform for --extra_options, if there are any."""
    if not (names := tuple(filter(None, flags["extra_options"].split(":")))):
        return []
    from preproc.text.sentencepiece.encoding.extra_options import NAMES, ExtraOptionsSpec

    check_known(names, NAMES, "extra option")
    return [ExtraOptionsSpec(model, ids, names)]


def _run(specs: list[TransformSpec], flags: dict[str, Any]) -> None:
    sources = [flags["input"]] if flags["input"] else flags["positional"] or [STANDARD_STREAM]
    output, options = flags["output"] or STANDARD_STREAM, flags["options"]
    if len(sources) > 1 and not is_stream(output):
        raise click.UsageError(f"Several inputs go to stdout; write > {output} for --output.")
    for source in sources:
        run_transform(*specs, options=options, source=source, output=output, needs=[flags["model"]])


@click.command("spm_encode", cls=AbseilCommand)
@line_flags
@_flag(
    "output_format",
    "piece",
    click.Choice(["piece", "id", "sample_piece", "sample_id"]),
    help="What to write. The sample formats split at random.",
)
@_flag(
    "alpha",
    0.5,
    shared.Number(0, choices.MAX_ALPHA, min_open=True),
    help="The smoothing of the samples, or a BPE model's dropout.",
)
@_flag("nbest_size", 10, help="To sample a unigram model, give -1: among all ways to split.")
@_flag("random_seed", EncoderSpec.seed, SEED, help="The seed for sampling.")
def spm_encode(output_format: str, alpha: float, nbest_size: int, **flags: Any) -> None:
    """Split text into pieces or ids, with the flags of SentencePiece's spm_encode.

    \b
    Example:
      preproc spm_encode --model=spm.model --output_format=piece < train.de > train.sp.de
    """
    ids, alpha = output_format.endswith("id"), alpha if output_format.startswith("sample") else 0
    model = read_model(flags["model"], alpha)
    if alpha and nbest_size >= 0 and algorithm_of(model) == "unigram":
        raise click.UsageError(
            "preproc samples among all ways to split, and not the best few; give --nbest_size=-1."
        )
    _run([EncoderSpec(model, ids, alpha, flags["random_seed"]), *_extras(model, ids, flags)], flags)


@click.command("spm_decode", cls=AbseilCommand)
@line_flags
@_flag("input_format", "piece", click.Choice(["piece", "id"]), help="What the input holds.")
@_flag("output_format", "string", click.Choice(["string"]), expose_value=False)
def spm_decode(input_format: str, **flags: Any) -> None:
    """Join pieces or ids into text, with the flags of SentencePiece's spm_decode.

    \b
    Example:
      preproc spm_decode --model=spm.model --input_format=piece < output.sp.de > output.de
    """
    model, ids = read_model(flags["model"]), input_format == "id"
    _run([*_extras(model, ids, flags), DecoderSpec(model, ids)], flags)
