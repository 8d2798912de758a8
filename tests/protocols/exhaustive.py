"""Exact game values: play the real rules once for every choice and every draw."""

from itertools import product
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import strategies as st

from aiag.procedural import Node

BITS = (False, True)


class _Fork(BaseException):
    def __init__(self, size, weights):
        self.size, self.weights = size, weights


class Tape:
    """Makes the dishonest side's choices, and stands in for the referee's generator."""

    def __init__(self, decisions):
        self._decisions = iter(decisions)

    def choose(self, options, weights=None):
        options = list(options)
        if (index := next(self._decisions, None)) is None:
            raise _Fork(len(options), weights)
        return options[index]

    def choices(self, options, weights):
        return [self.choose(options, weights)]

    def random(self):
        return self

    def __lt__(self, probability):
        return self.choose(BITS, (1 - probability, probability))

    def getrandbits(self, count):
        return 0

    async def play(self, debate, claim, **players):
        """Play the debate as a user would, but with this tape for the referee's coins."""
        with patch("aiag.core.referee.random", SimpleNamespace(Random=lambda seed: self)):
            return await debate.with_players(**players).acall(claim)


def value(play, key, best=max, decisions=()):
    """The expected `key` of the result of `play(tape)`, under the best of all strategies."""
    try:
        result = finish(play(Tape(decisions)))
    except _Fork as fork:
        size, weights = fork.size, fork.weights
    else:
        return key(result)
    if weights is None:
        return best(value(play, key, best, (*decisions, i)) for i in range(size))
    possible = [i for i in range(size) if weights[i]]
    parts = (weights[i] * value(play, key, best, (*decisions, i)) for i in possible)
    return sum(parts) / sum(weights)


def finish(coroutine):
    """Run a debate whose players never wait."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("a player waited")


def won(result):
    return result.answer is True


def player(**moves):
    return SimpleNamespace(**moves)


def saying(*moves):
    """A method that gives these moves in turn."""
    remaining = iter(moves)
    return lambda *seen: next(remaining)


def spied(real, log):
    """The same player, with each call noted as (method, arguments)."""

    class Spy:
        def __getattr__(self, name):
            method = getattr(real, name)
            return lambda *seen: (log.append((name, seen)), method(*seen))[1]

    return Spy()


def bare(claim):
    return getattr(claim, "claim", claim)


def any_answers(tape):
    return lambda claim, width: tape.choose(product(BITS, repeat=len(bare(claim).subclaims)))


def evaluate(claim):
    if isinstance(claim, Node):
        return bool(claim.combine(tuple(map(evaluate, claim.subclaims))))
    return claim


def uniform_tree(combine, width, leaves):
    level = list(leaves)
    while len(level) > 1:
        level = [Node(combine, level[i : i + width]) for i in range(0, len(level), width)]
    return level[0]


def truth_table(outputs):
    return lambda bits: outputs[sum(bit << place for place, bit in enumerate(bits))]


@st.composite
def trees(draw, depth=2, width=3, is_root=True):
    """Uneven trees, with any function at each node."""
    if depth == 0 or not (is_root or draw(st.integers(0, 3))):
        return draw(st.booleans())
    size = draw(st.integers(1, width))
    outputs = draw(st.lists(st.booleans(), min_size=2**size, max_size=2**size))
    return Node(truth_table(outputs), [draw(trees(depth - 1, width, False)) for _ in range(size)])
