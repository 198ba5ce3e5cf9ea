"""Scores without case, where sacreBLEU's lowercasing is not the language's."""

import pytest

import preproc
from preproc.dataset.streams import TARGET
from preproc.nmt.data.codec import Codec
from preproc.nmt.evaluation.eval_set import EvalText
from preproc.nmt.evaluation.text_metrics import TextMetrics
from preproc.text.vocabulary.dictionary import Dictionary
from tests.recipes import Project

REFERENCE = "Işık İzmir ve Iğdır için geldi"


@pytest.mark.parametrize("dialect", ["unicode", "sacremoses"])
def test_a_lowercasing_model_can_match_a_turkish_reference(tmp_path, dialect):
    project = Project(tmp_path)
    project.write("train.tr", [REFERENCE])
    step = {"do": "lowercase", "dialect": dialect}
    prepared = project.recipe(step, languages=["tr"], splits={"train": "train.{lang}"}).run()
    target = Codec("tr", Dictionary([]), prepared.pipeline())
    metrics = TextMetrics.of([target], EvalText({TARGET: [REFERENCE]}))
    best = preproc.Preprocessor(project.work)(REFERENCE)
    assert [round(metrics.score(name, [best])) for name in ("bleu", "chrf")] == [100, 100]
