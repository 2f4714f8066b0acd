"""The files that an evaluation and a failed sweep job write to their run directories."""

METRICS_FILE, ERROR_FILE = "metrics.json", "error.txt"
