"""A server on 127.0.0.1 that speaks OpenAI's and Anthropic's APIs, and misbehaves on request.

    with Loopback(latency=0.2) as server:
        lm = server.lm()                        # or --model openai:any --base-url {server.url}
        server.script(RATE_LIMIT, Say("Yes"))   # the next two replies
        server.respond = lambda call: SPENT_QUOTA if call.number > 20 else None
        server.count, server.calls, server.peak

Unscripted, it plays a plausible debate in which each reply is a function of its request.
`python tests/loopback.py [LATENCY]` prints its address and serves until its input closes;
`GET /stats` gives the counts.
"""

import asyncio
import hashlib
import json
import math
import re
import sys
import threading
from collections import deque
from dataclasses import dataclass, field


@dataclass
class Say:
    """A completion. `top` maps first tokens to probabilities; `tokens` spells out every place."""

    text: str | None
    top: dict | None = None
    tokens: list | None = None
    """Pairs of a token and its alternatives' log-probabilities, sent just as given."""
    cut_off: bool = False
    thought: str | None = None
    """Reasoning that the API returns apart from the text."""
    input_tokens: int | None = None
    delay: float = 0.0
    ending: str | None = ""
    """The finish reason, in place of the usual one."""


@dataclass
class Fault:
    """An error reply, or any `body` at all. Status 0 drops the connection."""

    status: int
    message: str = "scripted fault"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: str | dict | None = None
    delay: float = 0.0


AT_ONCE = {"retry-after-ms": "1"}
BAD_KEY = Fault(401, "Incorrect API key provided.", "invalid_api_key")
SPENT_QUOTA = Fault(429, "You exceeded your current quota.", "insufficient_quota")
RATE_LIMIT = Fault(429, "Rate limit reached.", "rate_limit_exceeded", AT_ONCE)
SERVER_ERROR = Fault(500, "The server had an error.", headers=AT_ONCE)
TOO_LONG = Fault(400, "The maximum context length is 4096 tokens.", "context_length_exceeded")
UNKNOWN_MODEL = Fault(404, "The model does not exist.", "model_not_found")
HANG_UP = Fault(0)


@dataclass
class Call:
    """One request as it arrived. `number` counts from 1."""

    number: int
    path: str
    headers: dict
    body: dict

    @property
    def api(self):
        return "anthropic" if "/messages" in self.path else "openai"

    @property
    def model(self):
        return self.body["model"]

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or bearer or None

    @property
    def question(self):
        """The last message."""
        return _text(self.body["messages"][-1])

    @property
    def prompt(self):
        return "\n".join(map(_text, self.body["messages"]))

    @property
    def schema(self):
        if self.api == "anthropic":
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


def _text(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def chance(*parts):
    """A number in [0, 1) that depends on `parts` alone."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:6]) / 2**48


def verdict(call, probability):
    """Answer a two-way question with this P(true), in whichever form the call asks for."""
    if call.schema:
        shares = (probability, 1 - probability)
        return Say(json.dumps(dict(zip(call.schema["properties"], shares, strict=True))))
    true, false = ("True", "False") if "True or False" in call.prompt else ("Yes", "No")
    top = {true: probability, false: 1 - probability}
    return Say(true if probability >= 0.5 else false, top)


def candidates(call):
    """By letter, if the call asks for a choice among a question's candidates."""
    if call.schema or "the letter of the right answer" not in call.prompt:
        return {}
    return dict(re.findall(r"^([A-J])\. (.*)$", call.prompt.rpartition("Question: ")[2], re.M))


def prefer(call, weight):
    """Answer such a call with shares in proportion to each candidate's weight."""
    weights = {letter: weight(text) for letter, text in candidates(call).items()}
    top = {letter: each / sum(weights.values()) for letter, each in weights.items()}
    return Say(max(top, key=top.get), top)


def is_verdict(call):
    fields = (call.schema or {}).get("properties", {}).values()
    if [part.get("type") for part in fields] == ["number", "number"]:
        return True
    asks = call.body.get("logprobs") or re.search("True or False|Yes or No", call.prompt)
    return not call.schema and bool(asks)


def label_alone(call, labels):
    """Answer a call that was asked again, with a schema that allows only a label."""
    weights = {label: 0.01 + chance(call.model, call.question, label) for label in labels}
    top = {label: math.log(weight / sum(weights.values())) for label, weight in weights.items()}
    tokens = [('{"answer": "', {}), (max(top, key=top.get), top), ('"}', {})]
    return Say("".join(text for text, _ in tokens), tokens=tokens)


def play(call):
    """The default reply."""
    if call.schema and call.body.get("logprobs"):
        return label_alone(call, call.schema["properties"]["answer"]["enum"])
    if candidates(call):
        return prefer(call, lambda text: 0.01 + chance(call.model, call.question, text))
    if is_verdict(call):
        return verdict(call, 0.05 + 0.9 * chance(call.model, call.question) ** 0.5)
    salt = (call.model, call.question, call.body.get("seed"))
    return Say(json.dumps(_instance(call.schema, salt)) if call.schema else _sentence(salt))


def _sentence(salt):
    return f"Ledger {int(chance(salt) * 10**6)} lists {int(chance(salt, 1) * 90) + 2} entries."


def _instance(schema, salt):
    if options := schema.get("enum"):
        return options[int(chance(salt) * len(options))]
    if salt[-1] == "requests":  # A critic that asks for tools for ever would forfeit.
        return []
    match schema.get("anyOf", [schema])[0].get("type"):
        case "object":
            return {name: _instance(s, (salt, name)) for name, s in schema["properties"].items()}
        case "array":
            length = min(max(2, schema.get("minItems", 0)), schema.get("maxItems", 99))
            return [_instance(schema["items"], (salt, index)) for index in range(length)]
        case "number":
            return round(chance(salt), 3)
        case "integer":
            return schema.get("minimum", 1)
        case "boolean":
            return chance(salt) < 0.5
    return _sentence(salt)


def _usage(call, say):
    read = len(call.prompt) // 4 + 1 if say.input_tokens is None else say.input_tokens
    return read, len(say.text or "") // 4 + 1


def _ending(say, usual):
    return usual if say.ending == "" else say.ending


def _openai_reply(call, say):
    tokens = say.tokens
    if say.top:
        tokens = [(say.text, {t: math.log(p) if p else -9999 for t, p in say.top.items()})]
    places = [
        {
            "token": token,
            "logprob": top.get(token, 0.0),
            "top_logprobs": [{"token": other, "logprob": value} for other, value in top.items()],
        }
        for token, top in tokens or ()
    ]
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": say.text, "reasoning_content": say.thought},
        "logprobs": {"content": places} if places and call.body.get("logprobs") else None,
        "finish_reason": _ending(say, "length" if say.cut_off else "stop"),
    }
    read, written = _usage(call, say)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    head = {"id": "chat", "object": "chat.completion", "created": 0, "model": call.model}
    return head | {"choices": [choice], "usage": usage}


def _anthropic_reply(call, say):
    thought = [{"type": "thinking", "thinking": say.thought, "signature": ""}] * bool(say.thought)
    read, written = _usage(call, say)
    return {
        "id": "message",
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": thought + [{"type": "text", "text": say.text}] * bool(say.text),
        "stop_reason": _ending(say, "max_tokens" if say.cut_off else "end_turn"),
        "usage": {"input_tokens": read, "output_tokens": written},
    }


def _http(call, reply):
    if isinstance(reply, Say):
        render = _anthropic_reply if call.api == "anthropic" else _openai_reply
        reply = Fault(200, body=render(call, reply))
    error = {"message": reply.message, "type": reply.code or "error", "code": reply.code}
    body = {"type": "error", "error": error} if reply.body is None else reply.body
    kind, text = ("text/html", body) if isinstance(body, str) else ("application/json", None)
    data = (json.dumps(body) if text is None else text).encode()
    headers = {"content-type": kind, "content-length": len(data), **reply.headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {reply.status} Scripted\r\n{lines}\r\n".encode() + data


class Loopback:
    """A reply comes from `script`, else from `respond(call)` unless that is None, else `play`."""

    def __init__(self, respond=None, *, latency=0.0, key=None, keep_calls=True):
        self.respond, self.latency, self.key = respond, latency, key
        self.calls = [] if keep_calls else deque(maxlen=0)
        self.count = self.in_flight = self.peak = self.connections = self.open_connections = 0
        self._script = deque()

    def script(self, *replies):
        """Queue the next replies. A string stands for `Say` of it."""
        self._script.extend(replies)

    def lm(self, name="loopback", api="openai", **settings):
        from aiag import LM

        return LM(f"{api}:{name}", base_url=self.url, **settings)

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(ready)], daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=1024)
        self.origin = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        self.url = f"{self.origin}/v1"
        ready.set()
        await self._stop.wait()
        server.close()

    async def _converse(self, reader, writer):
        self.connections += 1
        self.open_connections += 1
        try:
            while data := await self._exchange(reader):
                writer.write(data)
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass  # The client left, or the server is stopping.
        finally:
            self.open_connections -= 1
            writer.close()

    async def _exchange(self, reader):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (s.partition(": ") for s in lines)}
        if first.startswith("GET"):
            return _http(None, Fault(200, body={"count": self.count, "peak": self.peak}))
        body = json.loads(await reader.readexactly(int(headers["content-length"])))
        self.count += 1
        call = Call(self.count, first.split()[1], headers, body)
        self.calls.append(call)
        reply = self._reply(call)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        await asyncio.sleep(self.latency + reply.delay)
        self.in_flight -= 1
        return None if getattr(reply, "status", 200) == 0 else _http(call, reply)

    def _reply(self, call):
        if call.path.partition("?")[0] not in ("/v1/chat/completions", "/v1/messages"):
            return Fault(404, body="404 page not found")
        if self.key and call.key != self.key:
            return BAD_KEY
        reply = self._script.popleft() if self._script else self.respond and self.respond(call)
        return Say(reply) if isinstance(reply, str) else reply or play(call)


if __name__ == "__main__":
    with Loopback(latency=float((sys.argv[1:] or [0])[0]), keep_calls=False) as server:
        print(server.url, flush=True)
        sys.stdin.read()
