"""The marks of a debate's gates, in plain words."""

from aiag.core.result import Result
from aiag.core.ruling import GateRuling, Vote

_SUBJECTS = {
    "leaf": "The panel's ruling",
    "premise": "The ruling on a shared premise",
    "evidence": "The majority over evidence",
}
_MOST_SHOWN = 8


def gate_lines(result: Result) -> list[tuple[str, str]]:
    """Each gate's mark and its grounds, then what they come to together."""
    lines: list[tuple[str, str]] = [
        (gate.mark, _grounds(gate)) for gate in result.gates[:_MOST_SHOWN]
    ]
    if more := len(result.gates) - len(lines):
        lines.append(("", f"--json has {more:,} more gates."))
    if len(result.gates) > 1 and result.error_limit is not None:
        lines.append(("together", f"The gates' limits add up to {result.error_limit:.1%}."))
    return lines


def _grounds(gate: GateRuling) -> str:
    count = gate.tally if gate.votes else f"{len(gate.pieces)} counted" if gate.pieces else ""
    sentences = [f"{_SUBJECTS[gate.kind]}{count and f' ({count})'}: {gate.reason}."]
    if gate.labelled_by:
        sentences.append(f"Labels by: {gate.labelled_by}.")
    if gate.mark == "uncertified":
        sentences.append("It stands, with no claim about its error.")
    if gate.fell_back:
        sentences.append("It went to the fallback judge, whose ruling is uncertified.")
    if gate.kind == "premise":
        if gate.answer is not None and gate.mark != "refused":
            outcome = "count as one vote" if gate.answer else "keep their votes"
            sentences.append(f"The pieces {outcome}.")
        sentences.append("This cannot be challenged, and rests on the judge's own record.")
    return "\n".join([" ".join(sentences), *map(_vote, gate.votes[:_MOST_SHOWN])])


def _vote(vote: Vote) -> str:
    if vote.probability is None:
        cause = f" ({' '.join(str(vote.abstained).split()):.200})" if vote.broke_down else ""
        return f"  {vote.member}: abstained{cause}"
    side = "for" if vote.probability > 1 / 2 else "against"
    return f"  {vote.member}: {side} ({vote.probability:.2f})"
