"""A prompt is read whole, or the call fails."""

import pytest
from loopback import Say

from aiag.errors import PromptTooLongError

CODE = "    totals[row.account] += convert(row.amount, rates)\n"
PROSE = "The ferry leaves the island at nine. "


def tokens(messages):
    return sum(len(message["content"]) // 4 + 4 for message in messages)


def like_ollama(context, kept):
    """Drops the oldest turns of a prompt that outgrows the context, and then all but `kept`."""

    def respond(call):
        messages = call.body["messages"]
        while len(messages) > 1 and tokens(messages) > context:
            messages = messages[1:]
        return Say("Fine.", input_tokens=kept if tokens(messages) > context else tokens(messages))

    return respond


def test_a_prompt_over_the_limit_is_never_sent(server, api):
    with pytest.raises(PromptTooLongError, match=r"prompt_limit .* is 100"):
        server.lm(api=api, prompt_limit=100).write("word " * 101)
    assert server.count == 0
    assert server.lm(api=api, prompt_limit=100).write("word " * 60).problem is None


def test_the_servers_own_count_is_held_to_the_limit(server):
    server.script(Say("Fine.", input_tokens=100))
    with pytest.raises(PromptTooLongError, match="100 tokens or more"):
        server.lm(prompt_limit=100).write("word " * 60)


@pytest.mark.parametrize("line", [CODE, PROSE])
@pytest.mark.parametrize(
    ("context", "kept", "characters"),
    [(4096, 4096, 18_000), (4096, 4095, 16_400), (4096, 2050, 16_400), (3333, 3333, 24_000)],
)
def test_a_silent_cut_is_noticed(server, line, context, kept, characters):
    server.respond = like_ollama(context, kept)
    with pytest.raises(PromptTooLongError, match=f"cut the prompt, and read {kept:,} tokens"):
        server.lm().write((line * 1000)[:characters])


def test_a_dropped_turn_is_noticed(server):
    server.respond = like_ollama(4096, 4096)
    turns = [("user", (CODE * 400)[:16_340]), ("assistant", PROSE), ("user", "So which is it?")]
    with pytest.raises(PromptTooLongError, match="cut the prompt"):
        server.lm().write([{"role": role, "content": text} for role, text in turns])


def test_a_prompt_that_fits_is_never_refused_and_seldom_checked(server):
    server.respond = like_ollama(4096, 4096)
    lm, sizes = server.lm(), [*range(100, 16_000, 211), 4 * (2048 - 4)]
    replies = [lm.write((CODE * 400)[:size]) for size in sizes]
    assert {reply.text for reply in replies} == {"Fine."}
    assert replies[-1].usage.calls == 2  # A round count is checked, and the check is billed.
    assert server.count <= 1.05 * len(sizes)


@pytest.mark.parametrize("count", [0, 10])
def test_a_count_that_is_missing_or_made_up_is_no_cut(server, count):
    server.respond = lambda call: Say("Fine.", input_tokens=count)
    turns = [("user", CODE * 400), ("assistant", PROSE), ("user", "So which is it?")]
    assert server.lm().write([{"role": role, "content": text} for role, text in turns]).text
