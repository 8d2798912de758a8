import os

import pytest
from loopback import Loopback

from aiag.models.hosted import failures


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    for name in os.environ:
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    for service in ("OPENAI", "ANTHROPIC"):  # A test that names no server reaches none.
        monkeypatch.setenv(f"{service}_BASE_URL", "http://127.0.0.1:1")
    monkeypatch.setattr(failures, "FIRST_PAUSE", 0.001)


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.fixture(params=["openai", "anthropic"])
def api(request):
    return request.param
