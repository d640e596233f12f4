"""The router that needs no training and no model."""

from collections.abc import Iterable
from types import EllipsisType
from typing import Any, Self

import regex

from routing_lib.checks import Context
from routing_lib.decision import Decision
from routing_lib.errors import InputError, InputTypeError
from routing_lib.keywords.phrases import PhraseFinder, tokenize
from routing_lib.keywords.rules import Rule
from routing_lib.request import request_text
from routing_lib.router import Router
from routing_lib.routes import Routes, RouteTable
from routing_lib.text import fold

PATTERN_SECONDS = 0.25
"""How long a regular expression may search one query."""


class KeywordRouter(Router):
    """Returns every route whose `keywords` or `patterns` occur in the query's `request_text`.

    The route with the most hits is first; a tie goes to the one mentioned first. `rules` are tried
    before any of that, in order, and the first that applies decides alone.
    """

    def __init__(
        self,
        routes: Routes,
        *,
        rules: Iterable[Rule] = (),
        default: str | EllipsisType | None = ...,
    ) -> None:
        super().__init__(routes, default=default)
        self.rules = tuple(rules)
        for rule in self.rules:
            if not isinstance(rule, Rule):
                raise InputTypeError(f"Each rule must be a Rule(route, when), not {rule!r}.")
            if rule.route not in self.specialists and rule.route != self.default:
                raise InputError(f"A rule chooses {rule.route!r}, which is not a route.")
        specialists = self.specialists.values()
        self._keywords = _distinct((r.name, word) for r in specialists for word in r.keywords)
        self._finder = PhraseFinder(keyword for _, keyword in self._keywords)
        self._patterns = [(r.name, _compile(r.name, p)) for r in specialists for p in r.patterns]

    def choose(self, query: str, context: Context) -> Decision:
        for rule in self.rules:
            if rule.applies(context):
                route = rule.route
                return Decision(
                    [route], scores={route: 1.0}, stage="rule", evidence={route: [rule.name]}
                )
        hits = [self._keywords[number] for number in self._finder.find(request_text(query))]
        linked = request_text(query, keep_links=True) if self._patterns else ""
        error = None
        for route, pattern in self._patterns:
            try:
                if found := _search(pattern, linked):
                    hits.append((route, found[0]))
            except TimeoutError:
                error = f"The pattern {pattern.pattern!r} of route {route!r} took too long."
                break
        evidence: dict[str, list[str]] = {}
        for route, words in hits:
            evidence.setdefault(route, []).append(words)
        scores = {route: len(words) / len(hits) for route, words in evidence.items()}
        return Decision(
            sorted(scores, key=scores.__getitem__, reverse=True),
            "failed" if error else "matched",
            scores=scores,
            evidence=evidence,
            error=error,
        )

    def to_state(self) -> dict[str, Any]:
        functions: dict[str, object] = {}
        for rule in self.rules:
            if callable(rule.when) and functions.setdefault(rule.name, rule.when) != rule.when:
                raise InputError(
                    f"Two rules with different functions are named {rule.name!r}, so loading "
                    "could not tell them apart. Give each its own name=."
                )
        return {"rules": [rule.to_state() for rule in self.rules]}

    @classmethod
    def from_state(cls, table: RouteTable, state: Any, predicates: Any, **_: Any) -> Self:
        rules = [Rule.from_state(rule, predicates or {}) for rule in state["rules"]]
        return cls(table, rules=rules)


def _distinct(keywords: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Keep one of "Log in" and "log-in", or a route would score twice for one phrase."""
    kept: dict[tuple[str, ...], tuple[str, str]] = {}
    for route, keyword in keywords:
        if not (tokens := tokenize(keyword)):
            raise InputError(f"The keyword {keyword!r} of route {route!r} has nothing to match.")
        kept.setdefault((route, *tokens), (route, keyword))
    return list(kept.values())


def _compile(route: str, pattern: str) -> regex.Pattern[str]:
    what = f"The pattern {pattern!r} of route {route!r}"
    if "\b" in pattern:
        raise InputError(rf"""{what} holds a backspace. Write r"\b" in Python and '\b' in TOML.""")
    try:
        compiled = regex.compile(pattern, regex.IGNORECASE)
    except regex.error as error:
        raise InputError(f"{what} is not a regular expression: {error}.") from error
    if compiled.search(""):
        raise InputError(f"{what} matches even an empty text.")
    return compiled


def _search(pattern: regex.Pattern[str], query: str) -> regex.Match[str] | None:
    # A concurrent search lets other threads run, and their time would count against the limit.
    found = pattern.search(query, concurrent=False, timeout=PATTERN_SECONDS)
    if found or query.isascii():
        return found
    return pattern.search(fold(query), concurrent=False, timeout=PATTERN_SECONDS)
