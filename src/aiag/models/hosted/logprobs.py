"""The probability of each label, from the likeliest tokens at the place of the answer."""

import math
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate

from aiag.models.hosted.completions import Completion, Token
from aiag.models.hosted.labels import OPENING_MARKS, case_folding
from aiag.models.text import THOUGHTS

SENTINEL = -9999
# With less on all the labels together, the model was about to say something else.
LEAST_MASS = 0.1
# The most that may be in doubt, as a share of what the labels hold.
MOST_DOUBT = 0.05


def label_probabilities(
    completion: Completion, label: str, labels: Sequence[str]
) -> dict[str, float] | None:
    """Weigh the labels where the reply gives `label`. None if the tokens do not settle them."""
    tokens, answer, known = completion.tokens, completion.answer, _Labels(labels)
    written = "".join(token.text for token in tokens)
    start = written.rfind(answer)
    if start < 0 or any(closing in written[start:] for closing in THOUGHTS.values()):
        if completion.hidden_thought or answer != completion.text.strip():
            return None  # These may be the tokens of the thought.
        start, answer = 0, written
    if (offset := answer.lower().rfind(known.spellings[label].lower())) < 0:
        return None
    ends = list(accumulate(len(token.text) for token in tokens))
    return _weigh(tokens[bisect_right(ends, start + offset) :], known)


class _Labels:
    def __init__(self, labels: Sequence[str]) -> None:
        self._fold = case_folding(labels)
        self.spellings = {label: self.spell(label.strip()) for label in labels}

    def spell(self, text: str) -> str:
        return self._fold(text.lstrip(OPENING_MARKS) or text.lstrip())

    def begun_by(self, text: str, rivals: Collection[str] = ()) -> list[str]:
        """The labels that a reply may still turn out to be, if it starts so and not as `rivals`."""
        text = self.spell(text)
        fitting = [
            label
            for label, spelling in self.spellings.items()
            if (text and spelling.startswith(text))
            or (text.startswith(spelling) and not text[len(spelling) :][:1].isalnum())
        ]
        whole = [label for label in fitting if self.spellings[label] == text]
        longer = [label for label in fitting if len(self.spellings[label]) > len(text)]
        if not whole:
            return fitting
        # A label with a token of its own is not spelled in pieces: "10" is not "1", "0".
        return whole + [label for label in longer if self.spellings[label] not in rivals]


def _weigh(tokens: Sequence[Token], labels: _Labels) -> dict[str, float] | None:
    """Where labels begin alike, follow the reply's own tokens until they part."""
    mass = dict.fromkeys(labels.spellings, 0.0)
    unlisted = dict(mass)  # The most that a label absent from the top tokens can hold.
    doubt, reach, so_far, possible = 0.0, 1.0, "", list(mass)
    for token in tokens:
        if (top := _probabilities(token)) is None:
            return None
        floor = max(0.0, min(*top.values(), 1 - sum(top.values())))
        unlisted |= dict.fromkeys(possible, reach * floor)
        rivals = {labels.spell(so_far + text) for text in top}
        onward = 0.0
        for text, probability in top.items():
            fitting = labels.begun_by(so_far + (text or "\n"), rivals)  # "" ends the reply.
            if len(fitting) == 1:
                mass[fitting[0]] += reach * probability
            elif fitting and text == token.text:
                onward, possible = reach * probability, fitting
            elif fitting:
                doubt += reach * probability
        reach, so_far = onward, so_far + token.text
        if not reach:
            break
    held = sum(mass.values())
    doubt += reach + max((unlisted[label] for label in mass if not mass[label]), default=0.0)
    if held < LEAST_MASS or doubt > MOST_DOUBT * held:
        return None
    mass = {label: share or unlisted[label] for label, share in mass.items()}
    total = sum(mass.values())
    return {label: share / total for label, share in mass.items()}


def _probabilities(token: Token) -> dict[str, float] | None:
    """None if the numbers are no distribution, as when every token is given as certain."""
    found: dict[str, float] = {}
    for text, logprob in token.top:
        if not isinstance(logprob, int | float) or not logprob < 0.01:
            return None
        if logprob > SENTINEL:
            found[text] = found.get(text, 0.0) + math.exp(logprob)
    return found if len(found) > 1 and sum(found.values()) < 1.5 else None
