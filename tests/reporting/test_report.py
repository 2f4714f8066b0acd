import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sgl.datasets.snap import DATASETS
from sgl.reporting import compare_runs, read_runs


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.text = [], [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def sweep_records(run_command, ratings, tmp_path_factory):
    """The sweep runs once, and each test gets a copy of its directory."""
    original = tmp_path_factory.getbasetemp() / "report-sweep"
    if not original.exists():
        run_command(
            "-m",
            "data=ratings.csv",
            "model=logistic",
            "model.C=0.001,1",
            "seed=0,1,2",
            "hydra.sweep.dir=runs",
        )
        shutil.move("runs", original)
    shutil.copytree(original, "runs")
    return [json.loads(Path(f"runs/{job}/metrics.json").read_text()) for job in range(6)]


def test_only_runs_that_differ_by_seed_are_averaged(run_command, sweep_records):
    run_command("data=./ratings.csv", "model=logistic", "balance=true", "hydra.run.dir=more/a")
    run_command("data=ratings.csv", "model=logistic", "hydra.run.dir=more/b")  # supersedes C=1, seed 0
    assert run_command("task=report", "runs=runs,more,runs/0", "out=report.html").code == 0
    table = pd.read_csv("report.csv").set_index(["protocol", "model"])
    assert table["runs"].to_dict() == {
        ("random 20%", "logistic C=0.001"): 3,
        ("random 20%", "logistic C=1"): 3,
        ("random 20%, balanced", "logistic C=1"): 1,
    }
    aucs, row = [run["auc"] for run in sweep_records[:3]], table.loc["random 20%", "logistic C=0.001"]
    assert (row["auc_mean"], row["auc_std"]) == pytest.approx((np.mean(aucs), np.std(aucs, ddof=1)))
    page = ParsedPage("report.html")
    assert f"{np.mean(aucs):.4f}" in page.text
    assert page.tags.count("img") == 10
    assert all(url.startswith(("data:image/svg+xml", "#")) for url in page.urls)


def test_names_are_escaped_and_unreadable_runs_are_listed(run_command, sweep_records):
    name = "=<script>alert(1)</script>{{ 7 * 7 }}$\\x$"
    Path("runs/0/metrics.json").write_text(json.dumps(sweep_records[0] | {"data": name, "data_sha256": "ab"}))
    Path("runs/1/metrics.json").write_text("{")
    Path("runs/2/metrics.json").write_text('{"loss": 3}')
    shutil.rmtree("runs/3")
    Path("runs/<b>").mkdir()
    Path("runs/<b>/error.txt").write_text("<b>bold</b>")
    assert run_command("task=report", "runs=runs", "out=runs/report.html").out.count("skipped") == 3
    page = ParsedPage("runs/report.html")
    assert not {"script", "b"} & set(page.tags)
    assert name in page.text
    assert "'" + name in pd.read_csv("runs/report.csv")["data"].tolist()


def test_published_auc_is_matched_by_data_checksum(run_command, sweep_records):
    Path("runs/0/metrics.json").write_text(
        json.dumps(sweep_records[0] | {"data_sha256": DATASETS["epinions"].sha256})
    )
    run_command("task=report", "runs=runs/0,runs/1", "out=report.html")
    published = pd.read_csv("report.csv").set_index("data")["published_auc"]
    assert published.dropna().to_dict() == {"epinions": 0.9442}


def test_version_0_1_record_is_readable(run_command, sweep_records):
    added_keys = (
        "curves",
        "config",
        "checksums",
        "data_sha256",
        "versions",
        "device",
        "device_name",
        "threads",
    )
    added_keys += ("explicit_parameters",)
    old_record = {name: value for name, value in sweep_records[0].items() if name not in added_keys}
    Path("runs/0/.hydra/config.yaml").write_text("model: {C: 0.001, seed: null}\ntest_size: null\n")
    Path("runs/0/metrics.json").write_text(json.dumps(old_record | {"sgl": "0.1.0"}))
    run_command("task=report", "runs=runs/0", "out=report.html")
    assert pd.read_csv("report.csv")[["model", "auc_mean"]].iloc[0].tolist() == [
        "logistic C=0.001",
        pytest.approx(old_record["auc"]),
    ]


def test_csv_overwrites_only_a_previous_report_table(run_command, sweep_records):
    original = Path("ratings.csv").read_text()
    assert "would overwrite" in run_command("task=report", "runs=runs", "out=ratings.html").err
    assert Path("ratings.csv").read_text() == original
    assert [run_command("task=report", "runs=runs/0", "out=report.html").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("explicit_parameters", "configured_value", "expected_label"),
    [
        (["C"], 0.001, "logistic C=0.001"),
        ([], 0.001, "logistic"),
        (None, 0.001, "logistic C=0.001"),
        (None, None, "logistic"),
    ],
)
def test_label_uses_explicit_parameters_or_else_non_null_config_values(
    sweep_records, explicit_parameters, configured_value, expected_label
):
    record = {name: value for name, value in sweep_records[0].items() if name != "explicit_parameters"}
    record["config"]["model"] = {"C": configured_value}
    if explicit_parameters is not None:
        record["explicit_parameters"] = explicit_parameters
    Path("runs/0/metrics.json").write_text(json.dumps(record))
    runs, _ = read_runs([Path("runs/0")])
    assert compare_runs(runs, {})[0].series[0].label == expected_label
