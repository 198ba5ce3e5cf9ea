"""The entry point: finds the command, and turns every failure into one line and a status."""

import atexit
import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from preproc import __version__, messages
from preproc.cli.signals import end_by, stopping_cleanly
from preproc.errors import PreprocError
from preproc.files.descriptors import reserve_closed_streams

# Each command's module and summary, so that `--help` and a command import nothing else.
COMMANDS = {
    "init": ("recipes", "Start a project: a recipe, a Makefile and a sample corpus."),
    "run": ("recipes", "Prepare the data that a recipe describes."),
    "train": ("recipes", "Prepare a recipe's data, then train its model."),
    "translate": ("model.translate", "Translate raw text."),
    "evaluate": ("model.evaluate", "Score or compare models: NLL, BLEU and chrF."),
    "export": ("model.export", "Write a model for CTranslate2 or Hugging Face."),
    "generate": ("model.translate", "Continue prompts with a language model."),
    "probe": ("model.analysis", "Measure and draw a model's attention."),
    "inspect": ("model.analysis", "Print a training run's validations and diagnostics."),
    "plot": ("model.analysis", "Draw training runs."),
    "apply": ("text.apply", "Give new text a work folder's or a model's steps."),
    "convert": ("corpus.convert", "Convert corpora: TMX, XLIFF, CSV, JSONL, Parquet and more."),
    "repair": ("text.repair", "Mend mojibake, HTML entities, stray tags and odd spaces."),
    "normalize": ("text.normalize", "Normalize punctuation, as Moses does."),
    "tokenize": ("text.tokenize", "Split text into tokens, as Moses does."),
    "detokenize": ("text.detokenize", "Join tokens into plain text."),
    "lowercase": ("text.casing", "Lowercase text."),
    "train-truecase": ("text.casing", "Learn a truecasing model."),
    "truecase": ("text.casing", "Give each word its usual case."),
    "detruecase": ("text.casing", "Capitalize the starts of sentences."),
    "score": ("corpus.scoring", "Write how likely each pair is a good translation."),
    "clean": ("corpus.clean", "Drop bad sentence pairs, and say why."),
    "learn-bpe": ("text.bpe", "Learn BPE merges, as subword-nmt does."),
    "bpe": ("text.bpe", "Split words into subwords, or join them again."),
    "learn-sentencepiece": (
        "text.sentencepiece",
        "Learn a SentencePiece model that loses no text.",
    ),
    "sentencepiece": (
        "text.sentencepiece",
        "Split raw text into pieces or ids, or join them again.",
    ),
    "spm_train": ("text.spm", "Learn a model, with SentencePiece's own flags."),
    "spm_encode": ("text.spm", "Split text, with SentencePiece's own flags."),
    "spm_decode": ("text.spm", "Join pieces, with SentencePiece's own flags."),
    "vocab": ("text.vocab", "Count words, and write a toolkit's vocabulary."),
    "binarize": ("corpus.binarize", "Write a data-bin folder, as fairseq-preprocess does."),
    "parse": ("text.syntax", "Write a constituency tree for each line."),
    "spans": ("text.syntax", "Cut trees into labelled spans."),
}
SUBWORD_NMT_NAMES = {
    "apply-bpe": "bpe",
    "get-vocab": "vocab",
    "learn-joint-bpe-and-vocab": "learn-bpe",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = SUBWORD_NMT_NAMES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            import difflib

            near = difflib.get_close_matches(name[:200], [*COMMANDS, *SUBWORD_NMT_NAMES], 1)
            if near and not ctx.resilient_parsing:
                ctx.fail(f"No such command {name!r}. Did you mean {near[0]!r}?")
            return None
        module = importlib.import_module(f"preproc.cli.{COMMANDS[name][0]}")
        command: click.Command = getattr(module, name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="preproc", message="%(prog)s %(version)s")
def preproc() -> None:
    """Raw parallel text to a trained translation model.

    \b
    Example:
      preproc tokenize train.de | preproc bpe -c codes -o train.bpe.de.gz
    """


def main() -> None:
    reserve_closed_streams()
    # Imports make many objects and no garbage. Collecting less often shortens start-up and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with stopping_cleanly():
            _run()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        _show(error)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        end_by(signal.SIGPIPE)
    except MemoryError:
        _fail("out of memory; allow more, or use fewer --jobs")
    except (PreprocError, OSError) as error:
        _fail(str(error))


def _run() -> None:
    # click's own `main` would turn a closed pipe and Ctrl-C into failures.
    if "_PREPROC_COMPLETE" in os.environ:
        preproc.main(prog_name="preproc")
    with preproc.make_context("preproc", sys.argv[1:]) as context:
        preproc.invoke(context)
    if sys.stdout:
        sys.stdout.flush()


def _show(error: click.ClickException) -> None:
    """click quotes the arguments as they are, and a file's name may hold anything."""
    message = error.format_message()
    if isinstance(error, click.MissingParameter):  # click lists the choices on lines of their own
        message = " ".join(message.split())
    if not message.startswith("Usage:"):  # the help, which is shown for no arguments at all
        error = click.UsageError(messages.one_line(message), getattr(error, "ctx", None))
    error.show()


def _fail(message: str) -> NoReturn:
    messages.say(f"preproc: error: {messages.one_line(message)}")
    sys.exit(1)
