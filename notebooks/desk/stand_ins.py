"""With no model set up, only recorded requests have a reply. These cover all the others."""

from langchain_core.runnables import Runnable, RunnableLambda

from routing_lib.llm.recording import NotRecordedError


def with_stand_ins(agents: dict[str, Runnable]) -> dict[str, Runnable]:
    return {route: _if_unrecorded(agent, _stand_in) for route, agent in agents.items()}


def or_no_merge(synthesizer: Runnable) -> Runnable:
    """An unrecorded merge fails like any other, so the graph joins the answers itself."""
    return _if_unrecorded(synthesizer, _no_merge)


def _if_unrecorded(runnable: Runnable, fallback) -> Runnable:
    return runnable.with_fallbacks(
        [RunnableLambda(fallback)], exceptions_to_handle=(NotRecordedError,)
    )


def _stand_in(request: dict) -> str:
    return f'[stand-in, not a model] No reply was recorded for "{request["part"]}".'


def _no_merge(messages: list) -> str:
    raise LookupError("No merge was recorded for these answers.")
