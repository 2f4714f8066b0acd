import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sgl
from sgl.datasets.snap import DATASET_NAMES
from sgl.models import list_model_names


def test_evaluate_writes_the_same_metrics_as_the_python_api(run_command, ratings):
    outcome = run_command("data=ratings.csv", "model=logistic", "model.C=0.1", "seed=2", "out=test.csv")
    (path,) = Path("outputs").rglob("metrics.json")
    expected = sgl.evaluate(sgl.LogisticPredictor(C=0.1, seed=2), sgl.read_graph("ratings.csv")).metrics
    metrics = json.loads(path.read_text())
    assert all(metrics[name] == expected[name] for name in ("auc", "macro_f1", "val_auc"))
    assert (path.parent / ".hydra" / "config.yaml").exists()
    assert f"AUC {expected['auc']:.4f}" in outcome.out
    assert len(pd.read_csv("test.csv")) == 800


def test_data_with_times_also_reports_the_time_split(run_command, ratings, timed_graph):
    ratings.assign(time=timed_graph.time).to_csv("timed.csv", index=False)
    assert "replayed in 5 steps" in run_command("data=timed.csv", "model=logistic", "steps=5").out
    metrics = json.loads(next(Path("outputs").rglob("metrics.json")).read_text())
    assert metrics["time_auc"] == metrics["time"]["auc"] != metrics["auc"]


def test_features_equal_the_python_api(run_command, ratings, write_file):
    graph = sgl.read_graph("ratings.csv")
    run_command("task=features", "data=ratings.csv", "out=table.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("table.parquet"), sgl.training_table(graph))
    run_command("task=features", "data=ratings.csv", "pairs=all", "out=counts.csv")
    counts = pd.read_csv("counts.csv")
    assert counts.columns.tolist() == ["source", "target", *sgl.FEATURE_NAMES]
    assert counts.iloc[:, 2:].to_numpy().tolist() == sgl.edge_features(graph, graph.edges).tolist()
    write_file("u1,unseen\nu2,u1\n", "ask.csv")
    assert (
        "1 unseen" in run_command("task=features", "data=ratings.csv", "pairs=ask.csv", "out=queried.csv").out
    )
    assert pd.read_csv("queried.csv")["target"].tolist() == ["unseen", "u1"]


@pytest.mark.parametrize("name", ["2024", "~$a.csv", "my é (1) [a]=b,c #'x'.csv"])
def test_paths_with_special_characters(run_command, ratings, name):
    Path("ratings.csv").rename(name)
    assert run_command("task=features", f"data={name}", f"out={name}.parquet").code == 0
    assert Path(f"{name}.parquet").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data=missing.csv", "missing.csv: no such file"),
        ("data=bad.csv", "line 3"),
        ("data=empty.csv", "no edges"),
        ("data=friends.csv", "both classes"),
        ("data=epinion", "epinions"),
        ("model=logistik", "unknown model 'logistik'"),
        ("task=nothing", "unknown task"),
        ("sed=1", "unknown option 'sed'"),
        ("ratings.csv", "name=value"),
        ("seed=0,1", "seed"),
        ("seed=x", "seed=x"),
        ("model=logistic model.C=-1", "C=-1"),
        ("device=cuda:77", "unusable"),
        ("pairs=all", "does not apply"),
        ("matrix=0", "matrix=0 is not one of"),
        ("task=predict explain=2", "explain=2 is not one of"),
        ("model=dbn model.fine_tune=2", "fine_tune=2 is not one of"),
        ("model.name=logistic", "set model=logistic"),
        ("task.name=fit", "set task=fit"),
        ("model._target_=sgl.models.Missing", "cannot import"),
        ("task=negative model._target_=sgl.LogisticPredictor out=x.csv", "is not one of: anchored,"),
        ("+pairs=all", "does not apply"),
        ("task=features model=logistic out=x.csv", "model= does not apply"),
        ("task=features pairs=all test_size=0.2 out=x.csv", "does not apply with pairs="),
        ("model=sabt", "model=sabt is not one of: dbn,"),
        ("model.C=1", "unknown option 'model.C'"),
        ("+model.depth=1", "'depth'"),
        ("model.members=2.5", "model.members=2.5"),
        ("data=friends.csv header=0", "header=0"),
        ("experiment=dbn_paper task.scopes=full", "task.scopes=full"),
        ("experiment=dbn_paper task.scopes=[]", "task.scopes"),
        ("task=features", "out="),
        ("task=features out=table.txt", ".csv"),
        ("task=features data=friends.csv out=./friends.csv", "overwrite"),
        ("task=features data=friends.csv out=link.csv", "overwrite"),
        ("task=features pairs=friends.csv out=friends.csv", "overwrite"),
        ("-m seed=0,1 out=x.csv", "same out="),
        ("task=features pairs=all engine=dask data=friends.csv out=x.parquet", "Parquet"),
        ("task=features pairs=all workers=2 out=x.csv", "without engine=dask"),
        ("task=report runs=. out=x.html", "no evaluation"),
        ("task=features out=friends.csv/x.csv", "friends.csv"),
        ("--experimental-rerun config.pickle", "pickle"),
    ],
)
def test_invalid_input_prints_one_line(run_command, write_file, arguments, message):
    write_file("1,2,1\n2,3,-1\n3,4,maybe\n", "bad.csv")
    write_file("", "empty.csv")
    os.link(write_file("1,2,1\n2,3,1\n", "friends.csv"), "link.csv")
    outcome = run_command(*arguments.split())
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert Path("friends.csv").read_text() == "1,2,1\n2,3,1\n"


def test_help_lists_the_choices_and_imports_no_numerical_library(run_command):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sgl", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "hydra" in imported
    assert not imported & {"torch", "numba", "pandas"}
    assert all(
        word in run.stdout for word in ("sgl task=features", *DATASET_NAMES, *list_model_names("sign"))
    )
