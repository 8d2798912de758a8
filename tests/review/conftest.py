import re
import tempfile
from pathlib import Path

import pytest

from aiag.review import Target
from aiag.review.rehearsal import server
from aiag.review.rehearsal.deployed import deploy
from aiag.review.sql.script import Script

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session", autouse=True)
def initdb_once():
    """Each version's later servers copy what its first initdb made, in a tenth of the time."""
    [initdb] = re.findall(r'"\$bin/initdb".*</dev/null', server._SUPERVISOR)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        Path(folder).chmod(0o1777)  # Under root, the server runs as nobody.
        kept = f'"{folder}/$(echo "$bin" | tr / _)"'
        once = f"cp -Rp {kept} data 2>/dev/null || {{ {initdb} && cp -Rp data {kept}; }}"
        patch.setattr(server, "_SUPERVISOR", server._SUPERVISOR.replace(initdb, once))
        yield


@pytest.fixture(scope="session")
def example():
    return ROOT / "examples" / "review"


@pytest.fixture(scope="module")
def rehearse(example):
    """Rehearse SQL on a copy of the example's schema, on PostgreSQL 14."""
    target = Target(14, rows={"customers": 50})
    with deploy(target, [Script.read(example / "schema.sql")], []) as deployed:
        yield lambda *texts: deployed.rehearse_on_copy([Script.parse(text) for text in texts])


@pytest.fixture
def write(tmp_path):
    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
