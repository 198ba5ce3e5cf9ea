"""Gives the peers that are only libraries a command line. It runs in the peers' environment.

Usage: peers.py JOB INPUT ARGUMENT... CORES
"""

import multiprocessing
import os
import shutil
import sys

BATCH_BYTES = 1 << 20


def fast_moses(language):
    from mosestokenizer import MosesTokenizer

    tokenize = MosesTokenizer(language, escape_xml=True).tokenize
    return lambda line: " ".join(tokenize(line))


def tokenize_part(source, output, language, start, end):
    tokenize = fast_moses(language)
    with open(source, "rb") as lines, open(output, "w", encoding="utf-8") as out:
        if start:
            lines.seek(start - 1)
            start += len(lines.readline()) - 1
        for line in lines:
            if start >= end:
                break
            start += len(line)
            out.write(tokenize(line.decode()) + "\n")


def opus_fast_mosestokenizer(source, output, language, cores):
    size = os.path.getsize(source)
    parts = [
        (source, f"{output}.{n}", language, n * size // cores, (n + 1) * size // cores)
        for n in range(cores)
    ]
    with multiprocessing.Pool(cores) as pool:
        pool.starmap(tokenize_part, parts)
    with open(output, "wb") as out:
        for part in parts:
            with open(part[1], "rb") as file:
                shutil.copyfileobj(file, out)
            os.unlink(part[1])


def pyonmttok_tokenize(source, output, language, cores):
    import pyonmttok

    pyonmttok.Tokenizer("aggressive").tokenize_file(source, output, num_threads=cores)


def pyonmttok_bpe(source, output, codes, cores):
    import pyonmttok

    tokenizer = pyonmttok.Tokenizer("space", bpe_model_path=codes, joiner_annotate=True)
    tokenizer.tokenize_file(source, output, num_threads=cores)


def tokenizers_learn(source, output, merges, cores):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(
        vocab_size=int(merges), min_frequency=2, end_of_word_suffix="</w>", show_progress=False
    )
    tokenizer.train([source], trainer)
    tokenizer.save(output)


def sentencepiece_learn(source, prefix, algorithm, size, cores):
    from sentencepiece import SentencePieceTrainer

    SentencePieceTrainer.train(
        input=source, model_prefix=prefix, model_type=algorithm, vocab_size=size, num_threads=cores
    )


def convert_batches(source, output, convert):
    with open(source, encoding="utf-8", newline="\n") as lines, open(output, "wb") as out:
        while batch := lines.readlines(BATCH_BYTES):
            out.write("\n".join([*convert([line[:-1] for line in batch]), ""]).encode())


def sentencepiece_encode(source, output, model, cores):
    from sentencepiece import SentencePieceProcessor

    encode = SentencePieceProcessor(model, out_type=str, num_threads=cores).encode
    convert_batches(source, output, lambda lines: map(" ".join, encode(lines)))


def tokie_convert(model, output, cores):
    """tokie reads only the format of tokenizers."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    with open(model, "rb") as file:
        proto = ModelProto.FromString(file.read())
    if proto.trainer_spec.model_type == proto.trainer_spec.UNIGRAM:
        converted = models.Unigram([(each.piece, each.score) for each in proto.pieces], 0)
    else:
        ids = {each.piece: number for number, each in enumerate(proto.pieces)}
        halves = ((piece[:at], piece[at:]) for piece in ids for at in range(1, len(piece)))
        merges = [(left, right) for left, right in halves if left in ids and right in ids]
        converted = models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True)
    tokenizer = Tokenizer(converted)
    tokenizer.normalizer = normalizers.Precompiled(proto.normalizer_spec.precompiled_charsmap)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(output)


def tokie_encode(source, output, model, cores):
    from tokie import Tokenizer

    tokenizer = Tokenizer.from_json(model)
    spelled = [*map(str, range(tokenizer.vocab_size))].__getitem__

    def convert(lines):
        return (" ".join(map(spelled, each.ids)) for each in tokenizer.encode_batch(lines, False))

    convert_batches(source, output, convert)


def tokie_in_memory(source, cores):
    from tokie import Tokenizer

    Tokenizer.from_json("tokie.json").encode_files([source], b"\n")


if __name__ == "__main__":
    job, *arguments, cores = sys.argv[1:]
    globals()[job](*arguments, int(cores))
