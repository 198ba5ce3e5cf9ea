"""SentencePiece models for tests: learned by the library, or made up to reach its edges."""

import io

import sentencepiece

from preproc.text.sentencepiece.schema import ModelProto, NormalizerSpec, Piece

# What made-up models and their texts are made of.
LETTERS = ["a", "a", "b", "b", ".", "é", "中", "\U00020000", "▁"]
RULE_PARTS = ["a", "b", " ", "é", "\t", "▁", "x"]
TEXT_PARTS = [
    *LETTERS,
    " ",
    " ",
    " ",
    " ",
    "x",
    "\t",
    "\0",
    "<s>",
    "<unk>",
    "aaaa",
    "....",
    "ab" * 30,
]


def learned(lines, **options):
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=file, num_threads=1, minloglevel=2, **options
    )
    return file.getvalue()


def made_up(random):
    """Scores tie or nearly tie, and rules make, remove and span spaces."""

    def chance(share):
        return random.random() < share

    def spelled(parts, least, most):
        return "".join(random.choices(parts, k=random.randint(least, most)))

    model = ModelProto()
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    trainer.model_type = random.choice([1, 1, 1, 2, 2, 3, 4])
    trainer.byte_fallback, trainer.treat_whitespace_as_suffix = chance(0.3), chance(0.1)
    normalizer.add_dummy_prefix, normalizer.remove_extra_whitespaces = chance(0.8), chance(0.8)
    if chance(0.4):
        normalizer.precompiled_charsmap = table(
            {spelled(RULE_PARTS, 1, 3): spelled(RULE_PARTS, 0, 3) for _ in range(3)}
        )
    if chance(0.1):
        model.denormalizer_spec.precompiled_charsmap = table({"ab": "x ", "é": ""})
    model.pieces.add(piece="<s>", type=Piece.CONTROL)
    model.pieces.add(piece="<unk>", type=Piece.UNKNOWN)
    for byte in range(256 * trainer.byte_fallback):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=Piece.BYTE)
    inner = LETTERS if chance(0.2) else LETTERS[:-1]
    pieces = [letter for letter in LETTERS if chance(0.9)]
    pieces += [random.choice(LETTERS) + spelled(inner, 1, 3) for _ in range(random.randint(1, 60))]
    step, special = random.choice([1, 0.1, 1 / 3, 997.3]), random.choice([0, 0, 0.1])
    for piece in dict.fromkeys(pieces):
        kind = (
            random.choice([Piece.USER_DEFINED, Piece.UNUSED]) if chance(special) else Piece.NORMAL
        )
        score = -step * random.randint(0, 6) - random.choice([0, 0, 1e-6, 1e-4])
        model.pieces.add(piece=piece, score=score, type=kind)
    return model.SerializeToString()


def table(rules):
    sentencepiece.set_min_log_level(2)
    changes = [(old, new + "x" * (old == new)) for old, new in rules.items()]
    spec = sentencepiece.SentencePieceNormalizer(norm_map=changes)
    return NormalizerSpec.FromString(spec.serialized_normalizer_spec()).precompiled_charsmap
