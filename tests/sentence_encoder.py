"""The manual's sentence encoder, and a tiny model folder for it."""

import re

import torch
import transformers

from tests.processes import ROOT

EXAMPLE = re.search(
    r"```python\n# Save as labse.py\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL
)[1]


def write_encoder(folder, lines):
    """A BERT with random weights, as LaBSE is stored, that knows the words of these lines."""
    words = sorted({word for line in lines for word in line.split()})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        initializer_range=0.5,
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(folder)


@torch.inference_mode()
def similarities(folder, pairs):
    """The cosine of each pair's sides, each encoded alone on the CPU."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    encoder = transformers.AutoModel.from_pretrained(folder)
    vectors = (
        [encoder(**tokenizer(line, return_tensors="pt")).pooler_output for line in pair]
        for pair in pairs
    )
    return [torch.cosine_similarity(*pair).item() for pair in vectors]
