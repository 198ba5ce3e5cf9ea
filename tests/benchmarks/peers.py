"""Gives the peers that are only libraries a command line. It runs in the peers' environment.

Usage: peers.py JOB INPUT OUTPUT ARGUMENT CORES
"""

import multiprocessing
import os
import shutil
import sys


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


if __name__ == "__main__":
    job, *arguments, cores = sys.argv[1:]
    globals()[job](*arguments, int(cores))
