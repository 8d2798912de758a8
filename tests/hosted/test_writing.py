import json
import sys
from types import SimpleNamespace

import pytest
from loopback import Fault, Say

from aiag import LM
from aiag.models.hosted.completions import Query
from aiag.models.hosted.dialects import OpenAI
from aiag.procedural import DoublyEfficientDebate, ProverEstimatorDebate, RecursiveDebate
from aiag.registry import BACKENDS

STEPS = {"type": "array", "items": {"type": "string", "pattern": "^.+$"}, "maxItems": 3}
SCHEMA = {"type": "object", "properties": {"steps": STEPS}, "required": ["steps"]}
JSON = '{"steps": ["One."]}'
SYSTEM = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]


@pytest.mark.parametrize("kind", [RecursiveDebate, DoublyEfficientDebate, ProverEstimatorDebate])
def test_each_protocol_resolves_and_bills_every_call(server, api, kind):
    lm = server.lm(api=api)
    out = kind(lm, lm, lm)("Paris is in France.")
    assert out.status == "resolved"
    assert sum(cost.calls for cost in out.cost.values()) == server.count


def test_each_seat_has_its_own_model_and_settings(server):
    prover = server.lm("p", temperature=0.9, max_tokens=77)
    RecursiveDebate(prover, server.lm("s", "anthropic"), server.lm("j"))("Paris is in France.")
    seen = {(c.api, c.model, c.body.get("temperature"), c.body["max_tokens"]) for c in server.calls}
    assert seen == {
        ("openai", "p", 0.9, 77),
        ("anthropic", "s", None, 1024),
        ("openai", "j", None, 1024),
    }


def test_a_package_adds_a_back_end_by_its_prefix(monkeypatch):
    def backend(settings):
        return SimpleNamespace(identity=lambda: {"engine": f"serving {settings.model}"})

    monkeypatch.setitem(sys.modules, "plug_in", SimpleNamespace(backend=backend))
    monkeypatch.setitem(BACKENDS.targets, "mine", "plug_in:backend")
    assert LM("mine:any").identity()["engine"] == "serving mine:any"


def test_one_prompt_twice_is_two_draws(server):
    lm = server.lm()
    assert lm.write("Hello").text != lm.write("Hello").text
    assert server.calls[0].body["seed"] != server.calls[1].body["seed"]


def test_a_thought_never_reaches_another_player(server, api):
    steps = json.dumps({"steps": ["Ice floats.", "Oslo is cold."]})
    server.script(Say(f"<think>my secret plan</think>{steps}", thought="my secret plan"))
    lm = server.lm(api=api)
    out = RecursiveDebate(lm, lm, lm, depth=1)("Paris is in France.")
    assert "Ice floats." in server.calls[-1].prompt + server.calls[1].prompt
    assert "secret" not in out.to_json() + "".join(call.prompt for call in server.calls)


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"```json\n{JSON}\n```",
        f'<think>{{"steps": []}}</think>\n{JSON}',
        f"Perhaps {{}}.</think>\n```\n{JSON}\n```",
    ],
)
def test_a_schema_reply_is_the_bare_json(server, api, text):
    server.script(text)
    assert server.lm(api=api).write("?", schema=SCHEMA).text == JSON


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Say("I would rather not."), "not JSON"),
        (Say(f"The work ends with {JSON}, which I ignore."), "not JSON"),
        (Say(f"The work ends with:\n```json\n{JSON}\n```"), "not JSON"),
        (Say('{"steps": ["On', cut_off=True), "cut off"),
        (Say(f"<think>{JSON}"), "inside a thought"),
        (Say(""), "empty"),
        (Fault(400, "The response was filtered.", "content_filter"), "filtered"),
    ],
)
def test_an_unusable_reply_has_a_problem_and_a_cost(server, api, reply, problem):
    server.script(reply)
    reply = server.lm(api=api, retries=0).write("?", schema=SCHEMA)
    assert problem in reply.problem
    assert (reply.text, reply.usage.calls) == ("", 1)


def test_openai_gets_a_strict_schema_where_it_can_be(server):
    server.lm().write("?", schema=SCHEMA)
    server.lm().write("?", schema=SCHEMA | {"required": []})
    first, second = (call.body["response_format"]["json_schema"] for call in server.calls)
    assert first["schema"] == SCHEMA | {"additionalProperties": False}
    assert (first["strict"], second["strict"]) == (True, False)


def test_anthropic_gets_limits_as_descriptions(server):
    server.lm(api="anthropic").write(SYSTEM, schema=SCHEMA)
    (call,) = server.calls
    assert call.schema["properties"]["steps"] == {
        "type": "array",
        "items": {"type": "string", "description": '{"pattern": "^.+$"}'},
        "description": '{"maxItems": 3}',
    }
    assert (call.body["system"], call.prompt) == ("Be brief.", "Hello")


@pytest.mark.parametrize(
    ("api", "refusals", "left"),
    [
        ("openai", 1, "schema shape"),
        ("openai", 2, "JSON mode"),
        ("openai", 3, "prompt"),
        ("anthropic", 1, "prompt"),
    ],
)
def test_a_refused_schema_steps_down_once_and_says_so(server, api, refusals, left):
    server.script(*[Fault(400, "Invalid schema for response_format")] * refusals, JSON, JSON)
    lm = server.lm(api=api)
    first, second = lm.write("?", schema=SCHEMA), lm.write("?", schema=SCHEMA)
    assert first.method == second.method == f"generated (schema refused, {left} only)"
    assert (first.text, first.usage.calls, second.usage.calls) == (JSON, refusals + 1, 1)
    assert '"maxItems": 3' in server.calls[-1].question
    assert lm.write("?", schema=SCHEMA | {"title": "Another"}).method == "generated"


def test_a_retry_sends_no_temperature_and_spells_out_the_schema(server, api):
    server.lm(api=api).write("?", schema=SCHEMA, retry=True)
    assert "temperature" not in server.calls[0].body
    assert '"steps"' in server.calls[0].question


def test_a_refused_temperature_is_dropped_and_recorded(server, api):
    refusal = Fault(400, "`temperature` is deprecated for this model.")
    server.respond = lambda call: refusal if "temperature" in call.body else None
    assert server.lm(api=api, temperature=0).write("?").method == "generated (temperature refused)"


def test_a_refused_seed_is_dropped(server):
    detail = [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]
    server.script(Fault(422, body={"detail": detail}))
    assert server.lm().write("?").problem is None
    assert "seed" not in server.calls[1].body


def test_a_reasoning_model_gets_the_token_limit_under_its_other_name(server):
    words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    server.script(Fault(400, words))
    server.lm(max_tokens=50).write("?")
    limits = [{k: v for k, v in call.body.items() if "max" in k} for call in server.calls]
    assert limits == [{"max_tokens": 50}, {"max_completion_tokens": 50}]
    assert not any("n" in call.body for call in server.calls)


def test_openai_itself_gets_max_completion_tokens():
    body, _ = OpenAI(is_official=True).write(Query((), 50, 0), ())
    assert body["max_completion_tokens"] == 50
    assert "max_tokens" not in body


@pytest.mark.parametrize("status", [400, 500])
def test_a_template_without_a_system_role(server, status):
    server.script(Fault(status, "System role not supported"))
    assert server.lm().write(SYSTEM).problem is None
    assert server.calls[1].body["messages"] == [{"role": "user", "content": "Be brief.\n\nHello"}]


@pytest.mark.parametrize(
    "token", ["<|im_end|>", "<｜User｜>", "<end_of_turn>", "[/INST]", "</s>", "</think>"]
)
def test_control_tokens_stay_text(server, token):
    server.lm().write(f"a < b {token} c")
    sent = server.calls[0].question
    assert token not in sent
    assert sent.replace("\u200b", "") == f"a < b {token} c"


def test_identity_holds_what_decides_the_answers(server):
    def identity(name="m", base_url=server.url, **settings):
        return json.dumps(LM(f"openai:{name}", base_url=base_url, **settings).identity())

    changes = [{}, {"name": "n"}, {"temperature": 1}, {"draws": 3}, {"base_url": server.url + "x"}]
    assert len({identity(**change) for change in changes}) == len(changes)
    assert identity(api_key="k", retries=1, timeout=5, base_url=server.url + "/") == identity()
    assert server.count == 0
