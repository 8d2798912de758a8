"""Each guard is tried on a listener, file or variable that the test itself sets up."""

import os
import shutil
import socket
import subprocess
import sys
import time
import venv

import psutil
import pytest

from aiag import conda
from aiag.errors import NoAnswerError
from aiag.sandbox import Limits, Sandbox, bubblewrap


def run(command, project=None, limits=Limits(seconds=60), **options):  # noqa: B008
    with Sandbox(project) as sandbox:
        return sandbox.run(command, limits, **options)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "kept.txt").write_text("original")
    return folder


def test_uses_the_users_interpreter_and_packages(monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.environ['PATH']}")
    found = run("python -c 'import sys, psutil; print(sys.version, psutil.__file__)' >/dev/stdout")
    assert found.output == f"{sys.version} {psutil.__file__}\n"


def test_readable_folder_is_read_only(project):
    (project / "kept.txt").chmod(0o666)
    found = run(f"cat {project}/kept.txt; echo new > {project}/kept.txt", readable=[project])
    assert found.output.startswith("original") and "Read-only" in found.output


def test_editable_install_imports_the_copy(project, monkeypatch):
    venv.create(project / ".venv", symlinks=True)
    (project / "src").mkdir()
    (project / "src/mine.py").write_text("print('checkout')")
    next(project.glob(".venv/lib/*/site-packages")).joinpath("mine.pth").write_text(
        str(project / "src")
    )
    monkeypatch.setenv("PATH", f"{project}/.venv/bin:{os.environ['PATH']}")
    with Sandbox(project) as sandbox:
        (sandbox.folder / "src/mine.py").write_text("print('copy')")
        assert sandbox.run("python -c 'import mine'").output == "copy\n"


def test_network_is_unreachable():
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        subprocess.run([sys.executable, "-c", code], check=True)
        assert "ConnectionRefusedError" in run(f'python -c "{code}"').output


def test_socket_is_reachable_only_in_a_readable_folder(project):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(project / "s"))
        (project / "s").chmod(0o777)
        server.listen()
        command = f"python -c \"import socket as s; s.socket(s.AF_UNIX).connect('{project}/s')\""
        assert run(command, readable=[project]).ok
        assert "FileNotFoundError" in run(command).output


def test_home_and_variables_are_hidden(tmp_path, monkeypatch):
    (tmp_path / "key").write_text("hush")
    tmp_path.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("MY_KEY", "hush")
    found = run("cat ~/key; env; touch ~/new && echo written", variables={"GIVEN": "yes"})
    assert "hush" not in found.output and "GIVEN=yes" in found.output
    assert "written" in found.output and not (tmp_path / "new").exists()


def test_checkout_is_unchanged_and_ignored_files_are_hidden(project):
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / ".gitignore").write_text("secrets*\n*.so\n")
    (project / "secrets.toml").write_text("hush")
    (project / "built.so").touch()
    found = run(f"ls -A; echo changed > {project}/kept.txt; cat kept.txt", project)
    assert found.output.split() == [".gitignore", "built.so", "kept.txt", "changed"]
    assert (project / "kept.txt").read_text() == "original"


def test_read_follows_no_link_out(project):
    with Sandbox() as sandbox:
        sandbox.run(f"echo yes > plain; ln -s {project}/kept.txt link; mkfifo pipe")
        assert [*map(sandbox.read, ("plain", "link", "pipe"))] == ["yes\n", None, None]


@pytest.mark.parametrize(
    ("command", "limits", "cause"),
    [
        ("while :; do :; done", Limits(seconds=0.3), "over 0.3 s"),
        ("for i in $(seq 60); do sleep 917 & done; wait", Limits(processes=20), "20 processes"),
        ("python -c 'x = [0] * 9**8\nwhile x: 0'", Limits(memory_mb=30), "30 MB of"),
        ("while :; do echo 0123456789012345678901234; done", Limits(output_mb=1), "over 1 MB"),
    ],
)
def test_limits_stop_the_command(command, limits, cause):
    found = run(command, limits=limits)
    assert cause in found.stopped and not found.ok


def test_background_processes_end_with_the_command():
    assert run("setsid sleep 918 & echo started").ok
    for _ in range(100):
        if not any(p.info["cmdline"] == ["sleep", "918"] for p in psutil.process_iter(["cmdline"])):
            return
        time.sleep(0.05)
    pytest.fail("the process is still running")


def test_own_isolating_command(project, monkeypatch):
    binds = "--ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64"
    own = f"{bubblewrap._find()} --unshare-all {binds} --bind {{dir}} /own --chdir /own"
    monkeypatch.setenv("AIAG_SANDBOX", own)
    monkeypatch.setenv("MY_KEY", "hush")
    found = run("pwd; cat kept.txt; echo $MY_KEY $GIVEN", project, variables={"GIVEN": "!"})
    assert found.output == "/own\noriginal!\n"
    monkeypatch.setenv("AIAG_SANDBOX", "false {dir}")
    with pytest.raises(NoAnswerError, match="No code was run"):
        run("true")


@pytest.fixture
def found_bwrap(monkeypatch):
    """Choose what `which bwrap` finds."""
    which = shutil.which
    bubblewrap._find.cache_clear()
    yield lambda path: monkeypatch.setattr(
        shutil, "which", lambda name, **how: path if name == "bwrap" else which(name, **how)
    )
    bubblewrap._find.cache_clear()


def test_nothing_runs_without_a_sandbox(found_bwrap, tmp_path):
    found_bwrap("/bin/false")
    with pytest.raises(NoAnswerError, match=r"apt install bubblewrap.*AIAG_SANDBOX"):
        run(f"touch {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()


@pytest.mark.server
def test_bubblewrap_is_fetched(found_bwrap):
    found_bwrap(None)
    assert run("echo fetched").output == "fetched\n"
    assert bubblewrap._find().startswith(str(conda.cache_root()))
