"""The `routing-lib` command. Each subcommand is a module, imported only when it runs."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from routing_lib.cli.arguments import parse
from routing_lib.errors import RoutingError, RoutingFailedError


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 if all is well, 1 if routing fell short, and 2 for unusable input or set-up."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        options = parse(sys.argv[1:] if argv is None else list(argv))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say("note", message)
            shortfall = import_module(f"routing_lib.cli.{options.command}").run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except RoutingFailedError as error:
        shortfall = str(error)
    except (RoutingError, ImportError, OSError) as error:
        _say("error", error)
        return 2
    if shortfall:
        _say("failed", shortfall)
    return 1 if shortfall else 0


def _say(level: str, message: object) -> None:
    print(f"routing-lib: {level}:", *str(message).split(), file=sys.stderr)
