"""`routing-lib train`."""

from argparse import Namespace

from routing_lib.cli.training import check_output, fit_routers, read_inputs
from routing_lib.evaluation.splits import split_of


def run(options: Namespace) -> None:
    check_output(options.output, options)
    data, table = read_inputs(options)
    rows = data[split_of(data) != "test"] if "split" in data else data
    routers, notes = fit_routers([options.router], table, rows, options)
    router = routers[options.router]
    router.save(options.output)
    if len(rows) < len(data):
        notes.append(f"The {len(data) - len(rows):,} rows marked as test were left out.")
    print(
        f"Saved a {options.router} router to {options.output}: {len(router.specialists):,} routes, "
        f"from {len(rows):,} rows.",
        *notes,
        sep="\n",
    )
