import os
import sys
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

import sgl
from sgl.backends import diagnose_device
from sgl.datasets import get_dataset_path


def pytest_runtest_setup(item):
    if item.get_closest_marker("pyg_layers") and sys.version_info >= (3, 15):
        pytest.skip("PyG 2.8 cannot build message-passing layers on Python 3.15")
    if item.get_closest_marker("gpu"):
        import torch

        # Where torch sees a GPU the tests run, so that broken kernels fail instead of being skipped.
        if not torch.cuda.is_available() or "CuPy is not installed" in (diagnose_device("cuda") or ""):
            pytest.skip(f"no GPU: {diagnose_device('cuda')}")


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def backend_device(request):
    """The resolved device of a test that `parametrize_backends` marks."""
    from tests.backends.emulated_gpu import use_backend

    with use_backend(request.param) as device:
        yield device


def parametrize_backends(*names):
    """Runs a test on "cpu", "emulated" and "cuda", or on `names`. It takes the fixture `backend_device`."""
    names = names or ("cpu", "emulated", "cuda")
    parameters = [pytest.param(name, marks=[pytest.mark.gpu] * (name == "cuda")) for name in names]
    return pytest.mark.parametrize("backend_device", parameters, indirect=True)


def mark_pyg_models(names):
    """The model names as pytest parameters, with the `pyg_layers` marker on `signed_gcn`."""
    return [pytest.param(name, marks=[pytest.mark.pyg_layers] * (name == "signed_gcn")) for name in names]


@cache
def _load_cached_dataset(name):
    return sgl.load_dataset(name)


@pytest.fixture
def load_public_dataset():
    """Loads a public dataset that is already in SGL_DATA. Tests never download."""

    def load(name):
        if "SGL_DATA" not in os.environ or not get_dataset_path(name).exists():
            pytest.skip(f"{name} is not in SGL_DATA")
        return _load_cached_dataset(name)

    return load


@pytest.fixture(scope="session")
def planted_graph():
    return sgl.generate_graph(4000, seed=1)


@pytest.fixture(scope="session")
def timed_graph(planted_graph):
    """The planted graph with strengths, and with times of which many are equal."""
    rng = np.random.default_rng(0)
    time = rng.integers(0, 300, planted_graph.num_edges).astype(float)
    return replace(
        planted_graph, time=time, strength=rng.integers(1, 6, planted_graph.num_edges).astype(np.float32)
    )


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Runs `sgl` in this process, in an empty directory."""
    pytest.importorskip("hydra")
    from sgl.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sgl", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            return Outcome(stop.code, *capsys.readouterr())
        return Outcome(0, *capsys.readouterr())

    return run


@pytest.fixture
def ratings(tmp_path, planted_graph):
    frame = ("u" + planted_graph.edges.to_frame().astype(str)).assign(sign=planted_graph.sign)
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    return frame
