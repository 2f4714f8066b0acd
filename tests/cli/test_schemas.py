import subprocess
import sys

import pytest
import yaml

import sgl
from sgl.models import get_model_class, list_model_names

TASKS = {"sign": "evaluate", "transfer": "transfer", "negative": "negative"}


@pytest.mark.parametrize(
    ("task", "name"), [(task, name) for task in TASKS for name in list_model_names(task)]
)
def test_the_printed_config_has_the_python_defaults(run_command, task, name):
    config = yaml.safe_load(run_command(f"task={TASKS[task]}", f"model={name}", "--cfg", "job").out)
    for parameter, default in get_model_class(name)().get_params().items():
        value = config["model"].get(parameter, config.get(parameter))
        if parameter != "split":  # null selects both splits
            assert value == (list(default) if isinstance(default, tuple) else default), parameter


def test_a_task_lists_only_its_own_options(run_command):
    evaluate, report = (
        yaml.safe_load(run_command(f"task={task}", "--cfg", "job").out) for task in ("evaluate", "report")
    )
    assert evaluate.items() >= {"data": "generated", "test_size": 0.2, "balance": False}.items()
    assert "pairs" not in evaluate
    assert report.keys() == {"_target_", "task", "out", "runs"}


def test_null_selects_the_default(run_command, ratings, tmp_path):
    options = ["data=ratings.csv", "model=logistic"]
    run_command(*options, "out=default.csv")
    run_command(*options, "model.C=null", "task=null", "test_size=null", "balance=null", "out=null.csv")
    assert (tmp_path / "null.csv").read_text() == (tmp_path / "default.csv").read_text()


def test_a_users_config_can_extend_a_model_config(run_command, ratings, tmp_path):
    (tmp_path / "configs" / "model").mkdir(parents=True)
    (tmp_path / "configs" / "model" / "weak.yaml").write_text("defaults: [logistic]\nC: 0.001\n")
    outcome = run_command("--config-dir", "configs", "model=weak", "data=ratings.csv")
    expected = sgl.evaluate(sgl.LogisticPredictor(C=0.001), sgl.read_graph("ratings.csv")).metrics["auc"]
    assert f"AUC {expected:.4f}" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [("task=features", {"torch", "sklearn"}), ("task=predict checkpoint=model", {"torch"})],
)
def test_a_command_imports_no_unused_library(run_command, ratings, arguments, unused):
    run_command("task=fit", "data=ratings.csv", "model=logistic", "out=model")
    options = [*arguments.split(), "data=ratings.csv", "pairs=all", "device=cpu", "out=result.csv"]
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sgl", *options],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in process.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & unused


def test_a_model_config_needs_a_target(run_command, tmp_path):
    (tmp_path / "configs" / "model").mkdir(parents=True)
    (tmp_path / "configs" / "model" / "mine.yaml").write_text("name: logistic\n")
    assert "needs `_target_`" in run_command("--config-dir", "configs", "model=mine").err


def test_a_users_primary_config(run_command, tmp_path):
    (tmp_path / "configs").mkdir()
    options = ["--config-dir", "configs", "--config-name", "primary"]
    defaults = "defaults: [{model: logistic}, {task: evaluate}, _self_]\n"
    (tmp_path / "configs" / "primary.yaml").write_text(defaults)
    assert yaml.safe_load(run_command(*options, "--cfg", "job").out)["model"]["name"] == "logistic"
    (tmp_path / "configs" / "primary.yaml").write_text(defaults + "sed: 1\n")
    assert "unknown option 'sed'" in run_command(*options).err
