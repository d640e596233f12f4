"""An opt-in JSON Lines record of decisions and of people's corrections."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routing_lib.checks import check_query, check_rows
from routing_lib.decision import Decision
from routing_lib.errors import InputError
from routing_lib.prices import AMOUNTS

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
PERSON = "person"
"""The `stage` of a correction."""
FROM_CONTEXT = ("rule", "follow_up")
"""The stages that decide from the context and not from the text. In a hybrid they are final."""

_MEASURES = ["confidence", "seconds", *AMOUNTS]
_LOCK_SECONDS = 10
_LINE_START = re.compile(rb'(?={"format":)')  # inside a JSON string, the quotes would be escaped


class DecisionLog:
    """Appends one line a decision. Threads and processes can share a file on a local disk.

    Queries, and error messages, which may quote them, are written only with `log_text=True`.
    """

    def __init__(self, path: str | os.PathLike[str], *, log_text: bool = False) -> None:
        self.path = Path(path).absolute()
        self.log_text = log_text
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._write(b"")  # a path that cannot be written fails now, not at the first request

    def record(self, query: str, decision: Decision) -> None:
        line = {"routes": decision.routes, "outcome": decision.outcome, "stage": decision.stage}
        measures = {name: getattr(decision, name) for name in _MEASURES}
        error = decision.error if self.log_text or not decision.error else "not logged"
        self._append(query, {**line, **measures, "error": error, "costly": bool(decision.costly)})

    def correct(self, query: str, routes: str | Iterable[str]) -> None:
        """Record the routes that a person chose. They outrank any decision on the same text."""
        _, [names] = check_rows([query], [routes], known=None, default=None)
        self._append(query, {"routes": names, "outcome": "corrected", "stage": PERSON})

    def read(self) -> pd.DataFrame:
        """Every line, oldest first."""
        return read_log(self.path)

    def labelled(self) -> pd.DataFrame:
        """Rows to fit on: each query's last correction, or else a costly stage's last answer.

        A local router's answers are left out, because it learns nothing from its own guesses.
        """
        return labelled_rows(self.read(), self.path)

    def inbox(self) -> list[str]:
        """The queries that `labelled` leaves out, each once: an inbox for `teach`."""
        lines = self.read()
        queries = lines["query"].dropna().drop_duplicates()
        return queries[~queries.isin(labelled_rows(lines, self.path)["query"])].tolist()

    def summary(self, every: str = "D") -> pd.DataFrame:
        """For each period (a pandas frequency): counts by route and by stage, and the totals.

        A period's cost is unknown (NaN) if the cost of any of its decisions is.
        """
        import pandas as pd

        lines = self.read()
        period = pd.Grouper(key="time", freq=every)
        decisions = lines[lines["stage"] != PERSON]
        periods = decisions.groupby(period)
        totals = {
            "decisions": periods.size(),
            "unsure": periods["outcome"].agg(lambda outcomes: (outcomes == "unsure").sum()),
            "errors": periods["error"].count(),
            "llm_calls": periods["llm_calls"].sum().astype(int),
            "cost": periods["cost"].agg(lambda costs: costs.sum(skipna=False)),
        }

        def counts(rows: pd.DataFrame, column: str) -> pd.DataFrame:
            table = rows.groupby([period, column]).size().unstack(fill_value=0)
            return table.reindex(totals["decisions"].index, fill_value=0)

        return pd.concat(
            {
                "route": counts(decisions.explode("routes", ignore_index=True), "routes"),
                "stage": counts(lines, "stage"),
                "total": pd.DataFrame(totals),
            },
            axis="columns",
            sort=True,
        )

    def _append(self, query: str, fields: dict[str, Any]) -> None:
        check_query(query)
        head = {"format": FORMAT, "time": datetime.now(UTC).isoformat(timespec="milliseconds")}
        text = {"query": query} if self.log_text else {}
        self._write(json.dumps(head | text | fields, default=float).encode() + b"\n")

    def _write(self, data: bytes) -> None:
        from filelock import FileLock  # slow to import

        # On Windows, appends from several processes can overwrite each other.
        with (
            FileLock(f"{self.path}.lock", timeout=_LOCK_SECONDS, poll_interval=0.002),
            open(self.path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        ):
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + data)


def read_log(path: Path) -> pd.DataFrame:
    """Every line of a log, which need not be writable."""
    import pandas as pd

    columns = ["time", "query", "routes", "outcome", "stage", *_MEASURES, "error", "costly"]
    lines = pd.DataFrame(list(_lines(path)), columns=columns)
    lines["time"] = pd.to_datetime(lines["time"], utc=True)
    return lines.astype(dict.fromkeys(_MEASURES, float) | {"costly": bool})


def labelled_rows(lines: pd.DataFrame, path: Path) -> pd.DataFrame:
    if len(lines) and lines["query"].isna().all():
        raise InputError(f"{path} holds no queries: log them with log_text=True.")
    answered = lines["costly"] & lines["outcome"].isin(["matched", "out_of_scope"])
    rows = lines[(answered | (lines["outcome"] == "corrected")) & lines["query"].notna()]
    rows = rows.sort_values("stage", key=lambda stage: stage == PERSON, kind="stable")
    rows = rows.drop_duplicates("query", keep="last").sort_index()
    return rows[["query", "routes", "stage"]].reset_index(drop=True)


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    torn = []
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            # 0.1.0 wrote the next record straight after a torn one, on the same line.
            for record in filter(bytes.strip, _LINE_START.split(text)):
                try:
                    line = json.loads(record)
                    newer = line["format"] > FORMAT
                except ValueError:
                    torn.append(number)
                    continue
                except (KeyError, TypeError) as error:
                    raise InputError(f"{path}, line {number}: not a logged line.") from error
                if newer:
                    raise InputError(f"{path}, line {number}: needs a newer routing_lib.")
                yield {"costly": line.get("stage") == "llm"} | line  # 0.1.0 did not log `costly`
    if torn:
        message = f"{path}: skipped {len(torn):,} torn record(s), the first on line {torn[0]}."
        warnings.warn(message, stacklevel=4)
