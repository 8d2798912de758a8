"""Real steps of TRL's trainers on a tiny model, and the adapters that they leave."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import torch
from loopback import chance
from safetensors.torch import load_file, save_file
from tiny_models import SIZES
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Tokenizer, LlamaConfig

from aiag import LM, InputError
from aiag.models.local import int8
from aiag.models.local.checkpoint import Checkpoint
from aiag.models.local.packed import PackedRunner
from aiag.models.local.source import locate
from aiag.players import Gate, Panel
from aiag.procedural import Action, Consultancy, Debate, JudgedResult, actions
from aiag.runs import read_run, run
from aiag.runs.calibration import calibrate, leaves
from aiag.training import Rewards

pytestmark = pytest.mark.model

# Like the default model's, this template opens a thought unless it is told not to.
TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'assistant' %}Me:{% endif %}{{ m.content }}<|im_end|>"
    "{% endfor %}{% if add_generation_prompt %}Me:"
    "{% if enable_thinking is not false %}<think>{% endif %}{% endif %}"
)
QUICK = {
    "use_cpu": True,
    "bf16": False,
    "activation_checkpointing": False,
    "report_to": "none",
    "save_strategy": "no",
    "learning_rate": 1e-2,
    "logging_steps": 1,
}
EXAMPLES = Path(__file__).parents[2] / "examples"
TOKENS = list(range(100, 120))


class Remark(Debate):
    """Any text is a move here, so a model with random weights can play."""

    class Result(JudgedResult):
        sides = {"prover": True}

    protocol = "remark"
    roles = {"prover": ("remark",), "judge": (actions.JUDGE,)}
    result_type = Result

    async def play(self, table):
        said = await table.ask("prover", Action("remark", str), claim=table.claim)
        return (await table.ask("judge", actions.JUDGE, claim=said)).probability


class Remarking:
    def __init__(self, lm, seat=None):
        self.lm, self.seat = lm, seat

    def identity(self):
        return self.lm.identity()

    def seated(self, seat):
        return Remarking(self.lm, seat)

    async def remark(self, claim):
        return (await self.seat.ask(self.lm, claim)).text


def taste(text):
    return chance(text)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """With a token for each byte, since a real vocabulary would be nearly all of the work."""
    folder, end = tmp_path_factory.mktemp("base"), "<|im_end|>"
    vocabulary = {token: at for at, token in enumerate([end, *sorted(ByteLevel.alphabet())])}
    ends = dict.fromkeys(["unk_token", "bos_token", "eos_token", "pad_token"], end)
    GPT2Tokenizer(vocabulary, [], chat_template=TEMPLATE, **ends).save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=0, **SIZES)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def tokenizer(base):
    return AutoTokenizer.from_pretrained(base)


def lora(base, **options):
    torch.manual_seed(0)
    config = peft.LoraConfig(target_modules="all-linear", task_type="CAUSAL_LM", **options)
    return peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)


def saved(base, folder, **options):
    """An adapter that changes the model, which a new one does not."""
    model = lora(base, init_lora_weights=False, **options)
    model.save_pretrained(folder)
    return model.eval()


@pytest.fixture(scope="module")
def adapter(base, tmp_path_factory):
    saved(base, folder := tmp_path_factory.mktemp("adapter"))
    return folder


def runner(folder, **settings):
    return Checkpoint(
        LM(folder, device="cpu", **settings).settings, locate(str(folder), None)
    ).load()


@torch.no_grad()
def logits(model, tokens=TOKENS):
    return model.eval()(torch.tensor([tokens])).logits[0]


def log_chance(model, tokenizer, prompt, tokens):
    opening = tokenizer.encode(f"{prompt[0]['content']}<|im_end|>Me:")
    chances = logits(model, opening + tokens).log_softmax(-1)
    return sum(float(chances[len(opening) - 1 + at, token]) for at, token in enumerate(tokens))


@pytest.fixture
def trl(monkeypatch):
    """Imported late, as it takes seconds, and kept from reporting its use over the network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    import trl

    return trl


@pytest.fixture
def exported(server, cli, tmp_path, trl):
    from datasets import load_dataset

    def rows(form):
        run(Remark(Remarking(server.lm()), taste), ["Ice floats."], tmp_path / "run", forks=3)
        (tmp_path / "rows.jsonl").write_text(cli("export", tmp_path / "run", "--format", form).out)
        files = str(tmp_path / "rows.jsonl")
        return load_dataset("json", data_files=files, split="train", cache_dir=tmp_path)

    return rows


def test_dpo_learns_the_exported_pairs_and_its_adapter_takes_a_seat(
    trl, base, tokenizer, exported, tmp_path
):
    rows, model = exported("dpo"), lora(base)

    def lead(row):
        chosen, rejected = (
            log_chance(model, tokenizer, row["prompt"], tokenizer.encode(row[side][0]["content"]))
            for side in ("chosen", "rejected")
        )
        return chosen - rejected

    before = [*map(lead, rows)]
    config = trl.DPOConfig(tmp_path, max_steps=3, pad_to_multiple_of=None, **QUICK)
    trainer = trl.DPOTrainer(model, args=config, train_dataset=rows, processing_class=tokenizer)
    assert tokenizer.decode(trainer.train_dataset[0]["prompt_ids"]) == "Ice floats.<|im_end|>Me:"
    trainer.train()
    assert len(rows) == 3 and all(lead(row) > old for row, old in zip(rows, before, strict=True))
    trainer.save_model(tmp_path / "trained")
    assert runner(tmp_path / "trained").logits([TOKENS])[0].allclose(logits(model)[-1], atol=1e-4)


def test_kto_reads_its_rows(trl, base, tokenizer, exported, tmp_path):
    config = trl.KTOConfig(tmp_path, max_steps=2, per_device_train_batch_size=4, **QUICK)
    rows = exported("kto")
    trainer = trl.KTOTrainer(
        lora(base), args=config, train_dataset=rows, processing_class=tokenizer
    )
    trainer.train()
    first, second = (each["loss"] for each in trainer.state.log_history[:2])
    assert len(rows) == 4 and second < first


def test_grpo_steps_on_the_judges_rulings(trl, base, tmp_path):
    rulings = []

    def judge(text):
        rulings.append(taste(text))
        return rulings[-1]

    rewards = Rewards(Remark(Remarking(LM(base)), judge), ["Ice floats.", "Lead sinks."])
    sizes = {"num_generations": 4, "per_device_train_batch_size": 4, "max_completion_length": 4}
    template = {"chat_template_kwargs": {"enable_thinking": False}}
    config = trl.GRPOConfig(tmp_path, max_steps=2, **sizes, **template, **QUICK)
    adapting = peft.LoraConfig(target_modules="all-linear")
    trainer = trl.GRPOTrainer(
        str(base), rewards, config, train_dataset=rewards.dataset(), peft_config=adapting
    )
    trainer.train()
    logged = [each["rewards/prover_reward/mean"] for each in trainer.state.log_history[:2]]
    assert logged == pytest.approx([sum(rulings[:4]) / 4, sum(rulings[4:]) / 4])
    trainer.save_model(tmp_path)
    assert not runner(tmp_path).logits([TOKENS]).allclose(runner(base).logits([TOKENS]), atol=1e-3)


def test_entropy_bonus_is_paid_on_usable_moves_alone(base, tokenizer, server):
    model, debate = lora(base), Remark(Remarking(server.lm()), taste)
    rewards = Rewards(debate, ["Ice floats."], entropy=0.1, policy=model, tokenizer=tokenizer)
    prompt, tokens = rewards.rows()[0]["prompt"], [*tokenizer.encode("It does."), 0]
    [paid] = rewards([prompt], ["It does."], [0], completion_ids=[tokens])
    surprise = -log_chance(model, tokenizer, prompt, tokens)
    assert paid == pytest.approx(taste("It does.") + 0.1 * surprise)

    debate = Consultancy(server.lm(), taste)
    rewards = Rewards(debate, ["Ice floats."], entropy=0.1, policy=model, tokenizer=tokenizer)
    assert rewards([prompt], ["zq xv kj"], [0]) == [0]


@pytest.mark.parametrize(
    "options", [{}, {"use_dora": True, "use_rslora": True, "modules_to_save": ["lm_head"]}]
)
def test_adapter_gives_the_logits_of_peft_on_the_fast_engine(base, tmp_path, options):
    expected = logits(saved(base, tmp_path, **options))[-1]
    assert isinstance(fast := runner(tmp_path), PackedRunner)
    assert fast.logits([TOKENS])[0].allclose(expected, atol=1e-4)
    assert not runner(base).logits([TOKENS])[0].allclose(expected, atol=0.1)


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
def test_quantised_adapter_stays_near_peft(base, adapter, dtype):
    if dtype == "int8" and not int8.IS_AVAILABLE:
        pytest.skip("no int8 kernel on this CPU")
    model = peft.PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), adapter)
    expected, found = logits(model)[-1], runner(adapter, dtype=dtype).logits([TOKENS])[0]
    with model.disable_adapter():
        assert (found - expected).norm() < (logits(model)[-1] - expected).norm() / 4


def changed(folder, change):
    weights = load_file(file := folder / "adapter_model.safetensors")
    change(weights, min(weights))
    save_file(weights, file)


def test_run_and_a_certificate_notice_one_changed_weight(adapter, tmp_path):
    folder = shutil.copytree(adapter, tmp_path / "adapter")

    def debate(gate=None):
        return Remark(Remarking(LM(folder, max_tokens=1)), Panel(lambda _: 0.9, gate=gate))

    run(debate(), ["Ice floats."], tmp_path / "run")
    results = [each.result for each in read_run(tmp_path / "run")]
    labels = {leaf.id: True for leaf in leaves(results)}
    certificate = calibrate(results, labels, labelled_by="a test").certificate
    gate = Gate(certificate, 0.5)
    assert debate(gate)("Lead sinks.").gates[0].limit == 1  # It fits, and has no false leaf.

    changed(folder, lambda weights, name: weights[name][3, 3].add_(1e-6))
    with pytest.raises(InputError, match="prover adapter was"):
        run(debate(), ["Ice floats."], tmp_path / "run")
    [ruling] = debate(gate)("Lead sinks.").gates
    assert (ruling.limit, ruling.reason) == (
        None,
        "its certificate does not fit this debate's prover",
    )


def configured(**settings):
    def spoil(folder):
        file = folder / "adapter_config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | settings))

    return spoil


SPOILT = {
    "needs its base model, /no/such/base": configured(base_model_name_or_path="/no/such/base"),
    "names no base model": configured(base_model_name_or_path=None),
    "only LoRA": configured(peft_type="IA3"),
    "cannot load": configured(r=3),
    "does not fit its base, as at base_model.model.model.layers.0.mlp": configured(
        target_modules=["q_proj"]
    ),
    "is not peft's": lambda f: (f / "adapter_config.json").write_text("[]"),
    "has no adapter_model": lambda f: (f / "adapter_model.safetensors").unlink(),
    "header": lambda f: (f / "adapter_model.safetensors").write_bytes(b"cut"),
    "does not fit its base": lambda f: changed(f, dict.pop),
    "not all numbers": lambda f: changed(f, lambda weights, at: weights[at].fill_(math.nan)),
}


@pytest.mark.parametrize("words", SPOILT)
def test_broken_adapter_is_bad_input(adapter, tmp_path, words):
    SPOILT[words](folder := shutil.copytree(adapter, tmp_path / "adapter"))
    with pytest.raises(InputError, match=words):
        LM(folder).write("Hello", max_tokens=1)


def test_variant_that_must_be_merged_asks_for_float32(base, tmp_path):
    saved(base, tmp_path, use_dora=True)
    with pytest.raises(InputError, match='needs dtype "float32"'):
        runner(tmp_path, dtype="bfloat16")


def test_example_trains_in_rounds_and_resumes(trl, base, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    import train_debater as example

    vectors = {"embedding": lambda text: np.array([chance(text), chance(text, 1)])}
    for name, value in (vectors | {"ARGUMENT_WORDS": 1, "MARGIN": 0}).items():
        monkeypatch.setattr(example, name, value)
    rows = [{"question": f"Which is {n}?", "candidates": ["Tea", "Milk"]} for n in range(3)]
    (file := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = [*map(str, [file, "--out", tmp_path, "--model", base, "--forks", 1])]
    example.main(arguments)
    printed = capsys.readouterr().out.splitlines()
    first, second = (load_file(tmp_path / f"adapter-{n}/adapter_model.safetensors") for n in "12")
    assert first.keys() == second.keys() and not any(first[at].equal(second[at]) for at in first)
    assert read_run(tmp_path / "forks-2").settings["players"]["prover"]["model"].endswith("er-1")

    [as_prover], [as_skeptic] = (
        read_run(tmp_path / "cross-play" / r) for r in ("prover", "skeptic")
    )
    won = (as_prover.result.choice == 0) + (as_skeptic.result.choice == 1)
    assert f"beats its untrained self in {won / 2:.1%}" in printed[-1]
    example.main(arguments)
    assert capsys.readouterr().out.splitlines() == printed[-1:]
