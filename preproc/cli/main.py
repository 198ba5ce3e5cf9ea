"""The entry point: finds the command, and turns every failure into one line and a status."""

import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from preproc import __version__, messages
from preproc.cli import end_by_signal, received_signals
from preproc.errors import PreprocError
from preproc.files.descriptors import reserve_closed_streams

# The commands under their headings in `preproc --help`, each with its module and its summary.
# The summaries are here so that this help imports no command. Each must fit in 55 columns.
SECTIONS = {
    "From raw text to a model, by a recipe": {
        "init": ("recipes", "Start a project, with a recipe and a sample corpus."),
        "run": ("recipes", "Prepare the data that a recipe describes."),
        "train": ("recipes", "Prepare a recipe's data, then train its model."),
        "apply": ("text.apply", "Prepare new text as a recipe's own text was prepared."),
    },
    "Use a model": {
        "translate": ("model.translate", "Translate raw text."),
        "generate": ("model.translate", "Continue prompts with a language model."),
        "evaluate": ("model.evaluate", "Score or compare models: NLL, BLEU and chrF."),
        "export": ("model.translate", "Write a model for CTranslate2 or Hugging Face."),
    },
    "Look into a model": {
        "inspect": ("model.analysis", "Print a training run's validations and diagnostics."),
        "plot": ("model.analysis", "Draw the learning curves of training runs."),
        "probe": ("model.analysis", "Measure and draw a model's attention."),
    },
    "Step by step: convert and clean a corpus": {
        "convert": ("corpus.convert", "Convert TMX, XLIFF, CSV, JSONL, Parquet and more."),
        "repair": ("text.repair", "Mend mojibake, HTML entities, stray tags and spaces."),
        "split-sentences": ("text.sentences", "Split paragraphs into a sentence a line."),
        "score": ("corpus.scoring", "Rate how likely each pair is a good translation."),
        "clean": ("corpus.clean", "Drop bad sentence pairs, and say why."),
    },
    "Step by step: tokens and case, as in Moses": {
        "normalize": ("text.normalize", "Normalize quotes, dashes and spaces."),
        "tokenize": ("text.tokenize", "Split text into tokens."),
        "lowercase": ("text.casing", "Lowercase text."),
        "train-truecase": ("text.casing", "Learn each word's usual case."),
        "truecase": ("text.casing", "Give each word its usual case."),
        "detruecase": ("text.casing", "Capitalize the starts of sentences again."),
        "detokenize": ("text.detokenize", "Join tokens into plain text again."),
    },
    "Step by step: subwords": {
        "learn-sentencepiece": ("text.sentencepiece", "Learn a SentencePiece model from raw text."),
        "sentencepiece": ("text.sentencepiece", "Split raw text into pieces, or join them again."),
        "learn-bpe": ("text.bpe", "Learn BPE merges from tokens, as subword-nmt does."),
        "bpe": ("text.bpe", "Split tokens into subwords, or join them again."),
        "spm_train": ("text.spm", "Learn a model, with SentencePiece's own flags."),
        "spm_encode": ("text.spm", "Split text, with SentencePiece's own flags."),
        "spm_decode": ("text.spm", "Join pieces, with SentencePiece's own flags."),
    },
    "Step by step: syntax": {
        "parse": ("text.syntax", "Write a constituency tree for each line."),
        "spans": ("text.syntax", "Cut trees into labelled spans."),
    },
    "Step by step: files for training": {
        "vocab": ("text.vocab", "Count words, and write a toolkit's vocabulary."),
        "binarize": ("corpus.binarize", "Write a data-bin folder, as fairseq-preprocess does."),
    },
}
COMMANDS = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}
# subword-nmt's names for three commands, so that its scripts run.
SUBWORD_NMT_NAMES = {
    "apply-bpe": "bpe",
    "get-vocab": "vocab",
    "learn-joint-bpe-and-vocab": "learn-bpe",
}
# Every command gets this option as it is loaded.
QUIET = click.Option(
    ["-q", "--quiet"],
    is_flag=True,
    expose_value=False,
    callback=lambda _context, _option, quiet: messages.set_quiet(quiet),
    help="Show no progress and no notes. Warnings stay.",
)


class _LazyGroup(click.Group):
    """Imports a command's module only when that command is asked for."""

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
        module = importlib.import_module(f"preproc.cli.{COMMANDS[name]}")
        command: click.Command = getattr(module, name.replace("-", "_"))
        if QUIET not in command.params:
            command.params.append(QUIET)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), summary) for name, (_, summary) in commands.items()]
                )


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="preproc", message="%(prog)s %(version)s")
def preproc() -> None:
    """Raw parallel text to a trained translation model.

    `preproc COMMAND --help` describes a command.

    \b
    Examples:
      preproc init demo && preproc train demo/recipe.toml
      preproc tokenize train.de | preproc bpe -c codes -o train.bpe.de.gz
    """


def main() -> None:
    reserve_closed_streams()
    # Imports make many objects and no garbage. Collecting less often shortens start-up and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with _stopping_cleanly():
            # click's own `main` would turn a closed pipe and Ctrl-C into failures.
            if "_PREPROC_COMPLETE" in os.environ:
                preproc.main(prog_name="preproc")
            with preproc.make_context("preproc", sys.argv[1:]) as context:
                preproc.invoke(context)
            if sys.stdout:
                sys.stdout.flush()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        _show(error)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        end_by_signal(signal.SIGPIPE)
    except (PreprocError, OSError, MemoryError) as error:
        problem = (
            "out of memory; allow more, or use fewer --jobs"
            if isinstance(error, MemoryError)
            else str(error)
        )
        messages.say(f"preproc: error: {messages.one_line(problem)}")
        sys.exit(1)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """In the block, SIGINT and SIGTERM raise `KeyboardInterrupt`. After it they kill at once.

    Either way the process ends by that signal, without a traceback.
    """
    is_in_block = True

    def stop(number: int, frame: object) -> None:
        received_signals.append(number)
        if is_in_block:
            raise KeyboardInterrupt
        end_by_signal()

    # A shell's background job ignores Ctrl-C, and goes on doing so.
    ignores_ctrl_c = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    numbers = [signal.SIGTERM] if ignores_ctrl_c else [signal.SIGTERM, signal.SIGINT]
    try:
        try:
            for number in numbers:
                signal.signal(number, stop)
            yield
        finally:
            is_in_block = False
    except KeyboardInterrupt:
        end_by_signal()
    finally:
        # Also after another exception: an import that is interrupted may raise anything.
        if received_signals:
            end_by_signal()
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _show(error: click.ClickException) -> None:
    """Print a usage error with control codes escaped, as click quotes arguments unchanged."""
    message = error.format_message()
    if isinstance(error, click.MissingParameter):  # click lists the choices on lines of their own
        message = " ".join(message.split())
    if not message.startswith("Usage:"):  # the help, which is shown for no arguments at all
        error = click.UsageError(messages.one_line(message), getattr(error, "ctx", None))
    error.show()
