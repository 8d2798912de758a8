"""Read Python without running it: a work's code, a test of it, and a task's examples."""

import ast
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

CODE_CHARACTERS = 200_000

_FENCED = re.compile(r"^[ \t]*```(\w*)[ \t]*\r?\n(.*?)^[ \t]*```", re.M | re.S)
_GIVES = re.compile(r"(?:\s*(?:#|=+>?|-+>|[➞→]|(?:should )?(?:returns?|gives?)\b:?))*\s*(.*)", re.I)
_JSON_WORDS = {"true": True, "false": False, "null": None}


class Expectation(NamedTuple):
    """Only literals go into the call, so that no one can make the result with their own code."""

    function: str
    call: str
    result: Any


def module_in(work: str) -> ast.Module:
    """The work, or else its fenced blocks, as an import would run them."""
    blocks = _FENCED.findall(work[:CODE_CHARACTERS])
    fenced = [code for language, code in blocks if language.lower()[:2] in ("", "py")]
    trees = [tree] if (tree := _parsed(work)) else [*filter(None, map(_parsed, fenced))]
    # Only the prose says which of two blocks is meant, so neither may stand for the work.
    names = Counter(name for tree in trees for name in {*map(_defined, tree.body)} if name)
    nodes = (each for tree in trees for node in tree.body for each in _on_import(node))
    return ast.Module([node for node in nodes if names[_defined(node)] < 2], [])


def expectation_in(test: str) -> Expectation | None:
    """Of a text such as `add(2, 2) == 4`."""
    tree = _parsed(test.strip(" ,;\n").removeprefix("assert "))
    match tree and tree.body:
        case [ast.Expr(ast.Compare(ast.Call(ast.Name(name)) as call, [ast.Eq() | ast.Is()], [x]))]:
            with suppress(ValueError, TypeError, OverflowError):
                for each in (*call.args, *(keyword.value for keyword in call.keywords)):
                    ast.literal_eval(each)
                is_word = isinstance(x, ast.Name) and x.id in _JSON_WORDS
                result = _JSON_WORDS[ast.unparse(x)] if is_word else ast.literal_eval(x)
                return Expectation(name, ast.unparse(call), result)
    return None


def examples_in(task: str, function: str) -> Iterator[Expectation]:
    """A call and then its result, as in a doctest, `f(2) == 4` or `f(2) should return 4.`"""
    for start in re.finditer(rf"\b{re.escape(function)}\(", task):
        text = task[start.start() :][:1_000]
        ends = (each.end() for each in re.finditer(r"\)", text))
        end = next((end for end in ends if _parsed(text[:end])), None)
        if end and (gives := _GIVES.match(text, end)):
            result = gives[1].rstrip(" .\r")
            if example := expectation_in(f"{text[:end]} == {result}"):
                yield example


def _defined(node: ast.stmt) -> str:
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""


def _on_import(node: ast.stmt) -> list[ast.stmt]:
    match node:
        case ast.If(
            ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])
            | ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")])
        ):
            return node.orelse
    return [node]


def _parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(textwrap.dedent(code)) if len(code) <= CODE_CHARACTERS else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
