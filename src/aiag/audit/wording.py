"""The sentences in which an audit states its findings."""

from collections.abc import Sequence

from aiag.audit.outcomes import UNSCORED, WRONG, Cells
from aiag.audit.results import BestMember, CatchComparison, CommonestAnswer, Member, Plurality
from aiag.audit.vote import MajorityVote
from aiag.wording import counted, percent, points

UNOBSERVED = (
    "A panel of {votes} was never observed. Its limit assumes that its members are like these, "
    "in error rate and in correlation."
)
SEEDED = (
    "Seeded defects cover known kinds of flaw only. On unknown kinds, the agents may well miss "
    "the same items more often."
)


def conclusion(
    vote: MajorityVote,
    best: BestMember,
    plurality: Plurality | None,
    commonest: CommonestAnswer | None,
) -> str:
    rate = percent(vote.observed)
    fails = f"Their majority fails on {rate} of items"
    if abs(vote.failed.mean() - vote.observed) >= 0.005:
        shared = f"the {vote.scored_by_all:,} that every judge scored"
        fails += f". On {shared} it fails on {percent(vote.failed.mean())}"
    if vote.size == 1:
        sentences = [f"This one judge errs on {rate} of items. There is no panel to audit."]
    elif vote.with_errors == 0:
        sentences = ["No judge made an error, so nothing shows whether they fail together."]
    elif vote.observed == vote.error_rate == 1:
        sentences = ["Every judge is wrong on every item. Check that the input was read as meant."]
    else:
        sentences = [_effective_votes(vote)] * (vote.correlation is not None) + [
            f"{fails}, {_against_best_judge(best)}."
        ]
        if vote.size == 2:
            sentences.append("With two judges, every disagreement is a tie, and a tie fails.")
        if plurality and abs(plurality.observed - vote.observed) >= 0.001:
            sentences.append(f"Their top answer is wrong on {percent(plurality.observed)}.")
    if vote.too_little_data:
        sample = f"{counted(vote.items, 'item')}, {vote.with_errors} with an error"
        sentences.insert(0, f"Too little data: {sample}.")
    if commonest and commonest.error_rate == 0:
        sentences.append(f"Every truth is {commonest.answer!r:.60}, so no other kind was tested.")
    elif commonest and commonest.error_rate <= vote.observed:
        constant = f"{commonest.answer!r:.60}, which is wrong on {percent(commonest.error_rate)}"
        sentences.insert(0, f"This panel is no better than always giving the answer {constant}.")
    return " ".join(sentences)


def unscored_warning(rest: Cells, members: Sequence[Member], vote: MajorityVote) -> str:
    sparsest = max(members, key=lambda member: member.unscored)
    warning = (
        f"Only {vote.scored_by_all:,} of {vote.scored_by_all + len(rest):,} items are scored for "
        f"every judge; {sparsest.name!r} lacks {sparsest.unscored:,}."
    )
    if scored := int((rest != UNSCORED).sum()):
        warning += (
            f" On the others, {percent((rest == WRONG).sum() / scored)} of the scored "
            f"answers are wrong, against {percent(vote.error_rate)} here."
        )
    return warning


def _effective_votes(vote: MajorityVote) -> str:
    worth, interval = vote.effective_votes, vote.effective_votes_interval
    if worth is None:
        return f"These {vote.size} judges err in different places more reliably than by chance."
    sentence = f"These {vote.size} judges are worth {worth:.1f} independent votes"
    if interval and (interval[1] is None or interval[1] > 2 * interval[0]):
        upper = "any number" if interval[1] is None else f"{interval[1]:.1f}"
        return f"{sentence}, though the data allow {interval[0]:.1f} to {upper}."
    return f"{sentence}."


def _against_best_judge(best: BestMember) -> str:
    alone = f"the best one alone ({percent(best.error_rate)})"
    if best.difference_interval[0] > 0:
        return f"no better than {alone}: it is clearly worse"
    if best.difference >= 0:
        return f"no better than {alone}"
    return f"{'' if best.difference_interval[1] < 0 else 'not clearly '}better than {alone}"


def comparison_verdict(comparison: CatchComparison) -> str:
    overall = comparison.overall
    low, high = overall.difference_interval
    size, side = abs(100 * overall.difference), "less" if overall.difference < 0 else "more"
    amount = f"{size:.1f} points {side} than" if size >= 0.05 else "as much as"
    verdict = f"The second configuration catches {amount} the first "
    verdict += f"({points(low)} to {points(high)})"
    verdict += ", which may be chance." if low <= 0 <= high else "."
    if len(comparison.groups) > 1:
        hardest = comparison.groups[0]
        ends = " to ".join(map(points, hardest.difference_interval))
        verdict += f" In the hardest group, {hardest.name}: {points(hardest.difference)} ({ends})."
    return verdict
