import os

import pytest
from run import reason_to_skip

os.environ["TQDM_DISABLE"] = "1"  # on a slow machine, a progress bar would be new output


def pytest_sessionstart():
    # On first use matplotlib builds a font cache, and says so if that is slow. Not in a cell, then.
    import matplotlib.font_manager  # noqa: F401


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb" and (reason := reason_to_skip(item.path)):
            item.add_marker(pytest.mark.skip(reason=reason))
