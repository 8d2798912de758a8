import asyncio
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from loopback import RATE_LIMIT, Say


def eventually(condition):
    while not condition():  # The suite's time limit ends a wait in vain.
        time.sleep(0.01)


def test_fresh_loops_share_one_connection_which_close_frees(server, api):
    lm = server.lm(api=api)
    for _ in range(5):
        asyncio.run(lm.awrite("?"))
    assert (server.count, server.connections) == (5, 1)
    lm.close()
    eventually(lambda: server.open_connections == 0)
    assert lm.write("?").text


def test_a_forgotten_model_frees_its_connection(server):
    server.lm().write("?")
    eventually(lambda: server.open_connections == 0)
    assert server.connections == 1


def test_threads_and_running_loops(server):
    lm = server.lm()

    async def in_a_notebook():
        return lm.write("?")

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: asyncio.run(in_a_notebook()).text, range(8)))


def test_64_requests_are_in_flight_at_once(server, api):
    lm = server.lm(api=api)
    server.respond = lambda call: Say("Late.", delay=600)

    async def crowd():
        calls = [asyncio.create_task(lm.awrite("?")) for _ in range(64)]
        await asyncio.to_thread(eventually, lambda: server.in_flight == 64)
        return calls

    assert all(call.cancelled() for call in asyncio.run(crowd()))
    assert server.peak == 64


def test_a_cancelled_call_is_not_tried_again(server):
    lm = server.lm(retries=100)
    server.respond = lambda call: RATE_LIMIT if call.question == "?" else Say("Ok.", delay=0.3)

    async def give_up():
        call = asyncio.create_task(lm.awrite("?"))
        await asyncio.to_thread(eventually, lambda: server.count > 0)
        call.cancel()

    asyncio.run(give_up())
    lm.write("Time passes.")
    before = server.count
    lm.write("More time passes.")
    assert server.count == before + 1


def test_a_model_can_be_sent_to_another_process(server):
    server.key = "given"
    lm = server.lm(api_key="given")
    lm.write("?")
    assert pickle.loads(pickle.dumps(lm)).write("?").text


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("ending", ["pass", "lm.close(); gc.collect()"])
def test_a_fork_leaves_its_parents_connection_open_and_gives_no_warning(server, ending):
    program = f"""
import gc, os, aiag
lm = aiag.LM("openai:any", base_url="{server.url}", retries=0, timeout=20)
lm.write("?")
if child := os.fork():
    os.waitpid(child, 0)
    lm.write("?")
else:
    lm.write("?")
    {ending}
"""
    strict = ["-W", "error", "-W", "ignore:This process:DeprecationWarning"]
    ran = subprocess.run([sys.executable, *strict, "-c", program], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr, server.count, server.connections) == (0, "", 3, 2)
