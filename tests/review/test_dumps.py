"""Schemas as the real pg_dump and old histories give them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from aiag.review import Target, review_migration
from aiag.review.rehearsal.binaries import find_binaries
from aiag.review.rehearsal.server import SUPERUSER, Server

pytestmark = pytest.mark.server

PRODUCTION = """
CREATE ROLE "App Owner"; CREATE ROLE reader;
CREATE SCHEMA extensions; CREATE SCHEMA shop AUTHORIZATION "App Owner";
CREATE EXTENSION citext SCHEMA extensions; CREATE EXTENSION "uuid-ossp";
CREATE EXTENSION pg_stat_statements; CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE TABLE shop.users (id uuid PRIMARY KEY DEFAULT uuid_generate_v4(), email extensions.citext,
    name varchar(20), n int GENERATED ALWAYS AS IDENTITY);
ALTER TABLE shop.users OWNER TO "App Owner", ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON shop.users TO reader USING (true);
GRANT SELECT ON shop.users TO reader;
ALTER DEFAULT PRIVILEGES FOR ROLE "App Owner" GRANT SELECT ON TABLES TO reader;
COMMENT ON TABLE shop.users IS 'People; it''s $$';
CREATE FUNCTION pair(a int, b int) RETURNS int BEGIN ATOMIC SELECT a + b; END;
CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
CREATE EVENT TRIGGER on_ddl ON ddl_command_end EXECUTE FUNCTION on_ddl();
CREATE PUBLICATION everything FOR ALL TABLES;
CREATE MATERIALIZED VIEW counts AS SELECT count(*) FROM shop.users;
"""


@pytest.fixture(scope="module")
def server():
    """Stands in for a team's own database."""
    with Server(find_binaries(18, None, ()), Target(18)) as server:
        yield server


@pytest.fixture
def shell(server, tmp_path, request):
    database = request.node.name
    with server.connect(SUPERUSER, "postgres") as admin:
        admin.execute(f"CREATE DATABASE {database}")
    folders = [Path(sys.executable).parent, server.binaries.folder, os.environ["PATH"]]
    environment = {"PGHOST": server.folder, "PGUSER": SUPERUSER, "PGDATABASE": database}
    environment["PATH"] = os.pathsep.join(map(str, folders))

    def run(script):
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_real_dump_loads_unedited(shell, write, tmp_path):
    write("production.sql", PRODUCTION)
    done = shell("psql -v ON_ERROR_STOP=1 -f production.sql; pg_dump --schema-only -C > dump.sql")
    assert done.returncode == 0, done.stderr
    assert "OWNER TO" in (tmp_path / "dump.sql").read_text()
    migration = """ALTER TABLE shop.users ALTER name TYPE varchar(50), ADD alias citext;
        SELECT * FROM counts; ALTER TABLE shop.users ALTER name TYPE varchar(10);"""
    review = review_migration(migration, tmp_path / "dump.sql", 14)  # Older than its pg_dump.
    assert [(f.kind, f.line, f.table) for f in review.findings if f.severity == "error"][-1] == (
        "rewrite",
        2,
        "shop.users",
    )
    assert all("line 2" in note for note in review.not_tried)


def test_history_loads_despite_runner_commits(write, tmp_path):
    write("V1__a.sql", "CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (x e); LOCK t;")
    write("V2__b.sql", "ALTER TYPE e ADD VALUE 'b'; ALTER TABLE t ALTER x SET DEFAULT 'b';")
    write("V10__c.sql", "CREATE INDEX CONCURRENTLY i ON t (x);")
    new = write("V11__d.sql", "REINDEX INDEX i")
    assert review_migration(new, tmp_path, 10).findings[0].kind == "index"
