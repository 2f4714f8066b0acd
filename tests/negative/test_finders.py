import os
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

import sgl
from sgl.experiments.negative.runs import make_trial
from sgl.models import get_model_class, list_model_names

# A marker, unlike a skip at collection, lets the GPU check count the `gpu` tests that did not run.
pytestmark = pytest.mark.skipif(not find_spec("vaderSentiment"), reason="vaderSentiment is not installed")

BASELINES = "random", "shortest_path", "negative_interaction", "balanced_interaction"


@pytest.fixture(scope="module")
def small_forum():
    return sgl.generate_forum(3000, seed=2)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", list_model_names("negative"))
def test_negative_edges_do_not_change_scores(name, device, small_forum):
    links, negative = sgl.to_pandas(small_forum.friends), sgl.to_pandas(small_forum.truth).query("sign < 0")
    unsigned, signed = (
        get_model_class(name)(device=device).fit(sgl.from_pandas(edges), small_forum.interactions)
        for edges in (links[["source", "target"]], pd.concat([negative[::2], links]))
    )
    pd.testing.assert_frame_equal(unsigned.predict_table(), signed.predict_table())
    assert unsigned.predict_table()["score"].is_monotonic_decreasing
    pairs = [small_forum.friends.edges[0].tolist(), ["unseen", 1], [2, 2]]
    link_score, unseen_score, loop_score = unsigned.predict_proba(pairs)[:, 0]
    assert link_score == loop_score == 0
    assert 0 <= unseen_score <= 1
    assert unsigned.predict_proba([]).shape == (0, 2)


def test_separates_negative_links_from_neutral_pairs():
    links, interactions, truth = sgl.generate_forum(seed=3)
    finder = sgl.NegativeLinkFinder().fit(links, interactions)
    table = finder.predict_table()
    is_negative, flagged = truth.get_signs(*truth.locate_pairs(table)) < 0, table[table["negative"]]
    assert is_negative[table["negative"]].mean() >= 0.8
    assert table["negative"][is_negative].mean() >= 0.6

    comments = interactions.drop_duplicates().rename(columns={"text": "comment"})
    assert len(flagged.merge(comments, on=["source", "target", "comment"])) == len(flagged)
    assert np.mean(sgl.PolarityScorer()(flagged["comment"].tolist()) < 0) > 0.85
    assert (table["comment"][~table["negative"]] == "").all()

    interaction_pairs = set(zip(interactions["source"], interactions["target"], strict=True))
    other_pairs = [pair for pair in product(range(300, 330), range(30)) if pair not in interaction_pairs]
    assert set(finder.predict(other_pairs)) == {1}


def test_flags_few_pairs_in_a_forum_without_negative_links():
    forum = sgl.generate_forum(seed=4, hostile=0)
    assert np.mean(sgl.NegativeLinkFinder().fit(forum.friends, forum.interactions).predict() < 0) < 0.003


def test_accuracy_on_bitcoin_otc_notes():
    path = Path(os.environ.get("SGL_DATA", "")) / "bitcoin-otc-notes.csv.gz"
    if not path.exists() or not path.with_name("SentiWordNet_3.0.0.txt.gz").exists():
        pytest.skip("the Bitcoin OTC notes and SentiWordNet are not in SGL_DATA")
    trial = make_trial(sgl.read_graph(path), seed=0, distractors=0)
    comments = sgl.read_interactions(path).drop(columns="opinion")

    def compute_average_precision(finder):
        return average_precision_score(trial.is_negative, finder.predict_proba(trial.pairs)[:, 0])

    def compute_f1(finder):
        return f1_score(trial.is_negative, finder.predict(trial.pairs) < 0)

    default = sgl.NegativeLinkFinder().fit(trial.links, comments)
    assert compute_average_precision(default) >= 0.93
    assert compute_f1(default) >= 0.8
    sabt = sgl.SABTFinder(lexicon="sentiwordnet").fit(trial.links, comments)
    baselines = [get_model_class(name)().fit_forum(sabt.forum_) for name in BASELINES]
    assert compute_average_precision(sabt) >= 0.65
    assert compute_f1(sabt) > max(map(compute_f1, baselines))


def test_content_table_gives_the_same_scores_as_direct_targets(small_forum):
    links, rows, finder = small_forum.friends, small_forum.interactions, sgl.NegativeLinkFinder()
    posts = [f"post {index}" for index in range(len(rows))]
    content = pd.DataFrame({"author": rows["target"], "content": posts})
    replies = pd.DataFrame({"user": rows["source"], "content": posts, "text": rows["text"]})
    expected = sgl.NegativeLinkFinder().fit(links, rows).predict_table()
    pd.testing.assert_frame_equal(finder.fit(links, replies, content[::-1]).predict_table(), expected)
    with pytest.raises(sgl.SglError, match="no author, such as 'post 0'"):
        finder.fit(links, replies, content[1:])


def test_opinions_or_a_custom_scorer_replace_the_lexicon(small_forum):
    rows, rule_scorer, scored_texts = small_forum.interactions, sgl.PolarityScorer(), []

    def predict_signs(interactions, **options):
        finder = get_model_class("balanced_interaction")(**options)
        return finder.fit(small_forum.friends, interactions).predict()

    def record_and_score(texts):
        scored_texts.extend(texts)
        return rule_scorer(texts)

    expected = predict_signs(rows)
    stars = rows.assign(text="lovely", stars=3 + 2 * rule_scorer(rows["text"].tolist()))
    with pytest.raises(sgl.SglError, match="neutral="):
        predict_signs(stars)
    np.testing.assert_array_equal(predict_signs(stars, neutral=3), expected)
    np.testing.assert_array_equal(predict_signs(rows, scorer=record_and_score), expected)
    assert rows["text"][rows["text"] != ""].duplicated().any()
    assert len(scored_texts) == len(set(scored_texts))


def shift_ids(rows):
    return rows.assign(source=rows["source"] + 0.5, target=rows["target"] + 0.5)


@pytest.mark.parametrize(
    ("transform", "options", "message"),
    [
        (lambda rows: rows.assign(text=" "), {}, "text is empty"),
        (lambda rows: rows.assign(text="great"), {}, "no interaction has a negative"),
        (shift_ids, {}, "share no id"),
        (lambda rows: rows[["source", "target"]], {}, "neither a text nor an opinion"),
        (lambda rows: rows, {"scorer": lambda texts: [5] * len(texts)}, "from -1 to 1"),
        (lambda rows: rows, {"lexicon": "afinn"}, "lexicon=afinn"),
    ],
)
def test_rejects_invalid_input(small_forum, transform, options, message):
    with pytest.raises(sgl.SglError, match=message):
        sgl.NegativeLinkFinder(**options).fit(small_forum.friends, transform(small_forum.interactions))


@pytest.mark.parametrize("directed", [True, False])
def test_fits_five_interactions(directed):
    links = replace(sgl.SignedGraph.from_edges(["a", "b"], ["b", "c"]), directed=directed)
    rows = [
        ("a", "b", "thanks"),
        ("a", "x", "you idiot, I hate you"),
        ("a", "x", "liar"),
        ("c", "x", None),
        ("c", "y", "ok"),
    ]
    finder = sgl.NegativeLinkFinder().fit(links, pd.DataFrame(rows, columns=["From", "To", "Comment"]))
    assert finder.predict_table()["comment"].tolist() == ["you idiot, I hate you", "", ""]


def predict_random_forum(
    negative_fraction=0.07, complaint_rates=(0.05, 0.05), links_interact=True, use_opinions=False
):
    """Fit to random pairs with one comment each, and return the flags and the true negative labels.

    A complaint has negative words but no target. `complaint_rates` is for positive links, then other pairs.
    """
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(500, size=(2500, 2))), axis=0)
    signs = rng.choice([1, 0, -1], len(pairs), p=[0.3, 0.7 - negative_fraction, negative_fraction])
    is_link = (signs > 0) & (rng.random(len(pairs)) < 0.7)
    neutral_texts, complaints, insults = (
        rng.choice(phrases.split("|"), len(pairs))
        for phrases in (
            "The bus leaves at nine|Which platform is it|Tickets are online|Lovely view",
            "The delay was terrible|My poor suitcase died|Awful weather|Bad signal",
            "You are a moron|Shut up, you ignorant fool|Your post is disgusting|Stupid, worthless advice",
        )
    )
    is_complaint = rng.random(len(pairs)) < np.where(signs > 0, *complaint_rates)
    rows = pd.DataFrame(pairs, columns=["source", "target"])
    if use_opinions:
        rows["thumb"] = np.where((signs < 0) | is_complaint, -1, 1)
    else:
        rows["text"] = np.select([signs < 0, is_complaint], [insults, complaints], neutral_texts)
    links = sgl.SignedGraph.from_edges(*pairs[is_link].T)
    finder = sgl.NegativeLinkFinder().fit(links, rows[links_interact | ~is_link])
    return finder.predict(pairs) < 0, signs < 0


@pytest.mark.parametrize(
    "options", [{}, {"links_interact": False}, {"use_opinions": True, "complaint_rates": (0.01, 0.01)}]
)
def test_separates_negative_links_from_complaints(options):
    flagged, is_negative = predict_random_forum(**options)
    assert is_negative[flagged].mean() >= 0.8
    assert flagged[is_negative].mean() >= 0.7


@pytest.mark.parametrize(
    "options",
    [{"complaint_rates": (0.15, 0.15)}, {"complaint_rates": (0.05, 0.07)}, {"links_interact": False}],
)
def test_complaints_alone_are_not_flagged(options):
    flagged, _ = predict_random_forum(negative_fraction=0, **options)
    assert flagged.mean() < 0.005
