"""The experiments of the transfer paper."""
