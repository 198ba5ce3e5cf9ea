"""One recipe with many kinds of step, run again in other ways."""

import shutil


def comparison(project):
    """A check that a run with other options gives the files of a plain one."""
    project.sample(150).recipe(
        "normalize",
        "tokenize",
        {"do": "clean", "dedup": True, "max": 12},
        {"do": "hold-out", "size": 20, "into": "valid"},
        "truecase",
        {"do": "bpe", "merges": 40},
        splits={"train": ["train.{lang}", "valid.{lang}"], "test": "test.{lang}"},
    ).run()
    expected = project.results()

    def compare(**options):
        shutil.rmtree(project.work)
        project.run(**options)
        assert project.results() == expected

    return compare
