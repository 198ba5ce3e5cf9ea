"""Making the splits that a recipe lists: one for each language pair that an entry's corpora serve.

A corpus of plain lines is read in place. Any other, such as a table, is unpacked by a task.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import msgspec

from preproc import messages
from preproc.corpus.formats import LANGUAGE_SLOT, format_named
from preproc.corpus.locate import CorpusFiles, DataFolder
from preproc.corpus.series import in_series
from preproc.corpus.settings import CorpusSettings, corpora_of, is_held_out, kind_of
from preproc.dataset.mixture import Direction, listed
from preproc.errors import PreprocError, check_known, within
from preproc.files.compression import format_of_name
from preproc.files.reading import ReadOptions
from preproc.recipe.corpus_transforms.interface import CorpusTransform, transforms_of
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.provenance import CorpusLines, Provenance
from preproc.recipe.plan.sources.downloading import plan_data_downloads, plan_hub_download
from preproc.recipe.plan.sources.splitting import plan_splitting
from preproc.recipe.plan.sources.unpacking import plan_transform, plan_unpacking
from preproc.recipe.plan.splits import Split
from preproc.recipe.schema import Pair, Recipe, expanded
from preproc.workdir import DOWNLOAD


class PairCorpus(NamedTuple):
    """An entry of [splits], narrowed to one language pair."""

    # The entry, whose `files` and `columns` now name no other language.
    settings: CorpusSettings
    # The languages to read, in the corpus's order.
    languages: tuple[str, ...]
    # All the corpus's languages, if it has more than `languages`. They help to find its columns.
    among: tuple[str, ...] = ()
    directions: tuple[Direction, ...] = ()
    transforms: tuple[CorpusTransform, ...] = ()


def plan_sources(plan: Plan, reading: ReadOptions) -> None:
    """Fill `plan.splits`. An entry of [splits] gives a split for each language pair that it has."""
    recipe = plan.recipe
    root = recipe.data.folder or recipe.workdir / DOWNLOAD
    plan_data_downloads(plan, root)
    folder = DataFolder(root, frozenset(plan.downloads), reading, workdir=recipe.workdir)
    if "train" not in recipe.splits:
        raise PreprocError('[splits] needs a train entry, such as train = "train.{lang}"')
    for base, entry in recipe.splits.items():
        names = {recipe.languages: base}
        if recipe.is_multilingual and kind_of(base) != "mono":
            names = {pair: f"{base}.{'-'.join(pair)}" for pair in recipe.pairs}
        with within(f"splits.{base}"):
            served = [_pairs_of(corpus, base, recipe, folder) for corpus in corpora_of(entry)]
            if not served:
                raise PreprocError("name at least one corpus")
            for pair, name in names.items():
                if entries := [by_pair[pair] for by_pair in served if pair in by_pair]:
                    located = in_series([_locate(entry, pair, folder) for entry in entries])
                    corpora = [*zip(entries, located, strict=True)]
                    for _, files in corpora:
                        plan_hub_download(plan, files, folder)
                    plan.splits[name] = _plan_split(plan, name, pair, corpora)
    _check_directions(plan)
    _check_tags(plan)


def _locate(entry: PairCorpus, pair: Pair, folder: DataFolder) -> CorpusFiles:
    files = folder.locate(entry.settings, entry.languages)
    # A file with further references names its languages itself. Read the target last, as the
    # references are taken for the last language.
    if format_named(files.format).has_references and not entry.settings.languages:
        in_order = tuple(name for name in pair if name in files.request.languages)
        return folder.locate(entry.settings, in_order)
    if files.format == "text":
        return files
    return replace(files, request=replace(files.request, among=entry.among))


def _plan_split(
    plan: Plan,
    name: str,
    pair: Pair,
    corpora: Sequence[tuple[PairCorpus, CorpusFiles]],
) -> Split:
    """Make one language pair's split from its entries in [splits], each with its files."""
    languages = corpora[0][1].request.languages if kind_of(name) == "mono" else pair
    if kind_of(name) == "mono" and len(languages) > 1:
        raise PreprocError(f'give one language: {{files = {{{languages[1]} = "..."}}}}')
    if unused := {*languages} - {*plan.languages}:
        raise PreprocError(f"no direction has {min(unused)}")
    # A corpus that is read in place is decompressed by the parent process, so one at a time.
    # Several large ones are faster to unpack side by side.
    unpacks_packed = sum(_is_packed(files) for _, files in corpora) > 1 and not is_held_out(name)
    lines = []
    for number, (entry, files) in enumerate(corpora, 1):
        adds_language = any(transform.adds_language for transform in entry.transforms)
        if not adds_language and {*files.request.languages} != {*languages}:
            raise _only_one_language(files.name, files.request.languages)
        is_plain = files.format == "text" and not (files.is_sharded or files.request.is_partial)
        if is_plain and not (unpacks_packed and _is_packed(files)):
            corpus = _in_place(files)
        else:
            corpus = plan_unpacking(plan, files, name, number)
        corpus = plan_splitting(plan, corpus, name)
        for transform in entry.transforms:
            corpus = plan_transform(plan, corpus, transform, name)
        lines.append(
            replace(
                corpus.in_order(languages),
                directions=entry.directions,
                weight=entry.settings.weight,
                tag=entry.settings.tag,
            )
        )
    columns = dict.fromkeys(column for corpus in lines for column in corpus.extra_columns)
    return Split(name, Provenance((*lines,)), {language: [] for language in languages}, (*columns,))


def _is_packed(corpus: CorpusFiles) -> bool:
    """Whether the corpus is compressed or lies in an archive."""
    return any(path.member or format_of_name(path.file.name) for path in corpus.shards[0])


def _in_place(corpus: CorpusFiles) -> CorpusLines:
    sides = zip(corpus.request.languages, corpus.shards[0], strict=True)
    files = {name: path.named() if path.shown else path.file / path.member for name, path in sides}
    return CorpusLines(corpus, {**files}, corpus.inputs, corpus.request.reading)


def _pairs_of(
    corpus: CorpusSettings, split: str, recipe: Recipe, folder: DataFolder
) -> dict[Pair, PairCorpus]:
    """The corpus narrowed to each pair that it serves. A mono split's key is `recipe.languages`."""
    _check_keys(corpus, split, recipe)
    if kind_of(split) == "mono":
        mono = PairCorpus(corpus, corpus.languages or recipe.languages)
        return _with_transforms(corpus, {recipe.languages: mono}, recipe, split, mono.languages)
    pairs = recipe.pairs
    if corpus.directions:
        allowed = expanded(corpus.directions, recipe.languages)
        pairs = {pair: [ends for ends in pairs[pair] if ends in allowed] for pair in pairs}
    adds_language = any(kind.adds_language for kind, _ in transforms_of(corpus).values())
    languages = _languages_of(corpus, recipe, folder, adds_language=adds_language)
    served = {
        pair: _for_pair(corpus, languages, pair, directions)
        for pair, directions in pairs.items()
        if directions and (adds_language or {*pair} <= {*languages})
    }
    if served := _with_transforms(corpus, served, recipe, split, languages):
        return served
    if len(languages) == 1:
        raise _only_one_language(_name_of(corpus), languages)
    subject = "the directions for it" if corpus.directions else "the directions"
    messages.warn(
        f"{_name_of(corpus)} is left out of {split}: it has {', '.join(languages)}, and "
        f"{subject} are {listed(chain(*pairs.values())) or 'none'}"
    )
    return {}


def _with_transforms(
    corpus: CorpusSettings,
    served: dict[Pair, PairCorpus],
    recipe: Recipe,
    split: str,
    languages: Sequence[str],
) -> dict[Pair, PairCorpus]:
    """Give each pair the corpus's transforms. A pair that one of them does not serve is dropped."""
    for key, (kind, value) in transforms_of(corpus).items():
        with within(f"{_name_of(corpus)}: {key}"):
            transforms = kind.for_pairs(value, recipe, split, languages, [*served])
        served = {
            pair: served[pair]._replace(transforms=(*served[pair].transforms, transform))
            for pair, transform in transforms.items()
        }
    return served


def _only_one_language(name: str, languages: Sequence[str]) -> PreprocError:
    """The error for a monolingual corpus in a split of pairs."""
    return PreprocError(
        f"{name} has only {' and '.join(languages)}; text in one language goes into a split of its "
        "own: mono, mono1 and so on, or gets its other side from a model, by `translate_with`"
    )


def _check_keys(corpus: CorpusSettings, split: str, recipe: Recipe) -> None:
    named = *corpus.columns, *(corpus.files if isinstance(corpus.files, dict) else ())
    check_known(
        [*named, *corpus.row_languages, *(corpus.languages or ())], recipe.languages, "language"
    )
    name = _name_of(corpus)
    if corpus.languages and len({*corpus.languages}) < len(corpus.languages):
        raise PreprocError(f"{name}: its `languages` has one twice")
    if corpus.languages and (extra := {*named} - {*corpus.languages}):
        raise PreprocError(f"{name}: its `languages` lacks {min(extra)}, which another key has")
    for key in corpus.mixing_keys:
        if kind_of(split) == "mono":
            problem = "no model is trained on a mono split; list the corpus under train"
        elif is_held_out(split) and key == "weight":
            problem = "only training corpora take it"
        elif recipe.source is None and key != "weight":
            problem = "a language model has no source"
        else:
            continue
        raise PreprocError(f"{name} has `{key}`, but {problem}")


def _languages_of(
    corpus: CorpusSettings, recipe: Recipe, folder: DataFolder, *, adds_language: bool
) -> Sequence[str]:
    """The languages that the corpus has, by its keys or by the files that exist."""
    files, languages = corpus.files, recipe.languages
    if corpus.languages:
        return corpus.languages
    if isinstance(files, dict):
        if not files:
            raise PreprocError("`files` is empty")
        return [name for name in languages if name in files]
    if len(languages) <= 2 and not adds_language:
        return languages
    if corpus.columns:
        return [name for name in languages if name in corpus.columns]
    if LANGUAGE_SLOT in files:
        return folder.languages_of(files, languages)
    example = ", ".join(f'"{name}"' for name in languages[: 1 if adds_language else 2])
    raise PreprocError(
        f'say which languages {files} has, as in {{ files = "{files}", languages = [{example}] }}'
    )


def _for_pair(
    corpus: CorpusSettings, languages: Sequence[str], pair: Pair, directions: Sequence[Direction]
) -> PairCorpus:
    """Narrow a corpus that has `languages` to one pair."""
    files = corpus.files
    narrowed = msgspec.structs.replace(
        corpus,
        files=files
        if isinstance(files, str)
        else {name: files[name] for name in files if name in pair},
        columns={name: column for name, column in corpus.columns.items() if name in pair},
        row_languages={name: tag for name, tag in corpus.row_languages.items() if name in pair},
    )
    needed = (*(name for name in languages if name in pair),)
    among = (*languages,) if len(languages) > len(needed) else ()
    return PairCorpus(narrowed, needed, among, (*directions,))


def _name_of(corpus: CorpusSettings) -> str:
    files = corpus.files
    return corpus.name or (files if isinstance(files, str) else next(iter(files.values()), "{}"))


def _check_directions(plan: Plan) -> None:
    """Each direction needs training text, unless a fine-tuned multilingual model has it already."""
    recipe = plan.recipe
    for kind in "train", "valid":
        served = {
            direction for corpus in plan.splits.corpora(kind) for direction in corpus.directions
        }
        lacking = [direction for direction in recipe.trained if direction not in served]
        new = [
            direction
            for direction in lacking
            if direction not in recipe.inherited_directions or not served
        ]
        if kind == "train" and new:
            raise PreprocError(
                f"no corpus of splits.train serves {listed(new)}; add one, check the names of "
                "its files, or take that out of `directions`"
            )
        if served and lacking:
            effect = "so the model may unlearn" if kind == "train" else "so nothing validates"
            messages.warn(f"no corpus of splits.{kind} serves {listed(lacking)}, {effect} that")


def _check_tags(plan: Plan) -> None:
    """Refuse a corpus's tag that no training corpus has, or that stands for a target language."""
    parent = plan.recipe.parent
    trained = {corpus.tag for corpus in plan.splits.corpora("train") if corpus.tag}
    trained.update(parent.description.corpus_tags if parent else ())
    for split in plan.splits.values():
        for corpus in (corpus for corpus in split.provenance.corpora if corpus.tag):
            subject = f"splits.{split.base}: the tag {corpus.tag} of {corpus.name}"
            if corpus.tag in plan.recipe.target_tags.values():
                raise PreprocError(f"{subject} is that of a target language; choose another")
            if corpus.tag not in trained:
                choices = f"; they have {', '.join(sorted(trained))}" if trained else ""
                raise PreprocError(f"{subject} is on no training corpus{choices}")
