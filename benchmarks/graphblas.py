"""The GraphBLAS baseline: masked sparse products through SuiteSparse:GraphBLAS's own Python binding."""

from typing import Any

import numpy as np
import scipy.sparse
import suitesparse_graphblas
from suitesparse_graphblas import check_status, ffi, lib
from suitesparse_graphblas.api import descriptor, global_options, matrix, scalar

from sgl.utils import get_thread_count

METHODS = {
    "default": lib.GrB_DEFAULT,
    "gustavson": lib.GxB_AxB_GUSTAVSON,
    "hash": lib.GxB_AxB_HASH,
    "dot": lib.GxB_AxB_DOT,
}

if not suitesparse_graphblas.is_initialized():
    suitesparse_graphblas.initialize()
global_options.global_set_int32(lib.GxB_NTHREADS, get_thread_count())


def build_matrix(source: np.ndarray, target: np.ndarray, node_count: int) -> Any:
    """An iso-valued Boolean adjacency matrix, from contiguous int64 node indices."""
    adjacency = matrix.matrix_new(lib.GrB_BOOL, node_count, node_count)
    value = scalar.scalar_new(lib.GrB_BOOL)
    scalar.set_bool(value, True)
    rows, columns = (ffi.from_buffer("GrB_Index[]", indices) for indices in (source, target))
    check_status(adjacency, lib.GxB_Matrix_build_Scalar(adjacency[0], rows, columns, value[0], len(source)))
    return adjacency


def transpose_matrix(adjacency: Any) -> Any:
    transposed = matrix.matrix_new(lib.GrB_BOOL, *matrix.matrix_shape(adjacency))
    matrix.matrix_transpose(transposed, adjacency)
    return transposed


def multiply_masked(left: Any, right: Any, mask: Any, method: str) -> Any:
    """Count two-hop paths at the entries of `mask`. With `method="dot"`, `right` is given transposed."""
    options = ffi.gc(ffi.new("GrB_Descriptor*"), lib.GrB_Descriptor_free)
    check_status(options, lib.GrB_Descriptor_new(options))
    descriptor.descriptor_set_int32(options[0], lib.GrB_MASK_FIELD, lib.GrB_STRUCTURE)
    descriptor.descriptor_set_int32(options[0], lib.GxB_AxB_METHOD, METHODS[method])
    if method == "dot":
        descriptor.descriptor_set_int32(options[0], lib.GrB_INP1_FIELD, lib.GrB_TRAN)
    product = matrix.matrix_new(lib.GrB_INT32, *matrix.matrix_shape(mask))
    matrix.matrix_mxm(product, lib.GxB_PLUS_PAIR_INT32, left, right, mask, desc=options[0])
    matrix.matrix_wait(product, lib.GrB_MATERIALIZE)
    return product


def convert_to_scipy(product: Any) -> scipy.sparse.csr_array:
    rows, columns, values = matrix.matrix_extract_tuples_int32(product)
    return scipy.sparse.csr_array((values, (rows, columns)), matrix.matrix_shape(product))
