"""Find the examples in a task: doctests, assertions, and phrases such as "f(2) returns 4"."""

import ast
import builtins
import doctest
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

_WINDOW = 1_000
_GIVES = re.compile(
    r"(?<=[)\]\w])`?(?:[ \t]*(?:#|==+>?|=>|-+>|[➞→]|(?<=\) )=|is(?= True| False| None)"
    r"|(?:should |must |will )?(?:returns?|gives?)\b:?))+[ \t]*`?",
    re.I,
)
_WANTED = re.compile(r"\b(?:expected|should (?:be|give|return))(?: output| result)?:? *`?", re.I)
_BUG_REPORT = re.compile(r"\b(bug|expected|instead|wrong(ly)?|fix|actual|currently)\b", re.I)
_TOKEN = re.compile(r"\w+|\S")
# What a value and the words after it can parse as, as in "'a'. Please" or "4 or 5".
_PROSE = (ast.Name, ast.Attribute, ast.Compare, ast.BoolOp, ast.IfExp)
_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}


@dataclass(frozen=True)
class Example:
    source: str
    """Python to run."""
    expected: str | None = None
    """An expression for its value. A statement has none, and must only not raise."""
    printed: str | None = None
    """What a doctest shows after it."""
    raises: str | None = None
    in_session: bool = False
    """It shares its state with the task's other doctests."""

    def __str__(self) -> str:
        return f"{self.source} == {self.expected}" if self.expected else self.source


def examples_in(task: str, names: Collection[str]) -> list[Example]:
    """`names` are what the work defines. Only the doctests may use others."""
    found = [*_doctests(task)]
    prose = re.sub(r"(?m)^\s*(>>>|\.\.\.) .*", "", task)
    found += [each for _, each in sorted(_phrases(prose, names), key=lambda pair: pair[0])]
    # A bug report shows one call, and then says what it should have given.
    rest = re.sub(r"def \w+", "", prose).replace(found[0].source, "") if found else ""
    is_only_call = len({e.source for e in found}) == 1 and not any(f"{e}(" in rest for e in names)
    if is_only_call and may_show_wrong_results(task):
        values = (_value_at(prose, each.end(), ()) for each in _WANTED.finditer(prose))
        found += [Example(found[0].source, value) for value in values if value]
    return [each for at, each in enumerate(found) if each.in_session or each not in found[:at]]


def unread_assertions(task: str, names: Collection[str]) -> list[str]:
    """Those that need more than the work defines. An indented one is part of quoted code."""
    lines = re.sub(r"(?m)^([ \t]+assert|\s*(>>>|\.\.\.)) .*", "", task)
    unread = (line[0] for line, e in _assertions(lines) if not _uses(e.source, names))
    return [text for text in dict.fromkeys(unread) if "(" in text]


def may_show_wrong_results(task: str) -> bool:
    """A bug report's examples may show the very behaviour that it wants changed."""
    return _BUG_REPORT.search(task) is not None


def expectation(text: str, session: bool = False) -> Example | None:
    """Read `f(2) == 4`, or any assertion."""
    match parsed(text.strip(" ,;`\n")):
        case ast.Module([ast.Assert(test) | ast.Expr(test)]):
            match test:
                case ast.Compare(left, [ast.Eq()], [right]):
                    value = ast.unparse(right)
                    return Example(
                        ast.unparse(left), _JSON_WORDS.get(value, value), None, None, session
                    )
            if isinstance(test, ast.Compare) or text.lstrip(" `").startswith("assert"):
                return Example(f"bool({ast.unparse(test)})", "True", in_session=session)
    return None


def parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _doctests(task: str) -> Iterator[Example]:
    text = re.sub(r"(?m)^\s*(```|\"\"\"|''').*", "", task)
    try:
        found = doctest.DocTestParser().get_examples(text)
    except ValueError:  # People indent unevenly, and leave out the space after the prompt.
        text = re.sub(r"(?m)^[ \t]*>>> *", ">>> ", re.sub(r"(?m)^[ \t]+", "", text))
        found = doctest.DocTestParser().get_examples(
            re.sub(r"(?m)^\.\.\.(?=\S)|#\s*doctest:.*", "", text)
        )
    for each in found:
        source, want = each.source.strip(), each.want.strip("\n")
        if not parsed(source):
            continue
        if each.exc_msg:
            yield Example(source, raises=each.exc_msg.split("\n")[0], in_session=True)
        elif not _is_literal(want) and (claimed := expectation(source, session=True)):
            yield claimed
        elif not want:
            yield Example(source, in_session=True)
        else:  # Prose may follow a result with no blank line between.
            values = (text.strip() for text in (want, want.partition("\n")[0]))
            value = next(filter(_is_literal, (_JSON_WORDS.get(v, v) for v in values)), None)
            yield Example(source, value, printed=want, in_session=True)


def _assertions(text: str) -> Iterator[tuple[re.Match[str], Example]]:
    for line in re.finditer(r"\bassert [^`\n]*", text):
        if example := expectation(line[0].rstrip(". ")):
            yield line, example


def _phrases(text: str, names: Collection[str]) -> Iterator[tuple[int, Example]]:
    asserted: set[int] = set()
    for line, example in _assertions(text):
        if _uses(example.source, names):
            asserted.update(range(*line.span()))
            yield line.start(), example
    for gives in _GIVES.finditer(text):
        before = text[max(gives.start() - _WINDOW, 0) : gives.start()]
        may_call = gives.start() not in asserted and any(f"{name}(" in before for name in names)
        if may_call and (value := _value_at(text, gives.end(), names)):
            for start in _TOKEN.finditer(before):
                source = before[start.start() :]
                if _uses(source, names):
                    yield gives.start(), Example(_without_bullet(source), value)
                    break


def _without_bullet(source: str) -> str:
    return re.sub(r"^(\d+ )?[-+] +|^\(?\d+\.\s+", "", source)


def _value_at(text: str, start: int, names: Collection[str]) -> str | None:
    """The longest expression that starts here."""
    window = text[start : start + _WINDOW]
    if re.match(r"-?[\d.]+(\.\.\.|…)", window):  # Its digits go on, so it is no exact value.
        return None
    if grouped := re.match(r"-?\d{1,3}(,\d{3})+(\.\d+)?\b", window):
        return grouped[0].replace(",", "")
    for token in reversed([*_TOKEN.finditer(window)]):
        value = window[: token.end()].strip()
        value = _JSON_WORDS.get(value, value)
        tree = None if value.endswith((".", ",")) else _closed(value, names)
        head = tree.func if isinstance(tree, ast.Call) else None
        is_prose = isinstance(tree, _PROSE) or not isinstance(head, ast.Name | None)
        if tree and not is_prose:
            return ast.unparse(tree)
    return None


def _uses(source: str, names: Collection[str]) -> bool:
    """Whether it is an expression that calls the work."""
    if not any(f"{name}(" in source for name in names):
        return False
    tree = _closed(source, names)
    if tree is None or isinstance(tree, ast.Compare | ast.BoolOp):
        return False
    dotted = (ast.get_source_segment(source, e) for e in ast.walk(tree) if type(e) is ast.Attribute)
    if any(re.search(r"\.\s+\w+$", each or "") for each in dotted):
        return False  # A sentence ends there, as in "Write double. double(5) is 10".
    return any(isinstance(each, ast.Name) and each.id in names for each in ast.walk(tree))


def _closed(source: str, names: Collection[str]) -> ast.expr | None:
    """An expression in which every name is known. A list with no brackets is only prose."""
    match parsed(source):
        case ast.Module([ast.Expr(tree)]) if not source.startswith("#") and tree.lineno == 1:
            nodes = [*ast.walk(tree)]
            used = {e.id for e in nodes if isinstance(e, ast.Name)}
            bound = {e.arg for e in nodes if isinstance(e, ast.arg)}
            bound |= {e.id for e in nodes if isinstance(e, ast.Name) and type(e.ctx) is ast.Store}
            is_bare = (
                isinstance(tree, ast.Tuple)
                and tree.end_col_offset
                and (tree.elts and tree.elts[0].col_offset == 0 and tree.elts[0].lineno == 1)
            )
            is_whole = tree.end_lineno == source.count("\n") + 1
            if is_whole and not is_bare and used <= {*names, *bound, *vars(builtins)}:
                return None if isinstance(tree, ast.Starred) else tree
    return None


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return False
    return True
