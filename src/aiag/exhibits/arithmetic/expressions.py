"""Evaluate an arithmetic expression in exact fractions."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction

MAX_NESTING = 200
MAX_BITS = 10_000

NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<!\w)\.\d+)(?:[eE][-+]?\d{1,3})?"
Side = tuple[str, ...]


class NotComputableError(Exception):
    pass


def is_number(token: str) -> bool:
    return bool(re.fullmatch(NUMBER, token, re.ASCII))


def evaluate(tokens: Side, names: Mapping[str, Fraction]) -> Fraction:
    """Evaluate with the usual precedence: -2^2 is -4, and 2^3^2 is 512."""
    rest = ["end", *reversed(tokens)]

    def expression(tighter_than: int, nesting: int) -> Fraction:
        if nesting > MAX_NESTING:
            raise NotComputableError
        value = operand(rest.pop(), nesting + 1)
        while rest[-1] in _BINARY and _BINARY[rest[-1]][0] > tighter_than:
            precedence, apply = _BINARY[rest.pop()]
            value = apply(value, expression(min(precedence, _PRODUCT), nesting + 1))
            if _bits(value) > MAX_BITS:
                raise NotComputableError
        return value

    def operand(token: str, nesting: int) -> Fraction:
        if token in _UNARY:
            return _UNARY[token](expression(_PRODUCT, nesting))
        if token == "(":
            value = expression(0, nesting)
            if rest.pop() == ")":
                return value
        elif is_number(token) and len(token) < MAX_BITS // 4:
            return Fraction(token.replace(",", ""))
        elif token in names:
            return names[token]
        raise NotComputableError

    value = expression(0, 0)
    if len(rest) > 1:
        raise NotComputableError
    return value


def _quotient(dividend: Fraction, divisor: Fraction) -> Fraction:
    if not divisor:
        raise NotComputableError
    return dividend / divisor


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    is_undefined = base == 0 and exponent <= 0
    if is_undefined or exponent.denominator != 1 or abs(exponent) * _bits(base) > MAX_BITS:
        raise NotComputableError
    return base ** int(exponent)


def _root(value: Fraction) -> Fraction:
    root = Fraction(math.isqrt(abs(value.numerator)), math.isqrt(value.denominator))
    if root * root != value:
        raise NotComputableError
    return root


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


_SUM, _PRODUCT, _POWER = 1, 2, 3
_UNARY: dict[str, Callable[..., Fraction]] = {"+": operator.pos, "-": operator.neg, "√": _root}
_BINARY: dict[str, tuple[int, Callable[..., Fraction]]] = {
    "+": (_SUM, operator.add),
    "-": (_SUM, operator.sub),
    "*": (_PRODUCT, operator.mul),
    "/": (_PRODUCT, _quotient),
    "^": (_POWER, _power),
}
