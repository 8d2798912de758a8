"""Whether a query's plan touches a bounded number of a table's rows.

A few invented rows cannot show how many real ones a condition matches, nor tell a batch from a
whole table. So this reads the plan's conditions, which hold whatever the rows are.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from math import inf
from typing import Any

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.conditions import COLUMN, bare, conjuncts, split_at
from aiag.review.sql.split import unquote

Node = dict[str, Any]

MAX_BATCH = 100_000
"""A range of more keys than this is no batch."""
MAX_BATCH_DAYS = 31
_USUAL_BATCH = 1000  # Stands for a size that only a variable gives.

_INDEX_CONDITIONS = ("Index Cond", "Recheck Cond", "TID Cond")
_CONDITIONS = ("Filter", *_INDEX_CONDITIONS, "Join Filter", "Hash Cond", "Merge Cond")
_READS_ALL_FIRST = {"Sort", "Aggregate", "Hash", "SetOp", "ModifyTable"}
_DROPS_ROWS = {"Limit", "Unique", "SetOp", "WindowAgg", "Sample Scan"}
_NO_PARENTHESES = str.maketrans("", "", "()")
_COMPARISON = re.compile(r"(.+?) (=|<=?|>=?) (.+)", re.S)
_KEY_ACTION = re.compile(r'(SELECT 1 FROM|DELETE FROM|UPDATE) (ONLY )?".*\$1 OPERATOR', re.S)
_WANTED = re.compile(
    rf"{COLUMN.pattern}(?:\)::[\w ]+?)? "
    r"""(?:IS NULL|(?:=|~~\*?) """
    r"""(?:ANY \('\{"?([^'",}]+)|'((?:[^']|'')*)'|(-?[\d.]+|true|false)\)))"""
)
_MERGE_DELETES = re.compile(r"\bWHEN\s+MATCHED\s+THEN\s+DELETE\b", re.I)
_SUBPLAN = re.compile(r"\$\d+|InitPlan \w+")
_LIMIT = re.compile(
    r"\b(?:LIMIT|FETCH\s+(?:FIRST|NEXT))\b[\s(]*([\w$.]+)[ \t]*(\+|\*|\^|/(?!\*))?", re.I
)


@dataclass
class TableAccess:
    """What plans did to tables, by oid."""

    touched: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    """Updated or deleted from."""
    written_whole: set[int] = field(default_factory=set)
    read_whole: set[int] = field(default_factory=set)
    """Read without a bound, if only where an index finds one value."""
    deletes: Counter[int] = field(default_factory=Counter)
    """How often a DELETE ran."""
    unconditional: set[int] = field(default_factory=set)
    """Touched by a query in which no condition or LIMIT holds any row back."""
    deleted_all: set[int] = field(default_factory=set)
    filtered: set[int] = field(default_factory=set)
    """Touched by a query that picks rows by more than their key."""
    returned_whole: set[int] = field(default_factory=set)
    """Read by a SELECT that returns an unbounded number of rows."""
    paged: set[int] = field(default_factory=set)
    """Read with a LIMIT as their only bound."""
    batches: Counter[int] = field(default_factory=Counter)
    """How many rows its LIMITs and ranges allow, over all the times that they ran."""
    largest_batch: float = 0
    repeats: Counter[str] = field(default_factory=Counter)
    """How often each query ran that changes a batch."""
    pages: bool = False
    """Whether a LIMIT or an OFFSET has run, which may give later queries the ends of a batch."""
    wanted: dict[tuple[int, str], str] = field(default_factory=dict)
    """For a table and a column, a value as SQL that a condition looks for."""
    scans: Counter[int] = field(default_factory=Counter)
    """Sequential scans, to be told apart from those of DDL."""


class QueryPlan:
    def __init__(
        self,
        logged: Node,
        tables: dict[tuple[str, str], Relation],
        few: Callable[[Relation], bool],
        access: TableAccess,
    ) -> None:
        root, self._text, self._access = logged["Plan"], logged.get("Query Text", ""), access
        self._limit_size = _limit_size(self._text)
        self._limits_hold = self._limit_size <= MAX_BATCH
        self._size = self._limit_size if self._limits_hold else 0
        self._root, self._tables, self._few = root, tables, few
        self._sources = {node["Alias"]: node for node in _walk(root) if _is_source(node)}
        self._subplans = {n["Subplan Name"]: n for n in _walk(root) if "Subplan Name" in n}
        self._conditions = list(_conditions(root, set(self._sources)))
        self._bounded: set[str] = set()
        while found := {
            alias for alias in self._sources.keys() - self._bounded if self._is_bounded(alias)
        }:
            self._bounded |= found

    def add(self, times: int) -> None:
        access = self._access
        access.largest_batch = max(access.largest_batch, self._size)
        access.pages |= self._size > 1 or re.search(r"\bOFFSET\b", self._text, re.I) is not None
        tables = {table.oid for node in self._sources.values() if (table := self._table(node))}
        access.batches.update(dict.fromkeys(tables, round(times * self._size)))
        unconditional = self._is_unconditional()
        access.unconditional |= tables if unconditional else set()
        access.filtered |= tables if self._is_filtered() else set()
        unbounded = {a: self._table(self._sources[a]) for a in self._sources.keys() - self._bounded}
        access.paged |= {t.oid for a, t in unbounded.items() if t and a in self._limited()}
        if self._root["Node Type"] != "ModifyTable" and not self._yields_few(self._root):
            access.returned_whole |= {table.oid for table in unbounded.values() if table}
        # How many rows share a foreign key's value is left to measurement.
        cascade = _KEY_ACTION.match(self._text)
        for node in _walk(self._root):
            if table := self._table(node):
                access.touched.add(table.oid)
                if node["Node Type"] == "Seq Scan":
                    access.scans[table.oid] += times * node["Actual Loops"]
            if cascade:
                continue
            self._add_wanted(node)
            if node.get("Conflict Resolution") == "UPDATE" and table:
                access.written.add(table.oid)
                if not self._yields_few(node):
                    access.written_whole.add(table.oid)
            elif node["Node Type"] == "ModifyTable" and node["Operation"] != "Insert":
                written = self._add_writes(node, access)
                if node["Operation"] == "Delete" or _MERGE_DELETES.search(self._text):
                    access.deletes.update(dict.fromkeys(written, times))
                    access.deleted_all |= written if unconditional else set()
                access.repeats[self._text] += times * (self._size > 1)
            elif node["Node Type"] == "LockRows" and not (self._size or self._yields_few(node)):
                access.written_whole |= tables  # FOR UPDATE holds up writers as an UPDATE does.
        for node in _read_to_end(self._root):
            found = cascade and any(name in node for name in _INDEX_CONDITIONS)
            if not (found or node["Alias"] in self._bounded) and (table := self._table(node)):
                access.read_whole.add(table.oid)

    def _add_wanted(self, node: Node) -> None:
        for match in _WANTED.finditer(" ".join(node.get(name, "") for name in _CONDITIONS)):
            if table := self._table(self._sources.get(unquote(match[1]), {})):
                value = next((text for text in match.groups()[2:] if text is not None), None)
                literal = "NULL" if value is None else f"'{value}'"
                if "%" in literal:  # A pattern, which many values match.
                    literal = f"replace({literal}, '%', _n::text)"
                self._access.wanted.setdefault((table.oid, unquote(match[2])), literal)

    def _add_writes(self, node: Node, access: TableAccess) -> set[int]:
        written = set()
        for target in node.get("Target Tables", [node]):
            # A target that is never scanned was pruned, or the condition is always false.
            if (table := self._table(target)) and target["Alias"] in self._sources:
                written.add(table.oid)
                if target["Alias"] not in self._bounded:
                    access.written_whole.add(table.oid)
        access.written |= written
        return written

    def _is_unconditional(self) -> bool:
        return all(self._always_holds(condition) for condition, _ in self._conditions) and not any(
            node["Node Type"] in _DROPS_ROWS
            or "Anti" in node.get("Join Type", "")
            or self._uses_partial_index(node)
            for node in _walk(self._root)
        )

    def _always_holds(self, condition: str) -> bool:
        """Recognise `id IS NOT NULL`, `id > 0` and a table's join with itself on one column."""
        columns = self._columns_in(condition)
        if not columns or len(set(columns)) > 1 or not (table := self._tables.get(columns[0][0])):
            return False
        name, rest = columns[0][1], COLUMN.sub("c", condition).translate(_NO_PARENTHESES)
        required = any(each.name == name and each.required for each in table.columns.values())
        from_start = rest in {"c > 0", "c >= 0", "c >= 1"} and [name] in table.keys
        return from_start or (required and rest in {"c = c", "c IS NOT NULL"})

    def _is_filtered(self) -> bool:
        columns = {
            each for condition, _ in self._conditions for each in self._columns_in(condition)
        }
        tables = {name: self._tables[name] for name, _ in columns if name in self._tables}
        return (
            len(tables) > 1
            or any([column] not in tables[name].keys for name, column in columns if name in tables)
            or any(map(self._uses_partial_index, _walk(self._root)))
        )

    def _columns_in(self, condition: str) -> list[tuple[tuple[str, str], str]]:
        """Return each column's name, after the schema and name of its table."""
        return [
            (_table_name(self._sources.get(unquote(alias), {})), unquote(column))
            for alias, column in COLUMN.findall(condition)
        ]

    def _uses_partial_index(self, node: Node) -> bool:
        """A plan leaves out the conditions that such an index implies."""
        if "Index Name" not in node or not (table := self._table(node)):
            return False
        partial = (index.name for index in table.indexes.values() if not index.whole)
        return any(node["Index Name"] in name for name in partial)

    def _table(self, node: Node) -> Relation | None:
        return self._tables.get(_table_name(node))

    def _yields_few(self, node: Node) -> bool:
        if node["Node Type"] == "Limit" and self._limits_hold:
            return True
        if node["Node Type"] == "Aggregate" and node["Strategy"] == "Plain":
            return True
        if _is_source(node):
            return node["Alias"] in self._bounded
        return all(map(self._yields_few, _inputs(node)))

    def _is_bounded(self, alias: str) -> bool:
        node = self._sources[alias]
        if "CTE Name" in node:
            query = self._subplans.get(f"CTE {node['CTE Name']}")
            return query is not None and self._yields_few(query)
        if not (table := self._table(node)):
            return node["Plan Rows"] <= MAX_BATCH and all(map(self._yields_few, _inputs(node)))
        at_cursor = node.get("TID Cond", "").startswith("CURRENT OF")
        return at_cursor or self._few(table) or self._pinned(alias, table)

    def _pinned(self, alias: str, table: Relation) -> bool:
        """Whether the conditions name rows by a unique key, or by a range of an indexed column."""
        limits: dict[str, dict[str, str]] = {}
        for condition, scope in self._conditions:
            if alias in scope:
                alternatives = split_at(condition, " OR ")
                found = [self._limit(alias, part) for part in alternatives]
                if found[0] and all(f and f[:2] == (found[0][0], "=") for f in found[1:]):
                    column, sign, value = found[0]
                    if len(found) == 1 or sign == "=":
                        limits.setdefault(column, {})[sign] = value
        equal = {column for column, signs in limits.items() if "=" in signs}
        if any(set(key) <= equal for key in table.keys):
            return True
        return any(
            self._is_batch(signs, unique=[column] in table.keys)
            for column, signs in limits.items()
            if column in table.leading_columns
        )

    def _is_batch(self, signs: dict[str, str], unique: bool) -> bool:
        """Keys are taken to start near zero, and a loop's variables to mark off one batch."""
        low, high = signs.get(">", "0" if unique else None), signs.get("<")
        if low is None or high is None:
            return False
        size = _width(low, high, unique)
        if any("$" in end and self._subplans_in(end) for end in (low, high)):
            return False
        if all("$" in end for end in (low, high)) or (unique and self._access.pages):
            size = min(size, _USUAL_BATCH)
        if size <= MAX_BATCH:
            self._size = max(self._size, size)
        return size <= MAX_BATCH

    def _subplans_in(self, value: str) -> list[Node]:
        return [
            node
            for mention in _SUBPLAN.findall(value)
            for name, node in self._subplans.items()
            if re.search(rf"{re.escape(mention)}\b", name)
        ]

    def _limit(self, alias: str, condition: str) -> tuple[str, str, str] | None:
        """Read `alias.column < value`, where the value stands for few values."""
        if len(split_at(condition, " AND ")) > 1 or not (match := _COMPARISON.fullmatch(condition)):
            return None
        left, sign, right = match[1], match[2][0], match[3]
        # A join names a partition by its parent's alias, of which its own is a numbered form.
        names = {alias} | ({re.sub(r"_\d+$", "", alias)} - self._sources.keys())
        mirrored = {"<": ">", ">": "<", "=": "="}[sign]
        for side, way, value in ((left, sign, right), (right, mirrored, left)):
            column = COLUMN.fullmatch(bare(side))
            if column and unquote(column[1]) in names and self._is_few_values(value):
                return unquote(column[2]), way, bare(value)
        return None

    def _is_few_values(self, value: str) -> bool:
        # A name that is no source here is the output of a subquery that has no node of its own.
        aliases = {unquote(alias) for alias, _ in COLUMN.findall(value)}
        subplans = self._subplans_in(value)
        return (
            not re.search(r"SubPlan|random\(|nextval\(", value)  # These differ from row to row.
            and aliases <= self._bounded | self._limited()
            and (not value.startswith("ANY") or all(map(self._yields_few, subplans)))
        )

    def _limited(self) -> set[str]:
        """The sources beneath a LIMIT, of whose rows only few come out."""
        limits = (n for n in _walk(self._root) if n["Node Type"] == "Limit" and self._yields_few(n))
        return {alias for node in limits for alias in _aliases(node)}


def _limit_size(query: str) -> float:
    """A plan shows a LIMIT, or a mere OFFSET, without its number."""
    sizes = [inf if sign else _number(size) for size, sign in _LIMIT.findall(query)]
    return max(sizes, default=inf if re.search(r"\bOFFSET\b", query, re.I) else 0)


def _number(limit: str) -> float:
    try:
        return float(limit)
    except ValueError:
        return inf if limit.upper() in {"ALL", "NULL", "SELECT"} else _USUAL_BATCH


def _width(low: str, high: str, unique: bool) -> float:
    """The rows in a range, with the longest span of days counted as the largest batch."""
    if all(re.fullmatch(r"-?\d+", end) for end in (low, high)):
        return int(high) - int(low) if unique else inf  # Else any number of rows may match.
    try:
        days = (date.fromisoformat(high) - date.fromisoformat(low)).days
    except ValueError:
        return inf
    return max(days, 1) / MAX_BATCH_DAYS * MAX_BATCH


def _table_name(node: Node) -> tuple[str, str]:
    return node.get("Schema", ""), node.get("Relation Name", "")


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("Plans", ()):
        yield from _walk(child)


def _inputs(node: Node) -> list[Node]:
    return [child for child in node.get("Plans", ()) if "Subplan Name" not in child]


def _is_source(node: Node) -> bool:
    return "Alias" in node and node["Node Type"] != "ModifyTable"


def _aliases(node: Node) -> set[str]:
    return {below["Alias"] for below in _walk(node) if _is_source(below)}


def _read_to_end(node: Node, limited: bool = False) -> Iterator[Node]:
    # EXISTS asks for no column, and stops at the first row.
    first = node.get("Parent Relationship") == "InitPlan" and not {"Output", "Filter"} & set(node)
    if _is_source(node) and not (limited or first):
        yield node
    kind = node["Node Type"]
    limited = kind == "Limit" or (limited and kind not in _READS_ALL_FIRST)
    for child in node.get("Plans", ()):
        yield from _read_to_end(child, limited and "Subplan Name" not in child)


def _conditions(node: Node, scope: set[str]) -> Iterator[tuple[str, set[str]]]:
    """Each condition, with the sources whose rows it holds back.

    Those of a subquery, or of an outer or anti join, do not limit the rows on the other side.
    """
    join = node.get("Join Type", "Inner")
    optional = {"Left": "Inner", "Anti": "Inner", "Right": "Outer", "Right Anti": "Outer"}.get(join)
    own = set() if join == "Full" else scope
    for child in node.get("Plans", ()):
        side = child["Parent Relationship"]
        apart = "Subplan Name" in child or side == optional or join == "Full"
        yield from _conditions(child, _aliases(child) if apart else scope)
        if side == optional:
            own = _aliases(child)
    for name in _CONDITIONS:
        if name in node:
            yield from ((condition, own) for condition in conjuncts(node[name]))
