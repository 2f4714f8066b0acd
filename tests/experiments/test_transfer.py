from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sgl
from sgl.experiments.transfer import runs
from sgl.experiments.transfer.runs import Condition, run_studies, sample_rows
from sgl.graph import TEST_SIZE, sample_test_mask

SMALL_EXPERIMENT = (
    "experiment=transfer_paper",
    "task.pairs=[[ratings.csv,ratings.csv,300]]",
    "task.target_rows=200",
    "task.source_rows=[200,400]",
    "task.negative_share=[0.1,0.8]",
    "task.alpha=[0.1,1]",
)


def test_the_experiment_writes_three_studies_in_both_settings(run_command, ratings):
    assert run_command(*SMALL_EXPERIMENT, "out=paper").code == 0
    text, scores = Path("paper/tables.md").read_text(), pd.read_csv("paper/scores.csv")
    assert len(scores) == 2 * 6 * 4 and text.count("\n## By ") == len(list(Path("paper").glob("*.png"))) == 6
    fractions = scores["negative_share"]
    np.testing.assert_allclose(scores["majority_accuracy"], np.maximum(fractions, 1 - fractions))
    alpha_scores = scores[(scores["study"] == "alpha") & (scores["setting"] == "context")]
    assert alpha_scores.groupby("method")["auc"].nunique().to_dict() == {
        "sp_bbtl": 2,
        "sp_bbtl, source rebuilt": 2,
        "source_only": 1,
        "nmtf": 1,
    }
    last_row = scores.iloc[-1]
    assert f"{last_row['accuracy']:.3f} / {last_row['f1_positive']:.3f} / {last_row['auc']:.3f}" in text
    assert "exists" in run_command(*SMALL_EXPERIMENT, "out=paper").err
    for override in (
        "task.alpha=[0]",
        "task.pairs=[a,b]",
        "task.settings=[unknown]",
        "task.source_rows=5",
        "data=x",
    ):
        assert run_command(*SMALL_EXPERIMENT, override).code == 2


@pytest.mark.parametrize("setting", ["blind", "context"])
def test_predictions_do_not_depend_on_test_signs(planted_graph, setting, monkeypatch):
    # The sampled rows depend on their signs, so sampling is replaced with a fixed range.
    monkeypatch.setattr(runs, "sample_rows", lambda sign, row_count, *_: np.arange(row_count))
    monkeypatch.setattr(runs, "compute_metrics", lambda _, p_positive: dict(enumerate(p_positive)))
    target = sgl.generate_graph(1000, 2)
    flipped = replace(
        target, sign=np.where(sample_test_mask(target, TEST_SIZE, 0), -target.sign, target.sign)
    )
    conditions = [Condition("alpha", 300, 100, 0.5)]
    pd.testing.assert_frame_equal(
        *(run_studies(planted_graph, graph, setting, conditions, 0, "cpu") for graph in (target, flipped))
    )


def test_sample_rows_repeats_only_a_class_with_too_few_rows():
    sign = np.repeat([-1, 1], [10, 90])
    rows = sample_rows(sign, 50, 0.5, 0)
    negatives, positives = rows[sign[rows] < 0], rows[sign[rows] > 0]
    assert (len(negatives), len(set(negatives))) == (25, 10)
    assert (len(positives), len(set(positives))) == (25, 25)
