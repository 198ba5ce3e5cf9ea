"""The Moses tokenizer, from either engine."""

from collections.abc import Callable
from dataclasses import dataclass

from preproc.text.moses import classes, dialects


@dataclass(frozen=True)
class TokenizerOptions:
    language: str = "en"
    dialect: str = "sacremoses"
    split_hyphens: bool = False
    escape: bool = True
    # Regular expressions whose matches are kept whole.
    protected: tuple[str, ...] = ()
    # The lines of a nonbreaking-prefix file, in place of the language's own.
    prefixes: tuple[str, ...] | None = None
    # Like `protected`, but in their own case, and no copy of a match is protected with it.
    terms: tuple[str, ...] = ()

    def prefix_lines(self) -> tuple[str, ...]:
        return classes.prefix_lines(self.language) if self.prefixes is None else self.prefixes


def load_tokenizer(options: TokenizerOptions, native: bool) -> Callable[[bytes], bytes]:
    """Return a function from a block of lines to its tokens."""
    if native:
        tokenize = _native(options)
    else:
        from preproc.text.moses.reference import reference_tokenizer

        tokenize = reference_tokenizer(options)
    if not options.protected and not options.terms:
        return tokenize
    from preproc.text.moses.protection import Protection

    return Protection(options, tokenize)


def _native(options: TokenizerOptions) -> Callable[[bytes], bytes]:
    from preproc.text.moses._rules import Rules
    from preproc.text.moses._tokenizer import Tokenizer

    dialect, language = options.dialect, options.language
    rules = Rules(
        classes.class_table(dialect, language),
        classes.parse_prefixes(options.prefix_lines(), perl=dialect == "perl"),
        dialects.splits(dialect, language),
        dialects.ESCAPES if options.escape else {},
        dialects.inner_mark(dialect, language),
        options.split_hyphens,
        perl=dialect == "perl",
    )
    return Tokenizer(rules)
