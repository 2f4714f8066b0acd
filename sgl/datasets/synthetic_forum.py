"""A synthetic forum: comments between pairs of users that have a positive link, a negative link or none."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sgl.datasets.synthetic_graph import generate_graph
from sgl.graph import SignedGraph
from sgl.utils import SglError, validate_integer

_PHRASE_GROUPS = (
    "the thread says|see page two|which version|I tried it|posted above|link to that|on Tuesday|"
    "any update|in my setup|same here|it depends|check the log|what about this|moved to general",
    "thanks a lot|great point|really helpful|love this|well done :)|good idea|not bad|nice work",
    "that bug is annoying|sorry for the delay|the build failed|sad news|a tough problem",
    "you idiot|total garbage|what a liar|stop your stupid spam|pathetic|I hate your posts|never helpful",
    "nobody asked|get a life|log off|cope harder|go away",  # hostile, but neutral in sentiment lexicons
)
# The probability that a phrase is neutral, positive, negative, hostile or implicitly hostile, by link type.
_PHRASE_GROUP_PROBABILITIES = np.array(
    [[0.62, 0.35, 0.025, 0.003, 0.002], [0.90, 0.07, 0.025, 0.003, 0.002], [0.47, 0.03, 0.025, 0.35, 0.125]]
)
_POSITIVE_LINK, _NO_LINK, _NEGATIVE_LINK = range(3)
_PHRASES_PER_COMMENT = 3
_MEAN_COMMENTS_PER_PAIR = 1.6
_POSITIVE_PAIR_FRACTION, _PUBLIC_LINK_FRACTION = 0.3, 0.7


class GeneratedForum(NamedTuple):
    friends: SignedGraph
    interactions: pd.DataFrame
    truth: SignedGraph


def generate_forum(comments: int = 20_000, seed: int = 0, hostile: float = 0.07) -> GeneratedForum:
    """Generate a forum in which 30% of the interacting pairs have a positive link.

    Args:
        comments: The number of comments, at least 100.
        seed: The random seed.
        hostile: The fraction of the interacting pairs that have a negative link, from 0 to 0.08.

    Returns:
        A named tuple: `friends`, the graph of the public positive links; `interactions`, a DataFrame of
        `source`, `target` and `text`; and `truth`, the graph of all links, including the hidden ones.

    Raises:
        SglError: If an argument is out of range.
    """
    validate_integer("comments", comments, minimum=100)
    if not 0 <= hostile <= 0.08:
        raise SglError(f"hostile={hostile} must be from 0 to 0.08")
    rng, pair_count = np.random.default_rng(seed), int(comments / _MEAN_COMMENTS_PER_PAIR)
    graph = generate_graph(int(pair_count * _POSITIVE_PAIR_FRACTION / 0.78), seed)  # 78% are positive
    negative_rows = rng.permutation(np.flatnonzero(graph.sign < 0))[: int(hostile * pair_count)]
    truth = graph.subgraph(np.sort(np.append(np.flatnonzero(graph.sign > 0), negative_rows)))

    # Unlinked pairs have the graph's distribution of targets. Half of their sources are uniform.
    unlinked_count = pair_count - truth.num_edges
    source, target = rng.choice(graph.source, unlinked_count), rng.choice(graph.target, unlinked_count)
    is_uniform = rng.random(unlinked_count) >= 0.5
    source = np.where(is_uniform, rng.integers(graph.num_nodes, size=unlinked_count), source).astype(np.int32)
    unlinked = np.stack([source, target])[:, (graph.find_edges(source, target) < 0) & (source != target)]
    source, target = np.hstack([[truth.source, truth.target], unlinked])
    link_type = np.full(len(source), _NO_LINK)
    link_type[: truth.num_edges] = np.where(truth.sign > 0, _POSITIVE_LINK, _NEGATIVE_LINK)
    repeated_pairs = rng.integers(len(source), size=comments - len(source))
    pair = rng.permutation(np.append(np.arange(len(source)), repeated_pairs))

    phrases = pa.array("|".join(_PHRASE_GROUPS).split("|"))
    sizes = [len(group.split("|")) for group in _PHRASE_GROUPS]
    # Each link type's cumulative distribution is offset by the type, so that one search serves all three.
    cumulative = np.repeat(_PHRASE_GROUP_PROBABILITIES / sizes, sizes, axis=1).cumsum(axis=1)
    draws = link_type[pair] + rng.random((_PHRASES_PER_COMMENT, comments)) * (1 - 1e-9)
    phrase_indices = np.searchsorted((cumulative + np.arange(3)[:, None]).ravel(), draws) % len(phrases)
    text = pc.binary_join_element_wise(*map(phrases.take, phrase_indices), ", ")
    interactions = pd.DataFrame({"source": source[pair], "target": target[pair], "text": text.to_pandas()})
    is_public = (truth.sign > 0) & (rng.random(truth.num_edges) < _PUBLIC_LINK_FRACTION)
    return GeneratedForum(truth.subgraph(is_public), interactions, truth)
