"""A real model's replies, kept in a JSON Lines file and replayed through the real client."""

import asyncio
import json
from hashlib import sha256
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any

from routing_lib.errors import SetupError, needs_extra
from routing_lib.llm.providers import HOW_TO_GO_LIVE, NO_KEY, chat_model
from routing_lib.llm.replies import RECORDED_SECONDS

with needs_extra("llm"):
    import httpx2
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

Json = dict[str, Any]

# What is asked. Options are left out, because they vary with the client and the server.
_KEYED = ("model", "messages", "tools", "stream")


class NotRecordedError(SetupError):
    """A replay was asked something that its file does not hold."""


def replaying_model(path: str | PathLike[str], **options: Any) -> ChatOpenAI:
    """A client that answers from the file and never opens a connection."""
    recording = Recording(path, record=False)
    options.pop("model", None)
    return ChatOpenAI(
        model=recording.model,
        base_url="http://127.0.0.1/v1",
        api_key=SecretStr(NO_KEY),
        **{"stream_usage": True, **options, **recording.client_options()},
    )


def recording_model(path: str | PathLike[str], **options: Any) -> ChatOpenAI:
    """`chat_model(**options)`, which asks its endpoint only for what the file lacks."""
    return chat_model(**options, **Recording(path, record=True).client_options())


class Recording(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Replies by a hash of what was asked. Nothing else of the request is kept."""

    def __init__(self, path: str | PathLike[str], *, record: bool) -> None:
        self.path = Path(path)
        self.model = "nothing recorded"
        """The model that was recorded last, which is the one that is replayed."""
        self._live = httpx2.Client() if record else None
        self._entries: dict[str, Json] = {}
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else ""
        # What follows the last line break is a line that another process is still writing.
        for number, line in enumerate(text.split("\n")[:-1], 1):
            try:
                entry = json.loads(line)
                self._entries.setdefault(entry["request"], entry)
                self.model = entry["model"]
            except (ValueError, KeyError, TypeError):
                raise SetupError(f"Line {number} of {self.path} is damaged: delete it.") from None

    def client_options(self) -> Json:
        return {
            "http_client": httpx2.Client(transport=self),
            "http_async_client": httpx2.AsyncClient(transport=self),
            "include_response_headers": True,
            "use_responses_api": False,
            "openai_proxy": None,
            "http_socket_options": (),
        }

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.read())
        if (key := _key(body)) in self._entries:
            return _response(self._entries[key])
        if self._live is None:
            raise NotRecordedError(f"No reply to this was recorded. To go live, {HOW_TO_GO_LIVE}.")
        started = perf_counter()
        response = self._live.send(request)
        seconds = round(perf_counter() - started, 3)
        reply = _reply_in(response, streamed=body.get("stream", False))
        if reply is None:
            # A failure is not recorded, so that the next run asks again.
            headers = {k: v for k, v in response.headers.items() if k != "content-encoding"}
            return httpx2.Response(response.status_code, headers=headers, content=response.content)
        entry = {
            "request": key,
            "model": body["model"],
            "server": response.headers.get("server", "unknown"),
            "seconds": seconds,
            "reply": reply,
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # One unbuffered append, so that the lines of several processes never mix.
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps(entry, separators=(",", ":")).encode() + b"\n")
        return _response(self._entries.setdefault(entry["request"], entry))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await asyncio.to_thread(self.handle_request, request)


def _key(body: Json) -> str:
    asked = {name: body[name] for name in _KEYED if body.get(name)}
    return sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:32]


def _reply_in(response: httpx2.Response, *, streamed: bool) -> Json | list[Json] | None:
    """The completion, or a stream's chunks; None for anything but a whole reply."""
    texts = [response.text]
    if streamed:
        lines = response.text.split("\n")
        texts = [
            line[5:] for line in lines if line.startswith("data:") and "[DONE]" not in line[:12]
        ]
    try:
        parts = [_trimmed(json.loads(text, object_hook=_short_token)) for text in texts]
    except (ValueError, AttributeError):
        return None
    if not response.is_success or any(part.get("error") for part in parts):
        return None
    if not any(part.get("choices") for part in parts):
        return None
    return parts if streamed else parts[0]


def _trimmed(part: Json) -> Json:
    return {name: value for name, value in part.items() if name not in ("id", "created", "timings")}


def _short_token(item: Json) -> Json:
    """A token's bytes, number and last decimal places would triple the size of the file."""
    if "token" not in item or not isinstance(item.get("logprob"), float):
        return item
    kept: Json = {name: item[name] for name in ("token", "top_logprobs") if name in item}
    return {"logprob": round(item["logprob"], 3), **kept}


def _response(entry: Json) -> httpx2.Response:
    headers, reply = {RECORDED_SECONDS: str(entry["seconds"])}, entry["reply"]
    if isinstance(reply, dict):
        return httpx2.Response(200, headers=headers, json=reply)
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, reply), "[DONE]"])
    return httpx2.Response(
        200, headers=headers | {"content-type": "text/event-stream"}, text=events
    )
