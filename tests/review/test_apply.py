"""`aiag review --apply`, with the real Django, Alembic, dbmate, Knex, Active Record and psql."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from aiag.review import ReviewPanel, Target, review_command
from aiag.review.apply.log import read_queries, statements_of

pytestmark = pytest.mark.server

ORDERS = "CREATE TABLE orders (id bigint PRIMARY KEY, note text, total int);"
PYTHON = sys.executable


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commit():
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm old"
    subprocess.run(git, shell=True, check=True)


def need(program):
    if not (found := shutil.which(program)):
        pytest.skip(f"{program} is not on the PATH: see .ci/run")
    return Path(found)


def found(review):
    """The kinds of finding in each migration, without advice."""
    kinds = {}
    for finding in review.findings:
        if finding.severity != "advice":
            kinds.setdefault(Path(finding.file).stem, []).append(finding.kind)
    return kinds


def script(write, body):
    """A migration tool of the test's own. `connect()` opens a connection in a transaction."""
    write("tool.py", f"from psycopg import connect\n{body}")
    return f"{PYTHON} tool.py"


DJANGO_SETTINGS = """
INSTALLED_APPS = ['django.contrib.contenttypes', 'django.contrib.sites', 'shop']
DATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'production',
    'USER': 'aiag_superuser', 'HOST': 'localhost'}}"""
DJANGO = {
    "initial": "CreateModel('Order', [('id', BigAutoField(primary_key=True)), "
    "('note', TextField(null=True)), ('state', TextField()), ('old', TextField(null=True))])",
    "nullable": "AddField('Order', 'tag', TextField(null=True))",
    "index": "AddIndex('Order', Index(fields=['note'], name='by_note'))",
    "each_row": 'run(\'for o in Order.objects.filter(state="new"): o.tag = "x"; o.save()\')',
    "batches": 'run(\'while ids := [*Order.objects.filter(note=None).values_list("id", flat=True)'
    '[:1000]]: Order.objects.filter(id__in=ids).update(note="")\')',
    "unreached": "run('for o in Order.objects.all()[:10]: o.note == \"rare\" and o.delete()')",
    "waived": "RemoveField('Order', 'old')  # aiag: waive data-loss: it was never used",
    "no_sql": "AlterModelOptions('Order', {'ordering': ['id']})",
    "elsewhere": 'run(\'"PRODUCTION" in __import__("os").environ and Order.objects.delete()\')',
    "default": "AddField('Order', 'paid', BooleanField(default=False))",
}


def test_django(write):
    write("settings.py", DJANGO_SETTINGS)
    write("shop/migrations/__init__.py")
    write(
        "shop/__init__.py",
        "def run(code): return lambda apps, _: "
        "exec(code, {'Order': apps.get_model('shop', 'Order')})",
    )
    before = []
    for number, (name, operation) in enumerate(DJANGO.items(), 1):
        operation = f"RunPython({operation})" if operation.startswith("run") else operation
        write(
            f"shop/migrations/{number:04}_{name}.py",
            "from django.db.migrations import *\nfrom django.db.models import *\n"
            "from shop import run\n"
            f"class Migration(Migration):\n atomic = {name != 'batches'}\n"
            f" dependencies = {before}\n operations = [{operation}\n ]",
        )
        before = [("shop", f"{number:04}_{name}")]
        if number == 1:
            commit()
    with Path("shop/migrations/0001_initial.py").open("a") as old:
        old.write("\n# A comment changes nothing.")
    review = review_command(f"{PYTHON} -m django migrate --settings settings", 14, since="HEAD")
    assert found(review) == {
        "0003_index": ["index"],
        "0004_each_row": ["backfill"],
        "0006_unreached": ["unrehearsed"],
        "0009_elsewhere": ["unrehearsed"],
        "0010_default": ["broken-write"],
    }
    assert [(f.kind, f.waived) for f in review.waived] == [("data-loss", "it was never used")]
    assert review.files[0] == "shop/migrations/0002_nullable.py" and len(review.files) == 9
    assert not any("django_" in each.statement for each in review.observations)


class Listener:
    """A reviewer that keeps what it was shown."""

    def read(self, change):
        self.change = change
        premises = ["The migration does not scan a table."]
        return {"verdict": "safe", "reason": "Quick.", "premises": premises}

    def argue(self, change, side, turns):
        return {"text": "As I said."}

    def rule(self, change, turns, premises):
        return {"verdict": "safe", "confidence": 0.9}


def test_alembic_shares_one_transaction_among_its_revisions(write):
    write("alembic.ini", "[alembic]\nscript_location = db")
    write(
        "db/env.py",
        "import os, sqlalchemy\nfrom alembic import context\n"
        "url = os.environ['DATABASE_URL'].replace(':', '+psycopg:', 1)\n"
        "with sqlalchemy.create_engine(url).connect() as connection:\n"
        " context.configure(connection=connection, version_table='shop_revision')\n"
        " with context.begin_transaction(): context.run_migrations()",
    )
    steps = {
        "create": ORDERS,
        "check": "ALTER TABLE orders ADD CONSTRAINT c CHECK (total > 1000) NOT VALID",
        "validate": "ALTER TABLE orders VALIDATE CONSTRAINT c",
        "left_out": "DROP TABLE orders",
    }
    for number, (name, sql) in enumerate(steps.items()):
        revisions = (
            f"revision = 'r{number}'\ndown_revision = {(number and f'r{number - 1}') or None!r}"
        )
        upgrade = f"from alembic import op\ndef upgrade(): op.execute({sql!r})"
        write(f"db/versions/{name}.py", f"{revisions}\n{upgrade}")
    alembic, reviewer = f"{PYTHON} -m alembic upgrade", Listener()
    panel = ReviewPanel(reviewer, Listener(), Listener(), rounds=0)
    review = review_command(f"{alembic} r2", 14, panel, baseline=f"{alembic} r0")
    assert found(review) == {"validate": ["scan"], "left_out": ["unrehearsed"]}
    assert "failed only on invented rows" in " ".join(review.not_tried)
    assert "VALIDATE CONSTRAINT c" in reviewer.change.text
    assert "shop_revision" not in reviewer.change.text
    assert "CREATE TABLE public.orders" in reviewer.change.context
    assert review.premises[0].status == "refuted"


def test_dbmate_findings_name_the_line_and_its_waiver(cli, write):
    need("dbmate")
    write("db/migrations/1_a.sql", f"-- migrate:up\n{ORDERS}\n-- migrate:down")
    commit()
    command = "review", "--apply", "dbmate --no-dump-schema migrate", "--since", "HEAD"
    done = cli(*command, "--pg-version=14", "--no-model")
    assert done.status == 0 and "There is no new migration" in done.out
    write(
        "db/migrations/2_b.sql",
        "-- migrate:up transaction:false\n-- aiag: waive data-loss: unused\n"
        "ALTER TABLE orders DROP total;\nCREATE INDEX CONCURRENTLY ON orders (note);\n"
        "-- migrate:down",
    )
    result = json.loads(cli(*command, "--pg-version=14", "--no-model", "--json").out)
    failure = result["findings"][-1]
    assert (failure["file"], failure["line"]) == ("db/migrations/2_b.sql", 4)
    assert (failure["sqlstate"], result["waived"][0]["line"]) == ("25001", 3)


def test_knex(write, tmp_path):
    (tmp_path / "node_modules").symlink_to(need("knex").parents[1])
    write("knexfile.js", "module.exports = {client: 'pg', connection: process.env.DATABASE_URL}")
    down = "\nexports.down = () => {}"
    write("migrations/1_a.js", f"exports.up = k => k.raw({ORDERS!r}){down}")
    commit()
    rows = "for (const {id} of await k('orders')) await k('orders').where({id}).del()"
    write("migrations/2_b.js", f"exports.up = async k => {{ {rows} }}{down}")
    review = review_command("knex migrate:latest", Target(14, small=["orders"]), since="HEAD")
    assert found(review) == {"2_b": ["data-loss"]}


def test_active_record(write):
    need("ruby")
    if subprocess.run(["ruby", "-e", "gem 'activerecord'; gem 'pg'"]).returncode:
        pytest.skip("apt install ruby-activerecord ruby-pg")
    write(
        "migrate.rb",
        "require 'active_record'; ActiveRecord::Base.establish_connection\n"
        "ActiveRecord::Base.connection.migration_context.migrate",
    )
    migration = "class {} < ActiveRecord::Migration[6.1]\ndef change\n{}\nend\nend".format
    write("db/migrate/1_first.rb", migration("First", f"execute '{ORDERS}'"))
    commit()
    write("db/migrate/2_wider.rb", migration("Wider", "change_column :orders, :total, :bigint"))
    assert found(review_command("ruby migrate.rb", 14, since="HEAD")) == {"2_wider": ["rewrite"]}


def test_settings_that_name_another_server_cannot_reach_it(write, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pg")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(folder / ".s.PGSQL.5432"))
        (folder / ".s.PGSQL.5432").chmod(0o777)
        unix.listen()
        settings = [f"host=127.0.0.1 port={tcp.getsockname()[1]}", f"host={folder}"]
        attempt = "try: connect(each, connect_timeout=2)\n except Exception: print('failed')"
        tool = script(write, f"for each in {settings}:\n {attempt}")
        review = review_command(tool, 14, schema=ORDERS)
        for listener in (tcp, unix):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    assert review.verdict == "undecided" and "never connected" in review.findings[0].message
    assert "failed failed" in review.findings[0].evidence


@pytest.mark.parametrize(
    ("body", "verdict", "message"),
    [
        ("connect(); raise SystemExit('No such app')", "undecided", "The command failed"),
        ("connect().execute('ALTER TABLE orders ADD a int')", "undecided", "rolled back"),
        ("connect().execute('DELETE FROM orders WHERE no = %s', [1])", "unsafe", "42703"),
        (
            "a = connect(); a.execute('LOCK orders')\n"
            "connect().execute('ALTER TABLE orders ADD a int')",
            "unsafe",
            "waits on a lock",
        ),
        (
            "for (note,) in connect().execute('SELECT note FROM orders'): raise ValueError(note)",
            "undecided",
            "failed on invented rows",
        ),
        (
            "with connect() as c:\n"
            " c.execute('UPDATE orders SET note = %s WHERE id = %s', ['it\\'s $1', 1])\n"
            " c.execute('ALTER TABLE orders ADD CHECK (total > 1000)')\n"
            " c.execute('ALTER TABLE orders ADD a int')",
            "safe",
            "failed only on invented rows",
        ),
        (
            "with connect(autocommit=True) as c:\n"
            " c.execute('CREATE TABLE t (o bigint REFERENCES orders INITIALLY DEFERRED)')\n"
            " with c.transaction():\n"
            "  for key in c.execute('SELECT id FROM orders').fetchall():\n"
            "   c.execute('INSERT INTO t VALUES (%s)', key)\n"
            " c.execute('ALTER TABLE orders ADD CHECK (total > 1000)')\n"
            " c.execute('ALTER TABLE orders DROP note')",
            "unsafe",
            "drops orders.note",
        ),
        (
            "with connect() as c:\n"
            " c.execute('ALTER TABLE orders ADD CHECK (total > 1000)')\n"
            " for key in c.execute('SELECT id FROM orders').fetchall():\n"
            "  c.execute('DELETE FROM orders WHERE id = %s', key)",
            "undecided",
            "writes nothing",
        ),
        (
            "with connect(user='aiag_superuser') as c:\n"
            " assert c.execute('SHOW is_superuser').fetchone() == ('off',)",
            "safe",
            '"files":[]',
        ),
    ],
    ids=["exit", "rollback", "SQL", "lock", "crash", "check", "then-drop", "then-code", "rights"],
)
def test_how_a_command_ends(write, body, verdict, message):
    target = Target(14, small=["orders"], timeout=2)
    review = review_command(script(write, body), target, schema=ORDERS)
    assert review.verdict == verdict and message in review.to_json(), review.findings


def test_new_and_edited_files_that_the_command_skips_are_not_safe(write):
    write("migrations/1_a.sql", ORDERS)
    commit()
    write("migrations/1_a.sql", f"{ORDERS} DROP TABLE orders;")
    write("migrations/2_b.sql", "ALTER TABLE orders ADD a int;"), write("migrations/3_c.sql", "")
    review = review_command(
        "psql {url} -f migrations/2_b.sql", 14, baseline="psql -f migrations/1_a.sql", since="HEAD"
    )
    assert found(review) == {"1_a": ["unrehearsed"], "3_c": ["unrehearsed"]}


def test_migration_that_is_only_stamped_is_not_safe(write):
    write("README"), commit()
    write("changes/a.py", "revision = 'a'\ndown_revision = None\nop.drop_table('orders')")
    stamp = "CREATE TABLE alembic_version (v text); INSERT INTO alembic_version VALUES ('a')"
    review = review_command(f'psql -c "{stamp}"', 14, schema=ORDERS, since="HEAD")
    assert found(review) == {"a": ["unrehearsed"]} and "sent none" in review.findings[0].evidence


def test_log_gives_parameters_and_shared_transactions():
    log = """7|3/5|00000||LOG:  execute <unnamed>: UPDATE t SET a = $1,
\tb = '$2' LIMIT $2
7|3/5|00000||DETAIL:  Parameters: $1 = 'x'', $2 = ''1', $2 = '10'
8|4/1|00000||LOG:  statement: BEGIN
7|3/5|00000||LOG:  execute S_1: SELECT 1
"""
    sent = [(s.session, s.text) for s in statements_of(read_queries(log), on_rows=False)]
    assert sent == [
        (7, "BEGIN"),
        (7, "UPDATE t SET a = 'x'', $2 = ''1',\nb = '$2' LIMIT 10"),
        (8, "BEGIN"),
        (8, "ROLLBACK"),
        (7, "SELECT 1"),
        (7, "COMMIT"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--apply true", "--since, --baseline or --schema"),
        ("--apply true --since HEAD", "git cannot read"),
        ("a.sql --apply true --since HEAD", "give no FILE"),
        ("a.sql --baseline true", "goes with --apply"),
    ],
)
def test_bad_usage(cli, arguments, message):
    done = cli("review", "--no-model", "--pg-version=14", *arguments.split())
    assert done.status == 2 and message in done.err
