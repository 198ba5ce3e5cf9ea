"""Writing what a finished work folder tells a trainer: pipeline.json and the manifest."""

import msgspec

import preproc
from preproc.files.fingerprint import digest_of, digest_of_file
from preproc.files.stored.folder import Folder
from preproc.files.stored.versioned import write_json
from preproc.recipe.cache import TaskCache
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.results.binarize import mixture_of
from preproc.steps import pipeline
from preproc.steps.code_folders import CODE_FOLDERS, format_folders
from preproc.workdir import Manifest, mark_as_made_here


def write_pipeline(plan: Plan, folder: Folder) -> pipeline.PipelineFile:
    """Store the steps that new text gets, and where their plug-ins and commands are."""
    contexts = plan.contexts
    stored = pipeline.PipelineFile(protected=plan.protected, steps=plan.splits.steps_for_new_text())
    write_json(folder.file(contexts.learned(pipeline.FILE_NAME)), stored.without_folders())
    code_folders = {
        bound.label: bound.code_folders(contexts.context([language]), contexts.read_learned)
        for language, steps in stored.steps.items()
        for bound in steps
        if bound.step.user_code
    }
    if code_folders:
        folder.write(CODE_FOLDERS, format_folders(code_folders, plan.recipe.workdir))
        mark_as_made_here(folder)
    return stored


def make_manifest(plan: Plan, cache: TaskCache, stored: pipeline.PipelineFile) -> Manifest:
    splits = plan.splits
    texts: dict[str, dict[str, str]] = {name: {} for name in splits}
    # The digests of each side's dictionary and data, for the signature.
    contents = []
    for (split, name), task in plan.binarizers.items():
        texts[split][name] = splits[split].files[name].name
        data = task.outputs if plan.recipe.output.binarizes else [splits[split].files[name]]
        contents.append((split, name, cache.digests((plan.paths.dictionary(name), *data))))
    # The files of the user's own code may be large, and `mark_as_made_here` vouches for them.
    built_in = [bound for bound in stored.all_steps() if not bound.step.user_code]
    learned = sorted({name for bound in built_in for name in bound.files.values()})
    counts = {name: cache.record_of(task).result for name, task in plan.sizes.items()}
    training_steps = {name: splits.training_steps(name) for name in plan.languages}
    return Manifest(
        release=preproc.__version__,
        keep_overlap=plan.recipe.keep_overlap,
        has_training_steps=any(
            steps != stored.steps[language]
            for split in splits.select(["train"])
            for language, steps in split.steps.items()
        ),
        mixture=mixture_of(plan, counts) if counts else msgspec.UNSET,
        resources={name: digest_of_file(plan.contexts.learned(name)) for name in learned},
        source=plan.recipe.source,
        target=plan.recipe.predicted,
        signature=digest_of(sorted(contents)),
        texts=texts,
        # A span stream is its own raw text.
        raw={
            split: texts[split] | {language: path.name for language, path in files.items()}
            for split, files in plan.raw.items()
        },
        references={
            split: path.name
            for split, path in plan.references.items()
            if path and path.stat().st_size
        },
        dropped=tuple(
            path.name
            for split in splits.values()
            for path in split.files.values()
            if cache.is_dropped(path)
        ),
        binarized=plan.recipe.output.binarizes,
        last_bpe={
            language: steps[-1]
            for language, steps in training_steps.items()
            if steps and steps[-1].sampling_key and not steps[-1].step.corpora
        },
    )
