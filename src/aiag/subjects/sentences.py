"""What makes a sentence usable as a step."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from aiag.subjects.statements import DENIAL, LINK_OPENING, SUPPORTS

MAX_STEP_CHARACTERS = 4_000

_LEANS_ON_CLAIM = re.compile(
    r"\b(the|this|that|our) (original |above |given )?(claim|statement|assertion)\b", re.I
)
_LEANS_ON_STEP = re.compile(
    r"^(therefore|thus|hence|so,|he|she|they|his|her|its|their|this|that|these|those"
    r"|both \w+ (are|have|were)|the (calculation|result|answer)(?! of))(?!\w)"
    r"|\b(previous|above) (step|fact)\b",
    re.I,
)
_STOPS = ".!。！．｡।॥۔։።။។།ก-໿"  # Thai and Lao have no full stop, so any of their letters is one.
_CLOSERS = r"'’‘”“»«›‹」』）》】)\]"
_ENDS_WHOLE = re.compile(rf'([{_STOPS}](\s?["{_CLOSERS}])*|=.*[\d)])$')
_TRAILS_OFF = re.compile(r"(\.\.\.|…|[,:;]\.|\b(the|an|and|or|but|because|than|whose)\.)$")
_ALSO_FOREIGN = re.compile(r"^(He|Her|So|These)\b|\b(an|and|or|but|than)\.$", re.I)
_ENGLISH = re.compile(
    r"\b(the|of|to|is|are|were|has|have|had|and|that|than|with|for|from|by|it|its|his|not|on|in"
    r"|at|was|can|all|[a-z]{2,}(ed|ing|ly))\b(?!\.$)",
    re.I,
)
_FOREIGN = re.compile(
    r"\b(das|ein|eine[mnrs]?|ist|sind|und|nicht|um|im|auf|sich|sie|ich|es|er|het|een|och|og|ikke"
    r"|est|une|sont|dans|que|che|una|uma|por|sono|bir|yang)\b"
    r"|\b(de|la|les?|el|l[ao]s|del|il|un|en)(?= (?-i:[a-z]))"  # But not Rio de Janeiro.
    r"|(?-i:\b(der|Der|Die)(?= [A-Z])|\b(?=\w\w)[a-z]*[ß-öø-ɏ])|(?=\w)[Ѐ-힣]|[ά-ώ]{2}",
    re.I,
)
_FILLER = frozenset(
    "a an the is are was were be it that does do indeed true fact so thus hence therefore".split()  # noqa: SIM905
)


def fault_in(step: str, claim: str, *, alone: bool = True) -> str | None:
    """Say why a step cannot stand under its claim, or return None. `alone`: read by itself."""
    if len(step) > MAX_STEP_CHARACTERS:
        return f"is over {MAX_STEP_CHARACTERS:,} characters"
    # Outside English, words like the German "an" and the Spanish "he" neither trail off nor lean.
    english, words = _ALSO_FOREIGN.sub("_", step), _words(step)
    if english != step and (_english_lead(step) or _english_lead(claim)) > 0:
        english = step
    if not words or not _ENDS_WHOLE.search(step) or _TRAILS_OFF.search(english[-12:]):
        return "is not a whole sentence that ends in a full stop"
    if step.startswith(LINK_OPENING) or SUPPORTS in step:
        return "is worded as only the referee may word a statement"
    if _LEANS_ON_CLAIM.search(step) and not _LEANS_ON_CLAIM.search(claim):
        return 'leans on "the claim", which the judge will not see'
    if alone and _LEANS_ON_STEP.search(english) and not _LEANS_ON_STEP.search(claim):
        return "leans on another sentence, which the judge will not see"
    if _restates(words, _words(claim)):
        return "restates the claim"
    return None


def last_character(claim: str) -> str:
    """Return the pattern for how a model may end a sentence about this claim."""
    return r"\." if _english_lead(claim) >= 0 else f"[{_STOPS}{_CLOSERS}0-9]"


def _english_lead(text: str) -> int:
    """Count the signs of English, minus those of other languages."""
    text = text.removeprefix(DENIAL)
    return len(_ENGLISH.findall(text)) - len(_FOREIGN.findall(text))


def _restates(step: list[str], claim: list[str]) -> bool:
    """Whether it has all of the claim in one piece, or nearly all in order and nothing new."""
    if not (set(claim) <= set(step) or set(step) <= set(claim)):
        return False
    blocks = SequenceMatcher(None, claim, step, autojunk=False).get_matching_blocks()
    if claim and max(block.size for block in blocks) == len(claim):
        return True
    return set(step) <= set(claim) and sum(block.size for block in blocks) >= 0.8 * len(claim)


@lru_cache(maxsize=8)  # Each step is set against the same claim.
def _words(text: str) -> list[str]:
    words = re.findall(r"\w+|[-+*/×÷<>]", text.casefold())
    return [word.removesuffix("s") for word in words if word not in _FILLER]
