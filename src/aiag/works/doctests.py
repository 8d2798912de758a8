"""Doctests stand in the code that they test, so an edit to one is undone apart from that code."""

import ast
from collections.abc import Iterator

from aiag.works.examples import parsed

_Scope = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def with_old_doctests(old: str, new: str) -> str:
    """The new module, with each docstring that held a doctest as it was in the old one."""
    was, now = (dict(_docstrings(each.split("\n"), parsed(each))) for each in (old, new))
    for name in was.keys() & now.keys():
        if ">>>" in was[name]:
            new = new.replace(now[name], was[name])
    return new


def _docstrings(lines: list[str], node: _Scope | None, name: str = "") -> Iterator[tuple[str, str]]:
    if node and ast.get_docstring(node) is not None:
        yield name, "\n".join(lines[node.body[0].lineno - 1 : node.body[0].end_lineno])
    for each in node.body if node else ():
        if isinstance(each, _Scope):
            yield from _docstrings(lines, each, f"{name}.{getattr(each, 'name', '')}")
