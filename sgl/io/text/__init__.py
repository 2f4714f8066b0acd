"""The parser of delimited text: CSV, TSV, whitespace-separated and KONECT files."""
