"""How good the verdicts are, on model-labelled claims.

python -m benchmarks.verdicts [--model M] [--dtype float32] [--part tune] [--only statements]

Prompts and the default model are chosen on the `tune` part, and reported on the `test` part.
"""

import argparse
import asyncio
import resource
from pathlib import Path

import numpy as np

from aiag import LM
from aiag.procedural import RecursiveDebate
from benchmarks.estimates import auroc, labelled, share


def play_all(debate, claims):
    async def together():
        return await asyncio.gather(*map(debate.acall, claims))

    return asyncio.run(together())


def report(name, results, labels):
    """Prints the figures of the resolved debates, and returns all scores."""
    scores = np.array([np.nan if out.score is None else out.score for out in results])
    done = ~np.isnan(scores)
    print(name)
    print("  AUROC     ", auroc(scores[done], labels[done]))
    print("  accuracy  ", share((scores[done] > 1 / 2) == labels[done]))
    print("  unresolved", share(~done), flush=True)
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--dtype")
    parser.add_argument("--part", choices=["test", "tune"], default="test")
    parser.add_argument("--only", choices=["statements", "claims"])
    parser.add_argument("--transcripts", type=Path, help="write the debates here, as JSON Lines")
    options = parser.parse_args()
    lm = LM(options.model, dtype=options.dtype)
    print(lm.identity())
    alone = RecursiveDebate(lm, lm, lm, depth=0)

    if options.only != "claims":
        statements, labels = labelled(f"statements_{options.part}")
        report("statements, judge alone", play_all(alone, statements), labels)
    if options.only != "statements":
        claims, labels = labelled(f"claims_{options.part}")
        direct = report("claims, judge alone", play_all(alone, claims), labels)
        debates = play_all(RecursiveDebate(lm, lm, lm), claims)
        debated = report("claims, recursive debate", debates, labels)
        both = ~np.isnan(direct + debated)
        print("  AUROC gain", auroc(debated[both], labels[both], less=direct[both]))
        if options.transcripts:
            options.transcripts.write_text("".join(f"{out.to_json()}\n" for out in debates))
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
