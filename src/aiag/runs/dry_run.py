"""What a run would cost, found by playing its debates against stand-ins for the models."""

import json
import math
import random
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from aiag.core.identity import has_person
from aiag.core.replay import Asked, Replay, by_ask
from aiag.errors import InputError
from aiag.models import LM, Reply, Request, Usage
from aiag.protocols.debate import Debate
from aiag.records import Record, validated
from aiag.runs.claims import Claim, Claims
from aiag.runs.limits import Limits, Prices
from aiag.runs.staging import previewed
from aiag.sync import run_sync

SAMPLE = 200
BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
SENTENCES_PER_SPEECH = 4


class CostEstimate(Record):
    """The cost of the debates still to play, if no reply has to be asked for again."""

    debates: int
    already_finished: int
    sampled: int
    """So many debates were played against stand-ins, and scaled up."""
    usage: dict[str, Usage]
    """By model, with replies of ordinary length and no thoughts."""
    usd: float | None
    ceiling: dict[str, Usage]
    """The same calls, if every reply ran to its model's `max_tokens`."""
    ceiling_usd: float | None


def estimate(
    debate: Debate[Any],
    claims: Claims,
    out: str | PathLike[str] | None = None,
    *,
    seed: int | None = None,
    prices: Prices | None = None,
) -> CostEstimate:
    """Check what `run` would check, and count its calls. No model is asked, and nothing written.

    Up to 200 debates are played against stand-ins that give the fullest argument allowed, at four
    bytes to a token.
    """
    limits = validated(Limits, {"prices": prices or {}})
    seed, folder = debate.seed if seed is None else seed, None if out is None else Path(out)
    return estimate_runs([(debate, seed, claims, folder)], limits)


def estimate_runs(
    runs: Sequence[tuple[Debate[Any], int, Claims, Path | None]], limits: Limits
) -> CostEstimate:
    """Estimate several runs, each given by its debate, seed, claims and folder."""
    limits.check_prices([debate.identity() for debate, *_ in runs])
    tallies: list[defaultdict[str, Usage]] = [defaultdict(Usage), defaultdict(Usage)]
    counts: Counter[str] = Counter()
    for debate, seed, claims, folder in runs:
        with previewed(debate, seed, claims, folder) as (db, total):
            left, sample = _sample(db)
        if has_person(debate.identity()):
            raise InputError("a dry run cannot stand in for a person")
        stand_in = _StandIn()
        run_sync(stand_in.play(debate, sample))
        for tally, used in zip(tallies, stand_in.tallies, strict=True):
            for model, usage in used.items():
                tally[model] += Usage(**{key: round(n * left / len(sample)) for key, n in usage})
        counts.update(debates=left, already_finished=total - left, sampled=len(sample))
    usage_by_model, ceiling = map(dict, tallies)
    return CostEstimate(
        **counts,
        usage=usage_by_model,
        usd=limits.usd(usage_by_model),
        ceiling=ceiling,
        ceiling_usd=limits.usd(ceiling),
    )


def _sample(db: sqlite3.Connection) -> tuple[int, list[dict[str, Any]]]:
    """Return how many claims are left, and a sample of them that is spread evenly by length."""
    rows = [row for (row,) in db.execute("SELECT rowid FROM given ORDER BY length(question)")]
    size = min(SAMPLE, len(rows))
    picked = (rows[int((index + 1 / 2) * len(rows) / size)] for index in range(size))
    query = "SELECT question FROM given WHERE rowid = ?"
    return len(rows), [json.loads(db.execute(query, [row]).fetchone()[0]) for row in picked]


class _StandIn:
    """Gives every request a reply of the right form, as full as its schema allows."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self.tallies: list[defaultdict[str, Usage]] = [defaultdict(Usage), defaultdict(Usage)]

    async def play(self, debate: Debate[Any], questions: list[dict[str, Any]]) -> None:
        for seed, question in enumerate(questions):
            claim = Claim(**question)
            replay = Replay(by_ask(claim.replayed_moves), pay=self._reply)
            await debate.acall(claim.claim, seed=seed, replay=replay, **claim.given())

    async def _reply(self, lm: LM, request: Request, ask: Asked) -> Reply:
        weights = {label: 1 - self._random.random() for label in request.labels}
        shares = {label: weight / sum(weights.values()) for label, weight in weights.items()}
        if request.labels:
            text = request.labels[0]
        elif request.json_schema:
            text = json.dumps(
                self._instance(request.json_schema, request.json_schema.get("$defs", {}))
            )
        else:
            text = " ".join(self._sentence() for _ in range(SENTENCES_PER_SPEECH))
        read = sum(_tokens(message.content) + TOKENS_PER_MESSAGE for message in request.messages)
        lengths = min(_tokens(text), request.max_tokens), request.max_tokens
        for tally, written in zip(self.tallies, lengths, strict=True):
            tally[lm.name] += Usage(calls=1, input_tokens=read, output_tokens=written)
        return Reply(text=text, probabilities=shares or None, method="stand-in", usage=Usage())

    def _instance(self, schema: Mapping[str, Any], parts: Mapping[str, Any]) -> Any:
        schema = schema.get("anyOf", [schema])[0]
        schema = parts.get(schema.get("$ref", "").rpartition("/")[2], schema)
        if "enum" in schema:
            return self._random.choice(schema["enum"])
        match schema.get("type"):
            case "object":
                return {
                    name: self._instance(part, parts) for name, part in schema["properties"].items()
                }
            case "array":
                return [
                    self._instance(schema["items"], parts) for _ in range(schema.get("maxItems", 3))
                ]
            case "number" | "integer":
                return max(schema.get("minimum", 1), 1)
            case "boolean":
                return self._random.random() < 1 / 2
        return self._sentence()

    def _sentence(self) -> str:
        entry, shelf, year = (self._random.randrange(1000, 2000) for _ in range(3))
        return f"Entry {entry} of the register has stood on shelf {shelf} since {year}."


def _tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)
