"""Finding a model, and bringing it into little memory."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from aiag import LM, InputError, NoAnswerError

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OFFLINE = """
import sys, aiag
try:
    print(aiag.LM(sys.argv[1]).choose("Is Paris in France? Answer Yes or No.", ["Yes", "No"]))
except aiag.NoAnswerError as error:
    print(error, "torch" in sys.modules)
"""


def offline(name, **environment):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        command = [sys.executable, "-c", OFFLINE, name]
        return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_with_no_network_an_uncached_model_fails_before_the_slow_imports(tmp_path):
    done = offline("some/model", HF_HOME=tmp_path, HF_HUB_CACHE=tmp_path)
    assert "cannot be reached (ConnectError)" in done.stdout
    assert (done.stdout.split()[-1], done.stderr) == ("False", "")


def test_a_fresh_process_finds_a_model_that_it_has_never_downloaded(tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"X-Repo-Commit": "a" * 40, "ETag": "b", "Content-Length": "2"}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    find = "from aiag.models.local.source import locate; print(locate('new/model', None).revision)"
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": tmp_path}
        found = subprocess.check_output([sys.executable, "-c", find], env=os.environ | environment)
        hub.shutdown()
    assert found.decode().strip() == "a" * 40


@pytest.mark.parametrize("name", ["not a name", "./no/such/folder", "a/b/c"])
def test_what_cannot_be_a_models_name_is_bad_input(name):
    with pytest.raises(InputError, match="give a Hugging Face id"):
        LM(name).identity()


@pytest.mark.model
def test_with_no_network_a_cached_model_runs_and_says_that_it_loads():
    LM(SMALL_MODEL).write("Hello", max_tokens=1)
    done = offline(SMALL_MODEL)
    assert done.stdout.startswith("{'Yes': 0.")
    assert done.stderr.startswith(f"Loading {SMALL_MODEL}") and done.stderr.count("\n") == 1


@pytest.fixture
def engine():
    from aiag.models.local import int8

    if not int8.IS_AVAILABLE:
        pytest.skip("no int8 kernel on this CPU")
    return sys.modules[int8.__package__]


def loaded(name, **settings):
    from aiag.models.local.checkpoint import Checkpoint
    from aiag.models.local.source import locate

    return Checkpoint(LM(name, device="cpu", **settings).settings, locate(str(name), None)).load()


def converted_whole(name):
    """The reference: all in float32 at once, and multiplied by PyTorch."""
    import torch
    from plain_int8 import PlainInt8
    from transformers import AutoModelForCausalLM

    from aiag.models.local.packed import PackedRunner

    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    for path, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            model.set_submodule(path, PlainInt8(layer.weight.detach()))
    return PackedRunner(model, repeatable=True)


@pytest.mark.model
def test_int8_logits_are_the_same_to_the_bit_at_every_start(engine, tmp_path, monkeypatch):
    monkeypatch.setattr("aiag.models.local.checkpoint.HF_ASSETS_CACHE", tmp_path)
    prompts = [list(range(500, 520))]
    expected = converted_whole(SMALL_MODEL).logits(prompts)
    assert loaded(SMALL_MODEL, dtype="int8").logits(prompts).equal(expected)

    files = sorted(tmp_path.rglob("*.pt"))
    assert len(files) == 30 * 7 + 1
    files[-1].write_bytes(files[-1].read_bytes()[:1000])
    written = {file: file.stat().st_mtime_ns for file in files}
    assert loaded(SMALL_MODEL, dtype="int8").logits(prompts).equal(expected)
    assert [file for file in files if file.stat().st_mtime_ns != written[file]] == files[-1:]


@pytest.mark.model
def test_a_folder_that_cannot_be_written_only_costs_time(engine, tmp_path):
    from tiny_models import save_tiny

    from aiag.models.local import conversion

    model = save_tiny(tmp_path)
    conversion.quantize(model, tmp_path / "config.json" / "below a file")
    assert isinstance(model.lm_head, engine.int8.Int8Linear)


@pytest.mark.model
def test_the_experts_of_a_mixture_count_as_memory(engine, tmp_path, monkeypatch):
    from tiny_models import save_tiny

    model = save_tiny(tmp_path, "mixtral", num_local_experts=8, intermediate_size=2048)
    free = 2.5 * model.num_parameters()
    monkeypatch.setattr("aiag.models.local.checkpoint.free_memory", lambda device: free)
    with pytest.raises(NoAnswerError, match=r'as int8.*set dtype to "bfloat16"'):
        loaded(tmp_path, dtype="int8")


@pytest.mark.model
def test_less_free_memory_makes_a_smaller_cache(tmp_path, monkeypatch):
    from tiny_models import save_tiny

    save_tiny(tmp_path)
    gigabyte_of_tokens = [2**30 // 512]  # A token takes 2 layers x 2 x 2 heads x 16 x 4 bytes.
    for free, fits in ((8e9, True), (1e9, False)):
        monkeypatch.setattr("aiag.models.local.checkpoint.free_memory", lambda _, free=free: free)
        assert loaded(tmp_path).has_room(gigabyte_of_tokens) is fits
