"""Find the examples in a task: doctests, assertions, and phrases such as "f(2) returns 4"."""

import ast
import builtins
import doctest
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

_WINDOW = 1_000
_GIVES = re.compile(
    r"(?<=[)\]\w])`?(?:[ \t]*(?:#|==+>?|=>|-+>|[➞→]|(?<=\) )=|is(?= True| False| None)"
    r"|(?:should |must |will )?(?:returns?|gives?|raises?|throws?)\b:?"
    r"|(?<=[)`] )(?:should |must |will )?(?:is equal to|is|be|equals?|evaluates? to|yields?)\b"
    r"))+[ \t]*`?",
    re.I,
)
_RAISED = re.compile(
    r"(?:an? `?)?([A-Z]\w*(?:Error|Exception|Iteration)|Exception)\b"
    r"""(?:(?:\(|: |`? with (?:the )?message:? )(['"])(.+?)\2)?"""
)
# Other words after a value change its meaning, as in "is 10 times faster" or "returns 4 or 5".
_QUALIFIED = re.compile(
    r"(?i)`? +(?!(and|but|as|because|since|so|while|whereas|when|if|for|on|not|instead|rather"
    r"|exactly)\b)[a-z]+\b(?![(.]\S)"
)
_REFUSAL = r"wrong|incorrect|unacceptable|rejected|not (?:be )?(?:acceptable|allowed|right|correct)"
_DENIED_BEFORE = re.compile(
    rf"(?i)(\b(not|never|reject|avoid|{_REFUSAL})|n't)\b[^.,:;(\n]*\Z|\b(if|unless) `?\Z"
)
_DENIED_AFTER = re.compile(
    rf"(?i)((?!\.\s|[#(;]|because|since|\bany|other).|\n(?=[a-z]+ ))*?\b({_REFUSAL})\b"
)
_INPUT_OUTPUT = re.compile(
    r"(?i)\binput(?: \d)?\**[:\n]\**\s*(?:```\w*\n)?((?s:.{1,500}?))[,;]?(?:\s*```)?\s+"
    r"[-*# ]*(?:expected |sample )?output(?: \d)?\**[:\n]\**\s*(?:```\w*\n)?"
    r"(.+(?:\n(?!\s*\n|```|\W*(?:sample|input|explanation|example)).+)*)"
)
_WANTED = re.compile(r"\b(?:expected|should (?:be|give|return))(?: output| result)?:? *`?", re.I)
_BUG_REPORT = re.compile(
    r"(?i)\b(bug|expected|instead|wrong(ly)?|fix|actual|currently|right now|at (present|the moment)"
    r"|but (it )?should)\b"
)
_TOKEN = re.compile(r"\w+|\S")
# What a value and the words after it can parse as, as in "'a'. Please" or "4 or 5".
_PROSE = (ast.Name, ast.Attribute, ast.Compare, ast.BoolOp, ast.IfExp)
_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}

Names = Mapping[str, Sequence[str]]
"""What a work defines, each with its parameters. A method is `Class.method`."""


@dataclass(frozen=True)
class Example:
    source: str
    """Python to run."""
    expected: str | None = None
    """An expression for its value. A statement has none."""
    printed: str | None = None
    """What a doctest shows after it."""
    raises: str | None = None
    in_session: bool = False
    """It shares its state with the task's other doctests."""
    flags: int = 0
    """The options of a doctest."""

    def __str__(self) -> str:
        return f"{self.source} == {self.expected}" if self.expected else self.source


def examples_in(task: str, names: Names) -> list[Example]:
    """Only the doctests may use other names than the work's."""
    task = _normalised(task, names)
    prose = _prose(task)
    phrases = sorted(_phrases(prose, names), key=lambda each: each[0])
    found = [*_doctests(task, names), *(example for _, example, _ in phrases)]
    # A bug report shows one call, and then says what it should have given.
    rest = re.sub(r"def \w+", "", prose).replace(found[0].source, "") if found else ""
    is_only_call = len({e.source for e in found}) == 1 and not calls(rest, names)
    if is_only_call and may_show_wrong_results(task):
        values = (_value_at(prose, each.end(), ()) for each in _WANTED.finditer(prose))
        found += [Example(found[0].source, value) for value in values if value]
    for _, example, is_denied in phrases:
        if is_denied:
            found.remove(example)
    found += filter(None, (_as_call(e, task, names) for e in _INPUT_OUTPUT.finditer(prose)))
    return [each for at, each in enumerate(found) if each.in_session or each not in found[:at]]


def unread_examples(task: str, names: Names) -> dict[str, bool]:
    """What looks like an example and cannot be run, and whether the task clearly demands it."""
    examples, task = examples_in(task, names), _normalised(task, names)
    prose = re.sub(r"(?m)^[ \t]+assert .*", "", _prose(task))  # That is part of quoted code.
    unread = {
        line[0]: True
        for line, example in _assertions(prose)
        if "(" in line[0] and not _uses(example.source, names)
    }
    pairs = (each for each in _INPUT_OUTPUT.finditer(prose) if not _as_call(each, task, names))
    unread |= {" ".join(e[0].split()): bool(_result_at(e[2], 0, "", names)) for e in pairs}
    unread |= dict.fromkeys(re.findall(r"(?m)^\s*>>> (.*doctest:.*\+SKIP.*)", task), False)
    known = "".join(" ".join([*map(str, examples), *unread]).replace('"', "'").split())
    for start, end in _literal_calls(prose):
        call, gives = prose[start:end], _GIVES.match(prose, end)
        is_claim = bool(gives and _result_at(prose, gives.end(), call, names))
        is_own = calls(call, names)
        if "".join(call.replace('"', "'").split()) not in known and (
            is_claim or (is_own and not call.endswith("()"))
        ):
            # It may need an object that the task sets up, or a function that the work lacks.
            is_aside = "." not in call.partition("(")[0] and calls(task, names)
            line = call + re.split(r"\.\s|\n", prose[end : end + 100])[0]
            unread[" ".join(line.split())] = is_claim and not (examples or is_aside)
    return unread


def calls(text: str, names: Collection[str]) -> bool:
    return any(re.search(rf"\b{re.escape(name)}(\.\w+)?\(", text) for name in names)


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
                    expected = _JSON_WORDS.get(value, value)
                    return Example(ast.unparse(left), expected, in_session=session)
            if isinstance(test, ast.Compare) or text.lstrip(" `").startswith("assert"):
                return Example(f"bool({ast.unparse(test)})", "True", in_session=session)
    return None


def parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _doctests(task: str, names: Names) -> Iterator[Example]:
    text = re.sub(r"(?m)^\s*(```|\"\"\"|''').*", "", task)
    usual = 0
    try:
        found = doctest.DocTestParser().get_examples(text)
    except ValueError:  # People indent unevenly, and leave out the space after the prompt.
        text = re.sub(r"(?m)^[ \t]*>>> *", ">>> ", re.sub(r"(?m)^[ \t]+", "", text))
        found = doctest.DocTestParser().get_examples(
            re.sub(r"(?m)^\.\.\.(?=\S)|#\s*doctest:.*", "", text)
        )
        usual = doctest.NORMALIZE_WHITESPACE
    for each in found:
        source, want = each.source.strip(), each.want.strip("\n")
        flags = usual | sum(flag for flag, is_on in each.options.items() if is_on)
        if flags & doctest.SKIP:
            continue
        if each.exc_msg:
            yield Example(source, raises=each.exc_msg.split("\n")[0], in_session=True, flags=flags)
        elif not _is_literal(want) and (claimed := expectation(source, session=True)):
            yield claimed
        elif not want and (phrase := next(_phrases(source, names), None)):  # >>> f(2)  # 4
            yield replace(phrase[1], in_session=True)
        else:  # Prose may follow a result with no blank line between.
            values = (text.strip() for text in (want, want.partition("\n")[0]))
            value = next(filter(_is_literal, (_JSON_WORDS.get(v, v) for v in values)), None)
            yield Example(source, value, printed=want, in_session=True, flags=flags)


def _prose(task: str) -> str:
    return re.sub(r"(?m)^\s*(>>>|\.\.\.) .*", "", task)


def _normalised(task: str, names: Names) -> str:
    task = re.sub(r"(?ms)^```\w*\n(.*?)^```", lambda e: _as_doctest(e[1], names) or e[0], task)
    for name in names:  # A task that asks for a class may show its method as if it were a function.
        owner, _, method = name.rpartition(".")
        if owner and method not in names and (owner == "Solution" or owner in task):
            task = re.sub(rf"(?<![\w.])(?<!def ){method}\(", f"{owner}().{method}(", task)
    return task


def _as_doctest(code: str, names: Names) -> str | None:
    """A block that sets up variables for its assertions runs in order, as a doctest does."""
    body = tree.body if calls(code, names) and (tree := parsed(code)) else []
    if {*map(type, body)} - {ast.Expr} != {ast.Assign, ast.Assert}:
        return None
    return "".join(f">>> {'_ = ' * isinstance(e, ast.Expr)}{ast.unparse(e)}\n" for e in body)


def _assertions(text: str) -> Iterator[tuple[re.Match[str], Example]]:
    for line in re.finditer(r"\bassert [^`\n]*", text):
        if example := expectation(line[0].rstrip(". ")):
            yield line, example


def _phrases(text: str, names: Names) -> Iterator[tuple[int, Example, bool]]:
    """Each with its place, and whether its sentence says that the work must not do that."""
    asserted: set[int] = set()
    for line, example in _assertions(text):
        if _uses(example.source, names):
            asserted.update(range(*line.span()))
            yield line.start(), example, False
    for gives in _GIVES.finditer(text):
        before = text[max(gives.start() - _WINDOW, 0) : gives.start()]
        if gives.start() in asserted or not calls(before, names):
            continue
        tails = (before[token.start() :] for token in _TOKEN.finditer(before))
        source = next((each for each in tails if _uses(each, names)), "")
        if source and (found := _result_at(text, gives.end(), _without_bullet(source), names)):
            after = re.sub(r"""'[^'\n]*'|"[^"\n]*\"""", "", text[gives.end() :][:_WINDOW])
            denial = _DENIED_BEFORE.search(before.removesuffix(source))
            yield gives.start(), found, bool(denial or _DENIED_AFTER.match(after))


def _result_at(text: str, start: int, source: str, names: Names) -> Example | None:
    source = re.sub(r"(?s)\Aprint\((.*)\)\Z", r"\1", source)
    if raised := _RAISED.match(text, start):
        return Example(source, raises=": ".join(filter(None, raised.group(1, 3))))
    after_word = text[:start].rstrip("`: \t")[-1:].isalpha()
    value = _value_at(text, start, names, must_end=after_word)
    return Example(source, value) if value else None


def _as_call(pair: re.Match[str], task: str, names: Names) -> Example | None:
    """Read "Input: a = 1, b = 2  Output: 3", if it is clear which function takes that."""
    given, shown = (each.strip("`* ") for each in pair.groups())
    functions = [name for name in names if names[name]]
    named = [e for e in functions if re.search(rf"\b{e.rpartition('.')[2]}\b", task)] or functions
    named = [name for name in named if not name.rpartition(".")[2].startswith("_")]
    source = given
    if not _uses(given, names):
        call = _closed(f"print({given})", ())
        if len(named) != 1 or not isinstance(call, ast.Call):
            return None
        parameters = names[named[0]]
        if not {each.arg for each in call.keywords} <= {*parameters}:
            call.args, call.keywords = [*call.args, *(each.value for each in call.keywords)], []
        if len(call.args) + len(call.keywords) != len(parameters):
            return None
        source = named[0].replace(".", "().") + ast.unparse(call).removeprefix("print")
    found = _result_at(shown, 0, source, names)
    return found and (found if found.raises else replace(found, printed=shown))


def _literal_calls(text: str) -> Iterator[tuple[int, int]]:
    """Where a function that is not Python's own is called with plain values."""
    for name in re.finditer(r"(?<![\w.])(?<!def )[A-Za-z_](?:[\w.]|\(\)\.)*\(", text):
        if name[0][:-1] in vars(builtins):
            continue
        for close in re.finditer(r"\)", text[name.end() : name.end() + _WINDOW]):
            arguments = re.sub(r"\w+ *=", "", close.string[: close.start()])
            if _is_literal(f"[{arguments}]"):
                yield name.start(), name.end() + close.end()
                break


def _without_bullet(source: str) -> str:
    return re.sub(r"^(\d+ )?[-+] +|^\(?\d+\.\s+", "", source)


def _value_at(text: str, start: int, names: Collection[str], must_end: bool = False) -> str | None:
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
            is_qualified = must_end and _QUALIFIED.match(window, token.end())
            return None if is_qualified or value.startswith("not ") else ast.unparse(tree)
    return None


def _uses(source: str, names: Collection[str]) -> bool:
    """Whether it is an expression that calls the work."""
    if not calls(source, names):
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
            items = tree.elts if isinstance(tree, ast.Tuple) else []
            is_bare = items and (items[0].lineno, items[0].col_offset) == (1, 0)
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
