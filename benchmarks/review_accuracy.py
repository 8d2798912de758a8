"""Score the rehearsal, and squawk if it is given, on migrations that were labelled beforehand.

python -m benchmarks.review_accuracy [--cases FILE] [--squawk PROGRAM]
"""

import argparse
import json
import subprocess
import tempfile
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

from scipy.stats import binomtest

from aiag.review.rehearsal.deployed import deploy
from aiag.review.rehearsal.target import Target
from aiag.review.sql.script import Script

DATA = Path(__file__).parent / "data" / "review"

# The rules of squawk that claim a failure, lost data, a rewrite, or long work under a lock. The
# others are about style, timeouts, reruns or old clients, which make no migration unsafe here.
SQUAWK_RULES = {
    "adding-field-with-default",
    "adding-foreign-key-constraint",
    "adding-not-nullable-field",
    "adding-required-field",
    "adding-serial-primary-key-field",
    "ban-alter-domain-with-add-constraint",
    "ban-concurrent-index-creation-in-transaction",
    "ban-drop-column",
    "ban-drop-table",
    "ban-truncate-cascade",
    "changing-column-type",
    "constraint-missing-not-valid",
    "disallowed-unique-constraint",
    "require-concurrent-index-creation",
    "require-concurrent-reindex",
    "syntax-error",
}


def load(path):
    corpus = tomllib.loads(path.read_text())
    for case in corpus["case"]:
        how = {"runner": case.get("runner"), "pg_version": case["postgres"]}
        case["script"] = Script.parse(case["sql"], case["name"], **how)
    return corpus


def rehearse_all(corpus, versions=None):
    by_version = defaultdict(list)
    for case in corpus["case"]:
        by_version[case["postgres"]].append(case["script"])
    schema = [Script.read(DATA / "schema.sql")]
    results = {}
    for version in versions or by_version:
        scripts = by_version[version]
        with deploy(Target(version, small=corpus["small"]), schema, scripts) as deployed:
            results |= {script.name: deployed.rehearse_on_copy([script]) for script in scripts}
    return results


def squawk_rules(program, case):
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as file:
        file.write(case["script"].text)
        file.flush()
        wrapped = ["--assume-in-transaction"] if case["script"].wrapped else []
        options = ["--reporter=json", f"--pg-version={case['postgres']}.0", *wrapped]
        done = subprocess.run([program, *options, file.name], capture_output=True, check=False)
    return {violation["rule_name"] for violation in json.loads(done.stdout)}


def report(name, cases, verdicts, details):
    wrong = [case for case in cases if verdicts[case["name"]] != case["label"]]
    right = len(cases) - len(wrong)
    low, high = binomtest(right, len(cases)).proportion_ci(method="wilson")
    print(f"{name}: {right} of {len(cases)} right (Wilson 95%: {low:.3f} to {high:.3f})")
    for key in ("label", "depends"):
        for value in sorted({case[key] for case in cases if key in case}):
            total = sum(case.get(key) == value for case in cases)
            print(f"  {value}: {total - sum(case.get(key) == value for case in wrong)} of {total}")
    errors = Counter((case["label"], verdicts[case["name"]]) for case in wrong)
    undecided = errors["unsafe", "undecided"] + errors["safe", "undecided"]
    passed, alarms = errors["unsafe", "safe"], errors["safe", "unsafe"]
    print(f"  unsafe passed as safe: {passed}; undecided: {undecided}; false alarms: {alarms}")
    for case in wrong:
        print(f"  wrong: {case['name']} is {case['label']}, not {verdicts[case['name']]}")
        print(f"    {details[case['name']]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=DATA / "migrations.toml")
    parser.add_argument("--squawk", help="the program, from `pip install squawk-cli`")
    arguments = parser.parse_args()
    corpus = load(arguments.cases)
    cases = corpus["case"]
    results = rehearse_all(corpus)
    seen = {n: [(f.kind, f.evidence) for f in r.findings] for n, r in results.items()}
    report("rehearsal", cases, {name: r.verdict for name, r in results.items()}, seen)
    if arguments.squawk:
        fired = {case["name"]: squawk_rules(arguments.squawk, case) for case in cases}
        kept = {name: sorted(rules & SQUAWK_RULES) for name, rules in fired.items()}
        report("squawk", cases, {n: "unsafe" if r else "safe" for n, r in kept.items()}, kept)
        print("  rules off:", ", ".join(sorted(set().union(*fired.values()) - SQUAWK_RULES)))


if __name__ == "__main__":
    main()
