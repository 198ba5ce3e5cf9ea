"""Planning the parse and spans steps. Each adds a stream of lines beside a language's text."""

from dataclasses import asdict, dataclass
from pathlib import Path

from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.files.output import write_output
from preproc.recipe.plan import Plan
from preproc.recipe.splits import Split, spans_of, trees_of
from preproc.recipe.task import Bench, Facts, Task
from preproc.settings.steps import Lowercase, Parse, Spans
from preproc.stages.step import Step, Transform, fuse
from preproc.text.languages import language_code


@dataclass(frozen=True)
class _Chain(Step):
    name = "subwords"

    steps: tuple[Step, ...]

    def load(self, native: bool) -> Transform:
        return fuse(self.steps, native)


def plan_parse(plan: Plan, label: str, settings: Parse, split: Split, language: str) -> None:
    from preproc.stages.parse import parse_stage

    if language in split.parsed_after:
        raise PreprocError(f"{split.name} is parsed twice in {language}")
    model, command = settings.model, settings.command
    folder = phrase.folder if (phrase := command or model) else Path()
    code = language_code(language) if command is None else ""
    stage = parse_stage(code, model, command, settings.timeout, folder)
    plan.write(split, [language])
    source, output = split.files[language], plan.text(split.name, label, trees_of(language))
    split.files[trees_of(language)] = output
    split.parsed_after[language] = len(split.steps[language])

    def action(bench: Bench) -> Facts:
        outcome = run(stage, [source], [output], bench.options)
        outcome.total.warn()
        return Facts(outcome.lines, outcome.lines, figures=asdict(outcome.total))

    inputs = (source, *stage.parser.files)
    plan.add(Task((label,), split.name, (language,), inputs, (output,), (code, command), action))


def span_vocabulary(plan: Plan, language: str) -> Path:
    """The spans of the training split at every size up to the limit."""
    return plan.text("vocabulary", spans_of(language))


def plan_spans(plan: Plan, label: str, settings: Spans, split: Split, language: str) -> None:
    from preproc.stages.spans import SpanStage
    from preproc.text.spans import format_vocabulary

    if language not in split.parsed_after:
        raise PreprocError(f"{split.name} has no trees in {language}; put a parse step before")
    if spans_of(language) in split.files:
        raise PreprocError(f"{split.name} is cut into spans twice in {language}")
    steps, parsed_after = split.steps[language], split.parsed_after[language]
    # Sizes count the subwords of each leaf, so only steps that see a word alone can follow a parse.
    sizing = [each for each in steps[:parsed_after] if each.makes_subwords] + steps[parsed_after:]
    for applied in sizing:
        if not applied.makes_subwords and not isinstance(applied.settings, Lowercase):
            raise PreprocError(
                f"{applied.label} changes the words of the trees; put it before parse"
            )
    if sizing and (phrases := [term for term in plan.protected.terms if " " in term]):
        raise PreprocError(f"spans measure single words; protect those of {phrases[0]!r} singly")
    trees, name = split.files[trees_of(language)], spans_of(language)
    split.files[name] = plan.text(split.name, label, name)
    counting = split.name == "train"
    outputs = (split.files[name], span_vocabulary(plan, language))[: 1 + counting]

    def action(bench: Bench) -> Facts:
        subwords = _Chain(tuple(plan.build(sizing))) if sizing else None
        stage = SpanStage(settings.span, subwords, bench.options.native, counting)
        outcome = run(stage, [trees], outputs[:1], bench.options)
        if counting:
            write_output(outputs[1], format_vocabulary(outcome.total).encode())
        return Facts(outcome.lines, outcome.lines)

    chosen = settings.span, [applied.identity for applied in sizing], plan.protected
    inputs = (trees, *plan.learned_by(sizing))
    plan.add(Task((label,), split.name, (language,), inputs, outputs, chosen, action))
