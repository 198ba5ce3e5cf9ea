"""`preproc binarize`."""

import click

from preproc.cli import options as shared
from preproc.dataset.fairseq import DataBinPlan, DictionaryOptions, write_data_bin
from preproc.engine.options import RunOptions
from preproc.text.vocabulary.counts import Dialect
from preproc.text.vocabulary.dictionary import NO_LEXICON, SIZE_MULTIPLE, Lexicon


def _lexicon(model: str) -> Lexicon:
    """The pieces of a SentencePiece model. Its modules are slow to import, and rarely needed."""
    from preproc.cli.text.sentencepiece import read_model
    from preproc.text.sentencepiece.model_file import lexicon_of

    return lexicon_of(read_model(model))


@click.command()
@click.option("-s", "--source-lang", help="The source files' suffix.")
@click.option("-t", "--target-lang", help="The target files' suffix.")
@click.option(
    "--trainpref",
    metavar="PREFIX",
    help="The training set, as PREFIX.LANG. The dictionaries are built from it.",
)
@click.option("--validpref", metavar="PREFIX,...", help="Validation sets.")
@click.option("--testpref", metavar="PREFIX,...", help="Test sets.")
@shared.option_with_default(
    "-o",
    "--output",
    "--destdir",
    "destdir",
    type=shared.OutputFolder(),
    default="data-bin",
    help="The folder to write.",
)
@click.option("--joined-dictionary", is_flag=True, help="One dictionary for both sides.")
@click.option("--srcdict", type=shared.FILE, help="Use this source dictionary.")
@click.option("--tgtdict", type=shared.FILE, help="Use this target dictionary.")
@click.option("--only-source", is_flag=True, help="There is no target side.")
@click.option(
    "--thresholdsrc",
    type=shared.SIGNED_COUNT,
    default=0,
    help="Source tokens with a lower count become <unk>.",
)
@click.option(
    "--thresholdtgt",
    type=shared.SIGNED_COUNT,
    default=0,
    help="Target tokens with a lower count become <unk>.",
)
@click.option(
    "--nwordssrc",
    type=shared.SIGNED_COUNT,
    default=-1,
    help="The largest size of the source dictionary.",
)
@click.option(
    "--nwordstgt",
    type=shared.SIGNED_COUNT,
    default=-1,
    help="The largest size of the target dictionary.",
)
@click.option(
    "--padding-factor",
    type=shared.Count(1, 1 << 16),
    default=SIZE_MULTIPLE,
    show_default=True,
    help="Pad each dictionary to a multiple of this size.",
)
@click.option("--dict-only", is_flag=True, help="Write only the dictionaries.")
@click.option(
    "--pieces",
    type=shared.FILE,
    metavar="MODEL",
    help="The SentencePiece model that split the text. Each of its pieces gets an id.",
)
@click.option(
    "--letters",
    is_flag=True,
    help="For BPE text: give each letter an id both within a word and at its end.",
)
@shared.dialect_option(
    Dialect, "lossless", "`fairseq` also splits tokens at a no-break space, as that tool does."
)
# Scripts for fairseq pass these, and they change nothing.
@click.option("--dataset-impl", type=click.Choice(["mmap"]), hidden=True, expose_value=False)
@click.option("--bpe", hidden=True, expose_value=False)
@shared.run_options
def binarize(
    source_lang: str | None,
    target_lang: str | None,
    trainpref: str | None,
    validpref: str | None,
    testpref: str | None,
    destdir: str,
    joined_dictionary: bool,
    srcdict: str | None,
    tgtdict: str | None,
    only_source: bool,
    dict_only: bool,
    pieces: str | None,
    letters: bool,
    dialect: Dialect,
    options: RunOptions,
    **limits: int,
) -> None:
    """Write a data-bin folder, as fairseq-preprocess does.

    \b
    Example:
      preproc binarize -s en -t de --trainpref train.bpe --validpref valid.bpe --joined-dictionary
    """
    if not only_source and not (source_lang and target_lang):
        raise click.UsageError("Give two languages with -s and -t, or pass --only-source.")
    if joined_dictionary and srcdict and tgtdict:
        raise click.UsageError("--joined-dictionary takes --srcdict or --tgtdict, not both.")
    has_dictionaries = (
        (srcdict or tgtdict) if joined_dictionary else srcdict and (tgtdict or only_source)
    )
    if trainpref is None and not has_dictionaries:
        raise click.UsageError("Give --trainpref, or a dictionary for each side.")

    splits = {} if trainpref is None else {"train": trainpref}
    for split, prefixes in (("valid", validpref), ("test", testpref)):
        for number, prefix in enumerate([] if prefixes is None else prefixes.split(",")):
            splits[f"{split}{number or ''}"] = prefix
    plan = DataBinPlan(
        destdir,
        DictionaryOptions(source_lang, srcdict, limits["thresholdsrc"], limits["nwordssrc"]),
        DictionaryOptions(target_lang, tgtdict, limits["thresholdtgt"], limits["nwordstgt"]),
        only_source,
        joined_dictionary,
        limits["padding_factor"],
        trainpref,
        {} if dict_only else splits,
        _lexicon(pieces) if pieces else NO_LEXICON,
        letters,
        dialect,
    )
    write_data_bin(plan, options)
