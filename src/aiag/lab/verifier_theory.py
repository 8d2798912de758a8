"""How a verifier behaves, computed over every path of its samples and not simulated."""

from bisect import bisect_left
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from aiag.protocols.stochastic.verifiers import FixedVerifier, Ratio, SequentialVerifier

_NEGLIGIBLE = 1e-15


class Behaviour(NamedTuple):
    acceptance: float
    mean_samples: float


def behaviour(verifier: FixedVerifier, stated: float, truth: float) -> Behaviour:
    if not isinstance(verifier, SequentialVerifier):
        size = verifier.most_samples
        near = [ones for ones in range(size + 1) if verifier.is_near(stated, ones / size)]
        return Behaviour(float(binom.pmf(near, size, truth).sum()), size)

    not_close, not_far = verifier.ratios(stated)
    # mass[reached, i]: P(still going, with least + i ones, and that set of `not_far` reached).
    mass = np.zeros((2 ** len(not_far), 1))
    mass[0] = 1
    kernel = cache(lambda batch: binom.pmf(np.arange(batch + 1), batch, truth))
    least = drawn = 0
    accepted = mean_samples = 0.0
    for batch in verifier.batches():
        mean_samples += batch * mass.sum()
        drawn += batch
        mass = np.array([np.convolve(row, kernel(batch)) for row in mass])
        counts = range(least, least + mass.shape[1])
        for ratio in not_close:
            mass[:, _reached(ratio, counts, drawn, rises=ratio.bit)] = 0
        for index, ratio in enumerate(not_far):
            where = _reached(ratio, counts, drawn, rises=not ratio.bit)
            for reached in range(len(mass)):
                if not reached >> index & 1:
                    mass[reached | 1 << index, where] += mass[reached, where]
                    mass[reached, where] = 0
        accepted += mass[-1].sum()
        mass[-1] = 0
        alive = np.flatnonzero(mass.sum(axis=0) > _NEGLIGIBLE)
        if not alive.size:
            return Behaviour(float(accepted), float(mean_samples))
        least, mass = least + int(alive[0]), mass[:, alive[0] : alive[-1] + 1]
    near = [i for i in range(mass.shape[1]) if verifier.is_near(stated, (least + i) / drawn)]
    return Behaviour(float(accepted + mass[:, near].sum()), float(mean_samples))


def _reached(ratio: Ratio, counts: range, drawn: int, *, rises: bool) -> slice:
    """The counts of ones at which a ratio is reached. It `rises` with them, or else falls."""
    edge = bisect_left(counts, True, key=lambda ones: ratio.is_reached(ones, drawn) == rises)
    return slice(edge, None) if rises else slice(edge)
