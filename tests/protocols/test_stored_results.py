import hashlib
import json
from pathlib import Path

from aiag.procedural import BisectionDebate, Segment
from aiag.protocols.stored import built_in_result_type, result_from_json
from aiag.registry import PROTOCOLS

LINES = Path(__file__).with_name("results-v1.jsonl").read_text("utf-8").splitlines()


def test_every_protocols_result_of_format_1_still_opens():
    results = [result_from_json(line) for line in LINES]
    released = PROTOCOLS.built_in.keys() - {"think", "critique", "program"}
    assert {type(result) for result in results} == set(map(built_in_result_type, released))
    for line, result in zip(LINES, results, strict=True):
        stored, read = json.loads(line), result.to_dict()
        for key in ("claim", "status", "answer", "score"):
            assert read[key] == stored[key]
        for move, stored_move in zip(read["transcript"], stored["transcript"], strict=True):
            assert move.items() >= stored_move.items()


def test_formal_protocols_pay_their_players():
    paid = {result.protocol: result.role_rewards() for result in map(result_from_json, LINES)}
    assert paid["sensitivity"] == {"prover": 1}
    assert paid["stochastic"] == {"prover": 0, "skeptic": 1}


def test_states_of_bytes_are_stored_in_hexadecimal():
    debate = BisectionDebate(lambda state: hashlib.sha256(state).digest())
    stored = result_from_json(debate(Segment(b"\xff", b"ab", steps=4)).to_json())
    assert (stored.claim["start"], stored.claim["end"], stored.answer) == ("ff", "6162", False)
