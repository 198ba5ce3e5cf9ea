"""The corpus transform of a step that splits lines, such as `split-sentences`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, repeat
from operator import mul
from pathlib import Path

from preproc.engine.runner import run
from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.files.reading import ReadOptions
from preproc.files.reading.reader import read_blocks
from preproc.recipe.corpus_transforms.interface import CorpusTransform, TransformJob, WayBack
from preproc.steps.bound import StepTransform
from preproc.steps.context import StepContext
from preproc.steps.interfaces.splitting import SplittingStep
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import Tally, fuse


@dataclass(frozen=True)
class SplittingStage(Stage[Tally]):
    """Splits the first input, and repeats each further column's cell for all pieces of its line.

    A last output has the number of pieces of each line. A blank line stays, as an empty one.
    """

    aligned = False

    step: SplittingStep
    context: StepContext
    # The step that mends the lines first, since entities and mojibake hide where sentences end.
    mending: tuple[StepTransform, ...] = ()

    @property
    def name(self) -> str:
        return self.context.label

    def splitter(self, tally: Tally) -> Callable[[bytes], list[list[str]]]:
        """Build the function from a block to the pieces of each of its lines."""
        mend, split = fuse(self.mending, tally), self.step.splitter(self.context)
        return lambda text: [split(line) or [""] for line in split_lines(mend(text, 0))]

    def load(self) -> Worker:
        split = self.splitter(mended := Tally())

        def process(block: Block, tally: Tally) -> list[bytes]:
            pieces = split(block.texts[0])
            tally.update(mended)
            mended.clear()
            sizes = [*map(len, pieces)]
            columns = (
                b"".join(map(mul, (cell + b"\n" for cell in column.split(b"\n")), sizes))
                for column in block.texts[1:]
            )
            return [join_lines(chain(*pieces)), *columns, join_lines(map(str, sizes))]

        return GatheringWorker(process, Tally)


class LineSplitting(CorpusTransform):
    title = label = "split"
    is_slow = False

    def __init__(self, stage: SplittingStage) -> None:
        self.stage, (self.language,) = stage, stage.context.languages
        steps = (stage.step, stage.context), *((spec.step, spec.context) for spec in stage.mending)
        keys = [step.revised(step.cache_key(context)) for step, context in steps]
        self.cache_key = keys, self.language, stage.context.protected

    def has_applied(self, label: str, language: str) -> bool:
        """Whether the line-wise step of this label has run before the splitting."""
        return language == self.language and any(spec.name == label for spec in self.stage.mending)

    def run(self, job: TransformJob) -> WayBack:
        sizes = job.scratch / f"{job.outputs[self.language].name}.sizes"
        outputs = [*job.outputs.values(), sizes]
        lines, tally = run(self.stage, [*job.inputs.values()], outputs, job.options)
        return WayBack(_origins(sizes), figures={"lines_before": lines, **tally})


def _origins(sizes: Path) -> Iterator[int]:
    """The input line of each piece, from the file with each line's number of pieces."""
    cells = chain.from_iterable(map(bytes.split, read_blocks(sizes, ReadOptions("utf-8"))))
    return chain.from_iterable(map(repeat, count(), map(int, cells)))
