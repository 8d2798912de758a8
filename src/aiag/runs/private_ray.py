"""Join a Ray cluster, or start one that talks to nothing but this machine."""

import json
import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from aiag.errors import NoAnswerError

_OBJECT_STORE_BYTES = 100 << 20  # Requests and replies are too small to pass through it.
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_USUAL_PROXY = "AIAG_USUAL_PROXY"


@contextmanager
def joined(address: bool | str = True) -> Iterator[None]:
    """Use the Ray that this process has joined, or the one named, or else start a private one."""
    ray, address = import_ray(address)
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        options: dict[str, Any] = {}
        settings: dict[str, str] = {}
        if address == "local":
            options = {"include_dashboard": False, "object_store_memory": _OBJECT_STORE_BYTES}
            # Even with usage statistics off, Ray asks cloud metadata addresses where it is running.
            # So its proxy is a port that is taken and never listens.
            dead_end = stack.enter_context(socket.socket())
            dead_end.bind(("127.0.0.1", 0))
            proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
            dead = {"http_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}
            usual = json.dumps({name: os.environ.get(name) for name in dead})
            settings = _PRIVATE | dead | {_USUAL_PROXY: usual}
        stack.callback(ray.shutdown)
        try:
            with _environment(settings):
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise NoAnswerError(f"cannot join Ray at {address}: {error}") from error
        yield


def restore_proxy() -> None:
    """Give a private Ray's worker the user's own proxy, which its models need."""
    _set_environment(json.loads(os.environ.get(_USUAL_PROXY, "{}")))


def import_ray(address: bool | str) -> tuple[Any, str]:
    """Import Ray, which decides at that moment whether to keep to loopback."""
    address = address if isinstance(address, str) else os.environ.get("RAY_ADDRESS") or "local"
    with _environment(_PRIVATE if address == "local" else {}):
        return import_module("ray"), address


@contextmanager
def _environment(settings: Mapping[str, str | None]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    _set_environment(settings)
    try:
        yield
    finally:
        _set_environment(before)


def _set_environment(settings: Mapping[str, str | None]) -> None:
    for name, value in settings.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
