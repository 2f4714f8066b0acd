"""The logic of the GPU check, without a GPU. No timing is asserted."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from benchmarks import counting_gpu, docs, gpu_check, models_gpu
from benchmarks.common import Table, measure_once
from tests.backends.emulated_gpu import emulate_gpu
from tests.test_docs import ROOT

PASSING_TEST = "def test_pass():\n    assert True\n"
SKIPPED_TEST = "import pytest\ndef test_skip():\n    pytest.skip()\n"


@pytest.mark.parametrize(
    ("source", "launcher", "expected"),
    [
        (PASSING_TEST + SKIPPED_TEST, [], ("passed", 1, 1)),
        (PASSING_TEST + "def test_fail():\n    assert False\n", [], ("exit code 1", 1, 0)),
        (SKIPPED_TEST, [], ("no test ran", 0, 1)),
        (PASSING_TEST, ["missing-sanitizer"], ("missing-sanitizer is not on the PATH", 0, 0)),
        (PASSING_TEST, [sys.executable, "-c", "raise SystemExit(3)"], ("exit code 3", 0, 0)),
    ],
)
def test_a_suite_passes_only_if_a_test_passed_and_none_failed(
    write_file, tmp_path, source, launcher, expected
):
    suite = gpu_check.Suite("sample", launcher, [str(write_file(source, "test_sample.py"))])
    row = gpu_check.run_suite(suite, tmp_path, 1)
    assert (row["result"], row["tests passed"], row["skipped"]) == expected


def test_a_timeout_also_kills_the_sanitizers_child(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_check, "_SUITE_TIMEOUT_SECONDS", 1)
    result = gpu_check.run_process(
        ["sh", "-c", "sleep 600 & echo $!; wait"], {}, log_path := tmp_path / "log"
    )
    assert result == "timed out after 1 s"
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(log_path.read_text()))
        psutil.wait_procs([child], timeout=1)
        assert child.status() == psutil.STATUS_ZOMBIE


def test_the_sanitizer_pattern_matches_every_kernel():
    sources = "".join(path.read_text() for path in (ROOT / "kernels").glob("*.cu"))
    names = [line.split("(")[0].split()[-1] for line in sources.splitlines() if "__global__" in line]
    assert names
    assert all(name.startswith(tuple(gpu_check.KERNEL_PATTERN.split("|"))) for name in names)


def test_auc_mismatch_between_devices_fails_the_check(monkeypatch):
    sign = np.array([-1, 1])

    def prepare_workload(_):
        return lambda model: (sign, sign if model.device == "cpu" else -sign)

    monkeypatch.setitem(models_gpu._WORKLOAD_FACTORIES, "evaluate", prepare_workload)
    with pytest.raises(AssertionError, match=r"AUC 0\.0000 on cuda:0 and 1\.0000 on cpu"):
        models_gpu.run_case(models_gpu.Case("evaluate", 10, "logistic"), "cuda:0", Table())


@pytest.fixture
def gpu_page(tmp_path, monkeypatch):
    """A copy of docs/gpu.md, which `--docs` updates instead of the original."""
    monkeypatch.setattr(counting_gpu, "release_device_memory", lambda: None)
    monkeypatch.setattr(docs, "DOCS_DIRECTORY", tmp_path)
    monkeypatch.setattr(gpu_check, "format_environment", lambda _: "the emulator")
    return Path(shutil.copy(ROOT / "docs/gpu.md", tmp_path))


def test_all_sections_run_in_the_emulator(gpu_page, tmp_path, write_file, monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(gpu_check.rbm, "compare_methods", lambda *arguments: {"on": arguments[-1].device})
    monkeypatch.setattr(counting_gpu, "measure_on_gpu", lambda workload, _: measure_once(workload))
    monkeypatch.setattr(counting_gpu, "count_with_cupy", raise_memory_error)
    monkeypatch.setattr(counting_gpu, "get_device_name", str)
    suite = gpu_check.Suite("sample", [], [str(write_file(PASSING_TEST, "test_sample.py"))])
    monkeypatch.setattr(gpu_check, "list_suites", lambda: [suite])
    names = {"evaluate": "logistic", "transfer": "source_only", "negative": "balanced_interaction"}
    cases = [models_gpu.Case(task, 600, name) for task, name in names.items()]
    monkeypatch.setattr(models_gpu, "list_cases", lambda *_: cases)
    monkeypatch.setattr(models_gpu, "_WARM_UP_SIZE", 200)
    monkeypatch.setattr(models_gpu, "_MAX_RUN_COUNT", 1)

    with emulate_gpu() as gpu:
        gpu_check.main(["600", "--task-size", "600", "--docs", "--out", str(tmp_path / "tables")])
    page = gpu_page.read_text("utf-8")
    assert gpu.events["operations"] > 100 and "| cuda:0 |" in page
    assert page.count("on the emulator") == 4
    assert "| sample | passed | 1 |" in page and "failed: MemoryError" in page
    for name in ["logistic", "source_only"]:
        gpu_auc, cpu_auc = re.search(rf"600 generated \| {name} .* (\S+) / (\S+) \|", page).groups()
        assert gpu_auc == cpu_auc and float(cpu_auc) > 0.6
    assert "balanced_interaction" in (tmp_path / "tables/models.md").read_text()


def test_failed_step_skips_the_docs_update_but_not_later_steps(gpu_page, tmp_path, monkeypatch):
    original = gpu_page.read_bytes()
    monkeypatch.setattr(gpu_check, "resolve_device", lambda _: "cpu")
    monkeypatch.setattr(gpu_check, "list_suites", lambda: [gpu_check.Suite("sample", ["missing-tool"], [])])
    monkeypatch.setattr(counting_gpu, "compare_methods", lambda name, _, table: table.add({"data": name}))
    monkeypatch.setattr(gpu_check.rbm, "run", lambda _, table: table.add({"stack": 1}))
    monkeypatch.setattr(models_gpu, "run_case", lambda case, _, table: table.add({"task": case.task}))
    with pytest.raises(SystemExit, match="1 of its steps failed"):
        gpu_check.main(["--docs", "--out", str(tmp_path / "tables")])
    assert gpu_page.read_bytes() == original
    assert "negative" in (tmp_path / "tables/models.md").read_text()
    with pytest.raises(SystemExit, match="--time-limit=0 expired in section models"):
        gpu_check.main(["--sections", "models", "--time-limit", "0", "--out", str(tmp_path / "tables")])


def test_the_check_needs_no_package_that_cuda_images_lack(tmp_path):
    """Without a visible GPU, it imports everything and then exits with a one-line error."""
    script = """
import os, runpy, sys
os.environ["CUDA_VISIBLE_DEVICES"] = ""
sys.modules |= dict.fromkeys(["hydra", "omegaconf", "ortools", "platformdirs", "pooch", "sgl.kernels"])
from sgl.backends.cuda.paths import SOURCE
assert "sum_paths" in SOURCE.read_text()
runpy.run_module("benchmarks.gpu_check", run_name="__main__")
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.startswith("gpu_check: error: device=cuda is unusable")
    assert process.stderr.count("\n") == 1
