from pathlib import Path

import pandas as pd

import sgl
from sgl.experiments.negative.runs import make_trial


def test_distractors_are_distinct_unrated_and_two_hops_apart():
    graph = sgl.generate_forum(3000, seed=2).truth
    trial = make_trial(graph, seed=0, distractors=2)
    distractors = trial.pairs[trial.rated_count :]
    assert len({*map(tuple, distractors.tolist())}) == len(distractors) > trial.rated_count
    assert (sgl.edge_features(trial.links, distractors)[:, sgl.FEATURE_NAMES.index("common_nodes")] > 0).all()
    assert (graph.find_edges(distractors.source, distractors.target) < 0).all()
    assert (graph.find_edges(distractors.target, distractors.source) < 0).all()
    assert trial.is_negative.sum() == (graph.sign < 0).sum()


def test_experiment_removes_vote_words_and_ignores_ratings(run_command):
    _, interactions, graph = sgl.generate_forum(2000)
    ratings = sgl.to_pandas(graph).merge(interactions.drop_duplicates(["source", "target"]))
    vote_words = ratings["sign"].map({1: " Supporting", -1: " OPPOSE"})
    for name, suffix in (("plain", ""), ("wiki-rfa", vote_words)):
        ratings.assign(text=ratings["text"] + suffix).to_csv(f"{name}.csv", index=False)
        arguments = f"data={name}.csv", "task.lexicons=[vader]", f"out={name}"
        assert run_command("experiment=negative_paper", *arguments).code == 0
    tables = Path("plain/tables.md").read_text()
    assert Path("wiki-rfa/tables.md").read_text() == tables
    assert tables.count("\n## ") == 12
    scores = pd.read_csv("plain/scores.csv").set_index(["pairs", "setting"]).sort_index()
    assert scores.loc[("rated", "negative_interaction"), "recall"].item() < 0.95  # the ratings would give 1
    assert len(list(Path("plain").glob("*.png"))) == 2
