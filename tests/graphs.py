"""Graph construction for tests."""

import sgl


def build_graph(edges, directed=True, name=lambda node: node):
    source, target = ([name(pair[end]) for pair in edges] for end in (0, 1))
    return sgl.SignedGraph.from_edges(source, target, list(edges.values()), directed=directed)
