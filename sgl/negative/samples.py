"""The paper's interaction matrices, reliability weights and negative samples, by interaction pair."""

from dataclasses import dataclass

import numpy as np

from sgl.backends import TRIAD_NAMES
from sgl.features import count_pairs
from sgl.graph import SignedGraph
from sgl.negative.forum import Forum
from sgl.utils import validate_choice

_MIN_INTENSITY = 0.5
# A negative edge closes a balanced triangle with two edges whose signs differ.
_IS_BALANCED_TRIAD = np.array([name[3] != name[4] for name in TRIAD_NAMES])


@dataclass(frozen=True)
class Evidence:
    count: np.ndarray  # N: the number of negative interactions
    intensity: np.ndarray  # Ê: their summed magnitude, divided by the largest such sum of the same source
    is_balanced: np.ndarray  # the pair has no link, has a negative interaction, and passes the balance test
    is_sample: np.ndarray  # the pair is balanced, and has at least `_MIN_INTENSITY`

    def compute_reliability(self, weight: str | float = "full") -> np.ndarray:
        """Return W. For ablations, `weight="count"` omits the intensity, and a number is a constant."""
        if not isinstance(weight, str):
            return np.full(len(self.count), float(weight))
        validate_choice("weight", weight, ("full", "count"))
        return (1 - 1 / np.log2(2 + self.count)) * (self.intensity if weight == "full" else 1)


def compute_evidence(forum: Forum, balance: str, device: str) -> Evidence:
    """`balance` is "majority" for no more unbalanced triads than balanced ones, or "strict" for none."""
    validate_choice("balance", balance, ("majority", "strict"))
    pairs, total = forum.interaction_graph, forum.sum_by_pair(-forum.polarity.clip(max=0))
    max_total = np.zeros(pairs.num_nodes)
    np.maximum.at(max_total, pairs.source, total)
    intensity = np.divide(total, max_total[pairs.source], out=np.zeros_like(total), where=total > 0)
    is_negative = (forum.negative_counts > 0) & ~forum.linked
    source, target = pairs.source[is_negative], pairs.target[is_negative]
    triads = count_pairs(add_negative_edges(forum, is_negative), source, target, device, names=TRIAD_NAMES)
    max_unbalanced = triads @ _IS_BALANCED_TRIAD if balance == "majority" else 0
    is_balanced = is_negative.copy()
    is_balanced[is_negative] = triads @ ~_IS_BALANCED_TRIAD <= max_unbalanced
    is_sample = is_balanced & (intensity >= _MIN_INTENSITY)
    return Evidence(forum.negative_counts, intensity, is_balanced, is_sample)


def add_negative_edges(forum: Forum, is_negative: np.ndarray) -> SignedGraph:
    """Return a directed graph of the links, then the unlinked interaction pairs that `is_negative` marks."""
    source, target, _ = forum.links.list_directed_edges()
    sign = np.repeat([1, -1], [len(source), int(is_negative.sum())]).astype(np.int8)
    negative = forum.interaction_graph.edges[is_negative]
    source, target = np.append(source, negative.source), np.append(target, negative.target)
    return SignedGraph(forum.links.nodes, source, target, sign)
