"""The notebooks as a reader changes them: exercises, edits to the routes, and a live model.

They run on a copy with fewer rows, and share a kernel to spare the imports.
"""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import recorded
from fake_provider import FakeProvider, routes
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from run import KERNEL_SETTINGS

from routing_lib import read_queries, request_text
from routing_lib.llm.prompt import QUERY_MARK

ROOT = Path(__file__).parent.parent
DATA = read_queries(ROOT / "datasets" / "support.csv")
LABELS = dict(zip(DATA["query"].map(request_text), DATA["routes"], strict=True))
SOLUTION = re.compile(r"<details>.*?```python\n(.*?)```", re.DOTALL)
SETTINGS = ["MODEL", "ANSWER_MODEL", "BASE_URL", "API_KEY", "RECORD"]
INBOX = recorded.inbox(DATA).head(40)
SMALLER_INBOX = f"""
import recorded
recorded.inbox = lambda data: data[data["query"].isin({INBOX["query"].tolist()})]
"""


def fewer_rows():
    """The training rows on which the recordings depend, and a few others of each kind."""
    tried_in_fit = recorded.sample(DATA[DATA["split"] == "train"], 70)
    scored = DATA[DATA["split"] != "train"].groupby(["split", "kind"]).head(3)
    needed = pd.concat([recorded.few_examples(DATA, 10), tried_in_fit, INBOX, scored])
    rows = DATA[DATA.index.isin(needed.index)]
    return rows.assign(routes=rows["routes"].str.join("|"))


class Reader:
    def __init__(self, folder, kernel):
        self.folder, self.kernel, self.cells = folder, kernel, []

    def edit_routes(self, old, new):
        table = (ROOT / "datasets" / "support.toml").read_text(encoding="utf-8")
        assert old in table
        (self.folder / "datasets" / "support.toml").write_text(table.replace(old, new), "utf-8")

    def run(self, *sources):
        """What the cells print. An error in one is raised."""
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        self.cells = notebook.cells
        client = NotebookClient(notebook, km=self.kernel)
        try:
            client.execute()
        finally:
            client.kc.stop_channels()
        return self.printed()

    def outputs(self):
        return [output for cell in self.cells for output in cell.outputs]

    def printed(self):
        return "".join(output.get("text", "") for output in self.outputs())


@contextmanager
def new_reader(folder, **settings):
    for name in "notebooks", "datasets", "recordings":
        shutil.copytree(ROOT / name, folder / name)
    fewer_rows().to_csv(folder / "datasets" / "support.csv", index=False)
    blank = {f"ROUTING_LIB_{name}": "" for name in SETTINGS}
    environment = os.environ | blank | settings | {"PYTHONPATH": str(ROOT)}
    kernel = AsyncKernelManager(config=KERNEL_SETTINGS)
    run_sync(kernel.start_kernel)(cwd=folder / "notebooks", env=environment)
    try:
        yield Reader(folder, kernel)
    finally:
        run_sync(kernel.shutdown_kernel)(now=True)


def cells(number, kind):
    [path] = (ROOT / "notebooks").glob(f"{number}_*.ipynb")
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def from_the_top(number):
    return ["%reset -f", SMALLER_INBOX, *cells(number, "code")]


def always_right(body):
    """A query's label, and plain words for any other request. It has no log-probabilities."""
    if "response_format" not in body:
        return "A scripted answer."
    query = json.loads(body["messages"][-1]["content"].rpartition(QUERY_MARK)[2])
    return routes(*LABELS.get(query, ["billing"]))


@pytest.fixture(scope="module")
def replaying(tmp_path_factory):
    with new_reader(tmp_path_factory.mktemp("replaying")) as reader:
        yield reader


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    with FakeProvider(always_right) as server, new_reader(folder, **server.environment()) as reader:
        yield reader


@pytest.mark.parametrize("number", ["01", "02", "03", "04", "05", "07", "08", "09"])
def test_a_notebook_and_its_solutions_replay_with_more_keywords(replaying, number):
    replaying.edit_routes('keywords = ["bill",', 'keywords = ["bank", "paid", "money", "bill",')
    replaying.run(*from_the_top(number))
    text = "\n".join(cells(number, "markdown"))
    solutions = SOLUTION.findall(text)
    assert len(solutions) == len(re.findall(r"^\*\*\d\.\*\*", text, re.MULTILINE)) > 0
    for solution in solutions:
        assert replaying.run(solution)


def test_an_edited_description_stops_the_replay_in_a_few_plain_lines(replaying):
    replaying.edit_routes("Charges, refunds,", "Money: charges, refunds,")
    with pytest.raises(CellExecutionError, match="NotRecordedError"):
        replaying.run(*from_the_top("03"))
    assert not [output for output in replaying.outputs() if output.output_type == "error"]
    assert "undo that edit" in replaying.printed()
    assert len(replaying.printed().splitlines()) < 6


@pytest.mark.parametrize(
    ("number", "finding"),
    [
        ("03", "With no labels, the LLM gets 100% right"),
        ("04", "and the LLM 100%."),
        ("05", "If any number of LLM calls is fine, ship (llm|hybrid)"),
        ("07", "The customer reads:"),
        ("08", "Claimed an action that did not happen: 0"),
    ],
)
def test_a_notebook_runs_to_its_end_with_a_model_that_is_always_right(live, number, finding):
    assert re.search(finding, live.run(*from_the_top(number)))
