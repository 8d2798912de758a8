import os

import pytest
from loopback import Loopback


@pytest.fixture(autouse=True)
def no_keys_or_addresses(monkeypatch):
    for name in os.environ:
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.fixture(params=["openai", "anthropic"])
def api(request):
    return request.param
