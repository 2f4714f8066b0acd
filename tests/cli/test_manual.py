"""The manual's examples, run as they are written. Small generated graphs replace the public ones."""

import json
import os
import re
import shlex
import zlib
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import sgl
from tests.test_docs import PAGES, ROOT


@pytest.fixture
def example_files(run_command, monkeypatch, planted_graph):
    def generate_substitute(name, **_):
        return sgl.generate_graph(500, zlib.crc32(name.encode()))

    monkeypatch.setattr("sgl.cli.tasks.options.load_dataset", generate_substitute)
    monkeypatch.setattr("sgl.models.dbn._MAX_EPOCHS", 2)
    monkeypatch.setattr("sgl.models.dbn._TUNING_UPDATES", (5, 5))
    monkeypatch.setattr("sgl.models.structural._MAX_PARTITIONS", 1)
    edges, forum = sgl.to_pandas(planted_graph.subgraph(slice(1000))), sgl.generate_forum(1000)
    partly_signed = edges.assign(sign=edges["sign"].mask(edges.index % 5 == 0))
    pairs = edges[["source", "target"]]
    tables = {
        "ratings": partly_signed,
        "partly-signed": partly_signed[::-1],
        "unsigned": pairs,
        "ask": pairs[:9],
        "comments": forum.interactions,
        "friends": forum.friends.edges.to_frame(),
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    edges.to_parquet("edges.parquet")
    pairs[:9].to_parquet("ask.parquet")


def extract_commands(page):
    """The commands in code blocks and in tables. The slow experiments have their own tests."""
    text = re.sub(r"\\\n\s*", "", page.read_text("utf-8"))
    lines = re.findall(r"(?m)^(?:\| `)?sgl ([^`\n]*=[^`\n]*)(?:` \|.*)?$", text)
    return [shlex.split(line, comments=True) for line in lines if "experiment=" not in line]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_commands(page)], ids=lambda page: page.name
)
def test_commands(run_command, example_files, page):
    for arguments in extract_commands(page):
        for word, module in (
            ("optuna", "hydra_plugins.hydra_optuna_sweeper"),
            ("engine=dask", "distributed"),
        ):
            if word in " ".join(arguments):
                pytest.importorskip(module)
        with mock.patch.dict(os.environ):
            outcome = run_command(*arguments)
        assert outcome.code == 0, (arguments, outcome.err)
        assert all(Path(argument[4:]).exists() for argument in arguments if argument.startswith("out="))
    if page.name == "sweeps.md":  # a job of the sweep equals the same single run
        run_command("data=slashdot", "model=dbn", "seed=2")
        single_run = json.loads(next(Path("outputs").rglob("metrics.json")).read_text())
        swept = [json.loads(path.read_text()) for path in Path("multirun").rglob("metrics.json")]
        assert [run["curves"] for run in swept if run["config"] == single_run["config"]] == [
            single_run["curves"]
        ]
        assert pd.read_csv("report.csv")["runs"].tolist() == [3] * 24


@pytest.mark.parametrize(
    ("page", "predicate"),
    [
        (
            "docs/python.md",
            lambda names: names["result"].metrics["auc"] > 0.7 and names["loss"].requires_grad,
        ),
        ("docs/negative.md", lambda names: names["predictions"]["negative"].any()),
        ("docs/transfer.md", lambda names: set(names["codes"].status) == {"optimal"}),
        ("README.md", lambda names: names["model"].graph_.num_edges == 1000),
    ],
)
def test_python(example_files, page, predicate):
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)), names)
    assert predicate(names)


def test_readme_example_output(run_command):
    pattern = r"\$ cat ratings.csv\n(.*?)\$ \S*sgl (.*?)\n\$ cat signs.csv\n(.*?)```"
    ratings, arguments, expected = re.search(pattern, (ROOT / "README.md").read_text("utf-8"), re.S).groups()
    Path("ratings.csv").write_text(ratings)
    run_command(*arguments.split())
    assert re.fullmatch(expected.replace("...", r"\d*"), Path("signs.csv").read_text())
