"""A reward function for TRL's `GRPOTrainer`, with its prompts."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aiag.core.identity import has_person, identity
from aiag.core.options import whole_number
from aiag.core.replay import Asked, Replay
from aiag.core.result import Result
from aiag.errors import InputError, require_extra
from aiag.games.entropy import entropy_bonus
from aiag.models import NoReplyError, Reply, Request, Usage
from aiag.models.hosted.labels import only_label
from aiag.models.text import after_thought
from aiag.protocols.debate import Debate
from aiag.runs.claims import Claim, Claims, located
from aiag.runs.forks import DebateTree, certain
from aiag.runs.limits import MAX_CONCURRENCY
from aiag.runs.runner import CONCURRENCY, seed_of
from aiag.sync import all_of, run_sync
from aiag.training.rows import TEMPLATE_OPTIONS, debater, prompt_of


class _Start(NamedTuple):
    """Where the policy takes over in one debate."""

    tree: DebateTree
    ask: str
    request: Request

    async def played(self, completion: str) -> Result | None:
        """Return None if a service withheld a later reply, which pays no one."""
        reply = _as_reply(completion, self.request.labels)
        with suppress(NoReplyError):
            return await self.tree.branch(self.ask, self.request, reply)
        return None


class _Reached(BaseException):
    """Stops a debate at the policy's move. It is no `Exception`, so no player catches it."""


class Rewards:
    """Plays each completion as the role's move, and then the rest of its debate.

    The move is the first that the role's model writes or, if it writes none, its first choice.
    The player in that seat gives the prompt, and makes the role's later moves. An unusable
    completion is a forfeit, and a debate that pays no one gives None.

    `entropy` is the weight of the entropy bonus, which needs the `policy` in training and its
    `tokenizer`.
    """

    def __init__(
        self,
        debate: Debate[Any],
        claims: Claims,
        role: str | None = None,
        *,
        entropy: float = 0.0,
        policy: Any = None,
        tokenizer: Any = None,
        concurrency: int = CONCURRENCY,
    ) -> None:
        self.role = debater(role, debate.roles, f"{debate.protocol} debate")
        if has_person(debate.identity()) or "best_of" in identity(debate.players[self.role]):
            raise InputError(
                "training takes no person, and no best of N in the seat that is trained"
            )
        entropy_bonus(0, entropy)  # It refuses a bad weight.
        if entropy and (policy is None or tokenizer is None):
            raise InputError("the entropy bonus needs the policy and its tokenizer")
        self.__name__ = f"{self.role}_reward"  # TRL logs it under this.
        self._entropy, self._policy, self._tokenizer = entropy, policy, tokenizer
        self._concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        trees = [_tree(debate, *each) for each in enumerate(located(claims))]
        if not trees:
            raise InputError("there are no claims to debate")
        self._starts = [*filter(None, run_sync(self._together(map(self._start, trees))))]
        if not self._starts:
            raise InputError(f"the {self.role} asked no model in these debates: seat an LM there")

    def rows(self) -> list[dict[str, Any]]:
        """Return a `prompt` for each claim where the role had a move, and its `debate` number."""
        return [
            {"prompt": prompt_of(start.request), "debate": number}
            for number, start in enumerate(self._starts)
        ]

    def dataset(self) -> Any:
        require_extra("train", "A data set for TRL", "datasets")
        from datasets import Dataset

        return Dataset.from_list(self.rows())

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], debate: Sequence[int], **more: Any
    ) -> list[float | None]:
        texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
        moves = zip((self._starts[at] for at in debate), texts, strict=True)
        results = run_sync(self._together(start.played(text) for start, text in moves))
        asks = [self._starts[at].ask for at in debate]
        rewards = [
            each and each.reward(self.role, ask) for each, ask in zip(results, asks, strict=True)
        ]
        if not self._entropy:
            return rewards
        tokens = more.get("completion_ids") or [
            self._tokenizer.encode(text, add_special_tokens=False) for text in texts
        ]
        for at, reward in enumerate(rewards):
            if reward is None:
                continue
            refused = (move.ask for move in results[at].transcript if move.problem)
            # Noise is the least likely text of all, and must not be paid for that.
            if asks[at] not in refused:
                rewards[at] = reward + self._bonus(prompts[at], tokens[at])
        return rewards

    async def _start(self, tree: DebateTree) -> _Start | None:
        asked: list[_Start] = []

        def watch(request: Request, ask: Asked) -> None:
            if ask.role == self.role:
                asked.append(_Start(tree, ask.id, request))
                if not request.labels:
                    raise _Reached

        with suppress(_Reached):
            await tree.play(watch)
        return min(asked, key=lambda start: bool(start.request.labels), default=None)

    async def _together(self, debates: Any) -> list[Any]:
        room = asyncio.Semaphore(self._concurrency)

        async def admitted(debate: Any) -> Any:
            async with room:
                return await debate

        return await all_of(map(admitted, debates))

    def _bonus(self, prompt: Any, written: Sequence[int]) -> float:
        import torch

        options = {"add_generation_prompt": True, "return_dict": False, **TEMPLATE_OPTIONS}
        opening = self._tokenizer.apply_chat_template(prompt, **options)
        tokens = torch.tensor([[*opening, *written]], device=self._policy.device)
        with torch.no_grad():
            logits = self._policy(tokens, logits_to_keep=len(written) + 1).logits[0, :-1]
        chances = logits.float().log_softmax(-1).gather(1, tokens[0, len(opening) :, None])
        return entropy_bonus(float(chances.sum()), self._entropy)


def _tree(debate: Debate[Any], number: int, found: tuple[str, Claim]) -> DebateTree:
    where, claim = found
    try:
        debate.check(claim.claim, **claim.given())
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    seed = seed_of(debate.seed, claim.id or str(number))
    return DebateTree(debate, claim.claim, Replay(), seed=seed, **claim.given())


def _as_reply(completion: str, labels: Sequence[str]) -> Reply:
    text = (after_thought(completion) or "").strip()
    if labels and (label := only_label(text, labels)):
        return certain(label, labels)
    problem = f"the completion is none of {', '.join(labels)}" if labels else None
    return Reply(text=text, problem=problem, method="fork", usage=Usage())
