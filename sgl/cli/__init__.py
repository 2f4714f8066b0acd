"""The command line: the only code that imports Hydra or prints."""

INPUT_OPTIONS = ("data", "source", "pairs", "checkpoint", "interactions", "content")
"""The options that may name a file to read."""
