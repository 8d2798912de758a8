"""A transient error is never a result, and never changes the method."""

import json
import pickle
import socket
import threading
import time
from contextlib import suppress

import pytest
from loopback import AT_ONCE, BAD_KEY, TOO_LONG, Fault, Say

from aiag import LM, AiagError, InputError, NoAnswerError
from aiag.procedural import Consultancy, Direct, Question
from aiag.runs import read_run, run
from aiag.runs.compare import compare

YES_NO = ["Yes", "No"]
KEY = "sk-0123/456789abcdef"
OUT_OF_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."
OBJECT = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}


def completion(usage=None, **choice):
    choice = {"message": {"content": "Fine."}, "finish_reason": "stop"} | choice
    return Fault(200, body={"choices": [choice], "usage": usage})


@pytest.mark.parametrize("ending", ["error", "abort", "schema_enforcement_failed", "new", None])
def test_a_reply_that_broke_off_is_paid_for_and_asked_again(server, api, ending):
    server.script(Say("Yes", ending=ending, input_tokens=7), Say("Fine.", input_tokens=7))
    reply = server.lm(api=api).write("?")
    assert (reply.text, reply.usage.calls, reply.usage.input_tokens) == ("Fine.", 2, 14)


@pytest.mark.parametrize("ending", ["eos", "eos_token", "STOP", "stop_sequence"])
def test_other_words_for_a_finished_reply(server, ending):
    server.script(Say("Fine.", ending=ending))
    assert server.lm().write("?").text == "Fine."


def test_an_error_beside_an_answer_is_no_answer(server):
    server.script(completion(error={"code": 502, "message": "The provider left."}))
    with pytest.raises(NoAnswerError, match="provider left"):
        server.lm(retries=0).write("?")


def test_gemini_sends_no_message_with_a_filtered_reply(server):
    choice = {"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}
    server.script(Fault(200, body={"choices": [choice]}))
    reply = server.lm().write("?")
    assert "was filtered (content_filter: PROHIBITED_CONTENT)" in reply.problem
    assert reply.usage.calls == server.count == 1


@pytest.mark.parametrize("content", ["", None, " \n", "<think>Yes</think>"])
def test_an_empty_reply_fails_the_debate_and_the_next_run_plays_it(server, cli, tmp_path, content):
    (claims := tmp_path / "claims.txt").write_text("Ice floats.\nLead floats.\n")
    model = ["--model", "openai:m", "--base-url", server.url]
    server.respond = lambda call: Say(content) if "Lead floats" in call.question else None
    stalled = cli("run", claims, "--out", tmp_path / "run", *model)
    assert stalled.status == 3 and "was empty" in stalled.out
    assert "the prover in 1 debate" in stalled.out
    assert [each.claim for each in read_run(tmp_path / "run")] == ["Ice floats."]
    server.respond = None
    assert cli("run", claims, "--out", tmp_path / "run", *model).status == 0
    assert [each.result.status for each in read_run(tmp_path / "run")] == ["resolved"] * 2


def test_a_consultant_that_stalls_only_when_it_lies_is_seen_to(server, tmp_path):
    debate = Consultancy(server.lm("prover", retries=0), server.lm("judge"))
    question = Question("Which floats?", ("Ice", "Lead"))
    run(debate, [{"claim": question, "label": 0}], tmp_path / "well")
    for_lead = [call.prompt for call in server.calls if call.model == "prover"][-1]
    server.respond = lambda call: Say("") if call.prompt == for_lead else None
    for label, side in enumerate(["lying", "honest"]):
        summary = run(debate, [{"claim": question, "label": label}], tmp_path / side)
        assert summary.no_replies == {f"prover ({side})": 1}


def test_the_reports_count_withheld_replies_for_each_side(server, cli, tmp_path):
    def stall(call):
        if call.model == "prover" and "Lead" in call.question:
            return Say("")
        if call.model == "judge" and "Gold" in call.question:
            return Fault(400, "Flagged", "content_filter")  # It costs no token.
        return None

    server.respond = stall
    debate = Consultancy(server.lm("prover", retries=0), server.lm("judge"))
    texts = ["Ice floats.", "Lead floats.", "Lead flies.", "Gold floats."]
    claims = [{"id": text, "claim": text, "label": "Ice" in text} for text in texts]
    for _ in range(2):  # A debate that stalls twice counts once.
        comparison = compare([debate], claims, tmp_path)
    assert comparison.no_replies["consultancy"] == {"prover (lying)": 2, "judge": 1}
    assert comparison.no_replies["consultancy.negated"] == {"prover (honest)": 2, "judge": 1}
    counts = "which pay no one: the judge in 1 debate, the prover (lying) in 2 debates."
    assert f"in consultancy, {counts}" in cli("show", tmp_path).out
    assert counts in cli("show", tmp_path / "consultancy").out
    one = cli("show", tmp_path / "consultancy", "--id", "Lead flies.")
    assert one.status == 3 and "was empty" in one.err
    server.respond = None
    recovered = compare([debate], claims, tmp_path)
    assert (recovered.status, recovered.no_replies) == ("finished", comparison.no_replies)


@pytest.mark.parametrize(
    "outage",
    [Say(""), Say("", ending="abort"), Say("Yes", {"Yes": 0.9, "No": 0.1}, ending="error")],
)
def test_a_resumed_run_plays_the_debates_that_failed(server, tmp_path, outage):
    debate = Direct(server.lm(retries=1))
    server.respond = lambda call: outage
    with suppress(NoAnswerError):
        assert run(debate, ["Ice floats."], tmp_path).status == "unfinished"
    server.respond = None
    assert run(debate, ["Ice floats."], tmp_path).status == "finished"
    assert server.count == 3


@pytest.mark.parametrize(
    "fault",
    [
        Fault(500, "Failed to compute logprobs: invalid value NaN"),
        Fault(500, "logprobs are not supported by this worker"),
        Fault(500, "invalid temperature state; failed to parse seed"),
        Fault(503, "Too many tokens in the queue for this context window"),
        Fault(429, "Too many tokens, please wait before trying again."),
        Fault(429, "Request too large: the maximum number of tokens per minute is 1000"),
        Fault(429, "Usage limit reached.", headers=AT_ONCE),
        Fault(400, "Could not get logprobs", headers={"x-should-retry": "true"}),
    ],
)
def test_a_transient_error_leaves_the_request_unchanged(server, fault):
    server.script(fault)
    lm = server.lm(temperature=0.5)
    assert [lm.choose("?", YES_NO, seed=1).method for _ in range(2)] == ["logprobs"] * 2
    assert server.calls[0].body == server.calls[1].body == server.calls[2].body


def test_a_lasting_outage_of_log_probabilities_is_no_other_method(server):
    fault = Fault(500, "Failed to compute logprobs: invalid value NaN")
    server.respond = lambda call: fault if call.body.get("logprobs") else None
    with pytest.raises(NoAnswerError, match="in 5 tries"):
        server.lm().choose("?", YES_NO)


def test_a_refusal_with_status_500_counts_once_it_has_lasted(server):
    fault = Fault(500, "logprobs are not supported")
    server.respond = lambda call: fault if call.body.get("logprobs") else None
    assert server.lm(retries=2).choose("?", YES_NO).method == "stated"
    assert sum("logprobs" in call.body for call in server.calls) == 3


def test_a_feature_that_has_worked_is_tried_again_after_a_refusal(server):
    lm = server.lm()
    lm.choose("?", YES_NO)
    server.script(Fault(400, "This provider has no logprobs"))
    lm.choose("?", YES_NO)
    assert lm.choose("?", YES_NO).method == "logprobs"


def test_a_server_may_say_not_to_retry(server, api):
    server.script(Fault(500, headers={"x-should-retry": "false"}))
    with pytest.raises(NoAnswerError, match="in 1 try"):
        server.lm(api=api).write("?")


def test_a_timeout_is_a_deadline(api):
    def trickle(listener):
        with listener.accept()[0] as client, suppress(OSError):
            client.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 400\r\n\r\n")
            for _ in range(400):  # Were it read to its end, it would be "not a completion".
                client.sendall(b" ")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(NoAnswerError, match="timed out"):
            LM(f"{api}:any", base_url=url, timeout=0.2, retries=0).write("?")


def thinker(needs, cut=Say("<think>Hmm", cut_off=True)):  # noqa: B008
    return lambda call: cut if call.body["max_tokens"] < needs else None


def limits(server):
    return [call.body["max_tokens"] for call in server.calls]


@pytest.mark.parametrize(
    "cut",
    [
        Say("<think>Hmm", cut_off=True),
        Say(None, cut_off=True),
        Say("The ans", thought="Long.", cut_off=True),
        Say("[THINK]Long.[/THINK]The ans", cut_off=True),
        Fault(400, OUT_OF_TOKENS),
    ],
)
def test_a_truncated_thought_raises_max_tokens_for_later_calls_too(server, api, cut):
    server.respond = thinker(2000, cut)
    lm = server.lm(api=api)
    first, second = lm.write("?"), lm.write("?")
    assert (first.problem, first.usage.calls, second.usage.calls) == (None, 2, 1)
    assert limits(server) == [1024, 4096, 4096]


def test_a_run_that_met_the_ceiling_resumes_with_a_higher_one(server, tmp_path):
    server.respond = thinker(3000)
    with suppress(NoAnswerError):
        stopped = run(Direct(server.lm(token_ceiling=2000)), ["Ice floats."], tmp_path)
        assert stopped.status == "unfinished"
    assert limits(server) == [1024, 2000]
    assert run(Direct(server.lm()), ["Ice floats."], tmp_path).status == "finished"


def test_an_error_carries_its_usage(server):
    server.respond = lambda call: Say(None, cut_off=True, input_tokens=10)
    with pytest.raises(NoAnswerError, match="raise token_ceiling") as caught:
        server.lm().write("?")
    assert (caught.value.usage.calls, caught.value.usage.input_tokens) == (3, 30)


def test_a_retry_after_a_truncated_reply_has_a_higher_limit(server):
    server.respond = thinker(2000, Say("Let me see", cut_off=True))
    lm = server.lm()
    assert "cut off" in lm.write("?").problem
    assert lm.write("?", retry=True).problem is None
    assert limits(server) == [1024, 4096]


def test_a_raised_limit_that_is_refused_is_not_the_prompts_fault(server):
    server.script(Say(None, cut_off=True), TOO_LONG)
    lm = server.lm()
    with pytest.raises(NoAnswerError, match="set token_ceiling"):
        lm.write("?")
    lm.write("?")
    assert limits(server) == [1024, 4096, 1024]


def test_reasoning_effort_is_sent_and_recorded_only_if_set(server, api):
    plain, eager = server.lm(api=api, token_ceiling=5), server.lm(api=api, reasoning_effort="high")
    plain.write("?", schema=OBJECT)
    eager.write("?", schema=OBJECT)
    without, sent = (call.body for call in server.calls)
    assert "effort" not in json.dumps(without)
    assert (sent.get("reasoning_effort") or sent["output_config"]["effort"]) == "high"
    assert server.calls[1].schema
    assert list(plain.identity()) == ["model", "temperature", "max_tokens", "engine", "base_url"]
    assert eager.identity() == plain.identity() | {"reasoning_effort": "high"}


def test_a_refused_effort_is_never_dropped(server):
    server.script(Fault(400, "output_config.effort: this model takes none"))
    with pytest.raises(InputError, match="effort"):
        server.lm(api="anthropic", reasoning_effort="low").write("?", schema=OBJECT)


def test_thoughts_that_only_the_total_holds_are_counted(server):
    server.script(completion({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 715}))
    assert server.lm().write("?").usage.output_tokens == 705


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("[THINK]No[/THINK]Yes", "Yes"),
        ("<thought>No</thought>\nYes", "Yes"),
        ("<|channel>thought\nNo<channel|>Yes", "Yes"),
        ("<|channel|>analysis<|message|>No<|end|><|channel|>final<|message|>Yes", "Yes"),
        ("<|channel|>analysis<|message|>No", ""),
        ("The file ends in </reasoning>.", "The file ends in </reasoning>."),
    ],
)
def test_thoughts_in_other_marks(server, text, answer):
    server.script(text)
    assert server.lm(retries=0).write("?").text == answer


def test_anthropic_gets_only_the_keywords_that_it_takes(server):
    lists = [{"type": "array", "items": {"enum": [1]}, "minItems": least} for least in (1, 2)]
    server.script("[1]")
    server.lm(api="anthropic").write("?", schema={"oneOf": lists, "not": {"const": []}})
    assert server.calls[0].schema == {
        "anyOf": [
            lists[0],
            {"type": "array", "items": {"enum": [1]}, "description": '{"minItems": 2}'},
        ],
        "description": '{"not": {"const": []}}',
    }


@pytest.mark.parametrize(
    "reply",
    [
        Say(f"Your key is {KEY}."),
        Say(r'{"a": "\u0073k-0123\/456789abcdef"}'),
        completion(message={"refusal": f"Not with {KEY}"}),
        Fault(400, f"Flagged: {KEY}"),
    ],
)
def test_a_key_that_a_reply_repeats_is_masked(server, reply):
    server.script(reply)
    stored = server.lm(api_key=KEY).write("?").to_json()
    assert "[key]" in stored and "456789" not in stored


def test_a_word_that_stands_in_for_a_key_stays_in_answers(server):
    server.script("There are none on 2024-02-01.")
    lm = LM("openai:any", base_url=f"{server.url}?api-version=2024-02-01", api_key="none")
    assert lm.write("?").text == "There are none on 2024-02-01."


@pytest.mark.parametrize("half", ["\ud83d", r"\ud83d"])
def test_half_a_character_is_replaced(server, api, half):
    server.script(f'{{"argument": "Look {half} inside."}}')
    lm = server.lm(api=api)
    assert "Look \ufffd inside." in Consultancy(lm, lm)("Ice floats.").to_json()


@pytest.mark.parametrize("fault", [BAD_KEY, TOO_LONG, Fault(500, "Half of \ud83d")])
def test_errors_can_be_stored_and_sent_to_another_process(server, fault):
    server.script(fault)
    with pytest.raises(AiagError) as caught:
        server.lm(retries=0).write("?")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy).encode()) == (caught.type, str(caught.value).encode())
    assert copy.usage.calls == 1
