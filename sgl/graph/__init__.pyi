from .cleaning import RowCounts as RowCounts
from .ids import NodeIds as NodeIds
from .index import GraphIndex as GraphIndex, GraphView as GraphView
from .lists import EdgeLists as EdgeLists
from .pairs import Pairs as Pairs
from .sampling import sample_connected_subgraph as sample_connected_subgraph
from .serialization import (
    Arrays as Arrays,
    deserialize_graph as deserialize_graph,
    require as require,
    serialize_graph as serialize_graph,
)
from .signed_graph import SignedGraph as SignedGraph, validate_graph as validate_graph
from .splits import (
    TEST_SIZE as TEST_SIZE,
    Split as Split,
    Splits as Splits,
    assign_folds as assign_folds,
    assign_signed_folds as assign_signed_folds,
    find_signed_rows as find_signed_rows,
    sample_balanced_rows as sample_balanced_rows,
    sample_test_mask as sample_test_mask,
    split_by_fold as split_by_fold,
)
