"""Read what a tool sent from the server's log, which no client can switch off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from aiag.review.sql.runners import runner_named
from aiag.review.sql.script import BEGIN, ENDS, control, with_transactions
from aiag.review.sql.split import Statement, split, tokens

SETTINGS = {"log_statement": "all", "log_min_messages": "error", "log_min_error_statement": "error"}

# The server starts each further line of an entry with a tab. Some tools end with a pg_dump.
_ENTRY = re.compile(
    r"^(\d+)\|([^|\n]*)\|(\w{5})\|(?!pg_dump\|).*?\|([A-Z]+):  (.*(?:\n\t.*)*)", re.M
)
_SENT = re.compile(r"(statement|execute (?!fetch from ).*?): (.*)", re.S)
_PARAMETER = re.compile(r"\$(\d+) = (NULL|'(?:[^']|'')*')")
_CURSOR = re.compile(r'\ADECLARE\s+(?:"[^"]*"|\S+)\s[\w\s]*?\bFOR\s+', re.I)


@dataclass
class Query:
    """One message from the tool, which may hold several statements."""

    process: int
    transaction: str
    sent: str
    is_prepared: bool
    parameters: str = ""
    sqlstate: str | None = None
    """Of the error, if it failed."""

    @property
    def text(self) -> str:
        """The SQL, with the parameters' values in place."""
        if not self.is_prepared:
            return self.sent
        values, text, copied = dict(_PARAMETER.findall(self.parameters)), "", 0
        for kind, start, _ in tokens(self.sent):
            if kind == "sign" and (number := re.match(r"\$(\d+)", self.sent[start : start + 7])):
                text += self.sent[copied:start]
                value = values.get(number[1], "NULL")
                is_count = re.search(r"(?i)\b(LIMIT|FIRST|NEXT)[\s(]*$", text[-20:])
                text += value.strip("'") if is_count else value
                copied = start + number.end()
        return text + self.sent[copied:]


def read_queries(log: str) -> list[Query]:
    queries: list[Query] = []
    latest: dict[str, Query] = {}
    failing: set[str] = set()
    for process, transaction, sqlstate, level, message in _ENTRY.findall(log):
        message, last = message.replace("\n\t", "\n"), latest.get(process)
        if level == "LOG" and (sent := _SENT.fullmatch(message)):
            latest[process] = Query(int(process), transaction, sent[2], sent[1] != "statement")
            queries.append(latest[process])
        elif level == "DETAIL" and last and message.lower().startswith("parameters: "):
            last.parameters = message
        elif level == "ERROR":
            failing.add(process)
        elif level == "STATEMENT" and process in failing:
            failing.remove(process)
            if not last or last.sent != message or last.sqlstate:  # It failed before it began.
                last = latest[process] = Query(int(process), transaction, message, True)
                queries.append(last)
            last.sqlstate = sqlstate
    return queries


def statements_of(queries: list[Query], on_rows: bool) -> list[Statement]:
    """Return the statements in the order sent, with each transaction's BEGIN and end spelt out."""
    sessions: dict[int, list[list[Statement]]] = {}
    previous: dict[int, Query] = {}
    for position, query in enumerate(queries):
        messages, last = sessions.setdefault(query.process, []), previous.get(query.process)
        statements = [
            replace(
                statement,
                line=position,  # Only to put the sessions back in order.
                session=query.process,
                succeeded_on=None if query.sqlstate else "rows" if on_rows else "empty",
            )
            for statement in _replayable(query.text)
        ]
        # Prepared statements that are sent without a pause share a transaction too.
        shares = last and query.is_prepared and last.transaction == query.transaction
        if shares and not any(each.starts(BEGIN) for each in messages[-1][:1]):
            messages[-1] += statements
        else:
            messages.append(statements)
        previous[query.process] = query
    steps = [step for messages in sessions.values() for step in _one_session(messages)]
    return [replace(step, line=1) for step in sorted(steps, key=lambda step: step.line)]


def _replayable(text: str) -> Iterator[Statement]:
    """A cursor is replayed as its query. A driver's prepared statements do not exist there."""
    for statement in split(text):
        if statement.starts("DECLARE"):
            yield from split(_CURSOR.sub("", statement.text))
        elif not statement.starts("FETCH|MOVE|CLOSE|DEALLOCATE"):
            yield statement


def _one_session(messages: list[list[Statement]]) -> list[Statement]:
    sent = [statement for message in messages for statement in message]
    edges = [statement for statement in sent if statement.starts(f"{BEGIN}|{ENDS}")]
    if edges and edges[-1].starts(BEGIN):  # The server rolls back what a client leaves open.
        messages = [*messages, [control("ROLLBACK", sent[-1])]]
    return with_transactions(messages, False, runner_named("psql"), [])
