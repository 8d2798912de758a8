import polars as pl
import pytest

TEAMS = ["billing", "delivery", "repair"]


@pytest.fixture
def tickets():
    """Make a table in which the first `lies` labels are wrong."""

    def make(rows=1000, lies=0):
        return pl.DataFrame(
            {
                "id": [f"t{n}" for n in range(rows)],
                "text": [f"Ticket {n} is about {TEAMS[n % 3]}." for n in range(rows)],
                "label": [TEAMS[(n + (n < lies)) % 3] for n in range(rows)],
                "truth": [TEAMS[n % 3] for n in range(rows)],
            }
        )

    return make
