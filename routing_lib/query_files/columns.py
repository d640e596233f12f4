"""Which row is the header, and which of its columns hold the queries and the labels."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from routing_lib.errors import InputError
from routing_lib.text import fold

# In groups: a name from an earlier group wins, and two from one group are ambiguous.
_USUAL_NAMES = {
    "query": [
        "query queries",
        "text message utterance messages utterances",
        "body question sentence content prompt input request",
        "description",
    ],
    "label": [
        "routes route",
        "labeltext labelname",  # beside a numeric "label"
        "label intent category labels intents categories",
        "class topic department team queue",
    ],
}
_GAP = re.compile(r"[\s_-]+")
_GAP_BESIDE_A_LETTER = re.compile(r"(?<=\D)_(?=.)|(?<=.)_(?=\D)")


def name_key(name: str) -> str:
    """Equal for "Tech support" and "tech_support", but not for "-1" and "1", or "1-2" and "12"."""
    words = _GAP.sub("_", fold(name).strip("\u200b\ufeff").strip().rstrip(".:"))
    return _GAP_BESIDE_A_LETTER.sub("", words)


@dataclass(frozen=True)
class Column:
    """A column that is needed: its role ("query" or "label"), and its name if one was given."""

    role: str
    name: str | None = None

    def matches(self, header: Collection[str]) -> list[str]:
        if self.name is not None and self.name in header:
            return [cell for cell in header if cell == self.name]
        groups = _USUAL_NAMES[self.role] if self.name is None else [name_key(self.name)]
        keys = [name_key(cell) for cell in header]
        for names in map(str.split, groups):
            if found := [cell for cell, key in zip(header, keys, strict=True) if key in names]:
                return found
        return []

    def find(self, header: Collection[str], where: str) -> str:
        found = self.matches(header)
        if len(found) == 1:
            return found[0]
        option = f"{self.role}_column= (--{self.role}-column)"
        if len(set(found)) == 1:
            raise InputError(f"{where}: {len(found)} columns are named {found[0]!r}. Rename one.")
        if found:
            raise InputError(
                f"{where}: The {self.role} column could be any of {found}. Name it with {option}."
            )
        wanted = f"{self.role} column" if self.name is None else f"column {self.name!r}"
        shown = [cell[:40] for cell in header if cell][:20]
        raise InputError(
            f"{where}: There is no {wanted} among {shown}. "
            f"The file needs a header row; name its {self.role} column with {option}."
        )


def header_rank(cells: Sequence[str], columns: Sequence[Column]) -> tuple[int, bool]:
    """Highest for the likeliest header. A title such as "Messages" has one cell only."""
    return sum(bool(column.matches(cells)) for column in columns), sum(map(bool, cells)) > 1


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
