"""The questions about one inbox, and the answers that they have had."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, chain
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from routing_lib.checks import check_queries, check_rows
from routing_lib.embeddings.encoder import Embeddings
from routing_lib.errors import InputError, InputTypeError
from routing_lib.folds import duplicate_key, text_hash
from routing_lib.request import request_text
from routing_lib.routes import Route, Routes, as_table
from routing_lib.teaching.guesses import Guesser
from routing_lib.teaching.result import COLUMNS, PERSON, Taught

_TEST_EVERY = 5
# Questions come from a random pool, so that the first one comes soon however large the inbox is.
_POOL_ROWS = 2_000, 10_000
_POOL_CHARACTERS = 2_000_000


class Answer(NamedTuple):
    query: str
    routes: list[str] | None
    """Empty for out of scope, and `None` for a skipped message."""
    split: str
    by: str


class Labeller:
    """`teach` a step at a time, for an interface of your own."""

    def __init__(
        self,
        routes: Routes,
        inbox: Iterable[str],
        *,
        labelled: pd.DataFrame | None = None,
        embeddings: Embeddings | Literal[False] | None = None,
        budget: int = 0,
    ) -> None:
        self.table = as_table(routes)
        self._given = self._earlier_answers(labelled)
        self._answers: list[Answer] = []
        self._waiting: list[str] = []
        if not self.names:
            raise InputError("There are no routes. Give at least their names.")

        given = [request_text(answer.query) for answer in self._given]
        self._requests = _distinct(check_queries(inbox), set(map(duplicate_key, given)))
        if not self._requests and not given:
            raise InputError("The inbox has no messages.")
        shuffled = sorted(self._requests, key=text_hash)
        lengths = accumulate(len(self._requests[query]) for query in shuffled)
        size = np.clip(bisect(list(lengths), _POOL_CHARACTERS), *_POOL_ROWS)
        self._pool = shuffled[: max(size, 4 * budget)]
        self._rest = shuffled[len(self._pool) :]

        seeds = [(text, route.name) for route in self.table for text in _texts_of(route)]
        queries = self._pool + [answer.query for answer in self._given]
        self._place = {query: place for place, query in enumerate(queries)}
        self._seeds = [(place, [name]) for place, (_, name) in enumerate(seeds, len(queries))]
        texts = [*map(self._requests.__getitem__, self._pool), *given, *(text for text, _ in seeds)]
        self._guesser = Guesser(texts, embeddings)
        self._learn()

    @property
    def names(self) -> list[str]:
        """The routes, without the default."""
        return [route.name for route in self.table if route.name != self.table.default]

    @property
    def answers(self) -> list[Answer]:
        return [answer for answer in self._given + self._answers if answer.routes is not None]

    @property
    def unasked(self) -> int:
        """How many more questions there can be."""
        return len(self._pool) - len(self._answers)

    def questions(self) -> list[str]:
        """The unanswered messages of this round, or else a new round. Empty when none is left."""
        self._waiting = self._waiting or self._next_round()
        return list(self._waiting)

    def likeliest(self, query: str) -> list[str]:
        """Every route but the default, best first, for one of the questions."""
        scores = self._guesser.score([self._place[query]])[0]
        return [name for _, name in sorted(zip(-scores, self.names, strict=False))]

    def answer(self, query: str, routes: str | Iterable[str] | None, by: str = PERSON) -> None:
        """Record a name, several, the default or `[]` for out of scope, or `None` to skip."""
        if query not in self._waiting:
            raise InputError("This message is not one of the open questions.")
        if routes is not None:
            _, [routes] = check_rows([query], [routes], self.names, self.table.default)
        self._answers.append(Answer(query, routes, "test" if _is_for_test(query) else "train", by))
        self._waiting.remove(query)

    def undo(self) -> bool:
        """Take back the last answer or skip, if there is one, and ask its question next."""
        if not self._answers:
            return False
        self._waiting.insert(0, self._answers.pop().query)
        return True

    def add_route(self, name: str) -> None:
        self.table = replace(self.table, routes=[*self.table, Route(name)])
        self._seeds.append((self._guesser.add(_texts_of(Route(name))[0]), [name]))
        self._learn()

    def asked_rows(self) -> pd.DataFrame:
        return self._rows(self.answers, "asked")

    def all_rows(self) -> pd.DataFrame:
        """The answers, then an inferred label for each other message in the inbox's order."""
        self._learn()
        answered = {answer.query for answer in self.answers}
        pool = [query for query in self._pool if query not in answered]
        blocks = chain(
            [self._guesser.score([self._place[query] for query in pool])],
            self._guesser.score_further([self._requests[query] for query in self._rest]),
        )
        most = max((len(answer.routes or []) for answer in self.answers), default=1)
        names, guessed = self.names, {}
        for query, scores in zip(pool + self._rest, chain.from_iterable(blocks), strict=True):
            best, *others = np.argsort(-scores)[: max(most, 1)]
            columns = [best, *(column for column in others if scores[column] > 0.5)]
            guessed[query] = [] if len(names) in columns else [names[c] for c in columns]
        inferred = [Answer(q, guessed[q], "train", "") for q in self._requests if q in guessed]
        return pd.concat([self.asked_rows(), self._rows(inferred, "inferred")], ignore_index=True)

    def result(self) -> Taught:
        return Taught.from_rows(self.table, self.all_rows())

    def _next_round(self) -> list[str]:
        self._learn()
        seen = {answer.query for answer in self._answers}
        unseen = [query for query in self._pool if query not in seen]
        size = int(np.clip(len(self.answers) // 10, 10, 100))
        random = [query for query in unseen if _is_for_test(query)]
        places = [self._place[query] for query in unseen if not _is_for_test(query)]
        chosen = self._guesser.most_telling(places, size - size // _TEST_EVERY)
        questions = [self._pool[place] for place in chosen]
        for turn, query in enumerate(random[: size - len(chosen)], 1):
            questions.insert(turn * _TEST_EVERY - 1, query)
        return questions

    def _learn(self) -> None:
        taught = [(self._place[a.query], a.routes) for a in self.answers if a.split != "test"]
        places, labels = zip(*self._seeds, *taught, strict=True)
        column = {name: place for place, name in enumerate(self.names)}
        columns = [[column.get(name, -1) for name in routes] or [-1] for routes in labels]
        self._guesser.fit(list(places), columns, len(column) + 1)

    def _earlier_answers(self, labelled: pd.DataFrame | None) -> list[Answer]:
        if labelled is None:
            return []
        if not {"query", "routes"} <= set(getattr(labelled, "columns", ())):
            raise InputTypeError("labelled must be a DataFrame with the columns query and routes.")
        rows = labelled.reindex(columns=COLUMNS)
        rows = rows[rows["source"] != "inferred"]
        known = self.names or None
        queries, labels = check_rows(rows["query"], rows["routes"], known, self.table.default)
        if not known:
            found = map(Route, sorted({name for routes in labels for name in routes}))
            self.table = replace(self.table, routes=[*found, *self.table])
        splits = ["test" if split == "test" else "train" for split in rows["split"]]
        sources = [by if isinstance(by, str) and by else PERSON for by in rows["answered_by"]]
        return list(map(Answer, queries, labels, splits, sources))

    def _rows(self, answers: list[Answer], source: str) -> pd.DataFrame:
        outside = [self.table.default] if self.table.default else []
        rows = [(a.query, list(a.routes or outside), source, a.split, a.by) for a in answers]
        return pd.DataFrame(rows, columns=COLUMNS)


def _distinct(inbox: list[str], seen: set[str]) -> dict[str, str]:
    """The request in each message that has one, leaving out copies."""
    requests = {}
    for query in dict.fromkeys(inbox):
        request = request_text(query)
        if request.strip() and (key := duplicate_key(request)) not in seen:
            seen.add(key)
            requests[query] = request
    return requests


def _is_for_test(query: str) -> bool:
    """A fifth of all messages is never chosen for being hard, so it stays a fair sample."""
    return int.from_bytes(text_hash(query)[-4:]) % _TEST_EVERY == 0


def _texts_of(route: Route) -> list[str]:
    about = [route.name.replace("_", " "), route.description, ", ".join(route.keywords)]
    return [". ".join(filter(None, about)), *route.examples]
