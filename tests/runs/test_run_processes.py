"""Real processes: kills, Ctrl-C, a full disk, and two at once."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from loopback import Loopback

from aiag.runs import export_lines, read_run

ROOT = Path(__file__).parents[2]
CLAIMS = ROOT / "examples" / "claims.csv"

pytestmark = [
    pytest.mark.server,
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits"),
]


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture
def command(server, tmp_path):
    seats = ["--model", "openai:any", "--base-url", server.url, "--concurrency", "4"]
    return lambda name: ["run", str(CLAIMS), "--out", str(tmp_path / name), *seats]


@pytest.fixture
def unbroken(cli, command, server, tmp_path):
    """The lines of a run that nothing disturbs, and how many calls it takes."""
    assert cli(*command("unbroken")).status == 0
    needed, server.count = server.count, 0
    return list(export_lines(tmp_path / "unbroken")), needed


def start(arguments, before=""):
    code = f"import aiag.cli\n{before}\naiag.cli.main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *arguments], **pipes)


def wait_for(server, count, process):
    while server.count < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


@pytest.mark.parametrize(("command", "debates"), [("run", 24), ("compare", 6 * 24)])
def test_kills_lose_nothing_and_repeat_only_calls_in_flight(
    tmp_path, monkeypatch, command, debates
):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.run_kills import measure

    found = measure(3, tmp_path, command)
    assert (found["kills"], found["ended"], found["distinct"]) == (3, debates, debates)
    assert found["same_results"] and found["same_requests"]
    assert found["repeated"] == found["in_flight_at_kills"]
    assert found["most_in_one_kill"] <= found["concurrency"]


def test_second_process_is_refused_and_ctrl_c_keeps_the_work(
    cli, command, server, unbroken, tmp_path
):
    def stall(call):
        server.latency = 600 if call.number > 50 else 0

    server.respond = stall
    before = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with start(command("a"), before) as first:
        try:
            wait_for(server, 54, first)
            second = cli(*command("a"))
        finally:
            first.send_signal(signal.SIGINT)
        _, err = first.communicate(timeout=60)
    assert (second.status, "another run is writing" in second.err) == (2, True)
    assert (first.returncode, "interrupted" in err, "Traceback" in err) == (130, True, False)
    assert read_run(tmp_path / "a").summary().usage["openai:any"].calls == 50

    server.respond, server.latency = None, 0
    assert cli(*command("a")).status == 0
    assert (list(export_lines(tmp_path / "a")), server.count - 4) == unbroken


def test_full_disk_stops_the_run_and_keeps_the_work(cli, command, server, unbroken, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))"
    with start(command("a"), limit) as process:
        _, err = process.communicate(timeout=120)
    assert (process.returncode, "disk" in err, "Traceback" in err) == (3, True, False)
    summary = read_run(tmp_path / "a").summary()
    lost = server.count - summary.usage["openai:any"].calls
    assert 0 < summary.resolved < 12
    assert lost <= 4

    assert cli(*command("a")).status == 0
    assert (list(export_lines(tmp_path / "a")), server.count - lost) == unbroken
