"""The CUDA back end: torch builds the arrays, and CuPy launches the sources in kernels/."""
