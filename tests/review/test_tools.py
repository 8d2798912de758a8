"""The recipes of docs/review.md, with the real pg_dump, Alembic and Django."""

import json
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


def errors(done):
    assert done.returncode == 1 and done.stdout, done.stderr
    return [f["kind"] for f in json.loads(done.stdout)["findings"] if f["severity"] == "error"]


def test_a_dump_as_it_comes(shell, write, tmp_path):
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
    assert [note for note in review.not_tried if "line 2" not in note] == [
        "Extension file_fdw is missing: not on the list of those that a rehearsal installs."
    ]


def test_alembic(shell, write):
    assert shell("alembic init db").returncode == 0
    write("alembic.ini", "[alembic]\nscript_location = db\nsqlalchemy.url = postgresql://\n")
    env = write("db/placeholder").with_name("env.py")
    env.write_text(env.read_text().replace("fileConfig(config.config_file_name)", "pass"))
    head = "import sqlalchemy as sa\nfrom alembic import op\n"
    write(
        "db/versions/a.py",
        f"{head}revision, down_revision = 'a', None\ndef upgrade():\n"
        " op.create_table('users', sa.Column('id', sa.Integer, primary_key=True))",
    )
    write(
        "db/versions/b.py",
        f"{head}revision, down_revision = 'b', 'a'\ndef upgrade():\n"
        " op.add_column('users', sa.Column('name', sa.Text, server_default='x', nullable=False))\n"
        " with op.get_context().autocommit_block():\n"
        "  op.create_index('fine', 'users', ['name'], postgresql_concurrently=True)\n"
        " op.alter_column('users', 'id', type_=sa.BigInteger)",
    )
    done = shell(
        "DEPLOYED=a; alembic upgrade $DEPLOYED --sql > schema.sql\n"
        "alembic upgrade $DEPLOYED:head --sql"
        " | aiag review - --schema schema.sql --pg-version 14 --no-model --json"
    )
    assert errors(done) == ["rewrite"]


def test_django(shell, write):
    model = "from django.db import models\nclass Order(models.Model):\n note = models.TextField()\n"
    write("shop/__init__.py"), write("shop/models.py", model)
    write(
        "settings.py",
        "import os\nINSTALLED_APPS = ['shop']\nDATABASES = {'default': "
        "{'ENGINE': 'django.db.backends.postgresql', 'NAME': os.environ['PGDATABASE']}}",
    )
    manage = "export DJANGO_SETTINGS_MODULE=settings; python -m django"
    assert shell(f"{manage} makemigrations shop; python -m django migrate").returncode == 0
    fields = " gift = models.BooleanField(default=False)\n code = models.IntegerField(null=True, db_index=True)"  # noqa: E501
    write("shop/models.py", model + fields)
    done = shell(
        f"{manage} makemigrations shop >&2; pg_dump --schema-only > schema.sql\n"
        "python -m django sqlmigrate shop 0002"
        " | aiag review - --schema schema.sql --pg-version 18 --no-transaction --no-model --json"
    )
    assert errors(done) == ["index"]


def test_a_history_loads_even_where_its_tool_committed_by_itself(write, tmp_path):
    write("V1__a.sql", "CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (x e); LOCK t;")
    write("V2__b.sql", "ALTER TYPE e ADD VALUE 'b'; ALTER TABLE t ALTER x SET DEFAULT 'b';")
    write("V10__c.sql", "CREATE INDEX CONCURRENTLY i ON t (x);")
    new = write("V11__d.sql", "REINDEX INDEX i")
    assert review_migration(new, tmp_path, 10).findings[0].kind == "index"
