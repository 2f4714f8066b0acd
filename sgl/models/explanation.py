"""The effect of each feature block on a prediction."""

import numpy as np
import pandas as pd

from sgl.backends import FEATURE_NAMES
from sgl.features import NO_EDGE, FeatureBlock, count_pairs
from sgl.graph import Pairs
from sgl.models.routing import LogitFunction, PairRouter
from sgl.utils import Array, cast_array, create_full, create_range, get_namespace, to_device, to_numpy


def explain_pairs(
    router: PairRouter, pairs: Pairs, blocks: list[FeatureBlock], typical: np.ndarray, top: int
) -> pd.DataFrame:
    """The columns `evidence_1`, `effect_1`, ... for each pair's `top` largest effects."""
    graph, device = router.graph, router.device
    masks, (source, target) = _build_masks(blocks, graph.directed), graph.locate_pairs(pairs, device)
    device_effects = create_full(source, (len(pairs), len(masks)), 0, "float64")
    reference = to_device(typical, device), to_device(np.stack(list(masks.values())), device)
    routes = router.iterate_routes(
        pairs, create_range(source, len(pairs)), router.find_folds(source, target), True
    )
    for group, extract, compute_logits in routes:
        for chunk in router.iterate_chunks(len(group), "Explaining"):
            rows = group[chunk]
            inputs = to_device(extract(source[rows], target[rows]), device)
            device_effects[rows] = _compute_effects(compute_logits, inputs, *reference)
    effects, counts = to_numpy(device_effects), count_pairs(graph, source, target, device, "int32")
    reverse = to_numpy(router.index.find_edges(target, source))
    evidence = pd.DataFrame(counts, columns=FEATURE_NAMES)
    evidence["reverse"] = NO_EDGE
    evidence.loc[reverse >= 0, "reverse"] = graph.sign[reverse[reverse >= 0]]
    explainers = {block.name: block.explain for block in blocks}
    columns: dict[str, np.ndarray] = {}
    for rank, selected in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable").T[:top], 1):
        texts = np.empty(len(pairs), object)
        for index, name in enumerate(masks):
            texts[selected == index] = explainers[name](graph.directed, evidence[selected == index])
        columns |= {f"evidence_{rank}": texts, f"effect_{rank}": effects[np.arange(len(pairs)), selected]}
    return pd.DataFrame(columns)


def _build_masks(blocks: list[FeatureBlock], directed: bool) -> dict[str, np.ndarray]:
    """Each block's column mask. An undirected graph has no reverse edge, and in-edges equal out-edges."""
    names = [block.name if directed else block.name.replace("_in", "_out") for block in blocks]
    column_blocks = np.repeat(names, [len(block.columns) for block in blocks])
    return {name: column_blocks == name for name in names if directed or name != "reverse"}


def _compute_effects(compute_logits: LogitFunction, inputs: Array, typical: Array, masks: Array) -> Array:
    """[pairs, blocks]: each block's change in the log-odds from those of a typical pair.

    It is the mean of two changes: on removing the block from the pair, and on inserting it into the typical
    pair. The first alone would attribute nothing to two redundant blocks.
    """
    xp, effects = get_namespace(inputs), []
    baseline, logits = compute_logits(typical[None] + 0), compute_logits(inputs)
    for mask in masks:
        removed = compute_logits(xp.where(mask, typical, inputs))
        effects.append((logits - removed + compute_logits(xp.where(mask, inputs, typical)) - baseline) / 2)
    return cast_array(xp.stack(effects, 1), "float64")
