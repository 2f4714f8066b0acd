import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from sgl.io import cache


def read_metrics(directory):
    return [json.loads(path.read_text()) for path in sorted(Path(directory).rglob("metrics.json"))]


def test_jobs_share_one_parse_and_record_their_config(run_command, ratings, monkeypatch):
    parses, read = [], cache.read_graph
    monkeypatch.setattr(cache, "read_graph", lambda *a, **k: parses.append(1) or read(*a, **k))
    assert run_command("-m", "data=ratings.csv", "model=logistic", "model.C=0.5", "seed=3,4").code == 0
    first, second = read_metrics("multirun")
    assert (len(parses), first["seed"], second["seed"]) == (1, 3, 4)
    assert first["data_sha256"] == hashlib.sha256(Path("ratings.csv").read_bytes()).hexdigest()
    assert first["config"]["model"].items() >= {"name": "logistic", "C": 0.5}.items()
    assert first["explicit_parameters"] == ["C"]
    assert first["device"] and {"sgl", "python", "numba", "sklearn"} <= first["versions"].keys()
    assert not list(Path("multirun").rglob(".sgl*")), "a copy of the user's data is left behind"


def test_a_failed_job_does_not_stop_other_jobs(run_command, ratings):
    outcome = run_command(
        "-m", "data=gone.csv,ratings.csv", "model=logistic", "hydra.sweeper.max_batch_size=1"
    )
    assert (outcome.code, outcome.err.count("\n"), len(read_metrics("multirun"))) == (2, 1, 1)
    assert "job 0 failed" in outcome.err
    assert next(Path("multirun").rglob("error.txt")).read_text() == "gone.csv: no such file\n"


@pytest.mark.parametrize(
    ("plugin", "model", "options"),
    [
        ("joblib", "model=structural", ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]),
        ("submitit", "model=logistic", ["hydra/launcher=submitit_local"]),
    ],
)
def test_launchers_give_the_metrics_of_a_single_run(run_command, ratings, plugin, model, options):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    arguments = ["-m", "data=ratings.csv,gone.csv", "seed=1", model, *options]
    sweep = subprocess.run([sys.executable, "-m", "sgl", *arguments], capture_output=True, text=True)
    assert (sweep.returncode, sweep.stderr.count("\n")) == (2, 1)
    run_command("data=ratings.csv", "seed=1", model)
    (swept,), (single_run,) = read_metrics("multirun"), read_metrics("outputs")
    assert all(swept[name] == single_run[name] for name in ("auc", "val_auc", "calibration_error", "curves"))
    assert swept["threads"] <= max(1, single_run["threads"] // 2)


def test_optuna_maximizes_the_validation_score_despite_failed_trials(run_command, ratings):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = [
        "hydra/sweeper=optuna",
        "hydra.sweeper.sampler.seed=0",
        "hydra.sweeper.n_trials=8",
        "model.C=choice(-1,0.00001,1)",
    ]
    outcome = run_command("-m", "data=ratings.csv", "model=logistic", *search)
    scores = [run["val_auc"] for run in read_metrics("multirun")]
    assert len(set(scores)) == 2
    assert f"validation AUC {max(scores):.4f} with model.C=" in outcome.out
    assert "C=-1" in outcome.err


def test_jobs_cannot_share_an_output_path(run_command, ratings):
    outcome = run_command("-m", "task=features", "data=ratings.csv,generated", "pairs=all", "out=${seed}.csv")
    assert "another job writes" in outcome.err
    assert len(Path("0.csv").read_text().splitlines()) == len(ratings) + 1


def test_a_failed_run_keeps_the_earlier_result_in_its_directory(run_command, ratings, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    options = ["-m", "model=logistic", "hydra.sweep.dir=~/runs", "hydra.job.chdir=true"]
    assert [run_command(*options, f"data={name}").code for name in ("ratings.csv", "typo.csv")] == [0, 2]
    assert len(read_metrics("home/runs")) == 1


def test_a_list_of_sources_is_one_job(run_command, ratings):
    ratings[:900].to_csv("b.csv", index=False)
    options = [
        "task=transfer",
        "model=source_only",
        "source=[generated,b.csv]",
        "data=ratings.csv",
        "setting=blind",
    ]
    assert run_command("-m", *options, "out=${hydra:job.num}.csv").out.count("likeness") == 2
    assert not Path("1.csv").exists()
