"""The manual's Python examples run, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example_runs(code, tmp_path, monkeypatch):
    make_claims = runpy.run_path(str(ROOT / "examples" / "make_claims.py"))["make_claims"]
    make_claims(600).to_csv(tmp_path / "claims.csv", index=False)
    monkeypatch.chdir(tmp_path)
    exec(code, {})


def test_links_lead_to_pages_and_headings():
    links = [
        (page.parent / path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([\w/.-]+\.md)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert links
    for target, anchor in links:
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
