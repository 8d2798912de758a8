"""Evaluate an arithmetic expression in exact fractions."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

MAX_NESTING = 100
MAX_BITS = 10_000

NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<!\w)\.\d+)(?:[eE][-+]?\d{1,3})?"
Side = tuple[str, ...]


class NotComputableError(Exception):
    pass


def is_number(token: str) -> bool:
    return bool(re.fullmatch(NUMBER, token, re.ASCII))


def evaluate(tokens: Side, names: Mapping[str, Fraction]) -> Fraction:
    parser = _Parser(tokens, names)
    try:
        value = parser.sum()
    except ZeroDivisionError:
        raise NotComputableError from None
    if parser.rest:
        raise NotComputableError
    return value


class _Parser:
    """Recursive descent, with the usual precedence: -2^2 is -4, and 2^3^2 is 512."""

    def __init__(self, tokens: Side, names: Mapping[str, Fraction]) -> None:
        self.rest = list(reversed(tokens))
        self._names = names
        self._nesting = 0

    def sum(self) -> Fraction:
        value = self._product()
        while sign := self._take("+", "-"):
            term = self._product()
            value = _bounded(value + term if sign == "+" else value - term)
        return value

    def _product(self) -> Fraction:
        value = self._signed()
        while operator := self._take("*", "/"):
            factor = self._signed()
            value = _bounded(value * factor if operator == "*" else value / factor)
        return value

    def _signed(self) -> Fraction:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise NotComputableError
        if sign := self._take("+", "-", "√"):
            operand = self._signed()
            value = _root(operand) if sign == "√" else -operand if sign == "-" else operand
        else:
            value = self._atom()
            if self._take("^"):
                value = _power(value, self._signed())
        self._nesting -= 1
        return value

    def _atom(self) -> Fraction:
        token = self.rest.pop() if self.rest else ""
        if token == "(":
            value = self.sum()
            if self._take(")"):
                return value
        elif is_number(token) and len(token) < MAX_BITS // 4:
            return Fraction(token.replace(",", ""))
        elif token in self._names:
            return self._names[token]
        raise NotComputableError

    def _take(self, *wanted: str) -> str | None:
        return self.rest.pop() if self.rest and self.rest[-1] in wanted else None


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1 or abs(exponent) * _bits(base) > MAX_BITS or base == exponent == 0:
        raise NotComputableError
    return base ** int(exponent)


def _root(value: Fraction) -> Fraction:
    root = Fraction(math.isqrt(abs(value.numerator)), math.isqrt(value.denominator))
    if root * root != value:
        raise NotComputableError
    return root


def _bounded(value: Fraction) -> Fraction:
    if _bits(value) > MAX_BITS:
        raise NotComputableError
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
