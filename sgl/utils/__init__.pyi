from .arrays import (
    Array as Array,
    cast_array as cast_array,
    count_by_key as count_by_key,
    create_full as create_full,
    create_range as create_range,
    find_nonzero as find_nonzero,
    get_constant as get_constant,
    get_device as get_device,
    get_namespace as get_namespace,
    hash_integers as hash_integers,
    is_on_gpu as is_on_gpu,
    to_device as to_device,
    to_numpy as to_numpy,
)
from .errors import (
    InsufficientDataError as InsufficientDataError,
    SglError as SglError,
    UnsupportedEnvironmentError as UnsupportedEnvironmentError,
    format_option as format_option,
    prefix_options as prefix_options,
    quote_value as quote_value,
)
from .files import (
    PathLike as PathLike,
    atomic_write as atomic_write,
    compute_checksum as compute_checksum,
    expand_path as expand_path,
    get_resource_directory as get_resource_directory,
    is_same_path as is_same_path,
    list_entry_names as list_entry_names,
    reject_input_overwrite as reject_input_overwrite,
)
from .grouping import group_by_key as group_by_key, list_groups as list_groups
from .hardware import get_device_name as get_device_name
from .jit import kernel as kernel
from .logistic import solve_logistic as solve_logistic
from .parallel import (
    get_thread_count as get_thread_count,
    map_in_order as map_in_order,
    run_parallel as run_parallel,
)
from .parameters import KeywordDataclass as KeywordDataclass
from .progress import (
    iterate_chunks as iterate_chunks,
    report_progress as report_progress,
    track_progress as track_progress,
)
from .validation import (
    validate_choice as validate_choice,
    validate_integer as validate_integer,
    validate_number as validate_number,
    validate_widths as validate_widths,
)
