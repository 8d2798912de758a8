import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from aiag.audit import Monitor, MonitorState
from aiag.audit.watch import Watch
from aiag.errors import InputError

FIXTURES = Path(__file__).parent / "fixtures"


def test_evidence_is_a_martingale_at_the_budget():
    """That, with a start at 1, is what bounds false alarms over any length of time."""
    monitor = Monitor(0.02, alpha=1e-9)
    for failed in np.random.default_rng(0).random(200) < 0.08:
        after_pass, after_failure = Monitor.restore(monitor.state), Monitor.restore(monitor.state)
        after_pass.observe(False), after_failure.observe(True)
        expected = 0.98 * after_pass.state.evidence + 0.02 * after_failure.state.evidence
        assert expected == approx(monitor.state.evidence)
        assert after_pass.state.evidence < after_failure.state.evidence
        monitor.observe(failed)
    assert Monitor(0.02).state.evidence == 1


def test_a_clean_record_buys_little_time():
    rng, delays = np.random.default_rng(0), []
    for _ in range(31):
        monitor = Monitor(0.02)
        assert not monitor.observe_all(rng.random(5000) < 0.0009)
        assert monitor.observe_all(rng.random(1500) < 0.1)
        delays.append(monitor.state.alarmed_at - 5000)
    assert np.median(delays) <= 200
    assert monitor.observe_all([False] * 5000)


def test_a_restart_changes_nothing(tmp_path):
    failed = (np.random.default_rng(1).random(300) < 0.04).tolist()
    whole, first = Monitor(0.02), Monitor(0.02)
    whole.observe_all(failed), first.observe_all(failed[:100])
    first.state.save(tmp_path / "state.json")
    second = Monitor.restore(MonitorState.load(tmp_path / "state.json"))
    second.observe_all(failed[100:])
    assert second.state == whole.state


def test_version_1_state_opens(tmp_path):
    expected = Monitor(0.02)
    expected.observe_all([False, True, False])
    with closing(Watch(shutil.copy(FIXTURES / "monitor-v1.sqlite", tmp_path))) as watch:
        assert watch.add([("b", True), ("c", False)]).evidence == approx(expected.state.evidence)


@pytest.mark.parametrize(
    ("name", "first", "more"),
    [
        ("t.txt", "pass\nfail\n", "\npass\n"),
        ("t.csv", "Item,Correct\na,1\nb,0\n", "c,1\n"),
        ("t.csv", "Correct;Item\n1;a\n0;b\n", "1;c\n"),
        ("t.jsonl", '{"correct": true}\n{"correct": 0}\n', '{"correct": null}\n{"correct": 1}'),
        ("t.csv", "item,x,y,z\na,1,1,0\nb,0,0,1\n", "c,1,1,1\n"),
        ("t.csv", "x,y,z\n1,1,0\n0,0,1\n", "1,1,1\n"),
        ("t.csv", "item,agent,correct\na,x,1\na,y,1\nc,x,1\nb,x,0\nb,y,1\n", "c,y,1\n"),
    ],
)
def test_a_growing_file_is_counted_once(cli, tmp_path, name, first, more):
    counts = []
    for text in first, first, first + more:
        (tmp_path / name).write_text(text)
        run = cli("monitor", tmp_path / name, "--budget", 0.1, "--state", tmp_path / "s", "--json")
        counts.append((json.loads(run.out)["items"], json.loads(run.out)["failures"]))
    assert counts == [(2, 1), (2, 1), (3, 1)]


def test_bad_use_loses_nothing(tmp_path):
    path = tmp_path / "state"
    with closing(Watch(path, 0.02)) as watch:
        with pytest.raises(InputError, match="line 3: 'maybe'"):
            watch.add_stream([b"a,pass\nb,fa", b"il\nc,maybe\n"])
        with pytest.raises(InputError, match="'a' was counted before"):
            watch.add([("d", False), ("a", True)])
        assert (watch.state.items, watch.state.failures) == (2, 1)
    with pytest.raises(InputError, match="void its guarantee"):
        Watch(path, 0.5)
    with pytest.raises(InputError, match="needs a failure budget"):
        Watch(tmp_path / "new")
    (tmp_path / "notes").write_text("My notes")
    with pytest.raises(InputError, match="monitor"):
        Watch(tmp_path / "notes", 0.02)
    assert (tmp_path / "notes").read_text() == "My notes"


@pytest.mark.server
def test_a_live_pipe_survives_a_kill_and_alarms_at_once(tmp_path):
    state = tmp_path / "state"
    command = [sys.executable, "-m", "aiag", "monitor", "--budget", "0.02", "--state", state]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as process, closing(Watch(state, 0.02)) as watch:
        process.stdin.write(b"pass\n" * 50)
        while watch.state.items < 50 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(b"fail\n" * 5)
        assert process.wait() == 1  # With its input still open.
        assert b"5 of 55 items failed" in process.stdout.read()


@pytest.mark.parametrize("text", ["item,failed\na,0\n", '"ID", Wrong\na,0\n', "Failed\n0\n0\n"])
def test_a_header_that_marks_failures_is_refused(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    with closing(Watch(None, 0.02)) as watch:
        with pytest.raises(InputError, match="header marks failures"):
            watch.add_from(tmp_path / "t.csv")
        assert watch.state.items == 0


def test_a_header_is_no_item_and_an_empty_id_is_no_id():
    with closing(Watch(None, 0.02)) as watch:
        state = watch.add_stream([b'id,passed\n,fail\n,fail\n{"item": "", "correct": true}'])
    assert (state.items, state.failures) == (3, 2)


def test_two_wrong_votes_and_an_abstention_are_a_failure():
    with closing(Watch(None, 0.02)) as watch:
        state = watch.add_from([[0, 0, None], [1, 0, None], [1, None, None], [1, 1, 1]])
        assert (state.items, state.failures, watch.unscored) == (3, 2, 1)


def test_doubts_about_a_table_reach_the_user(cli, tmp_path):
    (tmp_path / "t.csv").write_text("item,truth,a\n1,A,A\n2,B,ERROR")
    assert "never the truth" in cli("monitor", tmp_path / "t.csv", "--budget", 0.1).err
