"""Detection of id columns that may be two separate node sets, when no option or file header declares it."""

import pyarrow as pa

from sgl.utils import Array, SglError, format_option, get_namespace, validate_choice

_MIN_SIDE_SIZE = 5
_MIN_SIZE_RATIO = 1.2
_MIN_SIZE_DIFFERENCE = 4
_MIN_DENSITY = 0.9


def format_bipartite_hint() -> str:
    """Format the hint that ends an error message about ambiguous id columns."""
    option = format_option("bipartite")
    return f"set {option}=true if they are separate sets, such as users and items, or else {option}=false"


def resolve_bipartite(bipartite: bool | None, source: Array | pa.Array, target: Array | pa.Array) -> bool:
    """Return `bipartite`, or False if it is None. `source` and `target` are normalized ids.

    Raises:
        SglError: If the columns look like two separate numberings: each fills a range from 0 or 1, the
            ranges differ in length, and some rows have equal ids, as they would by chance.
    """
    validate_choice("bipartite", bipartite, (None, True, False))
    if bipartite is not None:
        return bool(bipartite)
    has_integer_ids = not (isinstance(source, pa.Array) or isinstance(target, pa.Array))
    if not (has_integer_ids and len(source) == len(target) > 0):
        return False
    max_ids = [int(ids.max()) for ids in (source, target)]
    smaller, larger = sorted(max_ids)
    min_larger = max(smaller * _MIN_SIZE_RATIO, smaller + _MIN_SIZE_DIFFERENCE)
    if smaller < _MIN_SIDE_SIZE or not min_larger <= larger <= len(source):
        return False
    if min(source.min(), target.min()) < 0:
        return False
    xp, loop_count = get_namespace(source), int((source == target).sum())
    is_dense = (xp.count_nonzero(xp.bincount(ids)) >= _MIN_DENSITY * ids.max() for ids in (source, target))
    if loop_count and all(is_dense):
        raise SglError(
            f"sources are numbered up to {max_ids[0]:,} and targets up to {max_ids[1]:,}, and {loop_count:,} "
            f"rows would be dropped as self-loops: {format_bipartite_hint()}"
        )
    return False
