"""OpenAI's or Anthropic's SDK client, on an event loop of its own.

Pooled connections belong to the loop that opened them, and callers' loops come and go: each
synchronous call has a fresh one. So all hosted calls of a process run on one background loop.
"""

import asyncio
import os
import threading
import weakref
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from aiag.models.hosted.address import Address
from aiag.models.hosted.failures import ServiceError
from aiag.models.hosted.secrets import Secrets

CONNECT_SECONDS = 10.0
# About as many turns of the event loop as a request takes to reach its socket.
TURNS_TO_SEND = 4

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
        self._timeout = timeout
        self.loop = _loop_of(os.getpid())
        self._send_in_turn = asyncio.Lock()
        self._sdk = sdk = import_module(address.api)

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
        client = sdk.AsyncOpenAI if address.api == "openai" else sdk.AsyncAnthropic
        self._client = client(
            base_url=address.url,
            default_query=address.query,
            api_key=key or "none",  # Without one, the SDK would look for a key of its own.
            max_retries=0,  # The SDK would retry a spent quota, and not say how often it called.
            timeout=sdk.Timeout(None, connect=CONNECT_SECONDS),
            http_client=sdk.DefaultAsyncHttpxClient(follow_redirects=False, **options),
        )
        self.close = weakref.finalize(self, _close, self._client, self.loop, os.getpid())

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        # Requests that start together advance in step, so all would leave as late as the last.
        async with self._send_in_turn:
            for _ in range(TURNS_TO_SEND):
                await asyncio.sleep(0)
        # Not the typed method, which spends more time on its arguments than all the rest.
        try:
            async with asyncio.timeout(self._timeout):  # The SDK's own starts anew at each byte.
                return await self._client.post(path, body=body, cast_to=object)
        except self._sdk.APIStatusError as error:
            failure = ServiceError(error.status_code, error.body or "", error.response.headers)
        except (TimeoutError, self._sdk.APITimeoutError):
            failure = ServiceError(0, "timed out")
        except self._sdk.APIConnectionError as error:
            failure = ServiceError(0, str(error.__cause__ or "") or "the connection broke")
        except (ValueError, RecursionError):
            failure = ServiceError(200, "the reply is not JSON")
        raise failure  # Out here it has no context, in which the SDK's error would hold the key.


def _close(client: Any, loop: asyncio.AbstractEventLoop, process: int) -> None:
    if os.getpid() == process:
        closing = asyncio.run_coroutine_threadsafe(client.close(), loop)
        if threading.current_thread().name != "aiag-hosted":
            with suppress(TimeoutError):
                closing.result(timeout=2)
