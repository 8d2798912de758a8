"""OpenAI's or Anthropic's SDK client, on an event loop of its own.

Pooled connections belong to the loop that opened them, and callers' loops come and go: each
synchronous call has a fresh one. So all hosted calls of a process run on one background loop.
"""

import asyncio
import json
import os
import re
import threading
import weakref
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any
from urllib.request import getproxies

from pydantic_core import to_json

from aiag.models.hosted.address import Address
from aiag.models.hosted.failures import ServiceError
from aiag.models.hosted.secrets import Secrets

CONNECT_SECONDS = 10.0

# The SDKs add headers from the environment, such as an organisation or a gateway's token.
_SAFE_HEADERS = {"host", "accept", "accept-encoding", "connection", "user-agent"}
_SAFE_HEADERS |= {"content-type", "content-length", "anthropic-version"}


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="aiag-hosted", daemon=True).start()
    return loop


class Connection:
    """Use `post` on `loop` only. A forked process needs a connection of its own."""

    def __init__(self, address: Address, timeout: float) -> None:
        key = address.key()
        self.secrets = Secrets(key, address.query)
        self._url, self._timeout = address.url, timeout
        self.loop = _loop_of(os.getpid())
        self._sdk = sdk = import_module(address.api)
        aiohttp = import_module("aiohttp")  # OpenAI's SDK lets some of its errors through.
        unmapped = aiohttp.ClientError, aiohttp.http.HttpProcessingError
        self._connection_errors = sdk.APIConnectionError, OSError, *unmapped

        async def keep_safe_headers(request: Any) -> None:
            for name in set(request.headers) - _SAFE_HEADERS:
                del request.headers[name]
            if key:
                request.headers["authorization"] = f"Bearer {key}"
            if key and address.api == "anthropic":
                request.headers["x-api-key"] = key

        hooks = {"request": [] if address.is_default else [keep_safe_headers]}
        # Reading the certificates takes longer than a call to a local server, which needs none.
        options = {"event_hooks": hooks, "verify": not address.url.startswith("http:")}
        # aiohttp takes a third of the CPU time, but has no SOCKS and would not verify every proxy.
        has_proxy = getproxies().keys() - {"no"}
        http_client = sdk.DefaultAsyncHttpxClient if has_proxy else sdk.DefaultAioHttpClient
        client = sdk.AsyncOpenAI if address.api == "openai" else sdk.AsyncAnthropic
        self._client = client(
            base_url=address.url,
            default_query=address.query,
            api_key=key or "none",  # Without one, the SDK would look for a key of its own.
            http_client=http_client(follow_redirects=False, **options),
        )
        # It is quicker not to add these than for the hook to take them out.
        unsafe = [h for h in self._client.default_headers if h.lower() not in _SAFE_HEADERS]
        self._options = {  # Given with each request, or the SDK would copy its defaults for each.
            "max_retries": 0,  # The SDK would retry a spent quota, and not say how often it called.
            "timeout": sdk.Timeout(None, connect=CONNECT_SECONDS),
            "headers": {} if address.is_default else dict.fromkeys(unsafe, sdk.Omit()),
        }
        self.close = weakref.finalize(self, _close, self._client, self.loop, os.getpid())

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        # The typed method spends more time on its arguments than all the rest, and a relative
        # path is slow to join.
        url = self._url + path
        try:
            async with asyncio.timeout(self._timeout):  # The SDK's own starts anew at each byte.
                reply = await self._client.post(
                    url, content=to_json(body), cast_to=bytes, options=self._options
                )
            return json.loads(reply)
        except self._sdk.APIStatusError as error:
            failure = ServiceError(error.status_code, error.body or "", error.response.headers)
        except self._connection_errors as error:
            failure = ServiceError(0, _first_cause(error))
        except (ValueError, RecursionError):
            failure = ServiceError(200, "the reply is not JSON")
        raise failure  # Out here it has no context, in which the SDK's error would hold the key.


def _first_cause(error: BaseException) -> str:
    """The SDKs report most of aiohttp's errors as a timeout, even a refused connection."""
    while error.__cause__ and not isinstance(error, OSError):
        error = error.__cause__
    if isinstance(error, TimeoutError):
        return "timed out"
    words = error.message if hasattr(error, "message") else str(error)
    if not (words and isinstance(words, str)):
        return "the connection broke"
    return re.sub(r"\?\S+", "", words)  # The query of an address may hold a key.


def _close(client: Any, loop: asyncio.AbstractEventLoop, process: int) -> None:
    """In a fork the loop never runs, and so keeps the client from closing the parent's sockets."""
    closing = asyncio.run_coroutine_threadsafe(client.close(), loop)
    if os.getpid() == process and threading.current_thread().name != "aiag-hosted":
        with suppress(TimeoutError):
            closing.result(timeout=2)
