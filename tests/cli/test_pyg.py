"""Commands that import PyG, on Python versions with and without working PyG layers."""

import subprocess
import sys

import pytest

import sgl
from tests.models.test_checkpoint import FORMAT_1

pytest.importorskip("hydra")


def test_a_pyg_command_prints_no_warning_and_no_leak_report(tmp_path):
    argv = [sys.executable, "-m", "sgl", "model=signed_gcn", "model.updates=2", "device=cpu"]
    process = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    if sys.version_info < (3, 15):
        assert (process.returncode, process.stderr) == (0, "")
    else:
        assert process.returncode == 2
        assert process.stderr.count("\n") == 1
        assert "cannot build message-passing layers on Python 3.15" in process.stderr


def test_unsupported_layers_are_not_reported_as_a_damaged_checkpoint(
    run_command, ratings, planted_graph, monkeypatch
):
    def raise_type_error(*_):
        raise TypeError("_eval_type() missing 1 required positional argument")

    monkeypatch.setattr("sgl.nn.geometric.MessagePassing", raise_type_error)
    outcome = run_command(
        "task=predict", f"checkpoint={FORMAT_1 / 'signed_gcn'}", "pairs=ratings.csv", "out=p.csv"
    )
    assert outcome.code == 2
    assert outcome.err.startswith("sgl: error: PyTorch Geometric")
    assert outcome.err.endswith("use Python 3.14\n")
    with pytest.raises(sgl.SglError, match="cannot build message-passing layers"):
        sgl.SignedGCNPredictor().fit(planted_graph)
    assert next(sgl.pyg_folds(planted_graph)).edge_features.shape[1] == 26
