"""A real model as the oracle of the stochastic protocol."""

import pytest
from small_model import SMALL_MODEL

from aiag import LM
from aiag.procedural import Program, StochasticDebate


@pytest.mark.model
def test_a_real_model_is_an_oracle_at_one_call_a_question(capsys):
    sentences = ["Paris is in France.", "Cats can fly."]
    program = Program(lambda bits: sentences[len(bits)], 2, output=all)
    lm = LM(SMALL_MODEL)
    result = StochasticDebate(lm)(program)
    lm.close()
    assert "at most 2 calls" in capsys.readouterr().err
    assert (result.cost["oracle"].calls, result.cost["oracle"].methods) == (2, ("logits",))
    assert result.samples["prover"] == 2 * 119_830
