from .cache import read_graph_cached as read_graph_cached
from .converters import (
    from_networkx as from_networkx,
    from_pandas as from_pandas,
    from_scipy as from_scipy,
    to_networkx as to_networkx,
    to_pandas as to_pandas,
    to_scipy as to_scipy,
)
from .interactions import (
    read_content as read_content,
    read_interactions as read_interactions,
    resolve_content_authors as resolve_content_authors,
)
from .readers import (
    READ_OPTIONS as READ_OPTIONS,
    prefix_errors as prefix_errors,
    read_graph as read_graph,
    read_pairs as read_pairs,
)
from .writers import validate_output_extension as validate_output_extension, write_tables as write_tables
