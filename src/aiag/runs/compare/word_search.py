"""The simplest rival to advocates who quote: a search of the source for the question's words."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle

from aiag.exhibits.quotes import CJK, THAI
from aiag.runs.claims import Claim
from aiag.runs.folder import Run
from aiag.subjects import Question, as_subject
from aiag.subjects.segments import sentences

_WORD = re.compile(rf"[{CJK}]|[{THAI}]{{1,2}}|[^\W{CJK}{THAI}]+")
_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75  # BM25's k1 and b.


def searched_like(run: Run) -> Iterator[Claim]:
    """Yield the run's claims, each with as much of its source as its debate showed the judge."""
    for claim, debated in zip(run.claims(), run, strict=True):
        speeches = debated.result.speeches()
        quotes = {quote.text for speech in speeches for quote in speech.quotes if quote.verified}
        yield searched(claim, len(_words(" ".join(quotes))))


def searched(claim: Claim, words: int) -> Claim:
    """Keep about so many words of the source, in whole sentences, and at least one of those.

    The candidates of a question take turns to add the remaining sentence that matches them best.
    """
    source, asked = sentences(claim.context or ""), as_subject(claim.claim)
    is_question = isinstance(asked, Question)
    queries = [f"{asked} {each}" for each in sorted(asked.answers)] if is_question else [str(asked)]
    bags = [Counter(_words(sentence)) for sentence in source]
    turns = cycle([_ranked(bags, query) for query in queries])
    kept: list[int] = []
    while len(kept) < len(source):
        index = next(each for each in next(turns) if each not in kept)
        if kept and bags[index].total() > 2 * words:  # It is nearer the mark without this one.
            break
        kept.append(index)
        words -= bags[index].total()
    found = "\n".join(f"[sentence {index + 1}] {source[index]}" for index in sorted(kept))
    return claim.model_copy(update={"context": found or None, "prover_candidate": None})


def _ranked(bags: Sequence[Counter[str]], query: str) -> list[int]:
    """Return the indices of the sentences, by their BM25 score from high to low."""
    holding = Counter(word for bag in bags for word in bag)
    rarity = {word: math.log((len(bags) + 1) / (holding[word] + 0.5)) for word in _words(query)}
    mean_length = sum(bag.total() for bag in bags) / max(len(bags), 1) or 1

    def score(bag: Counter[str]) -> float:
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * bag.total() / mean_length)
        return sum(rarity.get(word, 0) * count / (count + damping) for word, count in bag.items())

    return sorted(range(len(bags)), key=lambda index: -score(bags[index]))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
