"""The experiments of the negative-link paper."""
