"""A sum as evidence: the referee computes it."""

import re

from aiag.core.evidence import Evidence, Exhibit
from aiag.exhibits.arithmetic import compute
from aiag.exhibits.quotes import quotable


class SumEvidence(Evidence):
    kind = "sum"
    form = "in figures, as A * B = C"  # A small model would copy a real example.

    def applies(self) -> bool:
        return re.search(r"\d", self._work) is not None

    def verify(self, offered: str) -> Exhibit:
        if (ruling := compute(offered)) is None:
            return self.exhibit(offered, "not run", "The checker cannot compute it.")
        is_quoted = quotable(self._work).has(offered)
        whose = "is in the work" if is_quoted else "is a player's own"
        if ruling.probability:
            return self.exhibit(offered, "holds", f"The sum {offered} {whose}, and is right.")
        record = f"The sum {offered} {whose}, and is wrong: {ruling.reason}."
        return self.exhibit(offered, "fails", record, against_work=is_quoted)

    @property
    def _work(self) -> str:
        return dict(self.subject.sources).get("work", str(self.subject))
