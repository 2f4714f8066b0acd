import re
import shutil
import subprocess
import sys

import pytest

from sgl.models import get_base_class, get_model_class, list_model_names
from tests.test_docs import ROOT


def test_each_model_has_its_registered_name_and_its_tasks_base_class():
    tasks = {name: task for task in ("sign", "transfer", "negative") for name in list_model_names(task)}
    assert sorted(tasks) == list(list_model_names())
    for name, task in tasks.items():
        assert get_model_class(name).name == name
        assert issubclass(get_model_class(name), get_base_class(task))


def test_the_model_in_contributing_needs_only_its_two_files(tmp_path, ratings):
    pytest.importorskip("hydra")
    shutil.copytree(ROOT / "sgl", tmp_path / "sgl")
    shutil.copytree(ROOT / "conf", tmp_path / "sgl" / "conf", dirs_exist_ok=True)
    files = re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.S)
    assert len(files) == 2
    for path, content in files:
        (tmp_path / "sgl" / path.removeprefix("sgl/")).write_text(content)
    for arguments in (
        "task=fit data=ratings.csv model=degrees model.C=0.5 out=model",
        "task=predict checkpoint=model pairs=all explain=true out=signs.csv",
    ):
        argv = [sys.executable, "-m", "sgl", "device=cpu", *arguments.split()]
        process = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        assert "degrees on cpu" in process.stdout
