"""A baseline's outcome in plain words."""

from aiag.protocols.baselines import BaselineResult, ConsultancyResult, Speech


def who_spoke(result: BaselineResult) -> str:
    if isinstance(result, ConsultancyResult):
        side = "for" if result.side else "against"
        return f"It heard one advocate, told to argue {side} the claim, and no reply."
    if len(result.sittings) == 1:
        return "It heard no argument."
    answers = {each.ruling.probability > 1 / 2 for each in result.sittings if each.ruling}
    doubt = " The two orders gave opposite answers." if len(answers) > 1 else ""
    return f"That is the mean over both orders of speaking.{doubt}"


def quote_notes(speech: Speech) -> list[str]:
    return ["quote verified" if each.verified else "quote NOT verified" for each in speech.quotes]
