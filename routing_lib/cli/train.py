"""`routing-lib train`."""

from argparse import Namespace

from routing_lib.cli.training import Trainer, check_output, read_inputs
from routing_lib.errors import InputError
from routing_lib.evaluation.splits import is_inferred, split_of
from routing_lib.scored import ScoredRouter


def run(options: Namespace) -> None:
    if options.file is None and not options.routes:
        raise InputError("Give a file of labelled queries, a route table as --routes, or both.")
    check_output(options.output, options)
    data, table = read_inputs(options)
    rows = data[split_of(data) != "test"]
    if options.file and rows.empty:
        raise InputError(f"{options.file} has no training rows.")
    trainer = Trainer(table, options)
    if options.embeddings and options.router not in ("embedding", "hybrid"):
        raise InputError("--embeddings adds a stage to a hybrid. Use it with --router hybrid.")
    router = trainer.fit(options.router, rows)
    if options.router == "keyword" and not any(r.keywords or r.patterns for r in router.table):
        raise InputError("No word tells the routes apart. Give keywords of your own with --routes.")
    tested = data[~data.index.isin(rows.index) & ~is_inferred(data)]
    if is_inferred(rows).any() and len(tested) and isinstance(router, ScoredRouter):
        router.limit_confidence(tested["query"], tested["routes"])
    router.save(options.output)
    notes = trainer.notes([options.router], rows)
    if len(rows) < len(data):
        notes.append(f"The {len(data) - len(rows):,} rows marked as test were left out.")
    for stage in getattr(router, "stages", [router]):
        notes += [said for said in [getattr(stage, "assumptions", "")] if said not in ("", *notes)]
    source = f"{len(rows):,} rows" if options.file else "the route table alone"
    print(
        f"Saved the {options.router} router to {options.output}: "
        f"{len(router.specialists):,} routes, from {source}.",
        *notes,
        *filter(None, [getattr(router, "report", None)]),
        sep="\n",
    )
