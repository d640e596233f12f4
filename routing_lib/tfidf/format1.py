"""A TF-IDF router saved in format 1 holds its weights by position. This gives them names."""

from collections.abc import Mapping
from typing import Any

from routing_lib.scored.cuts import SIDE_FEATURES
from routing_lib.scored.path import SEARCH_AT
from routing_lib.scored.prior import prior_models

_TEXT = [
    *("bias", "top", "second", "out_of_scope", "top_total", "second_total", "new_words"),
    *("new_pairs", "familiar", "like_out_of_scope", "from_other_routes", "brevity"),
]
_NAMES = {
    "in_scope": ("in_scope", _TEXT),
    "worth_a_look": ("several", _TEXT),
    "two_requests": (
        "two_requests",
        ["bias", "mark", "top", "lesser", "gain", "length", *SIDE_FEATURES],
    ),
    "facet": ("label", ["bias", "top", "brevity", "own", "own_total", "familiar"]),
    "mistaken": ("mistaken", [*_TEXT, "cut_doubt", "label_doubt", "scope_doubt"]),
}
_CHARACTERS_A_WORD = 5.5


def upgraded(state: Mapping[str, Any]) -> dict[str, Any]:
    saved = {
        model: dict(zip(names, state["judge"][key], strict=True))
        for key, (model, names) in _NAMES.items()
        if state["judge"][key]
    }
    saved["several"]["bias"] += SEARCH_AT  # its threshold was folded in
    share, terms = state["out_of_scope_share"], state["lexicon"]
    return {
        "routes_from_labels": state["routes_from_labels"],
        "models": prior_models() | saved,
        "several_by": "labels" if "label" in saved else "cuts",
        "longest": round(_CHARACTERS_A_WORD * state["usual_length"]),
        "assumptions": f"{share:.0%} of traffic is expected to be out of scope.",
        "out_of_scope_share": share,
        "expected_share": share,
        "max_routes": None,
        "terms": terms | {"rows": terms["rows"][:, :-2]},  # two columns only helped to place cuts
    }
