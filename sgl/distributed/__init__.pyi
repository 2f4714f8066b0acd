from .driver import write_with_dask as write_with_dask
