import subprocess
import sys

import pytest

import routing_lib


def test_a_failed_import_names_its_cause(monkeypatch):
    def broken(module):
        raise AttributeError("'tuple' object has no attribute 'lower'")

    monkeypatch.setattr(routing_lib, "import_module", broken)
    with pytest.raises(ImportError, match=r"TfidfRouter.*'tuple' object") as failure:
        from routing_lib import TfidfRouter  # noqa: F401
    assert isinstance(failure.value.__cause__, AttributeError)


def test_an_unknown_name_is_no_attribute():
    assert not hasattr(routing_lib, "NoSuchRouter")


def test_a_hybrid_of_keywords_loads_no_numpy():
    program = """
import sys
from routing_lib import HybridRouter, KeywordRouter, Route
stages = [KeywordRouter([Route("billing", keywords=["refund"])]) for _ in range(2)]
assert HybridRouter(stages).classify("A refund") == ["billing"]
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
