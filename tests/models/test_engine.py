"""The batched engine against transformers' own forward pass."""

import copy
import random

import pytest
import torch
from tiny_models import SMALL_MODEL, save_tiny

from aiag import LM, InputError
from aiag.models.local import conversion, int8, scheduler
from aiag.models.local.agreement import checked_runner
from aiag.models.local.packed import PackedRunner
from aiag.models.local.plain import PlainRunner

pytestmark = pytest.mark.model
needs_int8 = pytest.mark.skipif(not int8.IS_AVAILABLE, reason="no int8 kernel on this CPU")
GEMMA_4 = {
    "sliding_window": 8,
    "head_dim": 16,
    "global_head_dim": 32,
    "hidden_size_per_layer_input": 8,
    "vocab_size_per_layer_input": 49152,
}


def branching_sequences(seed, count=6, longest=40):
    """Sequences that share prefixes, repeat, and contain each other."""
    source = random.Random(seed)
    sequences = [[3]]
    for _ in range(count):
        parent = source.choice(sequences)
        start = parent[: source.randint(1, len(parent))]
        sequences.append(start + source.choices(range(3, 9), k=source.randint(0, longest)))
    return sequences


@torch.inference_mode()
def reference(model, sequences):
    return torch.stack(
        [model(torch.tensor([s]), logits_to_keep=1).logits[0, -1] for s in sequences]
    )


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("llama", {}),
        ("qwen2", {}),
        ("qwen3", {"head_dim": 32}),
        ("granite", {"attention_multiplier": 0.1, "logits_scaling": 8.0}),
        ("smollm3", {"no_rope_layer_interval": 2}),
        ("mistral", {"sliding_window": 8}),
        ("gemma2", {"sliding_window": 8, "head_dim": 16, "attn_logit_softcapping": 1.0}),
        ("phimoe", {"sliding_window": 8, "num_local_experts": 4}),
        ("gemma4_text", GEMMA_4),
    ],
)
def test_packed_logits_are_those_of_transformers(tmp_path, architecture, config):
    model = save_tiny(tmp_path, architecture, **config)
    assert LM(tmp_path, device="cpu").identity()["engine"] == "batched float32 on cpu"
    runner = PackedRunner(copy.deepcopy(model), repeatable=False)
    for seed in range(3):
        sequences = branching_sequences(seed)
        expected = reference(model, sequences)
        torch.testing.assert_close(runner.logits(sequences), expected, atol=2e-4, rtol=0)


def test_eviction_and_long_prompts_change_nothing(tmp_path):
    model = save_tiny(tmp_path)
    runner = PackedRunner(copy.deepcopy(model), repeatable=False, cache_bytes=100 * 512)
    for seed in range(20):
        sequences = branching_sequences(seed % 7, count=3, longest=700 if seed == 9 else 40)
        expected = reference(model, sequences)
        torch.testing.assert_close(runner.logits(sequences), expected, atol=5e-4, rtol=0)


def test_a_shared_prefix_is_computed_once(tmp_path):
    model = save_tiny(tmp_path)
    computed = []
    model.get_input_embeddings().register_forward_hook(
        lambda _module, inputs, _output: computed.append(inputs[0].numel())
    )
    runner, prefix = PackedRunner(model, repeatable=False), list(range(10, 110))
    runner.logits([[*prefix, 3, 4], [*prefix, 5, 6]])
    runner.logits([[*prefix, 7]])
    assert computed == [104, 1]


@pytest.mark.parametrize(
    ("architecture", "config"),
    [("lfm2", {"layer_types": ["conv", "full_attention"]}), ("mamba", {}), ("doge", {})],
)
def test_other_architectures_run_unbatched(tmp_path, architecture, config):
    model = save_tiny(tmp_path, architecture, **config)
    lm = LM(tmp_path, device="cpu")
    assert lm.identity()["engine"] == "unbatched float32 on cpu"
    assert lm.write("Well?", schema={"enum": [1, 2]}).text in ("1", "2")
    runner = PlainRunner(model)
    for tokens in ([3, 4, 5], [3, 4, 5, 6], [3, 4, 5, 6, 7], [3, 8]):
        expected = reference(model, [tokens])
        torch.testing.assert_close(runner.logits([tokens]), expected, atol=5e-4, rtol=0)


LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10_000.0,
    "short_factor": [1.0] * 8,
    "long_factor": [4.0] * 8,
    "original_max_position_embeddings": 8,
}


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("moshi", {"sliding_window": 8, "ffn_dim": 64}),
        ("mistral", {"sliding_window": 8}),
        ("phi3", {"rope_parameters": LONGROPE, "original_max_position_embeddings": 8}),
    ],
)
def test_the_unbatched_cache_changes_nothing_as_a_reply_grows(tmp_path, architecture, config):
    model = save_tiny(tmp_path, architecture, **config)
    sequences, runner = [list(range(3, stop)) for stop in range(8, 18)], PlainRunner(model)
    found = torch.cat([runner.logits([tokens]) for tokens in sequences])
    torch.testing.assert_close(found, reference(model, sequences), atol=5e-4, rtol=0)


def test_a_cache_that_gives_other_logits_is_not_used(tmp_path):
    sizes = {
        "attn_layer_indices": [1],
        "mamba_n_heads": 8,
        "mamba_d_state": 8,
        "mamba_chunk_size": 8,
    }
    model = save_tiny(
        tmp_path, "bamba", **sizes
    )  # After a cache, it counts positions from 0 again.
    runner = checked_runner(model, lambda: PlainRunner(model), in_float32=True)
    sequences = [[3, 4, 5], [3, 4, 5, 6], [3, 4, 5, 6, 7]]
    found = torch.cat([runner.logits([tokens]) for tokens in sequences])
    torch.testing.assert_close(found, reference(model, sequences), atol=5e-4, rtol=0)


def test_an_architecture_on_which_the_engine_disagrees_is_refused_by_name(tmp_path):
    save_tiny(tmp_path, "roberta", is_decoder=True)  # It counts positions from the padding token.
    with pytest.raises(InputError, match=r'disagree on the roberta architecture: .*"exact"'):
        LM(tmp_path, device="cpu").write("Well?", max_tokens=1)
    assert LM(tmp_path, engine="exact").write("Well?", schema={"enum": [1, 2]}).text in ("1", "2")


@needs_int8
def test_int8_logits_do_not_depend_on_the_batch_or_the_cache(tmp_path):
    sequences = branching_sequences(0, count=10)
    runners = []
    for _ in range(2):
        model = save_tiny(tmp_path)
        conversion.quantize(model)
        runners.append(PackedRunner(model, repeatable=True))
    together = runners[0].logits(sequences)
    apart = torch.cat([runners[1].logits([tokens]) for tokens in reversed(sequences)]).flip(0)
    assert torch.equal(together, apart)


@needs_int8
def test_guessed_tokens_save_passes_and_change_no_reply(monkeypatch):
    lm, passes = LM(SMALL_MODEL, device="cpu", dtype="int8"), []
    logits = PackedRunner.logits
    monkeypatch.setattr(PackedRunner, "logits", lambda *a: passes.append(1) or logits(*a))
    prompt = "Repeat exactly: The ferry leaves the island at nine, once the seals are awake."
    found = []
    for free in (0, scheduler.FREE_TOKENS):
        monkeypatch.setattr(scheduler, "FREE_TOKENS", free)
        passes.clear()
        found.append((lm.write(prompt, temperature=0.3, seed=1, max_tokens=60), len(passes)))
    (plain, slow), (guessed, quick) = found
    assert plain == guessed and "ferry" in plain.text
    assert quick < 0.7 * slow


@needs_int8
@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        ("mamba", {"time_step_rank": 64}),
        ("jamba", {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1}),
        ("olmo", {}),  # It has no parameter but its embedding and its linear layers.
    ],
)
def test_int8_serves_architectures_that_read_their_weights(tmp_path, architecture, config):
    model = save_tiny(tmp_path, architecture, initializer_range=0.05, **config)
    expected = reference(model, [[3, 4, 5]])
    conversion.quantize(model)
    assert (PlainRunner(model).logits([[3, 4, 5]]) - expected).norm() < 0.1 * expected.norm()
