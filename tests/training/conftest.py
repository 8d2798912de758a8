import pytest
from loopback import Loopback


@pytest.fixture
def server():
    with Loopback() as server:
        yield server
