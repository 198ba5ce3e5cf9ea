"""Splitting words into subwords, with either engine, and joining them again."""

from dataclasses import dataclass
from functools import lru_cache

from preproc.text.bpe.glossaries import Glossaries
from preproc.text.bpe.mending import Mender
from preproc.text.bpe.options import SEPARATOR, SegmenterOptions
from preproc.text.draws import stream_of
from preproc.text.transform import KernelSpec, Transform, TransformSpec, unnumbered


@dataclass(frozen=True)
class SegmenterSpec(KernelSpec):
    name = "bpe"

    options: SegmenterOptions

    @property
    def numbered(self) -> bool:
        return self.options.dropout > 0

    def reference(self) -> Transform:
        from preproc.text.bpe.reference import ReferenceSegmenter

        return ReferenceSegmenter(self.options)

    def kernel(self) -> Transform:
        from preproc.text.bpe._merges import Merges
        from preproc.text.bpe._segmenter import Segmenter

        options = self.options
        isolate = Glossaries(options.glossaries).marked if options.glossaries else None
        if isolate and options.dropout:  # the kernel's own cache is off
            isolate = lru_cache(1 << 16)(isolate)
        codes = options.codes
        return Segmenter(
            Merges(codes.merges, codes.separate_end, options.dropout, bool(options.vocabulary)),
            options,
            isolate,
            Mender(options),
            stream_of(options.seed, options.epoch),
        )


@dataclass(frozen=True)
class JoinerSpec(TransformSpec):
    """Joins subwords. A separator that a model leaves at the end of a line is removed too."""

    name = "undo bpe"

    separator: str = SEPARATOR

    def load(self) -> Transform:
        mark = self.separator.encode()
        return unnumbered(lambda text: text.replace(mark + b"\n", b"\n").replace(mark + b" ", b""))
