import numpy as np
import pytest

import sgl
from sgl.features import COUNT_BLOCKS, StructuralFeatures
from sgl.graph import GraphView


def test_the_count_blocks_cover_the_counts_in_order():
    assert [column for block in COUNT_BLOCKS for column in block.columns] == list(sgl.FEATURE_NAMES)


@pytest.mark.parametrize("options", [{}, {"timed": True}, {"future_scale": 3000}])
def test_structural_columns_hold_what_their_names_state(timed_graph, options):
    graph, pairs = timed_graph.subgraph(slice(3000)), timed_graph.edges[3000:]
    features = StructuralFeatures(GraphView(graph.get_index()), **options)
    names = [column for block in features.blocks for column in block.columns]
    columns = dict(zip(names, features(pairs.source, pairs.target).numpy().T, strict=True))
    assert len(columns) == len(names)
    for name, counts in zip(sgl.FEATURE_NAMES, sgl.edge_features(graph, pairs, "cpu").numpy().T, strict=True):
        column = columns[name] if name in columns else columns[f"{name[:-4]}_log{name[-4:]}"]
        np.testing.assert_allclose(column, np.log1p(counts), rtol=1e-6)
    np.testing.assert_array_equal(columns["reverse_neg"], graph.get_signs(pairs.target, pairs.source) < 0)
