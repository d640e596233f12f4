"""A progress bar that only long runs show."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int | None = None) -> Any:
    # Notebooks and logs keep what is written to them, so there the wait must be longer.
    delay, refresh = (1, 0.1) if sys.stderr.isatty() else (20, 2)
    return tqdm(
        desc=label, total=total, unit=" queries", delay=delay, mininterval=refresh, leave=False
    )
