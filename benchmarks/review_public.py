"""Review the last five migrations of public projects with --apply, after their whole history.

python -m benchmarks.review_public VENV [wagtail|mlflow|optuna ...]

VENV is an environment that holds the projects:
pip install wagtail==8.1.1 mlflow-skinny==3.19.0 optuna==5.1.0 alembic 'psycopg[binary]'
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from aiag.report.review import print_review
from aiag.review import review_command

DJANGO = """
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "taggit", "wagtail"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "site"}}
SECRET_KEY, STATIC_URL = "unused", "/static/"
"""
# Each project makes its first tables outside Alembic, so this does too.
ALEMBIC = """
import os, sys
import sqlalchemy
from alembic import command
url = os.environ["DATABASE_URL"].replace(":", "+psycopg:", 1)
engine = sqlalchemy.create_engine(url)
{setup}
command.upgrade(config, sys.argv[1])
"""
MLFLOW = """
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base
Base.metadata.create_all(engine)
config = _get_alembic_config(url)
if sys.argv[1] != "head":
    from alembic.script import ScriptDirectory
    sys.argv[1] = list(ScriptDirectory.from_config(config).walk_revisions())[5].revision
"""
OPTUNA = """
from alembic.config import Config
from optuna.storages._rdb import storage
folder = os.path.dirname(storage.__file__)
config = Config(folder + "/alembic.ini")
config.set_main_option("script_location", folder + "/alembic")
config.set_main_option("sqlalchemy.url", url)
"""
MIGRATE = "-m django migrate --settings project --skip-checks"
PROJECTS = {
    "wagtail": (
        DJANGO,
        f"{MIGRATE} auth && PYTHON {MIGRATE} taggit && PYTHON {MIGRATE} wagtailcore 0093",
        MIGRATE,
    ),
    "mlflow": (ALEMBIC.format(setup=MLFLOW), "project.py sixth-last", "project.py head"),
    "optuna": (ALEMBIC.format(setup=OPTUNA), "project.py v2.6.0.a", "project.py head"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("projects", nargs="*", default=[*PROJECTS])
    arguments = parser.parse_args()
    python = str(arguments.venv.absolute() / "bin/python")
    for name in arguments.projects:
        source, *commands = PROJECTS[name]
        baseline, apply = (f"PYTHON {each}".replace("PYTHON", python) for each in commands)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("project.py").write_text(source)
            start = time.perf_counter()
            review = review_command(apply, 16, baseline=baseline)
        print(f"\n===== {name}: {time.perf_counter() - start:.1f} s; {', '.join(review.files)}")
        print_review(review)


if __name__ == "__main__":
    main()
