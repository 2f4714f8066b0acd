from .devices import (
    MIN_GPU_EDGES as MIN_GPU_EDGES,
    get_chunk_size as get_chunk_size,
    report_out_of_memory as report_out_of_memory,
    resolve_data_device as resolve_data_device,
    resolve_device as resolve_device,
)
from .dispatch import fill_counts as fill_counts
from .layout import DEGREE_NAMES as DEGREE_NAMES, FEATURE_NAMES as FEATURE_NAMES, TRIAD_NAMES as TRIAD_NAMES
from .node_sums import sum_neighbors as sum_neighbors, sum_residuals as sum_residuals
from .paths import MAX_WEIGHT as MAX_WEIGHT, PathLists as PathLists, sum_paths as sum_paths
from .probe import diagnose_device as diagnose_device
from .steps import StepRunner as StepRunner
