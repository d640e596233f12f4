import re
from pathlib import Path

import nbformat
import pytest
import run
from nbval.plugin import get_sanitize_patterns

from routing_lib import public_sets


def test_links_on_a_page_lead_where_they_do_in_the_notebook():
    links = [
        "02_tfidf.ipynb#Exercises",
        "desk/shop.py",
        "../docs/api.md#routes",
        "https://example.com",
    ]
    cell = nbformat.v4.new_markdown_cell(" ".join(f"[link]({link})" for link in links))
    page = run.render(nbformat.v4.new_notebook(cells=[cell]), "name")
    sibling, source, manual, outside = re.findall(r'<a href="([^"]+)">link', page)
    assert (sibling, outside) == ("02_tfidf.html#Exercises", "https://example.com")
    assert (run.PAGES / source).resolve() == (run.FOLDER / links[1]).resolve()
    assert (run.PAGES / manual).resolve() == (run.FOLDER / links[2]).resolve()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp932", "ascii"])
def test_timings_are_sanitised_in_any_locale(encoding):
    output = "took 1,200.5 µs"
    for pattern, replacement in get_sanitize_patterns(
        (run.FOLDER / "sanitize.cfg").read_text(encoding)
    ):
        output = re.sub(pattern, replacement, output)
    assert output == "tookTIME"


def test_without_the_public_sets_only_their_notebook_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTING_LIB_DATA", str(tmp_path))
    assert run.reason_to_skip(tmp_path / "06_public_benchmarks.ipynb") == public_sets.HOW_TO_GET
    assert run.reason_to_skip(Path("02_tfidf.ipynb")) is None
