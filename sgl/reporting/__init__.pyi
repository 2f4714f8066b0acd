from .comparisons import (
    PublishedScores as PublishedScores,
    build_summary_table as build_summary_table,
    compare_runs as compare_runs,
)
from .filenames import ERROR_FILE as ERROR_FILE, METRICS_FILE as METRICS_FILE
from .markdown import format_header as format_header, format_row as format_row
from .page import render_page as render_page
from .runs import read_runs as read_runs
