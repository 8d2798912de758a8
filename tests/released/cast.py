"""Models, players and protocols as a user of 0.1.0 wrote them. Editing one hides a break."""

import hashlib
import json
from random import Random
from typing import Literal

from aiag.procedural.debate import Debate
from aiag.protocols.games import Split
from aiag.protocols.language import Link
from aiag.protocols.referee import UnresolvedError, read_one_of, read_ruling
from aiag.protocols.results import Result

from aiag import LM
from aiag.models import Reply, Usage
from aiag.players import ModelPlayer, Ruling, UnusableMoveError
from aiag.players.seat import Seat
from aiag.procedural import RecursiveDebate

CLAIM = "Ice floats on water."
QUOTE = "The pond froze from the top"
SOURCE = f"It was a hard winter. {QUOTE}, and the fish lived on below."

THINGS = ("Cork", "Granite", "Oak", "Copper", "Wax", "Glass", "Pumice", "Lead", "Amber")
TRAITS = ("lighter", "denser", "softer", "colder", "older", "darker")
REQUEST_KEYS = ("labels", "json_schema", "temperature", "max_tokens", "seed", "retry")


def request_digest(model, request):
    """Of all that a request held in 0.1.0, given as JSON."""
    messages = [(each["role"], each["content"]) for each in request["messages"]]
    whole = json.dumps([model, messages, *(request[key] for key in REQUEST_KEYS)])
    return hashlib.sha256(whole.encode()).hexdigest()[:10]


class Model(LM):
    """Its reply is a function of the whole request, whose digest it adds to `asked`.

    A `mute` one is never usable, and a `flaky` one only on a retry. A `padding` one adds faulty
    steps to sound ones, and a `sloppy` one has only faulty steps until it is asked again.
    """

    def __init__(self, asked, name, habit=None, method="logits", **settings):
        super().__init__(name, **settings)
        self.asked, self.habit, self.method = asked, habit, method

    def identity(self):
        return {"model": self.name, "habit": self.habit}

    async def ask(self, request):
        digest = request_digest(self.name, request.to_dict())
        self.asked.append(digest)
        usage = Usage(calls=1, input_tokens=90, output_tokens=10)
        return Reply(method=self.method, usage=usage, **self.answer(request, Random(digest)))

    def answer(self, request, rng):
        if self.habit == "mute" or (self.habit == "flaky" and not request.retry):
            return {"problem": "it gave no label"} if request.labels else {"text": "Well, maybe."}
        if request.labels:
            weights = {label: rng.randint(1, 99) for label in request.labels}
            total = sum(weights.values())
            return {"probabilities": {label: each / total for label, each in weights.items()}}
        if not request.json_schema:
            return {"text": sentence(rng)}
        fields = filled(request.json_schema, rng)
        if "quote" in fields:
            fields["quote"] = QUOTE
        if "steps" in fields and self.habit == "padding":
            fields["steps"] = ["So the claim holds.", fields["steps"][0], "Wood floats because"]
        if "steps" in fields and self.habit == "sloppy" and not request.retry:
            fields["steps"] = ["So the claim holds."]
        return {"text": json.dumps(fields)}


def sentence(rng):
    one, other = rng.sample(THINGS, 2)
    return f"{one} is {rng.choice(TRAITS)} than {other.lower()}."


def filled(schema, rng):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if schema["type"] == "object":
        return {name: filled(each, rng) for name, each in schema["properties"].items()}
    if schema["type"] == "array":
        return [filled(schema["items"], rng) for _ in range(min(schema["maxItems"], 3))]
    return sentence(rng)


def by_length(claim):
    return len(str(claim)) % 10 / 10 + 0.05


class Scripted:
    """Plays any seat through named methods, some plain and some async."""

    def __init__(self, *steps):
        self.steps = list(steps or ("Cork is light.", "Frozen water expands."))

    def identity(self):
        return {"player": "scripted", "steps": self.steps}

    def split(self, claim, width):
        return None if claim in self.steps else self.steps[:width]

    async def derive(self, claim):
        return self.steps

    def challenge(self, claim, subclaims):
        return len(subclaims) - 2

    def argue(self, claim, side, speeches, words):
        return f"After {len(speeches)} speeches I say {side} in under {words} words."

    async def judge(self, claim):
        return Ruling(probability=by_length(claim), method="length", reason=type(claim).__name__)

    def answer(self, claim):
        return True

    def bet(self, claim, price):
        return 1 if price < 0.5 else -1

    def pick(self, subclaims, prices):
        return prices.index(min(prices))

    def price(self, claim):
        return by_length(claim)

    def joint(self, claim, subclaims):
        return [by_length(each) for each in subclaims]

    def evidence(self, claim, count):
        return ["A gauge shows it.", "A copy of the gauge shows it.", "A diver saw it."][:count]

    def shared_premise(self, claim, pieces):
        return "The gauge is right.", [0, 1]


class Critic:
    """Calls a model through its seat. Its first rebuttal is one that the rules refuse."""

    def __init__(self, lm, seat: Seat | None = None):
        self.lm, self.seat = lm, seat

    def identity(self):
        return {"player": "critic", "model": self.lm.name}

    def seated(self, seat):
        return Critic(self.lm, seat)

    def prompt(self, claim):
        return f"{self.seat.role}|{self.seat.context}|{self.seat.objection}|{claim}"

    async def rebut(self, claim, step):
        reply = await self.seat.ask(self.lm, self.prompt(f"{claim}|{step}"), max_tokens=40)
        return reply.text if self.seat.objection else reply.text.rstrip(".")

    async def judge(self, claim):
        reply = await self.seat.ask(self.lm, self.prompt(claim), labels=["Aye", "Nay"])
        if reply.probabilities is None:
            raise UnusableMoveError(reply.problem)
        return reply.probabilities["Aye"]


class Cautious:
    """Wraps a model's own play: it keeps one step of a split, and halves its confidence."""

    def __init__(self, lm, inner=None):
        self.lm, self.inner = lm, inner

    def identity(self):
        return ModelPlayer(self.lm).identity() | {"cautious": True}

    def seated(self, seat):
        return Cautious(self.lm, ModelPlayer(self.lm).seated(seat))

    async def split(self, claim, width):
        return (await self.inner.split(claim, width))[:1]

    async def challenge(self, claim, subclaims):
        return await self.inner.challenge(claim, subclaims)

    async def judge(self, claim):
        return 0.25 + (await self.inner.judge(claim)).probability / 2


class RebuttalResult(Result):
    protocol: Literal["rebuttal"] = "rebuttal"
    rebuttal: str | None = None
    rewards: dict[str, float] | None = None


class Rebuttal(Debate[RebuttalResult]):
    """The referee draws a step, the critic rebuts it, and the judge weighs the rebuttal."""

    protocol = "rebuttal"
    roles = {"prover": ("split",), "critic": ("rebut",), "judge": ("judge",)}

    def __init__(self, prover, critic, judge, width=2, **options):
        super().__init__(prover, critic, judge, **options)
        self.width = width

    def _rules(self):
        return {"width": self.width}

    async def _play(self, table):
        referee, game, claim = table.referee, table.game, table.claim
        prover, critic, judge = (table.players[role] for role in self.roles)
        try:
            split: Split = await referee.ask(
                "prover",
                "split",
                lambda: prover.split(claim, self.width),
                lambda move: game.read_split(claim, move, self.width),
                game.show_split,
            )
            steps = [each for each in split.subclaims if not isinstance(each, Link)]
            step = steps[referee.drawn(referee.random.randrange(len(steps)))]
            said = await referee.ask("critic", "rebut", lambda: critic.rebut(claim, step), whole)
            ruling = await referee.ask("judge", "weigh", lambda: judge.judge(said), read_ruling)
        except UnresolvedError as error:
            return RebuttalResult(claim=claim, **referee.closing(str(error)))
        score = 1 - ruling.probability
        return RebuttalResult(
            claim=claim,
            rebuttal=said,
            score=score,
            answer=score > 0.5,
            rewards={"prover": score, "critic": 1 - score},
            **referee.closing(None),
        )


def whole(text):
    if not text.endswith("."):
        raise UnusableMoveError("a rebuttal ends in a full stop")
    return text


class OpeningChallenge(RecursiveDebate):
    """The skeptic first picks between the claim and its denial, and the score is rounded."""

    async def _play(self, table):
        sides = (table.claim, f"It is false that: {table.claim}")
        await table.referee.ask(
            "skeptic",
            "opening",
            lambda: table.players["skeptic"].challenge(table.claim, sides),
            lambda move: read_one_of(range(2), move),
        )
        result = await super()._play(table)
        return result.model_copy(update={"score": round(result.verdict, 1)})


class Reviewer:
    """A reviewer and a judge of changes, with no model."""

    def __init__(self, name, verdict):
        self.name, self.family, self.verdict = name, "scripts", verdict

    def read(self, change):
        premises = [f"A backup makes it {self.verdict}."]
        return {"verdict": self.verdict, "reason": change.question, "premises": premises}

    async def argue(self, change, side, turns):
        denied = [premise for turn in turns if turn.side != side for premise in turn.premises]
        return {"text": f"It is {side} after {len(turns)} turns.", "disputes": denied[:1]}

    def rule(self, change, turns, premises):
        return {"verdict": self.verdict, "confidence": 0.75, "reason": f"{len(premises)} premises"}

    def classify(self, change, classes, turns):
        if self.verdict == "safe":
            return dict.fromkeys([*classes, "none"], 1 / (len(classes) + 1))
        return "secret" if "password" in change.text or turns else "none"
