"""What only a superuser can do. It is done first, before any of the user's SQL has run."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

import psycopg
from psycopg.sql import SQL, Identifier, Literal

from aiag.review.rehearsal.server import SUPERUSER, Server
from aiag.review.sql.split import NAME, Statement, unquote

MIGRATOR = "aiag_migrator"
DATABASE = "rehearsal"
_ROLE_MAKER = "aiag_role_maker"

# None of these can reach a file, a program or the network, as dblink or file_fdw could.
EXTENSIONS = frozenset(
    """bloom btree_gin btree_gist citext cube dict_int earthdistance fuzzystrmatch hstore
    insert_username intarray isn lo ltree moddatetime pg_stat_statements pg_trgm pgcrypto plpgsql
    postgis seg tablefunc tcn tsm_system_rows tsm_system_time unaccent uuid-ossp vector""".split()  # noqa: SIM905
)

_EXTENSION = re.compile(
    rf"CREATE\s+EXTENSION\s+(?:IF\s+NOT\s+EXISTS\s+)?({NAME})(?:[^;]{{0,200}}?\bSCHEMA\s+({NAME}))?",
    re.I,
)
_ABOUT_ROLES = re.compile(r"\b(GRANT|REVOKE|POLICY|OWNER|AUTHORIZATION|ROLE|USER)\b", re.I)
_ROLES = re.compile(
    rf"\b(?:TO|FROM|AUTHORIZATION|ROLE|USER|BY|GRANT|ADMIN)\s+(?=((?:{NAME}\s*,\s*)*{NAME}))", re.I
)
_PUBLICATION = re.compile(
    rf"(?:CREATE|ALTER)\s+PUBLICATION\s+(?P<name>{NAME})\s+(?:FOR|ADD|SET)\s+"
    rf"(?:ALL\s+TABLES|TABLES\s+IN\s+SCHEMA\s+(?P<schemas>{NAME}(?:\s*,\s*{NAME})*))"
    r"(?:.*?\bpublish\s*=\s*'(?P<publish>[\w, ]+)')?.*",
    re.I | re.S,
)
_TABLESPACE = re.compile(rf"\bTABLESPACE\s+({NAME})", re.I)
# Stand-in roles make these possible.
NEW_ROLE = r"CREATE (ROLE|USER(?! MAPPING)|GROUP)|GRANT (?!.* ON )\S+"
OWNERSHIP = r"ALTER DEFAULT PRIVILEGES|ALTER (?!TABLE .*,|.* RENAME ).* OWNER TO \S+$"
# What these do depends on the real server's roles and settings. They change no table.
ROLE_CHANGE = "(CREATE|ALTER|DROP) (ROLE|USER|GROUP)"
ADMINISTRATION = (
    rf"{ROLE_CHANGE}|ALTER DATABASE \S+ (OWNER|(RE)?SET(?! TABLESPACE))"
    r"|COMMENT ON (ROLE|DATABASE|TABLESPACE|EXTENSION)|REASSIGN OWNED|SECURITY LABEL"
    r"|SET (LOCAL |SESSION )?(ROLE|SESSION AUTHORIZATION)"
    r"|(RE)?SET (LOCAL |SESSION )?SESSION_REPLICATION_ROLE"
    r"|(GRANT|REVOKE) (?!.* ON (?!DATABASE|FOREIGN|TABLESPACE|LANGUAGE|PARAMETER))\S+"
)
# What reaches beyond the rehearsal's own database and rights. A schema can do without it.
SERVER_OBJECTS = (
    r"(CREATE|ALTER|DROP|COMMENT ON) (DATABASE|TABLESPACE|EXTENSION|SUBSCRIPTION|EVENT TRIGGER"
    r"|SERVER|FOREIGN DATA WRAPPER)|DROP OWNED"
)


@dataclass
class Prepared:
    missing: dict[str, str] = field(default_factory=dict)
    """Each extension that could not be installed, and why."""
    installed: set[str] = field(default_factory=set)
    schemas: set[str] = field(default_factory=set)
    """Those made early, to hold an extension."""

    def made_early(self, statement: Statement) -> bool:
        """Whether `prepare` has done what the statement does."""
        if statement.starts("CREATE EXTENSION"):
            return extensions_in([statement]).keys() <= self.installed
        match = re.fullmatch(rf"CREATE\s+SCHEMA\s+({NAME})[^(]*", statement.text, re.I)
        return match is not None and unquote(match[1]) in self.schemas


def extensions_in(statements: Iterable[Statement]) -> dict[str, str]:
    """Each extension that these create, with its schema."""
    found: dict[str, str] = {}
    for statement in statements:
        if statement.starts("CREATE EXTENSION|DO"):
            for name, schema in _EXTENSION.findall(statement.text):
                found.setdefault(unquote(name), unquote(schema or "public"))
    return found


def prepare(server: Server, statements: list[Statement]) -> Prepared:
    """Make a database, and stand-ins for the roles and tablespaces that the SQL names."""
    migrator = Identifier(MIGRATOR)
    admin = server.admin
    # Never CREATEROLE: before version 16, that can grant itself the right to run programs.
    admin.execute(SQL("CREATE ROLE {} LOGIN").format(migrator))
    admin.execute(f"CREATE ROLE {_ROLE_MAKER} LOGIN CREATEROLE")
    admin.execute(SQL("CREATE DATABASE {} OWNER {}").format(Identifier(DATABASE), migrator))
    for role in sorted(set(_roles(statements))):
        create = SQL("CREATE ROLE {} ROLE {} ADMIN {}")
        admin.execute(create.format(Identifier(role), migrator, Identifier(_ROLE_MAKER)))
    for name in sorted(set(_tablespaces(statements))):
        folder = Literal(str(server.make_folder(server.folder)))
        create = SQL("CREATE TABLESPACE {} OWNER {} LOCATION {}")
        admin.execute(create.format(Identifier(name), migrator, folder))
    prepared = Prepared()
    with server.connect(SUPERUSER, DATABASE) as admin:
        admin.execute(SQL("ALTER SCHEMA public OWNER TO {}").format(migrator))
        # So that any role can own a table.
        admin.execute("GRANT ALL ON SCHEMA public TO PUBLIC")
        admin.execute(
            f"ALTER DEFAULT PRIVILEGES FOR ROLE {MIGRATOR} GRANT ALL ON SCHEMAS TO PUBLIC"
        )
        for name, schema in extensions_in(statements).items():
            if name not in EXTENSIONS:
                prepared.missing[name] = "not on the list of those that a rehearsal installs"
                continue
            try:
                if schema not in {"public", "pg_catalog"}:
                    create = SQL("CREATE SCHEMA IF NOT EXISTS {} AUTHORIZATION {}")
                    admin.execute(create.format(Identifier(schema), migrator))
                    prepared.schemas.add(schema)
                create = SQL("CREATE EXTENSION IF NOT EXISTS {} SCHEMA {} CASCADE")
                admin.execute(create.format(Identifier(name), Identifier(schema)))
                prepared.installed.add(name)
            except psycopg.Error:
                prepared.missing[name] = "not in these binaries; --pg-bin takes others"
        # Hosts that keep extensions in a schema of their own put it on the search path.
        path = SQL(", ").join(map(Identifier, ["public", *sorted(prepared.schemas)]))
        admin.execute(SQL("ALTER ROLE {} SET search_path = {}").format(migrator, path))
    return prepared


def try_new_role(server: Server, statement: Statement) -> None:
    """Create or grant a role, and roll that back. No other SQL ever runs with this right."""
    created = re.match(rf"CREATE\s+\w+\s+({NAME})", statement.text, re.I)
    with closing(server.connect(_ROLE_MAKER, "postgres")) as connection:
        connection.execute("BEGIN")
        if created:
            with suppress(psycopg.Error), connection.transaction():
                rename = SQL("ALTER ROLE {} RENAME TO aiag_stand_in")
                connection.execute(rename.format(Identifier(unquote(created[1]))))
        # In this protocol, the server itself refuses a second statement, such as a COMMIT.
        connection.execute(statement.text.encode(), binary=True)


def publish_all(server: Server, statement: Statement) -> None:
    """Stand in for a publication of all tables, or of a schema's, which needs a superuser."""
    if match := _PUBLICATION.fullmatch(statement.text):
        schemas = [Identifier(unquote(name)) for name in re.findall(NAME, match["schemas"] or "")]
        tables = (
            SQL("TABLES IN SCHEMA ") + SQL(", ").join(schemas) if schemas else SQL("ALL TABLES")
        )
        name = Identifier(unquote(match["name"]))
        publish = Literal(match["publish"] or "insert, update, delete")
        verb = "CREATE PUBLICATION {} FOR {} WITH (publish = {})"
        if statement.starts("ALTER"):
            verb = "ALTER PUBLICATION {} ADD {}"
        with server.connect(SUPERUSER, DATABASE) as admin:
            admin.execute(SQL(verb).format(name, tables, publish))


def _roles(statements: list[Statement]) -> Iterator[str]:
    """Errs towards too many: a role that nothing uses does no harm."""
    for statement in statements:
        if _ABOUT_ROLES.search(statement.text if statement.starts("DO") else statement.code):
            for names in _ROLES.findall(statement.text):
                for name in map(unquote, re.findall(NAME, names)):
                    if not re.fullmatch("pg_.*|aiag_.*|public|none", name, re.S):
                        yield name


def _tablespaces(statements: list[Statement]) -> Iterator[str]:
    for statement in statements:
        if statement.has("TABLESPACE"):
            names = map(unquote, _TABLESPACE.findall(statement.text))
            yield from (name for name in names if not name.startswith("pg_"))
