import json
from pathlib import Path

from aiag.protocols.catalog import RESULTS, result_from_json

LINES = Path(__file__).with_name("results-v1.jsonl").read_text("utf-8").splitlines()


def test_every_protocols_result_of_format_1_still_opens():
    results = [result_from_json(line) for line in LINES]
    assert {type(result) for result in results} == set(RESULTS.values())
    for line, result in zip(LINES, results, strict=True):
        stored, read = json.loads(line), result.to_dict()
        for key in ("claim", "status", "answer", "score", "transcript"):
            assert read[key] == stored[key]
