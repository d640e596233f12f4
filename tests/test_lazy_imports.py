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
