from .blocks import COUNT_BLOCKS as COUNT_BLOCKS, NO_EDGE as NO_EDGE, FeatureBlock as FeatureBlock
from .counts import (
    PAIR_CHUNK_SIZE as PAIR_CHUNK_SIZE,
    count_on_device as count_on_device,
    count_pairs as count_pairs,
    count_splits as count_splits,
    count_to_host as count_to_host,
    edge_features as edge_features,
)
from .scaling import compute_net_positivity as compute_net_positivity, scale_counts as scale_counts
from .similarity import PathSimilarity as PathSimilarity
from .structural import (
    StructuralFeatures as StructuralFeatures,
    list_structural_blocks as list_structural_blocks,
    prepare_index as prepare_index,
)
from .tables import (
    build_count_frame as build_count_frame,
    iterate_count_tables as iterate_count_tables,
    iterate_training_tables as iterate_training_tables,
    training_table as training_table,
)
