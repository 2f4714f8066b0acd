from pathlib import Path

import pandas as pd
import pytest

import sgl


@pytest.fixture
def forum():
    """A generated forum whose texts have a formula prefix, delimiters, newlines, quotes and emoji."""
    forum = sgl.generate_forum(2000)
    texts = forum.interactions["text"].str.replace(", ", ';\n# "x", \U0001f642 ', n=1)
    forum.interactions["text"] = "=" + texts
    return forum


@pytest.mark.parametrize("options", [{}, {"header": False}, {"sep": ";"}, {"sep": "\t", "header": False}])
def test_reads_interactions_in_common_csv_dialects(forum, tmp_path, options):
    forum.interactions.to_csv(tmp_path / "comments.csv", index=False, **options)
    interactions = sgl.read_interactions(tmp_path / "comments.csv")
    assert interactions.to_numpy().tolist() == forum.interactions.to_numpy().tolist()


def test_predicts_from_a_links_file_and_an_interactions_file(run_command, forum, write_file):
    forum.friends.edges.to_frame().to_csv("links.csv", index=False, header=False)
    forum.interactions.to_csv("comments.csv", index=False)
    arguments = "task=negative", "data=links.csv", "interactions=comments.csv"
    assert run_command(*arguments, "out=predictions.csv").code == 0
    predictions = pd.read_csv("predictions.csv")
    expected = sgl.NegativeLinkFinder().fit(forum.friends, forum.interactions).predict_table()
    pd.testing.assert_frame_equal(predictions.drop(columns="comment"), expected.drop(columns="comment"))
    assert predictions["comment"][0] == "'" + expected["comment"][0]

    write_file("1,unseen\n0,2\n", "queries.csv")
    run_command(*arguments, "model=sabt", "model.Cb=0", "pairs=queries.csv", "out=predictions.parquet")
    assert pd.read_parquet("predictions.parquet").shape == (2, 4)
    assert "overwrite" in run_command(*arguments, "out=comments.csv").err
    assert "both files" in run_command(*arguments[:2], "out=x.csv").err


def test_resolves_targets_through_a_content_file(run_command, write_file):
    write_file("ann,bob\nbob,cy\n", "links.csv")
    write_file("author,post\nbob,p1\ndan,p2\n", "posts.csv")
    write_file("user,post,thumb\nann,p1,1\nann,p2,-1\ncy,p1,1\n", "votes.csv")
    inputs = "data=links.csv", "interactions=votes.csv", "content=posts.csv"
    run_command("task=negative", *inputs, "model=negative_interaction", "out=out.csv")
    assert Path("out.csv").read_text() == "source,target,score,negative\nann,dan,1,true\ncy,bob,0,false\n"


def test_ignores_ratings_when_data_and_interactions_are_one_file(run_command, forum):
    signed = sgl.to_pandas(forum.truth).merge(forum.interactions).rename(columns={"sign": "rating"})
    masked = signed.assign(rating=signed["rating"].where(signed["rating"] > 0))
    for name, rows in (("signed.csv", signed), ("masked.csv", masked)):
        rows.to_csv(name, index=False)
        run_command("task=negative", f"data={name}", f"interactions={name}", "model=sabt", f"out=out-{name}")
    assert Path("out-signed.csv").read_text() == Path("out-masked.csv").read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target,text,score\na,b,hi,41\n", ["text"]),
        ("source,target,reply,rating\na,b,hi,-1\n", ["text", "opinion"]),
        ("source,target,reaction\na,b,-1\n", ["opinion"]),
        ("1,2,hi,1700000000\n", ["text"]),
    ],
)
def test_detects_the_opinion_column(write_file, text, expected):
    assert sgl.read_interactions(write_file(text)).columns.tolist() == ["source", "target", *expected]
