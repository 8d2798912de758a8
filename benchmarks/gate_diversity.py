"""What diversity pruning removes: keep 3 of 5 pieces, of which 3 depend on each other.

python -m benchmarks.gate_diversity
"""

import tomllib
from pathlib import Path

from aiag.players import most_diverse
from benchmarks.estimates import share

if __name__ == "__main__":
    claims = tomllib.loads((Path(__file__).parent / "data" / "gate_evidence.toml").read_text())
    print("Keeps just one of the dependent three. A choice at random does so 3 times in 10.")
    for kind in ("restated", "one_source"):
        kept = [most_diverse(claim["separate"] + claim[kind], 3) for claim in claims["claim"]]
        print(f"{kind}:", share([{1, 2} <= set(indices) for indices in kept]))
