"""`routing-lib label`."""

import csv
import io
import json
import shlex
import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd
import regex

from routing_lib.archive import replacing
from routing_lib.cli.training import announce, check_output
from routing_lib.errors import InputError
from routing_lib.llm import LLMRouter, chat_model
from routing_lib.query_files import read_queries, stream_queries
from routing_lib.request import request_text
from routing_lib.route_files import read_routes
from routing_lib.routes import Route, RouteTable
from routing_lib.teaching import Labeller
from routing_lib.teaching.asking import BUDGET, ask_router
from routing_lib.teaching.result import COLUMNS
from routing_lib.text import as_cell, fold

_KEYS = "o out of scope · s skip · u undo · n NAME new route · m more · q finish"
_SHOWN_ROUTES, _SHOWN_LINES = 9, 10
# These could move the cursor, retitle the window or reverse the text.
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}]")


def run(options: Namespace) -> None:
    output = options.output
    check_output(output, options)
    model = chat_model() if options.llm else None
    table = read_routes(options.routes)
    earlier = _earlier_answers(output, table)
    added = {name for names in earlier["routes"] for name in names}
    added -= {table.default, *(route.name for route in table)}
    table = replace(table, routes=[*table, *map(Route, sorted(added))])
    chunks = stream_queries(
        options.file, query_column=options.query_column, encoding=options.encoding
    )
    inbox = [query for chunk in chunks for query in chunk]
    budget = BUDGET if options.budget is None and options.llm else options.budget
    announce(f"Reading {len(inbox):,} messages")
    labeller = Labeller(table, inbox, labelled=earlier, budget=budget or 0)
    if len(earlier):
        print(f"Resuming after {len(earlier):,} answers.")

    def save() -> None:
        _write(output, labeller.asked_rows())

    try:
        if model is None:
            _ask_person(labeller, sys.maxsize if budget is None else budget, save)
        else:
            calls = min(max(budget - len(earlier), 0), labeller.unasked)
            print(f"The model will be asked about {calls:,} messages, one call each.", flush=True)
            if calls and sys.stdin.isatty() and fold(_read("Go on? [Y/n] "))[:1] not in ("", "y"):
                return
            ask_router(labeller, LLMRouter(table, model), calls, on_answer=save)
        announce("Labelling the other messages, and testing a router on the answers")
        if not labeller.answers:
            print("There are no answers, so nothing was inferred.")
            return
        taught = labeller.result()
    except KeyboardInterrupt:
        print(f"\n{len(labeller.answers):,} answers are saved. The same command resumes.")
        raise
    _write(output, taught.rows)
    print(f"Wrote {output}: {taught!r}")
    if new := set(labeller.names) - {route.name for route in read_routes(options.routes)}:
        print(f"Add these routes to {options.routes}: {_plain(', '.join(sorted(new)))}.")
    next_step = ["train", str(output), "--routes", options.routes, "-o", "router.zip"]
    print("Next: routing-lib", shlex.join(next_step))


def _ask_person(labeller: Labeller, budget: int, save: Callable[[], None]) -> None:
    print("Type a route's number or name, or several numbers, and press Enter.")
    whole = False
    while len(labeller.answers) < budget and (questions := labeller.questions()):
        query = questions[0]
        names = labeller.likeliest(query)
        _show(labeller, query, names, whole)
        typed, whole = _read("> "), False
        key, _, rest = typed.partition(" ")
        if typed == "q":
            return
        if typed == "m":
            whole = True
        elif typed == "u":
            print("Undone." if labeller.undo() else "There is nothing to undo.")
        elif typed in ("o", "s"):
            labeller.answer(query, [] if typed == "o" else None)
        elif key == "n" and (name := " ".join(_plain(rest).split())):
            known = {fold(old): old for old in [*names, labeller.table.default] if old}
            if fold(name) not in known:
                labeller.add_route(name)
            labeller.answer(query, known.get(fold(name), name))
        elif chosen := _routes_typed(typed, names):
            labeller.answer(query, chosen)
            print("=", _plain(", ".join(chosen)))
        else:
            print("That is not one route's number or name. m lists them all.")
        if labeller.answers or typed == "u":
            save()


def _routes_typed(typed: str, names: list[str]) -> list[str]:
    """The routes with these numbers, or the one that is named, or the only one that starts so."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    numbers = typed.replace(",", " ").split()
    if all(number in numbered for number in numbers):
        return [numbered[number] for number in numbers]
    named = [name for name in names if fold(name) == fold(typed)]
    if not named and len(typed) > 1:
        named = [name for name in names if fold(name).startswith(fold(typed))]
    return named if len(named) == 1 else []


def _show(labeller: Labeller, query: str, names: list[str], whole: bool) -> None:
    width = max(shutil.get_terminal_size().columns - 4, 20)
    paragraphs = (query if whole else request_text(query)).splitlines()
    lines = [line for text in paragraphs for line in textwrap.wrap(_plain(text), width)]
    if not whole and len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES - 3 : -2] = ["[…]"]
    print(f"\nMessage {len(labeller.answers) + 1}", *(f"│ {line}" for line in lines), sep="\n")
    about = {route.name: route.description for route in labeller.table}
    for number, name in enumerate(names if whole else names[:_SHOWN_ROUTES], 1):
        print(_plain(f"{number:>3} {name}  {about[name]}")[:width].rstrip())
    print(_KEYS)


def _plain(text: str) -> str:
    return _CONTROL.sub(" ", text)


def _read(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return "q"


def _earlier_answers(output: Path, table: RouteTable) -> pd.DataFrame:
    lines = output.read_bytes().splitlines() if output.exists() else []
    if len(lines) == 0 or lines == _csv(pd.DataFrame(columns=COLUMNS)).splitlines():
        return pd.DataFrame(columns=COLUMNS)
    rows = read_queries(output, routes=table)
    if list(rows.columns) != COLUMNS:
        raise InputError(
            f"{output} exists, and its columns are not {', '.join(COLUMNS)}. Choose another name."
        )
    return rows[rows["source"] != "inferred"]


def _write(output: Path, rows: pd.DataFrame) -> None:
    with replacing(output) as file:
        file.write(_csv(rows))


def _csv(rows: pd.DataFrame) -> bytes:
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerow(COLUMNS)
    for query, names, *others in rows.itertuples(index=False):
        plain = names and all(regex.fullmatch(r"\w[\w /&.-]*", name) for name in names)
        routes = "|".join(names) if plain else json.dumps(names, ensure_ascii=False)
        table.writerow([as_cell(query), routes, *map(as_cell, others)])
    return text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the byte order mark
