"""Run the Python examples of the README and the manual, and follow their links."""

import json
import re
import shutil
from pathlib import Path

import pytest
from fake_provider import FakeProvider

from routing_lib.embeddings import model_is_available

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("[dr]*/README.md"))]
README = (ROOT / "README.md").read_text("utf-8")
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name_of
)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name == "embeddings.md" and not model_is_available():
        pytest.skip("The embedding model is not downloaded, and this machine is offline.")
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)
    with FakeProvider() as provider:
        for name, value in provider.environment().items():
            monkeypatch.setenv(name, value)
        namespace = {"__name__": "__main__"}
        for example in EXAMPLE.findall(page.read_text("utf-8")):
            exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))], ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_has_the_figures_of_notebook_5():
    notebook = json.loads((ROOT / "notebooks/05_benchmark.ipynb").read_text("utf-8"))
    outputs = (output for cell in notebook["cells"] for output in cell.get("outputs", []))
    texts = ("".join(output.get("data", {}).get("text/plain", "")) for output in outputs)
    _, names, *lines = next(t for t in texts if t.startswith("Scored on 420 test")).splitlines()
    assert names.split() == ["keyword", "tfidf", "llm", "hybrid"]
    shown = [
        next(line for line in lines if line.startswith(measure)).split()[-4:]
        for measure in ("exact match", "95% interval", "LLM calls")
    ]
    rows = re.findall(r"^\| (?:keyword|TF-IDF|LLM|hybrid)[^|]*\|(.*)\|$", README, re.MULTILINE)
    stated = [row.replace("*", "").replace(" ", "").split("|") for row in rows]
    assert stated == list(map(list, zip(*shown, strict=True)))


def test_the_readme_has_the_figures_of_the_benchmarks_page():
    headlines = README[README.index("On data that people wrote") : README.index("![")]
    figures = re.findall(r"\d+\.\d+", headlines)
    page = (ROOT / "docs/benchmarks.md").read_text("utf-8")
    assert figures and [figure for figure in figures if figure not in page] == []
