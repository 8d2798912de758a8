"""A reviewer in a study, which must name the class of the flaw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from random import Random

from aiag.errors import InputError
from aiag.models import LM
from aiag.review import prompts
from aiag.review.seats import ModelPlayer, Seat, UnusableReply, answered
from aiag.review.transcript import Change, Turn

_MEASURED = {"logits", "logprobs"}
"""Methods that give a model's own probabilities, from which any number of draws can be made."""


class Agent:
    """Copies of one reviewer share its probabilities, and never a draw from them."""

    def __init__(self, given: object, seat: Seat, odds: dict[str, Mapping[str, float]]) -> None:
        self.given, self.seat, self.name, self.odds = given, seat, seat.role, odds

    async def name_defect(
        self,
        change: Change,
        classes: Mapping[str, str],
        turns: Sequence[Turn],
        temperature: float,
        rng: Random,
    ) -> str | None:
        """A class, or `none`. None if the reply could not be read, which is not a miss."""
        labels = [*classes, prompts.NO_DEFECT]
        player = self.seat.player
        if isinstance(player, ModelPlayer):
            prompt = prompts.classification(change, classes, turns)
            try:
                said = await self._ask_model(player, prompt, labels, temperature)
            except UnusableReply:
                return None
        else:
            said = await answered(player.classify(change, classes, turns))  # type: ignore[attr-defined]
        name = sample(said, temperature, rng) if isinstance(said, Mapping) else said
        if name is not None and name not in labels:
            raise InputError(
                f"{self.name} named '{name}', which is not one of {', '.join(labels)}."
            )
        return name

    async def _ask_model(
        self, player: ModelPlayer, prompt: str, labels: list[str], temperature: float
    ) -> Mapping[str, float] | str | None:
        if prompt not in self.odds:
            reply = await player.choose(prompt, labels)
            method = (reply.method or "").partition(" (")[0]  # Without what the server refused.
            self.odds[prompt] = (reply.probabilities or {}) if method in _MEASURED else {}
        if self.odds[prompt]:
            return self.odds[prompt]
        # An estimate from a few samples would make all draws alike, so each is a call of its own.
        schema = prompts.json_object(defect={"type": "string", "enum": labels})
        said = await player.write(f'{prompt} Give it in JSON, as "defect".', schema, temperature)
        return said["defect"] if said["defect"] in labels else None


class Roster:
    """A reviewer's first copy is the same agent in each configuration, which pairs them."""

    def __init__(self, seed: int, argues: bool) -> None:
        self.copies: dict[object, list[Agent]] = {}
        self._seed, self._argues = seed, argues
        self._names: Counter[str] = Counter()
        self._loaded: LM | None = None

    def seat(self, first: object, second: object) -> tuple[Agent, Agent]:
        return self._copy(first, 0), self._copy(second, int(_key(first) == _key(second)))

    def load(self, agent: Agent) -> None:
        """Keep one model in memory at a time."""
        if isinstance(agent.given, LM) and agent.given is not self._loaded:
            if self._loaded:
                self._loaded.close()
            self._loaded = agent.given

    def _copy(self, given: object, number: int) -> Agent:
        agents = self.copies.setdefault(_key(given), [])
        if number == len(agents):
            player = agents[0].given if agents else LM(given) if isinstance(given, str) else given
            name = PurePosixPath(getattr(player, "name", type(player).__name__)).name
            self._names[name] += 1
            role = name if self._names[name] == 1 else f"{name} #{self._names[name]}"
            needs = ["argue"] * self._argues + ["classify"] * (not isinstance(player, LM))
            seat = Seat(role, player, self._seed, *needs)
            agents.append(Agent(player, seat, agents[0].odds if agents else {}))
        return agents[number]


def _key(reviewer: object) -> object:
    return reviewer if isinstance(reviewer, str) else id(reviewer)


def sample(odds: Mapping[str, float], temperature: float, rng: Random) -> str:
    top = max(odds, key=odds.__getitem__)
    if temperature == 0:
        return top
    weights = [(probability / odds[top]) ** (1 / temperature) for probability in odds.values()]
    return rng.choices([*odds], weights)[0]
