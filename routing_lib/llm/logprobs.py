"""Confidence and scores from the log-probabilities of a reply's tokens."""

import re
from math import exp
from typing import Any

from routing_lib.llm.replies import ROUTES_KEY

_START_OF_A_LIST = re.compile(r'\[("[^"]*",)*("[^"]*("(\].*)?)?)?')
_NAME = re.compile(r'"([^"]*"?)')


def weigh(
    tokens: list[dict[str, Any]], allowed: list[str]
) -> tuple[float | None, dict[str, float]]:
    """The probability that the model gave to its whole list, and to each name being in it.

    Servers report probabilities from before the schema is applied, so at each token they are
    shared out again among the alternatives that could lead to an allowed answer.
    """
    text = "".join(token["token"] for token in tokens)
    start = max((key.end() for key in ROUTES_KEY.finditer(text)), default=len(text))
    spellings = {name: _squeeze(name) + '"' for name in allowed}
    answer = _squeeze(text[start:])
    final = _shares(answer, spellings)
    if not final:
        return None, {}
    endings = []  # each way in which the list could have gone, with its probability
    reach, end = 1.0, 0
    for token in tokens:
        begin, end = end, end + len(token["token"])
        if len(_squeeze(text[start:end])) < 2 or '"]' in _squeeze(text[start:begin]):
            continue
        agreeing, rivals = exp(token["logprob"]), []
        for other in token.get("top_logprobs") or []:
            if other["token"] == token["token"] or not other["token"].strip():
                continue
            listed = _squeeze((text[:begin] + other["token"])[start:])
            if answer.startswith(listed):
                agreeing += exp(other["logprob"])
            elif shares := _shares(listed, spellings):
                rivals.append((exp(other["logprob"]), shares))
        # With no alternatives reported, the token's own probability is all there is.
        total = agreeing + sum(chance for chance, _ in rivals) if token.get("top_logprobs") else 1
        if not total > 0:
            return None, {}
        endings += [(reach * chance / total, shares) for chance, shares in rivals]
        reach *= agreeing / total
    scores = dict.fromkeys(allowed, 0.0)
    for chance, shares in [*endings, (reach, final)]:
        for name, share in shares.items():
            scores[name] = min(scores[name] + chance * share, 1.0)
    return min(reach, 1.0), scores


def _shares(listed: str, spellings: dict[str, str]) -> dict[str, float]:
    """The names in the start of a list, or none if it cannot become an allowed answer.

    The names that an unfinished one could become have equal shares.
    """
    if not _START_OF_A_LIST.fullmatch(listed):
        return {}
    shares: dict[str, float] = {}
    for begun in filter(None, _NAME.findall(listed.partition('"]')[0] + '"' * ('"]' in listed))):
        names = [name for name, spelling in spellings.items() if spelling.startswith(begun)]
        if not names:
            return {}
        shares = dict.fromkeys(names, 1 / len(names)) | shares
    return shares


def _squeeze(text: str) -> str:
    return "".join(text.split())
