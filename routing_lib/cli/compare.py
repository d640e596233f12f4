"""`routing-lib compare`. The table, the charts and the verdict all come from the same rows."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import cast

import pandas as pd

from routing_lib.cli import verdict
from routing_lib.cli.classify import load
from routing_lib.cli.report import write_report
from routing_lib.cli.training import (
    Trainer,
    announce,
    check_output,
    read_inputs,
    read_labelled,
    some_of,
)
from routing_lib.embeddings import LocalEmbeddings
from routing_lib.errors import InputError
from routing_lib.evaluation import (
    CommonestRouter,
    Comparison,
    ScikitLearnRouter,
    compare,
    cross_validate,
    suspect_labels,
)
from routing_lib.evaluation.splits import held_out_split, is_inferred, split_of
from routing_lib.evaluation.trial import shared_default
from routing_lib.folds import duplicate_key
from routing_lib.hybrid import HybridRouter
from routing_lib.llm import model_is_set_up
from routing_lib.llm.providers import HOW_TO_GO_LIVE
from routing_lib.router import Router
from routing_lib.routes import RouteTable

BASELINES = {"scikit-learn": ScikitLearnRouter, "commonest": CommonestRouter}

_PACKAGE = Path(__file__).parent.parent
_TRAINING_OPTIONS = ["routes", "default", "max_routes", "out_of_scope_share", "unlabelled"]


def run(options: Namespace) -> str | None:
    bundled, notes = options.file is None, []
    if bundled:
        if options.model:
            raise InputError("Give a file of labelled queries to score the saved routers on.")
        options.file, options.routes = _bundled("csv"), options.routes or _bundled("toml")
        notes.append("This is the bundled support set, which is model-written and model-labelled.")
    if options.report:
        check_output(options.report, options)
    changes = None
    if options.model:
        data, table, result = _score_saved(options, notes)
        chosen, advice = options.model[-1], verdict.on_change(result)
        if len(options.model) == 2:
            changes = result.changes(*options.model)
    else:
        data, table, result = _fit_and_score(options, notes)
        kinds = [name for name in result.routers if name not in BASELINES]
        chosen, advice = verdict.recommend(result, kinds, options.max_latency, options.max_cost)
    if is_inferred(data).any():
        notes.append("Inferred labels derive from the scored rows, so scores are a rough guide.")
    print(*notes, "", result, "", *advice, sep="\n", flush=True)
    if changes is not None:
        for number, (query, routes, old, new, change) in changes.iterrows():
            print(f"{data.index.name or 'row'} {number}, {change}: {old} -> {new}", end=" ")
            print(f"(labelled {routes}) {query[:80]!r}")
    elif not bundled and not options.model:
        print(f"Next: {_train_command(chosen, options)}")
    if options.report:
        announce("Checking the labels for the report")
        embeddings = LocalEmbeddings() if options.embeddings else None
        suspects = suspect_labels(data, table, embeddings=embeddings)
        source = Path(options.file).name
        write_report(options.report, source, result, chosen, advice, notes, suspects, changes)
        print(f"Report: {options.report}")
    exact = result.scores["exact"][chosen]
    if options.fail_under is not None and round(exact - options.fail_under, 12) < 0:
        return f"The exact match of {chosen}, {exact:.2%}, is under {options.fail_under:.2%}."
    return None


def _fit_and_score(
    options: Namespace, notes: list[str]
) -> tuple[pd.DataFrame, RouteTable, Comparison]:
    if options.max_cost is not None and model_is_set_up() and not options.prices:
        raise InputError("--max-cost needs the LLM's --prices.")
    data, table = read_inputs(options)
    trainer = Trainer(table, options)
    kinds = list(dict.fromkeys(["keyword", *trainer.stages]))
    if len(trainer.stages) > 1:
        kinds.append("hybrid")

    def fit(rows: pd.DataFrame) -> dict[str, Router]:
        fitted = {}
        if "hybrid" in kinds:
            fitted["hybrid"] = hybrid = trainer.fit("hybrid", rows)
            if not is_inferred(rows).any():  # its TF-IDF stage is then the same router
                fitted["tfidf"] = cast(HybridRouter, hybrid).stages[trainer.stages.index("tfidf")]
        routers = {kind: fitted.get(kind) or trainer.fit(kind, rows) for kind in kinds}
        for name, baseline in BASELINES.items():
            routers[name] = baseline(table).fit(rows["query"], rows["routes"])
        return routers

    notes += trainer.notes(kinds, data)
    if split := held_out_split(data):
        training = data[split_of(data) != split]
        if training.empty:
            raise InputError(f"{options.file} has no training rows.")
        result = compare(fit(training), data, split=split)
        notes.append(f"Its split column gives {len(training):,} rows to fit on.")
        trained = set(training["query"].map(duplicate_key))
        if seen := result.rows["query"].map(duplicate_key).isin(trained).sum():
            notes.append(f"{seen:,} {split} rows repeat a training row, which flatters the scores.")
    else:
        result = cross_validate(fit, data)
        notes.append(
            f"Cross-validation: each scored row was routed by routers fitted on four fifths of "
            f"the {len(data):,} rows, without it or its duplicates."
        )
    if untested := set(data["routes"].explode().dropna()) - set(result.rows["routes"].explode()):
        notes.append(f"No scored row has these routes: {some_of(untested)}.")
    notes.append(
        "Two baselines: scikit-learn is a plain TfidfVectorizer with LinearSVC, "
        "and commonest always gives the commonest label."
    )
    if "llm" not in kinds:
        notes.append(f"No LLM is set up, so none was tried. To add one, {HOW_TO_GO_LIVE}.")
    return data, table, result


def _score_saved(
    options: Namespace, notes: list[str]
) -> tuple[pd.DataFrame, RouteTable, Comparison]:
    if len(options.model) > 2 or len(set(options.model)) < len(options.model):
        raise InputError("Give --model once, or twice: the old router's file and the new one's.")
    routers = {path: load(path) for path in options.model}
    routes = {route.name: route for router in routers.values() for route in router.table}
    table = RouteTable(list(routes.values()), shared_default(routers.values()))
    data = read_labelled(options, table)
    notes.append("The scores are too high if a router was trained on the rows that are scored.")
    split = held_out_split(data)
    rows = data if split else data.drop(columns="split", errors="ignore")
    return data, table, compare(routers, rows, split=split)


def _bundled(suffix: str) -> str:
    """The wheel holds the set inside the package; a clone holds it beside the package."""
    folder = _PACKAGE if (_PACKAGE / "datasets").is_dir() else _PACKAGE.parent
    return str(folder / "datasets" / f"support.{suffix}")


def _train_command(kind: str, options: Namespace) -> str:
    words = ["routing-lib", "train", options.file, "-o", "model", "--router", kind]
    for column in options.query_column or []:
        words += ["--query-column", column]
    for name in [*_TRAINING_OPTIONS, "label_column", "encoding"]:
        if (value := getattr(options, name)) not in (None, "utf-8"):
            words += [f"--{name.replace('_', '-')}", str(value)]
    if options.prices:
        words += ["--prices", *map(str, options.prices)]
    if options.embeddings and kind == "hybrid":
        words.append("--embeddings")
    return shlex.join(words)
