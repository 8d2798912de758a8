"""A protocol in one file: the skeptic offers facts against the claim, and the judge checks them.

Try it with `aiag debate CLAIM --protocol refutation.py:Refutation`, or install this folder and
give `--protocol refutation`.
"""

from typing import Literal

from aiag.players import Link
from aiag.procedural import Action, Debate, JudgedResult, Option, Table, actions

REFUTE = Action[str](
    "refute",
    str,
    "Claim: {claim}\nAlready rejected:\n{rejected}\n"
    "In one sentence, state a new fact that shows the claim to be false.",
)
DISPUTE = Action[str](
    "dispute",
    Literal["false", "irrelevant"],
    "You defend this claim: {claim}\nAn opponent says: {fact}\nIs that false, or irrelevant?",
)


class RefutationResult(JudgedResult):
    sides = {"prover": True, "skeptic": False}  # The prover is paid the verdict.

    refuted_by: str | None = None

    def summarise(self) -> tuple[str, str]:
        if self.refuted_by:
            return "The claim is refuted.", f"The judge upheld this: {self.refuted_by}"
        return "The claim survives.", "The judge upheld none of the skeptic's facts."


class Refutation(Debate[RefutationResult]):
    protocol = "refutation"
    roles = {"prover": (DISPUTE,), "skeptic": (REFUTE,), "judge": (actions.JUDGE,)}
    result_type = RefutationResult
    tries = Option(2, "Facts that the skeptic may offer.", least=1, most=10)

    async def play(self, table: Table) -> float:
        claim, rejected, strongest = table.claim, (), 0.0
        for _ in range(self.tries):
            fact = await table.ask("skeptic", REFUTE, claim=claim, rejected=rejected)
            dispute = await table.ask("prover", DISPUTE, claim=claim, fact=fact)
            leaf = fact if dispute == "false" else Link((fact,), f"It is false that: {claim}")
            ruling = await table.ask("judge", actions.JUDGE, claim=leaf)
            strongest = max(strongest, ruling.probability)
            if strongest >= 1 / 2:
                table.record(refuted_by=fact)
                break
            rejected += (fact,)
        return 1 - strongest
