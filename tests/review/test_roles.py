"""Statements about roles and owners are run for real, or leave the review undecided."""

import pytest

from aiag.review import Target
from aiag.review.rehearsal.deployed import deploy
from aiag.review.rehearsal.privileges import try_new_role
from aiag.review.sql.script import Script
from aiag.review.sql.split import Statement

pytestmark = pytest.mark.server

SCHEMA = (
    "CREATE SCHEMA shop; CREATE TABLE shop.t (id serial PRIMARY KEY, a int); GRANT reader TO app"
)
OWNER = "ALTER TABLE shop.t OWNER TO app"


@pytest.fixture(scope="module")
def deployed():
    with deploy(Target(14), [Script.parse(SCHEMA)], []) as deployed:
        yield deployed


@pytest.mark.parametrize(
    ("sql", "verdict", "kinds"),
    [
        (f"CREATE ROLE app LOGIN; GRANT reader TO app; {OWNER}", "safe", []),
        ("ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT SELECT ON TABLES TO reader", "safe", []),
        (f"{OWNER}; SELECT count(*) FROM shop.t", "unsafe", ["scan"]),
        ("ALTER TABLE missing OWNER TO app", "unsafe", ["failure"]),
        ("CREATE ROLE app LOGGIN", "unsafe", ["failure"]),
        ("CREATE ROLE app SUPERUSER", "undecided", ["stopped"]),
        ("GRANT SELECT ON shop.t TO stranger", "undecided", ["stopped"]),
        ("ALTER ROLE app NOLOGIN; DROP ROLE reader", "undecided", ["unrehearsed"] * 2),
        ("DO $$ BEGIN IF false THEN CREATE ROLE app; END IF; END $$", "undecided", ["unrehearsed"]),
        ("SET ROLE app; DROP TABLE shop.t; RESET ROLE", "unsafe", ["unrehearsed", "data-loss"]),
        ("-- aiag: waive unrehearsed: tried on staging\nDROP ROLE app", "safe", []),
    ],
)
def test_role_statement(deployed, sql, verdict, kinds):
    result = deployed.rehearse_on_copy([Script.parse(sql)])
    found = [f.kind for f in result.findings if f.severity != "advice" and not f.waived]
    assert (result.verdict, found) == (verdict, kinds)


def test_new_roles_and_grants_never_last(deployed):
    grant = "GRANT pg_execute_server_program TO app"
    assert deployed.rehearse_on_copy([Script.parse(f"CREATE ROLE fresh; {grant}")]).complete
    with pytest.raises(Exception, match="multiple commands"):
        try_new_role(deployed.server, Statement(f"{grant}; COMMIT", 1, "GRANT"))
    lasting = (
        "SELECT to_regrole('fresh'), pg_has_role('app', 'pg_execute_server_program', 'member')"
    )
    assert deployed.server.admin.execute(lasting).fetchone() == (None, False)
