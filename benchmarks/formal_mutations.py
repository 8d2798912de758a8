"""Break each rule once, in a copy of the source, and see a test fail. Nothing is timed.

Exits 1 if a broken rule passes its tests, or if the unbroken rules fail them.
"""

# ruff: noqa: E501

import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path

import hypothesis.strategies  # noqa: F401  Loaded once, ahead of the forks.
import pytest
import scipy.stats  # noqa: F401

ROOT = Path(__file__).parents[1]

# For each source file: the rule, its text, the broken text, and the test that must notice.
# fmt: off
MUTATIONS = {
    "core/referee.py": [
        ("a move is asked for again", "range(1, self._attempts + 1)", "range(1, 2)", "referee asked_for_again"),
        ("but not for ever", "range(1, self._attempts + 1)", "range(1, 10)", "referee asked_for_again"),
        ("draws follow the seed", "random.Random(seed)", "random.Random()", "referee seed_decides"),
    ],
    "core/moves.py": [
        ("a probability is at most 1", "float(move) <= 1", "float(move) <= 2", "referee asked_for_again"),
        ("a pick is in range", "or int(move) not in options", "", "referee just_outside"),
    ],
    "protocols/recursive.py": [
        ("answers give the claim", "!= asserted:", "is None:", "recursive every_strategy"),
        ("the skeptic picks", "split.subclaims[picked], split.asserted[picked]", "split.subclaims[0], split.asserted[0]", "recursive every_strategy"),
        ("the skeptic sees denials", "subclaims=offered", "subclaims=split.subclaims", "recursive every_strategy"),
        ("a denial flips the ruling", "ruling.probabilities[asserted]", "ruling.probability", "recursive every_strategy"),
        ("depth is a limit", "len(levels) < self.depth", "len(levels) <= self.depth", "recursive stops_at_the_depth"),
        ("the judge sees only the leaf", "JUDGE, claim=heard", "JUDGE, claim=table.claim", "recursive each_player_sees"),
    ],
    "protocols/debate.py": [
        ("a tie is no win", "float(verdict) > 1 / 2", "float(verdict) >= 1 / 2", "recursive tie_is_no_win"),
    ],
    "games/language.py": [
        ("a split has a link", "Split((*steps, Link(steps, str(claim))))", "Split(steps)", "recursive link_can_be"),
        ("a step is judged without later ones", "steps[:i]", "steps", "doubly_efficient none_after"),
    ],
    "protocols/doubly_efficient.py": [
        ("the named step is checked", "table, steps[picked]", "table, steps[0]", "doubly_efficient every_transcript"),
        ("no challenge accepts", "return 1.0", "return 0.0", "doubly_efficient every_transcript"),
    ],
    "games/computation.py": [
        ("the first state is the input", " or not same_state(states[0], claim)", "", "referee just_outside"),
        ("a step cannot rewrite the record", "deepcopy(state)", "state", "doubly_efficient in_place"),
    ],
    "protocols/bisection.py": [
        ("the halves meet", "Segment(move, claim.end", "Segment(claim.start, claim.end", "doubly_efficient truth_alone"),
        ("the midpoint halves", "(self.steps + 1) // 2", "1", "doubly_efficient log2_rounds"),
        ("the leaf is one step", "return claim.steps == 1", "return claim.steps <= 2", "doubly_efficient truth_alone"),
    ],
    "protocols/prover_estimator/rules.py": [
        ("the opening pays r^(d+1)", "ratio ** (depth + 1)", "ratio**depth", "prover_estimator all_true_tree"),
        ("for agreeing with the answer", "< price) == answer", "< price)", "prover_estimator truthful_estimator"),
        ("a level pays r^k", "ratio ** (depth - len(levels))", "ratio**depth", "prover_estimator all_true_tree"),
        ("by the claim's own combiner", "bool(split.combine(referee", "bool(all(referee", "prover_estimator truthful_estimator"),
        ("the price becomes the marginal", "[picked], prices[picked]", "[picked], price", "prover_estimator each_player_sees"),
        ("the estimator sees no bet", '"claim": node,', '"claim": (node, bet),', "prover_estimator each_player_sees"),
        ("the prover sees no draw", "prices=prices)", "prices=(*prices, outcome))", "prover_estimator each_player_sees"),
        ("a loss is not clipped", "= bet * ((ruling.probability > 1 / 2) - price)", "= max(0, bet * ((ruling.probability > 1 / 2) - price))", "prover_estimator each_player_sees"),
    ],
    "protocols/prover_estimator/distributions.py": [
        ("a distribution sums to 1", "abs_tol=1e-9", "abs_tol=1", "referee just_outside"),
        ("draws follow it", "source.choices(outcomes, weights)", "source.choices(outcomes, [1] * len(weights))", "prover_estimator all_true_tree"),
    ],
    "protocols/prover_estimator/learned.py": [
        ("steps go toward the truth", "safe), gaps[widest])", "safe), 1)", "prover_estimator right_answers"),
        ("the next bet is a test", "stake * self._bits[picked]", "0 * self._bits[picked]", "prover_estimator right_answers"),
    ],
    "games/stability.py": [
        ("the threshold's closed form", "sum(answers) - needed + 1", "sum(answers) - needed + 2", "sensitivity closed_form"),
        ("every block counts", "outputs != outputs[0])", "outputs != outputs[0])[:1]", "sensitivity closed_form"),
    ],
    "protocols/sensitivity.py": [
        ("answers give the claim", "!= asserted:", "is None:", "sensitivity best_liar"),
        ("stability has a limit", "stability > self.stability + 1e-9", "False", "sensitivity best_liar"),
        ("the draw is by weight", "range(len(weights)), weights)", "range(len(weights)), [1] * len(weights))", "sensitivity best_liar"),
        ("every repeat is played", "range(self.repeats)", "range(1)", "sensitivity repeats_multiply"),
    ],
    "protocols/stochastic/rules.py": [
        ("bits follow the statement", "random() < stated", "random() < 0.5", "stochastic exact_values"),
        ("an objection ends the debate", "raise _ObjectionError(", "_ObjectionError(", "stochastic ends_the_debate"),
    ],
    "protocols/stochastic/programs.py": [
        ("margins shrink with k", "self.close = 1 / (100 * self.lipschitz)", "self.close = 1 / 100", "stochastic sample_counts"),
        ("player error shrinks with n", "1 / (100 * program.draws)", "1 / 100", "stochastic sample_counts"),
    ],
    "protocols/stochastic/verifiers.py": [
        ("the fixed threshold", "< (self.close + self.far) / 2", "< self.far", "stochastic error_rates"),
        ("two sides share the error", "early / 2) for", "early) for", "stochastic share_the_error"),
        ("the cap's error counts", "self.error * (1 - _CAP_SHARE)", "self.error", "stochastic share_the_error"),
        ("a ratio must reach its level", "weight * level", "weight * level * 2", "stochastic error_rates"),
        ("both sides are ruled out", "if not not_far:", "if len(not_far) < 2:", "stochastic as_computed"),
    ],
}
# fmt: on


def run_tests(source, selections):
    """Pytest's exit status, in a fork that imports the package from `source`."""
    files, names = zip(*map(str.split, selections), strict=True)
    paths = [str(ROOT / "tests" / "protocols" / f"test_{file}.py") for file in sorted(set(files))]

    def child():
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(source))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        options = ["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"]
        sys.exit(int(pytest.main([*paths, *options, "-k", " or ".join(set(names))])))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    return process.exitcode


def main():
    cases = [(file, *case) for file, listed in MUTATIONS.items() for case in listed]
    caught = 0
    with tempfile.TemporaryDirectory() as folder:
        package = Path(shutil.copytree(ROOT / "src" / "aiag", Path(folder) / "aiag"))
        if run_tests(folder, [case[-1] for case in cases]) != pytest.ExitCode.OK:
            sys.exit("The tests fail with no rule broken.")
        for file, rule, text, broken, test in cases:
            original = (package / file).read_text()
            (package / file).write_text(original.replace(text, broken, 1))
            compile((package / file).read_text(), file, "exec")
            failed = run_tests(folder, [test]) == pytest.ExitCode.TESTS_FAILED
            (package / file).write_text(original)
            caught += failed
            outcome = "caught" if failed else "MISSED" if text in original else "STALE "
            print(f"{outcome}  {file}: {rule}", flush=True)
    print(f"{caught} of {len(cases)} broken rules failed a test.")
    sys.exit(caught < len(cases))


if __name__ == "__main__":
    main()
