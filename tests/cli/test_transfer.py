from pathlib import Path

import pandas as pd
import pytest

import sgl
from sgl.transfer.predictor import TransferPredictor


@pytest.fixture
def target(tmp_path, ratings):
    graph = sgl.generate_graph(800, 7)
    frame = ("00" + graph.edges.to_frame().astype(str)).assign(sign=graph.sign)
    frame.to_csv(tmp_path / "signed.csv", index=False)
    frame.iloc[:, :2].to_csv(tmp_path / "unsigned.csv", index=False, header=False)
    return frame


def read_predictions():
    return pd.read_csv("signs.csv", dtype={"source": str, "target": str})


def test_unsigned_edge_list_is_predicted_in_input_order(run_command, target):
    outcome = run_command("task=transfer", "source=ratings.csv", "data=unsigned.csv", "out=signs.csv")
    assert outcome.code == 0 and "setting   blind" in outcome.out and "likeness  0." in outcome.out
    table = read_predictions()
    assert list(table) == ["source", "target", "p_positive", "sign"]
    assert table.iloc[:, :2].values.tolist() == target.iloc[:, :2].values.tolist()
    model = TransferPredictor().fit(sgl.read_graph("ratings.csv"), sgl.read_graph("unsigned.csv"))
    assert list(table["p_positive"]) == pytest.approx(model.predict_proba(target)[:, 1])

    outcome = run_command(
        "task=transfer", "source=ratings.csv", "data=signed.csv", "setting=blind", "out=again.csv"
    )
    assert "blind AUC" in outcome.out and Path("again.csv").read_bytes() == Path("signs.csv").read_bytes()


@pytest.mark.parametrize("sources", ["ratings.csv,stars.csv", "[ratings.csv,stars.csv]"])
def test_signed_rows_are_context_for_unsigned_rows(run_command, target, ratings, sources):
    ratings.iloc[:500].to_csv("stars.csv", index=False)
    target.assign(sign=target["sign"].where(target.index % 4 > 0)).to_csv("partial.csv", index=False)
    outcome = run_command(
        "task=transfer", f"source={sources}", "data=partial.csv", "model=sp_bbtl", "out=signs.csv"
    )
    assert "setting   context" in outcome.out and "200 optimal" in outcome.out
    assert outcome.out.count("likeness") == 2
    assert read_predictions().iloc[:, :2].values.tolist() == target.iloc[::4, :2].values.tolist()


def test_source_read_options_apply_to_source_files(run_command, target, ratings):
    ratings.assign(sign=ratings["sign"].clip(lower=0)).to_csv("binary.csv", index=False)
    arguments = (
        "task=transfer",
        "source=binary.csv",
        "data=unsigned.csv",
        "model=source_only",
        "out=signs.csv",
    )
    assert "source_zero=negative" in run_command(*arguments).err
    assert run_command(*arguments, "source_zero=negative").code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["source=null"], "needs signed source networks"),
        (["source=nowhere"], "source=nowhere is no file"),
        (["source=unsigned.csv", "data=signed.csv", "pairs=all"], "no signed edges in the source"),
        (["source=ratings.csv,signed.csv", "out=signed.csv"], "would overwrite source=signed.csv"),
        (["data=signed.csv"], "no row has a blank sign"),
        (["setting=context"], "needs some signs"),
        (["model=logistic"], "model=logistic is not one of"),
        (["model=sp_bbtl", "model.alpha=0"], "alpha=0"),
        (["split=time"], "does not apply"),
    ],
)
def test_invalid_input_gives_one_error_line_and_no_output_file(run_command, target, arguments, message):
    outcome = run_command(
        "task=transfer", "source=ratings.csv", "data=unsigned.csv", "out=signs.csv", *arguments
    )
    assert outcome.code == 2 and message in outcome.err and outcome.err.count("\n") == 1
    assert not Path("signs.csv").exists()


def test_the_target_must_be_given_and_differ_from_the_sources(run_command, target):
    assert "needs the target network" in run_command("task=transfer", "source=ratings.csv", "out=x.csv").err
    outcome = run_command("task=transfer", "source=ratings.csv", "data=./ratings.csv", "out=x.csv")
    assert "target itself" in outcome.err


def test_source_read_options_do_not_apply_to_named_datasets(run_command, target, ratings):
    ratings.assign(sign=3 + 2 * ratings["sign"]).to_csv("stars.csv", index=False)
    arguments = "task=transfer", "model=source_only", "source_negative=[1]", "data=unsigned.csv", "out=x.csv"
    assert run_command(*arguments, "source=generated,stars.csv").code == 0
    assert "named dataset" in run_command(*arguments, "source=generated").err
