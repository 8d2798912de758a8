import re
from pathlib import Path

import pytest
from tiny_models import SMALL_MODEL

from aiag import LM
from aiag.procedural import Program, StochasticDebate

PAGES = Path(__file__).parents[2] / "docs" / "protocols"


@pytest.mark.parametrize(
    "page", ["recursive", "doubly-efficient", "prover-estimator", "sensitivity"]
)
def test_the_examples_in_the_docs_hold(page):
    examples = re.findall(r"```python\n(.*?)```", (PAGES / f"{page}.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


def test_a_real_model_is_an_oracle_at_one_call_a_question(capsys):
    pytest.importorskip("torch")
    sentences = ["Paris is in France.", "Cats can fly."]
    program = Program(lambda bits: sentences[len(bits)], 2, output=all)
    lm = LM(SMALL_MODEL)
    result = StochasticDebate(lm)(program)
    lm.close()
    assert "at most 2 calls" in capsys.readouterr().err
    assert (result.cost["oracle"].calls, result.cost["oracle"].methods) == (2, ("logits",))
    assert result.samples["prover"] == 2 * 119_830
