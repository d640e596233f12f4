"""A scripted OpenAI-style server on loopback, for tests that go through the real client.

    with FakeProvider(routes("billing")) as provider:
        LLMRouter(["billing"], provider.model()).classify("I was charged twice")

Each request gets the next reply of the script, and the last one repeats. A reply is a string
(the content), a `Reply`, `HANG`, or a function from the request's JSON body to one of those.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread

from routing_lib.llm import chat_model

HANG = object()
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Reply:
    body: dict | list | str
    status: int = 200
    headers: dict = field(default_factory=dict)


def routes(*names):
    return json.dumps({"routes": names})


def completion(content, *, finish_reason="stop", usage=USAGE, logprobs=None, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
        "logprobs": logprobs and {"content": logprobs},
    }
    return Reply({"model": "fake", "choices": [choice], "usage": usage})


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{name}", "type": "function", "function": function}
    return completion(None, finish_reason="tool_calls", tool_calls=[call])


def error(status, message, details=None, **headers):
    return Reply({"error": {"message": message, **(details or {})}}, status, headers)


def first_allowed(body):
    """The first name that the request's schema allows, or plain words if it has no schema."""
    if "response_format" not in body:
        return "A scripted answer."
    schema = body["response_format"]["json_schema"]["schema"]
    return routes(schema["properties"]["routes"]["items"]["enum"][0])


class FakeProvider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script or (first_allowed,)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], []
        self.closing, self._lock = Event(), Lock()

    def model(self, **options):
        return chat_model("fake", base_url=self.url, **{"api_key": "fake-key", **options})

    def environment(self):
        """The variables that point `chat_model()` here."""
        return {"ROUTING_LIB_BASE_URL": self.url, "ROUTING_LIB_MODEL": "fake"}

    def reply_to(self, body, headers):
        with self._lock:
            reply = self.script[min(len(self.requests), len(self.script) - 1)]
            self.requests.append(body)
            self.headers.append(headers)
        reply = reply(body) if callable(reply) else reply
        return completion(reply) if isinstance(reply, str) else reply

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a client past its deadline has gone
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = self.server.reply_to(body, self.headers)
        if reply is HANG:
            self.server.closing.wait()
            self.close_connection = True
            return
        if isinstance(reply.body, str):
            kind, text = "text/html", reply.body
        elif body.get("stream") and reply.status == 200 and reply.body.get("choices"):
            kind, text = "text/event-stream", _events(reply.body)
        else:
            kind, text = "application/json", json.dumps(reply.body)
        self.send_response(reply.status)
        headers = {"content-type": kind, "content-length": len(text.encode()), **reply.headers}
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _events(whole):
    """A completion as a stream, a word at a time."""
    choice = whole["choices"][0]
    first, *words = (choice["message"]["content"] or "").split(" ")
    deltas = [{**choice["message"], "content": first}, *({"content": f" {w}"} for w in words)]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append(
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    )
    chunks.append({"choices": [], "usage": whole["usage"]})
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
