"""One local model twice, against two families, on 25 seeded migrations and 10 controls.

python -m benchmarks.review_study --out DIR
"""

import argparse
import logging
from pathlib import Path

from aiag.models import LM
from aiag.report.review_study import print_study
from aiag.review.seeded import SeededStudy, plant_in_migrations

EXAMPLE = Path(__file__).parents[1] / "examples" / "review"


def without_schema(case):
    """The flaws show in the statements themselves, and short prompts keep a CPU run short."""
    return case.model_copy(update={"change": case.change.model_copy(update={"context": ""})})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--first", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--second", default="ibm-granite/granite-3.3-2b-instruct")
    parser.add_argument("--exchange", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("aiag").setLevel(logging.INFO)

    cases = plant_in_migrations(EXAMPLE / "clean", EXAMPLE / "schema.sql", 14)
    cases = cases.model_copy(update={"cases": tuple(map(without_schema, cases.cases))})
    first, second = LM(arguments.first), LM(arguments.second)
    configurations = {"one model twice": (first, first), "two families": (first, second)}
    study = SeededStudy(
        configurations, redraw=5, exchange=arguments.exchange, rounds=arguments.rounds
    )(cases)
    study.save(arguments.out)
    (arguments.out / "study.json").write_text(study.to_json(indent=1))
    print_study(study)


if __name__ == "__main__":
    main()
