"""Samples and error rates of the sequential verifier, exact and simulated. Nothing is timed."""

import asyncio

import numpy as np
from scipy import stats

from aiag.lab.stochastic import ruling
from aiag.lab.verifier_theory import behaviour
from aiag.protocols.stochastic.verifiers import FixedVerifier, SequentialVerifier
from benchmarks.estimates import share

FIXED, SEQUENTIAL = FixedVerifier(0.01, 0.02, 0.01), SequentialVerifier(0.01, 0.02, 0.01)
PROVER_SAMPLES = 38_482
RUNS = 500


async def simulated(statements, source):
    rulings = [await ruling(SEQUENTIAL, stated, 0.5, source) for stated in statements]
    accepted, spent = np.array(rulings).T
    margin = 1.96 * stats.sem(spent)
    return f"{spent.mean():,.0f} ± {margin:,.0f} samples, accepted {share(accepted)}"


def report(name, acceptance, samples, simulation):
    saving = FIXED.most_samples / samples
    print(f"{name}: {samples:,.0f} samples ({saving:,.1f}x fewer), accepted {acceptance:.3%}")
    print(f"  simulated: {simulation}")


async def main():
    source = np.random.default_rng(0)
    print(f"Truth 0.5. Fixed: {FIXED.most_samples:,} samples. Cap: {SEQUENTIAL.most_samples:,}.")
    for gap in (0, 0.01, 0.015, 0.02, 0.05, 0.2):
        simulation = await simulated([0.5 + gap] * RUNS, source)
        report(f"gap {gap}", *behaviour(SEQUENTIAL, 0.5 + gap, 0.5), simulation)

    # An honest prover states a mean of its own samples, so its gap is nearly normal.
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    cases = [behaviour(SEQUENTIAL, 0.5 + z / 2 / PROVER_SAMPLES**0.5, 0.5) for z in nodes]
    statements = source.binomial(PROVER_SAMPLES, 0.5, 2 * RUNS) / PROVER_SAMPLES
    mean = np.average(cases, axis=0, weights=weights)
    report("honest prover", *mean, await simulated(statements, source))

    grid = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)  # The rest mirrors it.
    for name, gap, is_right in (("rejects", 0.01, True), ("accepts", 0.02, False)):
        pairs = [(p, p + side) for p in grid for side in (gap, -gap) if p + side >= 0]
        errors = {pair: abs(is_right - behaviour(SEQUENTIAL, *pair).acceptance) for pair in pairs}
        worst = max(errors, key=errors.get)
        print(f"Worst of {len(pairs)}: {name} a gap of {gap} in {errors[worst]:.3%}, at {worst}")


if __name__ == "__main__":
    asyncio.run(main())
