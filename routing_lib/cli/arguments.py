"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import NoReturn

from routing_lib.errors import InputError

ROUTERS = ("keyword", "tfidf", "embedding", "llm", "hybrid")
_FILE = "labelled queries: CSV, TSV, Excel, JSON or Rasa's nlu.yml"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(argv: list[str]) -> Namespace:
    parser = _Parser(prog="routing-lib", description="Choose, train and run a query router.")
    commands = parser.add_subparsers(required=True)
    for name, purpose, add_options in [
        ("label", "label an inbox by answering about a few of its messages", _label),
        ("compare", "score each kind of router on labelled queries, and recommend one", _compare),
        ("train", "fit a router and save it", _train),
        ("classify", "route a query, a file or standard input with a saved router", _classify),
    ]:
        command = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        command.set_defaults(command=name)
        add_options(command)
    if argv and argv[0] in commands.choices and "--" not in argv:
        # parse_args would lose the query of `classify model --json QUERY`.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _label(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", help="unlabelled messages: a table, or text with a message on each line")
    add("--routes", required=True, metavar="TOML", help="a route table; names are enough")
    add("-o", "--output", type=Path, required=True, metavar="CSV", help="to write, or to resume")
    add("--llm", action="store_true", help="let the LLM answer")
    add("--budget", type=int, metavar="N", help="stop at this many answers (with --llm: 200)")
    _reading_options(command)


def _compare(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", nargs="?", help=f"{_FILE} (default: the bundled support set)")
    add(
        "--model",
        action="append",
        metavar="MODEL",
        help="score this saved router and fit none; give the old one, then the new one",
    )
    add("--report", type=Path, metavar="HTML", help="also write a self-contained report")
    add(
        "--fail-under",
        type=_share,
        metavar="SCORE",
        help="exit with 1 if the recommended router's exact match is below this: 0.9 or 90%%",
    )
    add(
        "--max-latency",
        type=_amount,
        default=0.1,
        metavar="SECONDS",
        help="the budget for a query's median latency (default: %(default)s)",
    )
    add("--max-cost", type=_amount, metavar="DOLLARS", help="the budget for 1,000 queries")
    _training_options(command)


def _train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", nargs="?", help=f"{_FILE} (default: learn from --routes alone)")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--router", choices=ROUTERS, default="tfidf", help="which kind (default: %(default)s)")
    _training_options(command)


def _classify(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", help="a file that `train` wrote")
    add("query", nargs="?", help="one query (default: those of --file or of standard input)")
    add("-f", "--file", help="CSV, TSV, Excel, JSON Lines, or text with a query on each line")
    add("--json", action="store_true", help="print JSON Lines, with confidence and evidence")
    _reading_options(command)


def _training_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--routes", metavar="TOML", help="a route table, with descriptions and keywords")
    add("--default", metavar="ROUTE", help="the label of out-of-scope rows (default: general)")
    add("--max-routes", type=int, metavar="N", help="the most routes that a query may get")
    add(
        "--out-of-scope-share",
        type=_share,
        metavar="SHARE",
        help="how much of live traffic fits no route: 0.2 or 20%%",
    )
    add("--unlabelled", metavar="FILE", help="a sample of live traffic, to estimate that share")
    add(
        "--embeddings",
        action="store_true",
        help="add the embedding router, which downloads a small model on first use",
    )
    add(
        "--prices",
        type=_amount,
        nargs=2,
        metavar=("INPUT", "OUTPUT"),
        help="the LLM's US dollars for a million tokens",
    )
    add("--label-column", metavar="NAME", help="the column of labels, if its name is unusual")
    _reading_options(command)


def _reading_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--query-column",
        action="append",
        metavar="NAME",
        help="the column of queries, if its name is unusual; repeat it to join several",
    )
    add("--encoding", default="utf-8", help="the file's text encoding (default: %(default)s)")


def _amount(text: str) -> float:
    try:
        if float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number from 0 up")


def _share(text: str) -> float:
    number = _amount(text.removesuffix("%"))
    if number > 100:
        raise ArgumentTypeError(f"{text!r} is over 100%")
    return number / 100 if number > 1 or text.endswith("%") else number
