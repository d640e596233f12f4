"""`routing-lib compare`."""

import shlex
from argparse import Namespace
from pathlib import Path

import pandas as pd

from routing_lib.cli.report import write_report
from routing_lib.cli.training import (
    announce,
    check_output,
    fit_routers,
    read_inputs,
    single_kinds,
    some_of,
)
from routing_lib.errors import InputError
from routing_lib.evaluation import Comparison, add_split, compare, format_seconds, suspect_labels
from routing_lib.evaluation.display import format_cost
from routing_lib.folds import duplicate_key
from routing_lib.llm import model_is_set_up
from routing_lib.llm.providers import HOW_TO_GO_LIVE

_PACKAGE = Path(__file__).parent.parent


def run(options: Namespace) -> str | None:
    bundled, notes = options.file is None, []
    if bundled:
        options.file, options.routes = _bundled("csv"), options.routes or _bundled("toml")
        notes.append("This is the bundled support set, which is model-written and model-labelled.")
    if options.report:
        check_output(options.report, options)
    if options.max_cost is not None and model_is_set_up() and not options.prices:
        raise InputError("--max-cost needs the LLM's --prices.")
    given, table = read_inputs(options)
    data = add_split(given)
    notes += _split_notes(given, data, options.file)
    kinds = [*single_kinds(), "hybrid"]
    routers, fit_notes = fit_routers(kinds, table, data[data["split"] == "train"], options)
    notes += fit_notes
    if "llm" not in routers:
        notes.append(f"No LLM is set up, so none was tried. To add one, {HOW_TO_GO_LIVE}.")
    result = compare(routers, data)
    print(*notes, "", result, sep="\n", flush=True)

    winner = result.winner(
        max_median_seconds=options.max_latency, max_cost_per_1000=options.max_cost
    )
    advice = _advice(result, winner, options)
    print("", *advice, sep="\n")
    if not bundled:
        print(f"Next: {_train_command(winner, options)}")
    if options.report:
        announce("Checking the labels for the report")
        suspects = suspect_labels(data, table)
        write_report(
            options.report, Path(options.file).name, result, winner, advice, notes, suspects
        )
        print(f"Report: {options.report}")
    exact = result.scores["exact"][winner]
    if options.fail_under is not None and round(exact - options.fail_under, 12) < 0:
        return f"The exact match of {winner}, {exact:.2%}, is under {options.fail_under:.2%}."
    return None


def _bundled(suffix: str) -> str:
    """The wheel holds the set inside the package; a clone holds it beside the package."""
    folder = _PACKAGE if (_PACKAGE / "datasets").is_dir() else _PACKAGE.parent
    return str(folder / "datasets" / f"support.{suffix}")


def _split_notes(given: pd.DataFrame, data: pd.DataFrame, file: str) -> list[str]:
    rows = {name: data[data["split"] == name] for name in ("train", "validation", "test")}
    sizes = ", ".join(f"{len(part):,} {name}" for name, part in rows.items())
    if any(part.empty for part in rows.values()):
        raise InputError(f"{file} has too few distinct queries for a comparison ({sizes}).")
    source = "the split column" if "split" in given else "a stratified split, duplicates together"
    notes = [f"Rows: {sizes}, by {source}."]
    trained = set(rows["train"]["query"].map(duplicate_key))
    if seen := rows["test"]["query"].map(duplicate_key).isin(trained).sum():
        notes.append(f"{seen:,} test rows repeat a training row, which flatters the scores.")
    if untested := set(data["routes"].explode().dropna()) - set(rows["test"]["routes"].explode()):
        notes.append(f"No test row has these routes: {some_of(untested)}.")
    return notes


def _advice(result: Comparison, winner: str, options: Namespace) -> list[str]:
    held_out = result.validation
    exact = held_out.scores["exact"]
    budget = f"a median latency of {format_seconds(options.max_latency)}"
    if options.max_cost is not None:
        budget += f" and {format_cost(options.max_cost)} per 1,000 queries"
    lines = [
        f"Recommendation: {winner}",
        f"It has the best exact match on {len(held_out.rows):,} validation rows "
        f"({exact[winner]:.1%}) within {budget}.",
    ]
    rival = str(exact.drop(winner).idxmax())
    if exact[rival] > exact[winner]:
        lines.append(f"{rival} scores higher there ({exact[rival]:.1%}), but is over that budget.")
    elif not held_out.paired_test(winner, rival).significant:
        lines.append(f"{rival} ({exact[rival]:.1%}) is within chance of it.")
    return lines


def _train_command(winner: str, options: Namespace) -> str:
    words = ["routing-lib", "train", options.file, "-o", "model", "--router", winner]
    for column in options.query_column or []:
        words += ["--query-column", column]
    for name in ("routes", "default", "label_column", "encoding"):
        if (value := getattr(options, name)) not in (None, "utf-8"):
            words += [f"--{name.replace('_', '-')}", value]
    return shlex.join(words)
