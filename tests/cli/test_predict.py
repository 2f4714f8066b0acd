from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sgl


def test_blank_rows_keep_their_order_and_repeats(run_command, ratings):
    blank = pd.concat([ratings[::100], ratings[:1], pd.DataFrame({"source": ["=cmd"], "target": ["007"]})])
    pd.concat([ratings.drop(blank.index[1:-2]), blank.assign(sign=None)]).to_csv("part.csv", index=False)
    outcome = run_command("task=predict", "data=part.csv", "out=signs.csv")
    signs = pd.read_csv("signs.csv", dtype={"target": str})
    assert signs.columns.tolist() == ["source", "target", "p_positive", "sign"]
    assert signs["target"].tolist() == blank["target"].tolist()
    assert signs["source"].iloc[-1] == "'=cmd"
    assert signs["sign"].tolist() == np.where(signs["p_positive"] >= 0.5, 1, -1).tolist()
    assert "2 have a sign already" in outcome.out


def test_fit_then_predict_equals_direct_prediction(run_command, ratings, write_file):
    write_file("source,target\nu9,u1\nu1,unseen\nu2,u0\n", "ask.csv")
    run_command("task=fit", "data=ratings.csv", "out=my-model")
    assert (
        "1 unseen" in run_command("task=predict", "checkpoint=my-model", "pairs=ask.csv", "out=saved.csv").out
    )
    run_command("task=predict", "data=ratings.csv", "pairs=ask.csv", "out=direct.csv")
    assert Path("saved.csv").read_text() == Path("direct.csv").read_text()

    ratings[:2000].to_csv("other.csv", index=False)
    run_command(
        "task=predict",
        "checkpoint=my-model",
        "data=other.csv",
        "pairs=ask.csv",
        "explain=true",
        "out=why.parquet",
    )
    expected = sgl.load_model("my-model").explain(pd.read_csv("ask.csv"), sgl.read_graph("other.csv"))
    pd.testing.assert_frame_equal(pd.read_parquet("why.parquet"), expected)


def test_fit_with_the_time_split(run_command, ratings, timed_graph):
    ratings.assign(time=timed_graph.time).to_csv("timed.csv", index=False)
    run_command("task=fit", "data=timed.csv", "split=time", "steps=8", "out=my-model")
    assert sgl.load_model("my-model").get_params().items() >= {"split": "time", "steps": 8}.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("task=predict data=ratings.csv out=x.csv", "no row has a blank sign"),
        ("task=predict checkpoint=nowhere pairs=all out=x.csv", "no such directory"),
        ("task=predict checkpoint=m model=logistic pairs=all out=x.csv", "not refitted"),
        ("task=fit data=ratings.csv out=.", "overwrite"),
        ("task=fit out=ratings.csv", "choose another path"),
        ("task=fit data=ratings.csv split=time out=m", "needs a time"),
    ],
)
def test_rejected_options(run_command, ratings, arguments, message):
    outcome = run_command(*arguments.split())
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err


@pytest.mark.parametrize("options", [["task=features"], ["task=predict", "model=logistic", "pairs=all"]])
def test_chunk_size_does_not_change_the_output(run_command, ratings, monkeypatch, options):
    ratings.assign(sign=ratings["sign"].mask(ratings.index // 400 == 1)).to_csv("ratings.csv", index=False)
    run_command(*options, "data=ratings.csv", "out=whole.parquet")
    for name in (
        "sgl.features.tables.PAIR_CHUNK_SIZE",
        "sgl.cli.tasks.predict.PAIR_CHUNK_SIZE",
        "sgl.features.tables._SPOOL_BYTES",
    ):
        monkeypatch.setattr(name, 200)
    run_command(*options, "data=ratings.csv", "out=parts.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("parts.parquet"), pd.read_parquet("whole.parquet"))


def test_a_node_with_only_blank_rows_is_unseen(run_command, ratings):
    blank = pd.DataFrame({"source": ["new", "new", "u1"], "target": ["u1", "u2", "u7"]})
    pd.concat([ratings, blank]).to_csv("part.csv", index=False)
    outcome = run_command("task=predict", "model=logistic", "data=part.csv", "out=signs.csv")
    assert "3, of which 2 touch one of 1 unseen nodes" in outcome.out


def test_a_checkpoint_records_that_its_graph_is_bipartite(run_command, write_file):
    write_file("source,target,sign\n1,1,1\n1,2,-1\n2,1,1\n2,2,\n3,2,-1\n", "votes.csv")
    assert "3 + 2 nodes" in run_command("task=fit", "data=votes.csv", "bipartite=true", "out=model").out
    run_command("task=predict", "checkpoint=model", "data=votes.csv", "out=signs.csv")
    assert pd.read_csv("signs.csv")[["source", "target"]].to_numpy().tolist() == [[2, 2]]
