"""Which of a file's columns hold the queries and the labels."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from routing_lib.errors import InputError
from routing_lib.text import fold

Names = str | Sequence[str] | None

# In groups: a name from an earlier group wins, and two from one group are ambiguous.
_BODIES = [
    "query queries",
    "text message utterance messages utterances",
    "body question sentence content prompt input request",
    "description ticketdescription",
]
_SUBJECTS = ["subject ticketsubject", "shortdescription", "title", "summary"]
_LABELS = [
    "routes route",
    "labeltext labelname",  # beside a numeric "label"
    "assignmentgroup component/s components",  # ServiceNow and Jira, beside a category or labels
    "label intent category labels intents categories",
    "class topic department team queue",
    "group groupname ticketgroup area component",
]
_LIKE_A_LABEL = re.compile("label|intent|categor|class|topic|team|queue|group|type|product")
_LETTERS = re.compile(r"[^\W\d]{2}")
_GAP = re.compile(r"[\s_-]+")
_GAP_BESIDE_A_LETTER = re.compile(r"(?<=\D)_(?=.)|(?<=.)_(?=\D)")


def name_key(name: str) -> str:
    """Equal for "Tech support" and "tech_support", but not for "-1" and "1", or "1-2" and "12"."""
    words = _GAP.sub("_", fold(name).strip("\u200b\ufeff").strip().rstrip(".:"))
    return _GAP_BESIDE_A_LETTER.sub("", words)


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, and whether labels are needed at all."""

    query: Names = None
    label: str | None = None
    labelled: bool = False

    def queries_in(self, header: Collection[str]) -> list[str]:
        """The columns that make up a query, or none if one is missing or ambiguous."""
        if self.query:
            names = [self.query] if isinstance(self.query, str) else self.query
            found = [_named(header, name) for name in names]
        else:
            found = [cells for groups in (_SUBJECTS, _BODIES) if (cells := _usual(header, groups))]
        return [cells[0] for cells in found] if all(len(cells) == 1 for cells in found) else []

    def labels_in(self, header: Collection[str]) -> list[str]:
        return _named(header, self.label) if self.label else _usual(header, _LABELS)

    def count_in(self, header: Collection[str]) -> int:
        return bool(self.queries_in(header)) + bool(self.labels_in(header))

    def find(
        self, header: Sequence[str], sample: Sequence[Mapping[str, Any]], where: str
    ) -> tuple[list[str], str | None]:
        """The query's columns and the label's. The `sample` of rows serves only to give advice."""
        queries = self.queries_in(header)
        labels = list(dict.fromkeys(self.labels_in(header))) if self.labelled else []
        if queries and len(labels) == self.labelled:
            return queries, labels[0] if labels else None
        if queries and labels:
            problem = f"The label column could be any of {labels}."
        else:
            role, given = ("label", self.label) if queries else ("query", self.query)
            wanted = f"one column named {given!r}" if given else f"the {role} column"
            shown = [cell[:40] for cell in header if cell][:60]
            problem = f"Could not find {wanted} among {shown}."
        values = {
            name: [str(row[name]) for row in sample if row.get(name)] for name in header if name
        }
        if any(name in cells for name, cells in values.items()):
            raise InputError(
                f"{where}: This file has no header row. "
                "Add a first row that names its columns, such as: query,routes"
            )
        flags = _likeliest_flags(values, queries, labels if self.labelled else None)
        raise InputError(
            f"{where}: {problem} If these are not the names of columns, add a header row. "
            f"Otherwise name them (query_column= and label_column= in Python), likely: {flags}"
        )


def _named(header: Collection[str], name: str) -> list[str]:
    exact = [cell for cell in header if cell == name]
    return exact or [cell for cell in header if name_key(cell) == name_key(name)]


def _usual(header: Collection[str], groups: list[str]) -> list[str]:
    keys = [name_key(cell) for cell in header]
    for names in map(str.split, groups):
        if found := [cell for cell, key in zip(header, keys, strict=True) if key in names]:
            return found
    return []


def _likeliest_flags(
    values: dict[str, list[str]], queries: list[str], labels: list[str] | None
) -> str:
    """The query's column has the most distinct text, and the label's has words that repeat."""

    def text(name: str) -> int:
        return sum(len(_LETTERS.findall(cell)) for cell in set(values[name]))

    def like_a_label(name: str) -> tuple[bool, ...]:
        repeats = 1 < len(set(values[name])) <= len(values[name]) / 2
        return text(name) > 0, bool(_LIKE_A_LABEL.search(name_key(name))), repeats

    body = max(values, key=text, default="NAME")
    queries = queries or list(dict.fromkeys([*_usual(values, _SUBJECTS), body]))
    flags = [word for name in queries for word in ("--query-column", name)]
    if labels is not None:
        others = labels or [name for name in values if name not in queries]
        flags += ["--label-column", max(others, key=like_a_label, default="NAME")]
    return shlex.join(flags)


def unique_names(header: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """Name blank and repeated columns much as pandas does, so that none is lost."""
    names, used = [], set(taken)
    for place, cell in enumerate(header):
        name = cell or f"Unnamed: {place}"
        while name in used:
            name += f".{place}"
        names.append(name)
        used.add(name)
    return names
