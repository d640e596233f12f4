"""Notebooks 7 and 8 as a reader changes them. nbval pins their recorded outputs."""

import logging
from pathlib import Path

import nbformat
import pytest
from fake_provider import FakeProvider

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
RECORDED = "I was charged twice and now the app won't work"


@pytest.fixture(params=["07_send_graph", "08_desk"])
def cells(request, monkeypatch):
    monkeypatch.chdir(NOTEBOOKS)
    monkeypatch.setenv("ROUTING_LIB_RECORD", "")
    monkeypatch.setenv("ROUTING_LIB_MODEL", "")
    # The notebooks turn this logger off. Setting it here has it put back after the test.
    monkeypatch.setattr(logging.getLogger("routing_lib.graph"), "disabled", False)
    notebook = nbformat.read(f"{request.param}.ipynb", as_version=4)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def test_a_readers_own_message_and_every_cell_run_twice(cells, capsys):
    namespace = {}
    for source in cells:
        is_slow = ".fit(" in source or "run_trial(" in source
        for _ in range(1 if is_slow else 2):
            exec(source.replace(RECORDED, "Where has my parcel got to?"), namespace)
    stand_in = '[stand-in, not a model] No reply was recorded for "Where has my parcel got to?"'
    assert stand_in in capsys.readouterr().out


def test_a_live_model_that_calls_no_tool(cells, capsys, monkeypatch):
    namespace = {}
    with FakeProvider("Lovely weather.") as provider:
        for name, value in provider.environment().items():
            monkeypatch.setenv(name, value)
        for source in cells:
            exec(source, namespace)
    printed = capsys.readouterr().out
    assert "We haven't changed anything" in printed and "[stand-in" not in printed
