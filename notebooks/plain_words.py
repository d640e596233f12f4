"""What the notebooks say in sentences: the verdict of a test, and what to do about an error."""

import sys

from IPython import get_ipython

from routing_lib import RoutingError

NOT_RECORDED = """\
Only the notebooks' own questions to the LLM were recorded. A new message is a new question, and so
is every message once the prompt changes. The prompt holds the routes' names, descriptions and
examples, and a few training rows. To replay again, undo that edit. Keywords are safe to edit."""
NOT_DEFINED = "Check its spelling, or run the cells above this one first."


def verdict(result, first, second):
    """Which of two routers in a comparison is ahead, and the paired test that says so."""
    test = result.paired_test(first, second)
    ahead, behind = (first, second) if test.difference > 0 else (second, first)
    finding = f"{ahead} is ahead of {behind}, by more than chance."
    if not test.significant:
        finding = f"These rows cannot tell {first} and {second} apart."
    return f"{finding}\n    {test}"


def explain_errors():
    """From now on, a mistake whose message says it all stops its cell without a traceback."""
    get_ipython().set_custom_exc((RoutingError, NameError), _explain)


def _explain(shell, kind, error, traceback, tb_offset=None):
    # By name, because importing the class would load LangChain in notebooks that need no LLM.
    advice = {"NotRecordedError": NOT_RECORDED, "NameError": NOT_DEFINED}.get(kind.__name__, "")
    print(f"{kind.__name__}: {error}\n{advice}".strip(), file=sys.stderr)
