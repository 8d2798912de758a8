"""A gate, which lets a vote's ruling stand only if its measured record allows."""

from collections.abc import Mapping
from contextlib import closing
from copy import copy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiag.core.identity import identity
from aiag.core.player import as_player, with_prompts
from aiag.core.prompts import Prompts
from aiag.core.ruling import GateRuling
from aiag.errors import InputError

if TYPE_CHECKING:  # A debate without a certificate does not wait for the statistics.
    from aiag.audit import Certificate, Monitor


class Gate:
    """Marks each ruling of a vote as certified, refused or uncertified.

    A ruling is certified if `certificate` fits the debate and its limit is within `max_failure`.
    It is refused if that limit is higher, or once `monitor` (a `Monitor`, or the state file of
    `aiag monitor`) has alarmed. What is refused goes to `fallback`, if there is one.
    """

    def __init__(
        self,
        certificate: "Certificate | str | PathLike[str] | None" = None,
        max_failure: float | None = None,
        *,
        monitor: "Monitor | str | PathLike[str] | None" = None,
        fallback: Any = None,
    ) -> None:
        if (certificate is None) != (max_failure is None):
            raise InputError("a certificate and max_failure, the budget for it, go together")
        if max_failure is not None and not (
            isinstance(max_failure, int | float) and 0 < max_failure < 1
        ):
            raise InputError(f"max_failure must lie between 0 and 1 (0.05 is 5%): {max_failure!r}")
        if isinstance(certificate, str | PathLike):
            from aiag.audit import Certificate

            certificate = Certificate.load(Path(certificate))
        self.certificate = certificate
        self.max_failure = max_failure
        self.monitor = monitor
        self.fallback = None if fallback is None else as_player(fallback)
        self._alarmed_at()  # A monitor that cannot be read shows before any model is paid.

    def identity(self) -> dict[str, Any]:
        record = self.certificate and self.certificate.model_dump(
            mode="json", include={"overall", "false_leaves", "true_leaves", "labelled_by"}
        )
        return {
            "certificate": record,
            "max_failure": self.max_failure,
            "monitored": self.monitor is not None,
            "fallback": None if self.fallback is None else identity(self.fallback),
        }

    def mark(self, vote: GateRuling, lineup: Mapping[str, Any]) -> GateRuling:
        """Return the vote with its mark, given the fingerprint of its debate."""

        def marked(mark: str, reason: str, **known: Any) -> GateRuling:
            return vote.model_copy(update={"mark": mark, "reason": reason, **known})

        if (item := self._alarmed_at()) is not None:
            return marked("refused", f"its monitor alarmed at item {item:,}")
        certificate = self.certificate
        if certificate is None or self.max_failure is None:
            return marked("uncertified", "it has no certificate")
        if misfit := _misfit(certificate, {**lineup, "vote": vote_kind(vote.kind == "evidence")}):
            return marked("uncertified", misfit)
        limit = certificate.limit(vote.answer)
        known = {"limit": limit, "labelled_by": certificate.labelled_by}
        errs = _ERRORS[vote.answer].format(f"{limit:.1%}")
        record = f"at {100 * certificate.confidence:g}% confidence it {errs}"
        budget = f"the budget of {100 * self.max_failure:g}%"
        if limit > self.max_failure:
            return marked("refused", f"{record}, which is over {budget}", **known)
        if absent := [each.member for each in vote.votes if each.broke_down]:
            return marked("uncertified", f"{absent[0]} broke down, so this is another panel")
        return marked("certified", f"{record}, within {budget}", **known)

    def with_prompts(self, prompts: Prompts) -> "Gate":
        other = copy(self)
        other.fallback = with_prompts(self.fallback, prompts)
        return other

    def _alarmed_at(self) -> int | None:
        """Read the monitor afresh, so that an alarm reaches a run that is under way."""
        if not isinstance(self.monitor, str | PathLike):
            return None if self.monitor is None else self.monitor.state.alarmed_at
        from aiag.audit.watch import Watch

        if not Path(self.monitor).is_file():
            raise InputError(
                f"there is no monitor at {self.monitor}: "
                f"start one with aiag monitor --budget B --state {self.monitor}"
            )
        with closing(Watch(Path(self.monitor))) as watch:
            return watch.state.alarmed_at


_ERRORS = {
    True: "passes at most {} of false statements",
    False: "rejects at most {} of true statements",
    None: "errs on at most {} of false statements, and of true ones",
}


def vote_kind(evidence: bool) -> str:
    """Name the kind of gate. A debate may have both, and each needs its own certificate."""
    return "evidence" if evidence else "judge"


def _misfit(certificate: "Certificate", lineup: Mapping[str, Any]) -> str | None:
    if certificate.fits(lineup):
        return None
    made_with = certificate.players
    if not made_with:
        return "its certificate comes from a benchmark, not from leaves of these players' debates"
    if "rules" not in lineup:
        return "a certificate holds only in the judge's own seat"
    changed = [key for key in {**lineup, **made_with} if lineup.get(key) != made_with.get(key)]
    return f"its certificate does not fit this debate's {' and '.join(changed)}"
