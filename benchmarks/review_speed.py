"""The time of `aiag review --no-model` once the binaries are cached, on 2 and on 1,000 tables.

python -m benchmarks.review_speed [--pg-version N] [--repeats N]

The baseline starts a server, sends it the same schema, and stops it: the least that any
rehearsal has to do.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from aiag.review import Target
from aiag.review.rehearsal.binaries import find_binaries
from aiag.review.rehearsal.server import SUPERUSER, Server
from benchmarks.timing import seconds

TABLE = """
CREATE TABLE t{n} (id bigserial PRIMARY KEY, parent bigint REFERENCES t{parent}, name text NOT NULL,
    code varchar(20) UNIQUE, amount numeric(10, 2), created_at timestamptz DEFAULT now());
CREATE INDEX ON t{n} (parent);
"""
MIGRATION = """
ALTER TABLE t1 ADD COLUMN status text DEFAULT 'pending' NOT NULL;
UPDATE t1 SET status = 'done' WHERE id = 1;
CREATE INDEX ON t0 (name);
"""


def dump_of(tables, binaries):
    """A real dump, of tables with a sequence, a foreign key and three indexes each."""
    with Server(binaries, Target(binaries.major)) as server:
        with server.connect(SUPERUSER, "postgres") as connection:
            for number in range(tables):
                connection.execute(TABLE.format(n=number, parent=max(number - 1, 0)))
        command = [binaries.folder / "pg_dump", "-s", "-h", server.folder, "-U", SUPERUSER]
        return subprocess.check_output([*command, "postgres"], text=True, env={})


def load_only(dump, binaries):
    sql = "\n".join(line for line in dump.splitlines() if not line.startswith("\\"))
    with (
        Server(binaries, Target(binaries.major)) as server,
        server.connect(SUPERUSER, "postgres") as connection,
    ):
        for statement in sql.split(";\n"):
            connection.execute(statement)


def review(folder, version):
    files = [folder / "migration.sql", "--schema", folder / "schema.sql"]
    command = [sys.executable, "-m", "aiag", "review", *files, f"--pg-version={version}"]
    done = subprocess.run([*command, "--no-model"], capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "[index]" in done.stdout, done.stdout + done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pg-version", type=int, default=14)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    binaries = find_binaries(arguments.pg_version, None, ())
    for tables in (2, 1000):
        dump = dump_of(tables, binaries)
        with tempfile.TemporaryDirectory() as name:
            Path(name, "schema.sql").write_text(dump)
            Path(name, "migration.sql").write_text(MIGRATION)
            runs = [
                (seconds(review, Path(name), binaries.major), seconds(load_only, dump, binaries))
                for _ in range(arguments.repeats)
            ]
        ours, baseline = zip(*runs, strict=True)
        median = statistics.median(ours)
        ratio = median / statistics.median(baseline)
        print(
            f"PostgreSQL {binaries.version}, {tables} tables: median {median:.2f} s "
            f"({min(ours):.2f} to {max(ours):.2f}, n={len(ours)}), {ratio:.2f} times the baseline"
        )


if __name__ == "__main__":
    main()
