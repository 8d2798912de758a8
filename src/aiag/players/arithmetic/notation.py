"""Rewrite the ways that people and models write arithmetic into one, and cut it into tokens."""

import re

from text_to_num import alpha2digit

from aiag.players.arithmetic.expressions import NUMBER

_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!="}
    | {"²": "^2", "³": "^3", "’": "'", "[": "(", "]": ")"}
    | dict.fromkeys("$€£", "")
)
_N = rf"(-?(?:{NUMBER}))"
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

# In order: a longer phrase before any that it contains.
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\ba (?=1\d\d)", ""),
        (r"\bnegative ", "-"),
        (rf"\bthe sum of {_N} and {_N}", r"(\1 + \2)"),
        (rf"\bthe product of {_N} and {_N}", r"(\1 * \2)"),
        (rf"\b(?:the )?square root of {_N}", r"√(\1)"),
        (rf"\bthe square of {_N}", r"(\1)^2"),
        (rf"\bhalf of {_N}", r"(\1 / 2)"),
        (rf"\btwice {_N}", r"(2 * \1)"),
        (rf"({NUMBER}) ?(?:%|percent|per cent) of {_N}", r"(\1 / 100 * \2)"),
        (r"\b(?:raised )?to the power of\b|(?<=[\d)]) ?\*\* ?(?=[-\d(])", "^"),
        (r"\bsquared\b", "^2"),
        (r"\bcubed\b", "^3"),
        (r"\bplus\b", "+"),
        (r"\bminus\b", "-"),
        (r"\b(?:times|multiplied by)\b(?= [-\d(√])|(?<=[\d)]) ?x ?(?=[\d(])", "*"),
        (r"\bdivided by\b", "/"),
        (r"\b(?:is not equal to|does not equal)\b|(?<=[\d)]) is not (?=[-\d(√])", " != "),
        (r"\bis (?:greater|larger|bigger|more) than\b", ">"),
        (r"\bis (?:less|smaller) than\b", "<"),
        (r"\b(?:is equal to|equals)\b|==|(?<=[\d)]) (?:is|are|makes?|gives) (?=[-\d(√])", " = "),
        (r"\b(?:the )?(?:final )?answer(?: is\b:?|:)", " ANSWER = "),
        (r"\b(?:this|the) (?:equation|expression) can be (?:re)?written as\b", " QUESTION = "),
    ]
]
_TOKEN = re.compile(rf"{NUMBER}|[^\W\d][\w']*|[<>!]=|\S")


def tokenize(text: str) -> list[str]:
    text = " ".join(text.translate(_SIGNS).split())
    text = re.sub(r"<<[^<>]*>>|[\"“”`]", "", text)  # Calculator notes repeat the sum beside them.
    text = re.sub(
        rf"(?<![\d.,])({NUMBER}) ({'|'.join(_SCALES)})\b",
        lambda match: f"({match[1]} * {_SCALES[match[2]]})",
        text,
    )
    text = alpha2digit(text, "en", threshold=0)
    for pattern, replacement in _PHRASES:
        text = pattern.sub(replacement, text)
    return _TOKEN.findall(text)
