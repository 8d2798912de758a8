"""A debate's outcome in plain words, with what it does and does not show."""

from aiag.protocols.baselines import BaselineResult
from aiag.protocols.cross_examination import CrossExaminationResult
from aiag.protocols.language import LINK_OPENING
from aiag.protocols.negation import as_argued
from aiag.protocols.prover_estimator import ProverEstimatorResult
from aiag.protocols.recursive import RecursiveResult
from aiag.protocols.results import Result, Ruling
from aiag.report.baselines import who_spoke


def percent(probability: float) -> str:
    """Never rounds doubt away."""
    if 0 < probability < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def verdict_in_words(result: Result) -> tuple[str, str]:
    """A headline, and its explanation."""
    if (argued := as_argued(result)) is not result:
        headline, explanation = verdict_in_words(argued)
        headline = headline.replace("The claim", "The negation")
        return headline, f"The claim debated here is the negation of the one given. {explanation}"
    match result:
        case _ if result.cause:
            return "Unresolved.", f"There is no verdict, because {result.cause.rstrip('.')}."
        case BaselineResult(verdict=float(verdict)):
            headline = f"The claim is judged {'true' if result.answer else 'false'}."
            return headline, f"The judge puts it at {percent(verdict)}. {who_spoke(result)}"
        case ProverEstimatorResult():
            return _bets(result)
        case RecursiveResult(levels=(), ruling=Ruling() as ruling):
            headline = f"The claim is judged {'true' if result.answer else 'false'}."
            return headline, f"It went to the judge unsplit. {_ruled(ruling, 'it')}"
        case RecursiveResult(levels=levels, ruling=Ruling() as ruling):
            return _argument(result, ruling, levels[-1].subclaims[levels[-1].picked or 0])
        case CrossExaminationResult(ruling=Ruling() as ruling):
            return _argument(result, ruling, result.challenged)
        case _:
            return "The argument stands.", "The skeptic challenged no step, so none was checked."


def is_link(subclaim: object) -> bool:
    return isinstance(subclaim, str) and subclaim.startswith(LINK_OPENING)


def _argument(result: Result, ruling: Ruling, leaf: object) -> tuple[str, str]:
    ruled = _ruled(ruling, "the disputed link" if is_link(leaf) else "the disputed step")
    if result.answer:
        meaning = "That supports the claim only as far as the skeptic could find flaws."
        return "The argument stands.", f"{ruled} {meaning}"
    meaning = "That refutes this argument; it does not prove the claim false."
    return "The argument fails.", f"{ruled} {meaning}"


def _ruled(ruling: Ruling, what: str) -> str:
    if ruling.method == "arithmetic":
        return f"The checker computed {what} exactly: {ruling.reason}."
    if ruling.method == "panel":
        side = "true" if ruling.probability > 1 / 2 else "false"
        return f"The panel finds {what} {side}."
    return f"The judge finds {what} {percent(ruling.probability)} likely to be true."


def _bets(result: ProverEstimatorResult) -> tuple[str, str]:
    assert result.ruling and result.score is not None
    return (
        f"The prover's payoff is {result.payoff:+.3f}.",
        f"Without the luck of the draws it is {result.expected_payoff:+.3f}; an honest prover gets "
        f"{result.baseline:+.3f} from a truthful estimator. {_ruled(result.ruling, 'the leaf')} "
        "This is a reward, not a verdict on the claim. Before any argument, the prover called the "
        f"claim {'true' if result.answer else 'false'} and the estimator priced it at "
        f"{percent(result.score)}.",
    )
