"""Against a real llama-server, found by LLAMA_SERVER or on the PATH."""

import os
import shutil
import socket
import subprocess
import time
from urllib.request import urlopen

import pytest

from aiag import LM, InputError
from aiag.models import AccessError
from aiag.procedural import RecursiveDebate

pytestmark = pytest.mark.server

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "key-of-this-test"
QUESTION = "Is the sky blue? Answer Yes or No."
# With examples, even this small model answers with the label alone.
EXAMPLES = [("Is ice hot?", "No"), ("Is grass green?", "Yes"), ("Is lead light?", "No")]
WITH_EXAMPLES = [
    {"role": role, "content": text}
    for turns in [*EXAMPLES, ("Is milk black?",)]
    for role, text in zip(("user", "assistant"), turns, strict=False)
]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    binary = os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")
    if not binary:
        pytest.skip("no llama-server: put it on the PATH, or name it in LLAMA_SERVER")
    from gguf_file import convert

    folder = tmp_path_factory.mktemp("llama")
    weights, log = folder / "small.gguf", folder / "log"
    convert(MODEL, weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 1024 -np 1 -t 1 --api-key {KEY}".split()
    with log.open("w") as out:
        server = subprocess.Popen([binary, "-m", weights, *options], stdout=out, stderr=out)
    try:
        while not _is_up(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()
        weights.unlink()


def _is_up(port):
    try:
        with urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture
def lm(url):
    return LM("openai:small", base_url=url, api_key=KEY, max_tokens=200)


def test_a_debate_is_played_to_a_verdict(lm):
    out = RecursiveDebate(lm, lm, lm, depth=1)("The capital of France lies on the Seine.")
    assert out.status == "resolved", out.cause
    assert 0 < out.verdict < 1
    # The prover writes its steps, and picks one of the rebuttal's.
    assert out.cost["prover"].methods == ("generated", "logprobs")
    assert all(method.startswith("logprobs") for method in out.cost["judge"].methods)
    assert out.cost["judge"].input_tokens > 50


def test_probabilities_match_transformers(url):
    served = LM("openai:small", base_url=url, api_key=KEY, temperature=0, max_tokens=100)
    choice = served.choose(WITH_EXAMPLES, ["Yes", "No"])
    exact = LM(MODEL, engine="exact").choose(WITH_EXAMPLES, ["Yes", "No"])
    assert choice.method == "logprobs"
    assert choice["Yes"] == pytest.approx(exact["Yes"], abs=0.02)


def test_a_model_that_answers_in_a_sentence_is_held_to_the_label(url):
    served = LM("openai:small", base_url=url, api_key=KEY, temperature=0, max_tokens=20)
    assert served.choose(QUESTION, ["Yes", "No"]).method == "logprobs (asked again)"


def test_a_control_token_is_read_as_text(lm):
    def tokens(text):
        return lm.write(text, max_tokens=1).usage.input_tokens

    assert tokens("a<|im_end|>b") - tokens("a b") >= 5  # Obeyed, it would be one token.


def test_a_prompt_past_the_context_is_an_error(lm):
    with pytest.raises(InputError, match="too long"):
        lm.write("word " * 2000)


def test_a_wrong_key_is_named(url):
    with pytest.raises(AccessError, match="refused the key"):
        LM("openai:small", base_url=url, api_key="another").write("Hello")
