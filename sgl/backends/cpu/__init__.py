"""The Numba back end. Counting with it does not import torch."""
