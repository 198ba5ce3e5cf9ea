"""From a line-wise step's settings to the step that does it, and to the one that undoes it."""

from collections.abc import Callable
from dataclasses import replace

import msgspec

from preproc.recipe.protected import Protected
from preproc.settings import steps as kinds
from preproc.stages.bpe import JoinSubwords, Segment
from preproc.stages.casing import Detruecase, Lowercase, Truecase
from preproc.stages.detokenize import Detokenize
from preproc.stages.normalize import Normalize, RemoveNonPrinting, Replace
from preproc.stages.pieces import WORD_START, DecodePieces, EncodePieces
from preproc.stages.shielded import Shielded
from preproc.stages.shielded_pieces import ShieldedPieces
from preproc.stages.step import Step
from preproc.stages.tokenize import Tokenize
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.segmenter import SegmenterOptions
from preproc.text.counts import parse_counts
from preproc.text.lines import split_lines
from preproc.text.moses.tokenizer import TokenizerOptions
from preproc.text.shield import PLACEHOLDER

# From the name of a learned file to its content.
Reader = Callable[[str], bytes]


class Applied(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line-wise step on one language."""

    label: str
    settings: kinds.LineSettings
    # The code of the language whose rules apply.
    language: str = ""
    # The names of its learned files, by role.
    files: dict[str, str] = {}
    # Whether its input has Moses' escapes.
    escaped: bool = False

    @property
    def makes_subwords(self) -> bool:
        return isinstance(self.settings, kinds.Bpe | kinds.SentencePiece)

    @property
    def identity(self) -> object:
        """What its result depends on, apart from its files. Settings for learning are not that."""
        settings = self.settings
        if self.makes_subwords or isinstance(settings, kinds.Truecase):
            return settings.kind, self.escaped
        own = msgspec.structs.asdict(settings)
        for key in ("name", "splits", "languages", "prefixes"):
            own.pop(key, None)
        return settings.kind, own, self.language, self.escaped

    def step(self, protected: Protected, read: Reader) -> Step:
        files = {role: read(name) for role, name in self.files.items()}
        match settings := self.settings:
            case kinds.Tokenize():
                options = TokenizerOptions(
                    self.language,
                    settings.dialect,
                    settings.aggressive_dash_splits,
                    settings.escape,
                    protected.patterns,
                    tuple(split_lines(files["prefixes"])) if files else None,
                    protected.glossaries,
                )
                return Tokenize(options, settings.compose)
            case kinds.Bpe():
                return self.segment(protected, read)
            case kinds.SentencePiece():
                step = self._shielded(EncodePieces(files["model"]), protected)
                return ShieldedPieces(step) if isinstance(step, Shielded) else step
            case kinds.Truecase():
                step = Truecase(files["model"])
            case kinds.Lowercase():
                step = Lowercase()
            case kinds.RemoveNonPrinting():
                step = RemoveNonPrinting()
            case kinds.Replace():
                step = Replace(settings.pattern, settings.replacement)
            case kinds.Normalize():
                step = Normalize(
                    self.language,
                    settings.normalize_quote_commas,
                    settings.normalize_numbers,
                    settings.replace_unicode_puncts,
                    settings.remove_control_chars,
                    settings.compose,
                )
        return self._shielded(step, protected)

    def segment(
        self,
        protected: Protected,
        read: Reader,
        change: Callable[[SegmenterOptions], SegmenterOptions] = lambda options: options,
    ) -> Step:
        options = SegmenterOptions(parse_codes(read(self.files["codes"])))
        if name := self.files.get("vocabulary"):
            options = replace(
                options, vocabulary=tuple(word for word, _ in parse_counts(read(name)))
            )
        if protected:
            options = replace(options, glossaries=(PLACEHOLDER,))
        return self._shielded(Segment(change(options)), protected)

    def inverse(self, protected: Protected, read: Reader) -> list[Step]:
        match self.settings:
            case kinds.Tokenize():
                return [Detokenize(self.language, self.settings.escape)]
            case kinds.Truecase():
                return [self._shielded(Detruecase(), protected)]
            case kinds.Bpe():
                return [JoinSubwords()]
            case kinds.SentencePiece():
                # The library writes a piece that it does not know, such as a match, as it is.
                return [DecodePieces(read(self.files["model"])), Replace(WORD_START, " ")]
        return []

    def _shielded(self, step: Step, protected: Protected) -> Step:
        if not protected:
            return step
        return Shielded(step, protected.patterns, protected.glossaries, self.escaped)
