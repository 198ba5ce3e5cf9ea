"""sacreBLEU's BLEU, with a tokenizer that suits the text's script."""

from collections.abc import Sequence
from http.client import HTTPException
from typing import TYPE_CHECKING

import regex

from preproc.dataset.streams import holds_labels
from preproc.errors import PreprocError, import_extra, nearest
from preproc.text.languages import script_of
from preproc.text.scripts import UNSPACED, is_unspaced

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU

# How many lines, spread over the whole text, are read to tell its script.
SAMPLED_LINES = 500
# A token of an unspaced script that has more characters than this is a phrase, and not a word.
LONGEST_WORD = 8
# BLEU's longest n-gram.
MAX_ORDER = 4


def make_bleu(tokenizer: str, *, lowercase: bool = False) -> "BLEU":
    metric = import_extra("sacrebleu.metrics", "train").BLEU
    if tokenizer not in metric.TOKENIZERS:
        choices = nearest(tokenizer, metric.TOKENIZERS)
        raise PreprocError(f"sacreBLEU has no tokenizer {tokenizer!r}; {choices}")
    try:
        bleu: BLEU = metric(lowercase=lowercase, force=True, tokenize=tokenizer)
        return bleu
    except ImportError:
        problem = "needs sentencepiece; run: pip install sentencepiece"
    # sacreBLEU exits if a download's certificate is bad.
    except (OSError, HTTPException, RuntimeError, SystemExit) as error:
        language, _, mecab = tokenizer.partition("-")
        models = import_extra("sacrebleu.utils", "train").SACREBLEU_DIR
        problem = (
            f"needs MeCab; run: pip install 'sacrebleu[{language}]'"
            if mecab == "mecab"
            else f"needs a model that sacreBLEU could not download or read ({error}); "
            f"put a whole copy into {models}/models"
        )
    raise PreprocError(f"the tokenizer {tokenizer} {problem}")


def default_tokenizer(language: str, references: Sequence[str]) -> str:
    """The name of the sacreBLEU tokenizer for the references' script.

    The text counts as well as the language's name, which may be made up, such as `tgt`.
    """
    if holds_labels(language):
        return "none"
    script, text = script_of(language), _sample(references)
    letters = len(regex.findall(r"\p{L}", text))

    def share(scripts: str) -> float:
        return len(regex.findall(f"[{scripts}]", text)) / max(1, letters)

    if is_unspaced(text):
        japanese = script == "Jpan" or share(r"\p{Hiragana}\p{Katakana}") > 0.05
        # sacreBLEU's own choice for Japanese and Korean needs MeCab, which is a further install.
        return "zh" if share(r"\p{Han}") > 0.1 and not japanese else "char"
    if script in ("Hani", "Hans", "Hant"):
        return "zh"
    return "char" if script in {*UNSPACED, "Kore", "Hang"} or share(r"\p{Hangul}") > 0.5 else "13a"


def tokens_are_words(lines: Sequence[str]) -> bool:
    """Whether spaces part the words. In an unsegmented script such as Thai they part phrases."""
    tokens = _sample(lines).split()
    if not is_unspaced("".join(tokens)):
        return True
    in_phrases = sum(len(token) for token in tokens if len(token) > LONGEST_WORD)
    in_all = sum(map(len, tokens))
    return in_phrases < in_all / 2 and any(len(line.split()) >= MAX_ORDER for line in lines)


def _sample(lines: Sequence[str]) -> str:
    return " ".join(lines[:: len(lines) // SAMPLED_LINES + 1])
