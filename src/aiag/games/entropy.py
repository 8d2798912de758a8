"""An entropy bonus for training provers (after Pfau and Irving 2025).

A prover that is paid to spread its play over the valid moves cannot also crowd into the few that
a judge gets wrong, unless those pay enough more.
"""

import math

from aiag.errors import InputError


def entropy_bonus(log_probability: float, weight: float) -> float:
    """Return the bonus to add to a reward, given the log-probability of the prover's moves.

    Its mean over the prover's play is `weight` times the entropy of that play, in nats.
    """
    if not -math.inf < log_probability <= 0:
        raise InputError(f"a move that was played has no log-probability of {log_probability!r}")
    if not 0 <= weight < math.inf:
        raise InputError(f"the weight of the bonus must be 0 or more, not {weight!r}")
    return -weight * log_probability


def blind_spot_share(blind: float, gain: float, weight: float) -> float:
    """Return how often the best prover under the bonus plays into a blind spot.

    A share `blind` of the valid moves lie in it, and they pay `gain` more than the others.
    """
    from scipy.special import expit, logit

    if not (0 <= blind <= 1 and math.isfinite(gain) and weight > 0):
        raise InputError("blind must lie between 0 and 1, gain be finite and weight be over 0")
    return float(expit(logit(blind) + gain / weight))
