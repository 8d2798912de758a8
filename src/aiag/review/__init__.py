"""Two-agent review of a change, with a PostgreSQL rehearsal as its checker."""
