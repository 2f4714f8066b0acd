"""Real processes that are interrupted, killed, or out of disk space."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytest.importorskip("hydra")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")

FEATURES = ["task=features", "data=ratings.csv", "pairs=all"]
SIGNAL_DURING_WRITE = """
import os, signal, sgl.features.tables as tables
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored
tables.PAIR_CHUNK_SIZE, frame, calls = 500, tables.build_count_frame, []
def build_count_frame(*arguments):
    calls.append(1)
    if len(calls) == 4:
        os.kill(os.getpid(), {})
    return frame(*arguments)
tables.build_count_frame = build_count_frame
"""
# Above this size a write fails, as it does on a full disk.
LIMIT_FILE_SIZE = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"


def start_process(directory, preamble, *arguments, **environment):
    script = f"{preamble}\nfrom sgl.cli.main import main; main()"
    return subprocess.Popen(
        [sys.executable, "-B", "-c", script, *arguments],
        cwd=directory,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_write_keeps_the_previous_output(tmp_path, ratings, write_file, signal_number):
    out = write_file("old", "out.csv")
    run = start_process(tmp_path, SIGNAL_DURING_WRITE.format(int(signal_number)), *FEATURES, "out=out.csv")
    error = run.communicate()[1]
    assert out.read_text() == "old"
    assert not list(tmp_path.rglob("run.json"))
    if signal_number == signal.SIGKILL:
        assert run.returncode == -signal_number
    else:
        assert (run.returncode, error, list(tmp_path.glob(".sgl-*"))) == (130, "sgl: interrupted\n", [])


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk(tmp_path, ratings, write_file, run_command, name):
    assert run_command(*FEATURES, f"out={name}").code == 0
    before = Path(name).read_bytes()
    run = start_process(tmp_path, LIMIT_FILE_SIZE, *FEATURES, f"out={name}")
    error = run.communicate()[1]
    assert (run.returncode, error.count("\n")) == (2, 1)
    assert "too large" in error
    assert (Path(name).read_bytes(), list(tmp_path.glob(".sgl-*"))) == (before, [])


def test_concurrent_runs_with_no_writable_home(tmp_path, ratings, write_file):
    home = str(write_file("", "not-a-directory"))
    runs = [
        start_process(tmp_path, "", *FEATURES, "out=out.csv", HOME=home, XDG_CACHE_HOME=home)
        for _ in range(2)
    ]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 2
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(ratings)
    assert len(list(tmp_path.rglob("run.json"))) == 2
