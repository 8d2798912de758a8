import logging
import socket
import traceback

import pytest
from loopback import (
    AT_ONCE,
    BAD_KEY,
    HANG_UP,
    RATE_LIMIT,
    SERVER_ERROR,
    SPENT_QUOTA,
    TOO_LONG,
    UNKNOWN_MODEL,
    Fault,
    Loopback,
    Say,
)

from aiag import LM, AiagError, InputError, NoAnswerError
from aiag.errors import PromptTooLongError
from aiag.models import AccessError, NoReplyError
from aiag.models.hosted.failures import ServiceError, pause

KEY = "sk-0123456789abcdef"
OVER_THE_RATE = (
    "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 34238. "
    "The input or output tokens must be reduced in order to run successfully."
)
OVER_THE_CONTEXT = "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000"


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (BAD_KEY, AccessError, "refused the key"),
        (Fault(400, "API key not valid."), AccessError, "refused the key"),
        (SPENT_QUOTA, AccessError, "quota"),
        (Fault(402, "Payment required"), AccessError, "quota"),
        (Fault(400, "Your credit balance is too low."), AccessError, "quota"),
        (Fault(429, "Daily limit", headers={"retry-after": 7200}), AccessError, "quota"),
        (Fault(200, body={"error": {"code": 402, "message": "No."}}), AccessError, "quota"),
        (TOO_LONG, PromptTooLongError, "too long"),
        (Fault(400, "prompt is too long: 250000 tokens > 200000"), PromptTooLongError, "too long"),
        (
            Fault(500, "the request exceeds the available context size"),
            PromptTooLongError,
            "too long",
        ),
        (Fault(429, OVER_THE_RATE, "rate_limit_exceeded"), PromptTooLongError, "too long"),
        (Fault(400, OVER_THE_CONTEXT), PromptTooLongError, "too long"),
        (Say("The answer is", ending="model_length"), PromptTooLongError, "too long"),
        (Say("", ending="model_context_window_exceeded"), PromptTooLongError, "too long"),
        (Say("Yes", ending="content_filter"), NoReplyError, "filtered"),
        (Say("Yes", ending="refusal"), NoReplyError, "filtered"),
        (Say("", ending="SAFETY"), NoReplyError, "filtered"),
        (Fault(400, "Output blocked by content filtering policy"), NoReplyError, "filtered"),
        (Fault(400, "This request was blocked.", "cyber_policy"), NoReplyError, "filtered"),
        (UNKNOWN_MODEL, InputError, "not found"),
        (Fault(400, "x is not a valid model ID"), InputError, "not a valid model"),
    ],
)
def test_a_permanent_error_is_not_retried(server, api, fault, kind, words):
    server.respond = lambda call: fault
    with pytest.raises(AiagError, match=words) as caught:
        server.lm(api=api).choose("?", ["Yes", "No"])
    assert (caught.type, server.count) == (kind, 1)


@pytest.mark.parametrize(
    "fault",
    [
        RATE_LIMIT,
        SERVER_ERROR,
        HANG_UP,
        Fault(529, "Overloaded"),
        Say("", input_tokens=0),
        Fault(429, "You exceeded your current quota. Please retry in 2s.", headers=AT_ONCE),
        Fault(502, body="<html>Bad gateway</html>"),
        Fault(200, body="<html>Sign in</html>"),
        Fault(200, body='{"choices": [', headers={"content-type": "application/json"}),
        Fault(200, body={"choices": []}),
        Fault(200, body={"error": {"code": 502, "message": "Provider failed"}}),
    ],
)
def test_a_transient_error_is_retried_and_every_call_is_counted(server, api, fault):
    server.script(fault, fault, Say("Fine.", input_tokens=11))
    reply = server.lm(api=api).write("?")
    assert (reply.text, reply.usage.calls, reply.usage.input_tokens) == ("Fine.", 3, 11)


@pytest.mark.parametrize(("fault", "calls"), [(SERVER_ERROR, 5), (RATE_LIMIT, 9)])
def test_an_error_that_outlasts_the_retries_is_no_answer(server, api, fault, calls):
    server.respond = lambda call: fault
    with pytest.raises(NoAnswerError, match=f"in {calls} tries") as caught:
        server.lm(api=api).write("?")
    assert (caught.type, server.count) == (NoAnswerError, calls)


def test_an_unreachable_server_is_no_answer(api):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(NoAnswerError, match=url) as caught:
            LM(f"{api}:any", base_url=url).write("?")
    assert caught.type is NoAnswerError
    assert "Connect call failed" in str(caught.value)


def test_a_broken_connection_is_not_called_a_timeout(server, api):
    server.script(HANG_UP)
    with pytest.raises(NoAnswerError, match="Server disconnected"):
        server.lm(api=api, retries=0).write("?")


def test_a_garbled_reply_does_not_show_the_query_of_the_address(server, api):
    server.script(Fault(200, headers={"no header": "\r\nat all"}))
    with pytest.raises(NoAnswerError, match="header") as caught:
        LM(f"{api}:any", base_url=f"{server.url}?key={KEY}%2B%20x", retries=0).write("?")
    assert "01234" not in "".join(traceback.format_exception(caught.value))


def test_a_proxy_is_used_unless_the_host_is_exempt(server, api, monkeypatch):
    with Loopback() as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert server.lm(api=api).write("?").text
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(InputError, match="not found"):  # It forwards nothing.
            server.lm(api=api).write("?")
    assert server.count == proxy.count == 1
    assert proxy.calls[0].path == server.origin + server.calls[0].path


def test_a_server_that_hangs_times_out(server, api):
    server.script(Say("Late.", delay=60))
    with pytest.raises(NoAnswerError, match="timed out"):
        server.lm(api=api, timeout=0.05, retries=0).write("?")


def test_the_pause_is_what_the_server_asks_for():
    def asked(header):
        return ServiceError(429, "", {"retry-after": header}).asked_pause

    assert 30 <= pause(1, asked("30")) <= 33
    assert pause(1, asked("Wed, 21 Oct 2015 07:28:00 GMT")) == 0
    assert 0 < pause(1, asked("soon")) < pause(3)


def test_the_command_line_names_a_spent_quota(server, cli):
    server.respond = lambda call: SPENT_QUOTA
    out = cli("debate", "Paris is in France.", "--model", "openai:m", "--base-url", server.url)
    assert (out.status, server.count) == (3, 1)
    assert "quota" in out.err


def test_no_key_or_header_from_the_environment_goes_to_another_server(server, api, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{api.upper()}_{name}", KEY)
    monkeypatch.setenv(f"{api.upper()}_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    assert server.lm(api=api).write("?").problem is None
    assert server.calls[0].key is None
    assert KEY not in repr(server.calls)


def test_a_key_goes_to_the_server_that_it_was_given_for(server, api, monkeypatch):
    monkeypatch.setenv("MY_KEY", "named\n")
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "usual")
    server.lm(api=api, api_key="given").write("?")
    server.lm(api=api, api_key_env="MY_KEY").write("?")
    monkeypatch.setenv(f"{api.upper()}_BASE_URL", server.url)
    LM(f"{api}:any").write("?")
    assert [call.key for call in server.calls] == ["given", "named", "usual"]


def test_a_redirect_is_not_followed(server, api):
    with Loopback() as other:
        server.script(Fault(307, headers={"location": f"{other.url}/messages"}))
        with pytest.raises(InputError, match="base_url"):
            server.lm(api=api, api_key=KEY).write("?")
    assert other.count == 0


def test_a_missing_key_is_named_before_any_call(server):
    with pytest.raises(AccessError, match="set NO_SUCH_KEY"):
        server.lm(api_key_env="NO_SUCH_KEY").write("?")
    assert server.count == 0
    server.key = KEY
    with pytest.raises(AccessError, match=r"no key was sent.*api_key_env"):
        server.lm().write("?")


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("{url}", {"api_key": KEY}),
        ("{url}", {"api_key": f"{KEY}\nX: y"}),
        ("{url}", {"api_key_env": KEY}),
        (f"{{url}}?key={KEY}", {}),
        (f"http://me:{KEY}@{{host}}", {}),
    ],
)
def test_a_key_is_never_shown(server, api, url, settings, caplog):
    caplog.set_level(logging.DEBUG if settings else logging.WARNING)
    server.script(Fault(401, f"Incorrect key {KEY}, or sk-01234****cdef.\x1b[2J"))
    url = url.format(url=server.url, host=server.url.removeprefix("http://"))
    lm = LM(f"{api}:any", base_url=url, **settings)
    shown = [repr(lm)]
    with pytest.raises(AiagError) as caught:
        shown.append(str(lm.identity()))
        lm.write("?")
    shown += [*traceback.format_exception(caught.value), caplog.text]
    assert "01234" not in "".join(shown)
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/{path}"])
def test_pasted_forms_of_an_address_work(server, api, ending):
    path = "chat/completions" if api == "openai" else "messages"
    assert LM(f"{api}:any", base_url=server.origin + ending.format(path=path)).write("?").text


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "ftp://127.0.0.1", "http://", "http://[", " "])
def test_a_malformed_address_is_bad_input(url):
    with pytest.raises(InputError, match="such as http://"):
        LM("openai:any", base_url=url).identity()
