"""Writing benchmark tables into the pages under docs/."""

import re
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def update_docs(name: str, text: str) -> None:
    """Replace the text between `<!-- NAME -->` and `<!-- end -->` in each page that has those markers."""
    pattern = rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)"
    for page in DOCS_DIRECTORY.glob("*.md"):
        original = page.read_text("utf-8")
        updated, match_count = re.subn(pattern, lambda match: match[1] + text + match[2], original)
        if match_count:
            page.write_text(updated, "utf-8")
