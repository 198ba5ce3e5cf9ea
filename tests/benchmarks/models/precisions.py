"""Training in each precision, beside a plain loop around torch's own Transformer.

    python -m tests.benchmarks.models.precisions --device cuda

Both have Transformer-base's shape and the same batches of random ids, whose lengths are those of
news. The plain loop has autocast, a fused AdamW and the same choice of CUDA's kernels.
"""

import argparse
import time

import numpy as np
import torch
from torch import nn

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.data.batches import Corpus, padded, plan_epoch
from preproc.nmt.memory import Splitter, choose_device
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store.checkpoints import TrainState
from preproc.nmt.training.fine_tuning import Freezer
from preproc.nmt.training.gradients import Accumulator, Update, autocast, cuda_kernels
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.sinks import Sinks
from preproc.nmt.training.updates import Updater
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS, Dictionary
from tests.benchmarks.measuring import print_table

SHAPE = ModelSettings(encoder_layers=6, decoder_layers=6, width=512, feed_forward=2048, heads=8)
VOCABULARY = 32768
WARM_UP = 2


def random_corpus(count):
    random = np.random.default_rng(0)
    lengths = random.lognormal(3.3, 0.55, count).clip(2, 250)

    def side():
        own = (lengths * random.uniform(0.85, 1.15, count)).astype(int)
        return [[*random.integers(4, VOCABULARY, length), FAIRSEQ_IDS.eos] for length in own]

    return Corpus.of({SOURCE: side(), TARGET: side()})


def ours(precision, device, budget):
    dictionary = Dictionary(tuple((str(number), 1) for number in range(4, VOCABULARY)))
    model = Transformer(SHAPE, dict.fromkeys(Transformer.streams, dictionary)).to(device)
    settings = TrainingSettings(precision=precision, diagnostics_every=0)
    accumulator, state = Accumulator(model, settings, Splitter(budget), Ranks()), TrainState()
    updater = Updater(accumulator, Freezer(model, (), {}), Sinks())

    def run(update, upcoming):
        state.step = update.step
        updater.update(update, upcoming, 1e-4, state)

    return run


def plain(precision, device, budget):
    layers = SHAPE.encoder_layers, SHAPE.decoder_layers
    model = nn.Transformer(SHAPE.width, SHAPE.heads, *layers, SHAPE.feed_forward, batch_first=True)
    model.embedding = embed = nn.Embedding(VOCABULARY, SHAPE.width)
    nn.init.normal_(embed.weight, std=SHAPE.width**-0.5)
    optimizer = torch.optim.AdamW(model.to(device).parameters(), 1e-4, fused=True)
    scaler = torch.GradScaler(device.type, init_scale=128, enabled=precision == "float16")

    def run(update, _):
        for rows in update.batches:
            source, target = (
                torch.from_numpy(padded([side[row] for row in rows], FAIRSEQ_IDS.pad)).to(device)
                for side in update.corpus.streams.values()
            )
            previous = nn.functional.pad(target[:, :-1], (1, 0), value=FAIRSEQ_IDS.eos)
            future = model.generate_square_subsequent_mask(target.size(1), device)
            padding = dict.fromkeys(
                ["src_key_padding_mask", "memory_key_padding_mask"], source == FAIRSEQ_IDS.pad
            )
            with cuda_kernels(precision):
                with autocast(precision, device):
                    states = model(
                        embed(source),
                        embed(previous),
                        tgt_mask=future,
                        tgt_is_causal=True,
                        **padding,
                    )
                    logits = (states @ embed.weight.T).flatten(0, 1)
                    loss = nn.functional.cross_entropy(
                        logits, target.flatten(), ignore_index=FAIRSEQ_IDS.pad, label_smoothing=0.1
                    )
                scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return run


def tokens_a_second(run, updates, device):
    def now():
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return time.perf_counter()

    for at, (update, upcoming) in enumerate(zip(updates, [*updates[1:], None], strict=True)):
        if at == WARM_UP:
            started = now()
        run(update, upcoming)
    rows = np.concatenate([rows for update in updates[WARM_UP:] for rows in update.batches])
    return sum(len(updates[0].corpus.streams[TARGET][row]) for row in rows) / (now() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device")
    parser.add_argument("--updates", type=int, default=12)
    parser.add_argument("--batch-tokens", type=int, default=4096)
    parser.add_argument("--batches", type=int, default=8, help="in an update")
    parser.add_argument(
        "--precisions", nargs="+", default=["float32", "tf32", "bfloat16", "float16"]
    )
    given = parser.parse_args()
    device, budget = choose_device(given.device), given.batch_tokens
    corpus = random_corpus((given.updates + WARM_UP) * given.batches * budget // 20)
    plan = plan_epoch(corpus.sizes, budget, seed=1, epoch=1, count=given.batches)
    updates = [Update(at, corpus, it) for at, it in enumerate(plan[: given.updates + WARM_UP], 1)]
    rows = []
    for precision in given.precisions:
        if (
            precision == "bfloat16"
            and device.type == "cuda"
            and not torch.cuda.is_bf16_supported(False)
        ):
            continue
        own, peer = (
            tokens_a_second(make(precision, device, budget), updates, device)
            for make in (ours, plain)
        )
        rows.append([precision, f"{own:,.0f}", f"{peer:,.0f}", f"{own / peer:.2f}"])
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print_table(
        f"Target tokens a second on {name}", ["Precision", "preproc", "torch", "Ratio"], rows
    )


if __name__ == "__main__":
    main()
