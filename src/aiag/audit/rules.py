"""A rule that turns judges' verdicts into one ruling, and can be saved."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat, model_validator

from aiag.audit.intervals import Floats
from aiag.audit.outcomes import Codes
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.reading.values import normalize_answers
from aiag.audit.stored import Stored
from aiag.errors import InputError
from aiag.records import Record
from aiag.wording import counted, listing

RuleKind = Literal["majority", "weighted", "cascade"]


class RuleStage(Record):
    """An answer scores its `prior`, plus the weight of each judge that gave it.

    The `weights` are those of the rule's first agents, the only ones that this stage asks.
    """

    weights: tuple[FiniteFloat, ...] = Field(min_length=1)
    prior: tuple[FiniteFloat, ...]


class RuleDecision(Record):
    """A rule's decision on one item: an `answer`, agents to `ask` first, or neither: a person."""

    answer: str | None = None
    probability: float | None = None
    ask: tuple[str, ...] = ()


class ItemRuling(Record):
    item: str
    answer: str | None
    probability: float
    asked: int


class RuledItems(Record):
    rulings: tuple[ItemRuling, ...]
    to_person: tuple[str, ...]
    warnings: tuple[str, ...]


class VotingRule(Stored):
    """Rules at the first of its stages that is surer of an answer than `threshold`.

    A stage before the last must also be surer than `early_threshold`.
    """

    format: Literal["aiag voting rule"] = "aiag voting rule"
    version: Literal[1] = 1
    kind: RuleKind
    agents: tuple[str, ...]
    answers: tuple[str, ...] = Field(min_length=2)
    stages: tuple[RuleStage, ...] = Field(min_length=1)
    threshold: float = Field(ge=0, le=1)
    early_threshold: float = Field(default=0, ge=0, le=1)

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        heard = [len(stage.weights) for stage in self.stages]
        priors = {len(stage.prior) for stage in self.stages}
        if heard != sorted(heard) or heard[-1] != len(self.agents) or priors != {len(self.answers)}:
            raise ValueError("the stages do not fit the agents and answers")
        return self

    def decide(self, verdicts: Mapping[str, str | bool | None]) -> RuleDecision:
        """Rule on one item. An agent that was asked, but gave no answer, maps to None."""
        given = [verdicts.get(agent) for agent in self.agents]
        votes = self._codes([each if each is None else str(each) for each in given])
        (answer,), (probability,), (asked,) = self.rule_on(votes[None])
        for stage in (stage for stage in self.stages if len(stage.weights) <= asked):
            if ask := [name for name in self.agents[: len(stage.weights)] if name not in verdicts]:
                return RuleDecision(ask=tuple(ask))
        ruling = self.answers[answer] if answer >= 0 else None
        return RuleDecision(answer=ruling, probability=probability)

    def apply(self, data: Any, reading: Reading | None = None) -> RuledItems:
        """Rule on each item of anything that `read_outcomes` takes. No truth is needed."""
        reading = replace(reading or Reading(), verdicts=True)
        panel = read_outcomes(data, reading, agents=self.agents).of(self.agents)
        if panel.answers is None or len(panel.agents) != len(self.agents):
            raise InputError(f"The rule needs the answers of {listing(self.agents)}.")
        known = np.append(self._codes([*panel.answer_names]), -1)
        votes = known[panel.answers[0]]
        warnings = panel.warnings
        if len(unknown := panel.answers[0][(votes < 0) & (panel.answers[0] >= 0)]):
            names = listing([panel.answer_names[code] for code in np.unique(unknown)], 5)
            count = counted(len(unknown), "answer")
            warnings += (f"The rule knows {listing(self.answers)}. It ignored {count}: {names}.",)
        rulings = [
            ItemRuling(item=item, answer=[*self.answers, None][code], probability=p, asked=asked)
            for item, code, p, asked in zip(panel.items, *self.rule_on(votes), strict=True)
        ]
        to_person = tuple(ruling.item for ruling in rulings if ruling.answer is None)
        return RuledItems(rulings=tuple(rulings), to_person=to_person, warnings=warnings)

    def rule_on(self, votes: Codes) -> tuple[NDArray[Any], Floats, NDArray[Any]]:
        """Each item's answer (-1 for a person), its probability, and how many agents it took."""
        answers, confidence = self.predict_by_stage(votes)
        stage = deciding_stage(confidence, self.threshold)
        answer, sure = (each[stage, np.arange(len(votes))] for each in (answers, confidence))
        asked = np.array([len(each.weights) for each in self.stages])[stage]
        return np.where(sure > self.threshold, answer, -1), sure, asked

    def predict_by_stage(self, votes: Codes) -> tuple[NDArray[Any], Floats]:
        """By stage and item, the likeliest answer and its probability; 0 where it cannot rule."""
        chances = np.array([self._chances(stage, votes) for stage in self.stages])
        confidence = chances.max(axis=2)
        confidence[:-1] *= confidence[:-1] > self.early_threshold
        return chances.argmax(axis=2), confidence

    def _chances(self, stage: RuleStage, votes: Codes) -> Floats:
        heard = votes[:, : len(stage.weights)]
        scores = ballots(heard, len(self.answers)) @ np.array(stage.weights) + stage.prior
        cast = (heard >= 0).sum(axis=1, keepdims=True)
        if self.kind == "majority":
            return np.where(cast >= math.ceil(len(self.agents) / 2), scores / cast.clip(1), 0)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.where(cast > 0, odds / odds.sum(axis=1, keepdims=True), 0)

    def _codes(self, answers: list[str | None]) -> Codes:
        words = normalize_answers(pl.Series(answers, dtype=pl.String), pl.Series(self.answers))
        return np.array(
            [self.answers.index(w) if w in self.answers else -1 for w in words], np.int32
        )


def ballots(votes: Codes, answers: int) -> NDArray[np.bool_]:
    """By item, answer and agent, whether that agent gave that answer."""
    return np.asarray(votes[:, None, :] == np.arange(answers)[:, None])


def deciding_stage(confidence: Floats, threshold: float) -> NDArray[np.intp]:
    """For each item, the first stage that is sure enough, or else the last."""
    sure = confidence > threshold
    return np.where(sure.any(axis=0), sure.argmax(axis=0), len(sure) - 1)
