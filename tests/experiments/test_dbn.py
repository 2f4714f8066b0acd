from pathlib import Path

import pandas as pd

import sgl
from sgl.experiments.dbn import runs


def test_experiment_writes_twelve_tables_with_published_scores(run_command, ratings, monkeypatch):
    monkeypatch.setattr("sgl.experiments.dbn.runs.SAMPLE_EDGE_COUNT", 600)
    monkeypatch.setattr("sgl.models.dbn._MAX_EPOCHS", 2)
    monkeypatch.setattr("sgl.cli.tasks.options.DATASET_NAMES", ())
    Path("slashdot").write_bytes(Path("ratings.csv").read_bytes())
    assert run_command("experiment=dbn_paper", "task.datasets=[slashdot,ratings.csv]", "out=paper").code == 0
    text, scores = Path("paper/tables.md").read_text(), pd.read_csv("paper/scores.csv")
    assert [text.count(f"### Table {number}.") for number in range(1, 13)] == [2] * 12
    assert "nan" not in text

    auc = scores[scores["scope"] == "full"].set_index(["method", "train", "test", "leak"])["auc"]
    leak_free_auc, leaked_auc = (auc["logistic", "slashdot", "slashdot", leak] for leak in (False, True))
    assert f"{leak_free_auc:.3f} (0.895)" in text
    assert leaked_auc > leak_free_auc + 0.05
    assert {path.name for path in Path("paper").glob("*.png")} == {
        "degrees.png",
        "codes-sample.png",
        "codes-full.png",
    }
    assert "exists" in run_command("experiment=dbn_paper", "out=paper").err


def test_models_share_one_pretrainer_for_equal_training_rows(planted_graph):
    train, _ = runs._split_counts(planted_graph, 0, "cpu")
    shared_layers = {}
    for model in (sgl.DBNFeaturesPredictor(epochs=1), sgl.DBNPredictor(epochs=1, fine_tune=False)):
        runs._fit_model(model, train, 0, "cpu", shared_layers)
    assert len(shared_layers) == 1
