"""A real Ray on loopback."""

import ipaddress
import json
import os
from contextlib import suppress
from importlib.util import find_spec

import polars as pl
import pytest
from loopback import SPENT_QUOTA, Loopback

from aiag import LM, InputError
from aiag.procedural import Direct, RecursiveDebate
from aiag.runs import RunStoppedError, export_lines, run
from aiag.runs.cluster import allocate_workers
from aiag.runs.compare import compare
from aiag.runs.private_ray import joined
from aiag.verify import verify

pytestmark = [
    pytest.mark.server,
    pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra"),
]
psutil = pytest.importorskip("psutil")

CLAIMS = [f"Crate {n} holds {n + 7} jars." for n in range(24)]


@pytest.fixture(scope="module")
def cluster():
    with joined("local"):
        yield


@pytest.fixture
def server():
    with Loopback(latency=0.02) as server:
        yield server


def signing(server, log):
    """A model that notes each process in which it is opened, and each call."""

    def note(event):
        with log.open("a") as file:
            file.write(f"{event} {os.getpid()}\n")

    class Signing(LM):
        async def ask(self, request):
            if not vars(self).setdefault("opened", False):
                self.opened = True
                note("opened")
            note("asked")
            return await super().ask(request)

    return Signing("openai:loopback", base_url=server.url)


def noted(log, event):
    lines = log.read_text().splitlines() if log.exists() else []
    return [int(line.split()[1]) for line in lines if line.startswith(event)]


def test_two_workers_share_a_run_that_outlives_one_of_them(cluster, server, tmp_path):
    log, killed = tmp_path / "log", []

    def kill_a_busy_worker(call):
        workers = noted(log, "opened")
        # Until both are up, go slowly enough that the run is not over.
        server.latency = 0.02 if len(workers) > 1 else 1
        if len(workers) > 1 and call.number > 40 and not killed:
            killed.append(noted(log, "asked")[-1])
            psutil.Process(killed[0]).kill()

    server.respond = kill_a_busy_worker
    lm = signing(server, log)
    options = {"ray": True, "ray_workers": 2, "concurrency": 6}
    summary = run(RecursiveDebate(lm, lm, lm), CLAIMS, tmp_path / "ray", **options)
    paid, opened = server.count, noted(log, "opened")
    assert (summary.status, len(killed)) == ("finished", 1)
    assert len(opened) == len(set(opened)) >= 2
    assert os.getpid() not in opened

    lm, server.respond = server.lm(), None
    run(RecursiveDebate(lm, lm, lm), CLAIMS, tmp_path / "here")
    assert list(export_lines(tmp_path / "ray")) == list(export_lines(tmp_path / "here"))
    assert 0 <= paid - (server.count - paid) <= 6


def test_spent_quota_on_a_worker_stops_a_run_that_resumes_without_ray(cluster, server, tmp_path):
    server.respond = lambda call: SPENT_QUOTA if call.number > 10 else None
    lm = server.lm()
    with pytest.raises(RunStoppedError, match="quota"):
        run(RecursiveDebate(lm, lm, lm), CLAIMS, tmp_path, ray=True, concurrency=1)
    assert server.count == 11
    server.respond = None
    summary = run(RecursiveDebate(lm, lm, lm), CLAIMS, tmp_path)
    assert summary.usage["openai:loopback"].calls == server.count - 1


def test_local_model_answers_from_a_worker_as_it_does_here(cluster, cli, tmp_path):
    pytest.importorskip("transformers")
    from tiny_models import save_tiny_judge

    save_tiny_judge(tmp_path / "tiny")
    (tmp_path / "claims.txt").write_text("\n".join(CLAIMS[:2]))
    seats = ["--model", tmp_path / "tiny", "--engine", "exact", "--depth", "0", "--json"]
    for name, where in [("ray", ["--ray"]), ("here", [])]:
        done = cli("run", *where, tmp_path / "claims.txt", "--out", tmp_path / name, *seats)
        assert json.loads(done.out)["resolved"] == 2
    ray, here = ([ln["score"] for ln in export_lines(tmp_path / n)] for n in ("ray", "here"))
    assert ray == pytest.approx(here, abs=1e-4)


def test_private_ray_stays_on_loopback(cluster):
    processes = psutil.Process().children(recursive=True)
    addresses, commands = set(), []
    for process in processes:
        with suppress(psutil.Error):  # A worker of an earlier test is just leaving.
            commands.append(" ".join(process.cmdline()))
            addresses |= {each.laddr.ip for each in process.net_connections("tcp")}
    assert any("raylet" in command for command in commands)
    [server] = [
        each for each in processes if each.is_running() and "dashboard.py" in str(each.cmdline())
    ]
    assert server.environ()["http_proxy"].startswith("http://127.0.0.1:")
    assert addresses
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in addresses)


def test_worker_has_the_users_own_proxy(cluster, server, tmp_path):
    class Telling(LM):
        async def ask(self, request):
            (tmp_path / "proxy").write_text(str(os.environ.get("http_proxy")))
            return await super().ask(request)

    run(Direct(Telling("openai:any", base_url=server.url)), CLAIMS[:1], tmp_path / "run", ray=True)
    assert (tmp_path / "proxy").read_text() == str(os.environ.get("http_proxy"))


def test_comparison_shares_its_workers_among_its_runs(cluster, server, tmp_path):
    lm, claims = signing(server, tmp_path / "log"), [{"claim": CLAIMS[0], "label": True}]
    comparison = compare([RecursiveDebate(lm, lm, lm)], claims, tmp_path / "out", ray=True)
    assert comparison.status == "finished"
    assert len(noted(tmp_path / "log", "opened")) == 1
    assert os.getpid() not in noted(tmp_path / "log", "asked")


def test_debate_without_models_is_refused(tmp_path):
    with pytest.raises(InputError, match="no seat of this debate holds a model"):
        run(RecursiveDebate(len, len, len), CLAIMS, tmp_path, ray=True)


@pytest.mark.parametrize(
    ("nodes", "asked", "workers", "cpus", "gpus"),
    [
        ([{"CPU": 8}, {"CPU": 16}, {}], None, 2, 8, 0),
        ([{"CPU": 8}], 3, 3, 2, 0),
        ([{"CPU": 2}], 3, 3, 0.666, 0),
        ([{"CPU": 4}, {"CPU": 32, "GPU": 4}], None, 4, 8, 1),
        ([{"CPU": 8, "GPU": 1}], 2, 2, 4, 0.5),
    ],
)
def test_workers_fit_the_nodes_resources(nodes, asked, workers, cpus, gpus):
    assert allocate_workers(nodes, asked) == (workers, {"num_cpus": cpus, "num_gpus": gpus})


def test_verify_asks_its_models_on_a_worker(cluster, server, tmp_path):
    table = pl.DataFrame({"claim": CLAIMS, "label": ["yes", "no"] * 12})
    options = {"claimed": "label", "seed": 0}
    here = verify(table, "{claim}", skeptic=server.lm(), judge=server.lm(), **options)
    lm = signing(server, log := tmp_path / "log")
    there = verify(table, "{claim}", skeptic=lm, judge=lm, ray=True, ray_workers=1, **options)
    assert there.judged == here.judged
    assert len(noted(log, "asked")) == 24 + there.rulings
    assert os.getpid() not in noted(log, "asked")
