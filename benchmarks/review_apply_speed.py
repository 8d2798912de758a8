"""The time of `aiag review --apply` on a Django history of 50 migrations, and one new one.

python -m benchmarks.review_apply_speed [--pg-version N] [--repeats N]

The baseline starts a server, runs the same command against it, and stops it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from aiag.review import Target
from aiag.review.rehearsal.binaries import find_binaries
from aiag.review.rehearsal.server import SUPERUSER, Server
from benchmarks.timing import seconds

COMMAND = f"{sys.executable} -m django migrate --settings settings"
SETTINGS = """import os
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}}
"""
MIGRATION = """from django.db import migrations as m, models as f
class Migration(m.Migration):
    dependencies = {}
    operations = [{}]
"""
NEW = {
    "a schema change": "m.AddIndex('T1', f.Index(fields=['name'], name='by_name'))",
    "a data migration": "m.RunPython(lambda a, _: a.get_model('shop.T1').objects.update(name=''))",
}


def write_migration(folder, number, operation):
    before = [("shop", f"{number - 1:04}_step")] if number > 1 else []
    path = folder / f"shop/migrations/{number:04}_step.py"
    path.write_text(MIGRATION.format(before, operation))


def write_history(folder):
    """Tables with a foreign key each, and a later column for each."""
    (folder / "shop/migrations").mkdir(parents=True)
    (folder / "shop/migrations/__init__.py").touch()
    (folder / "settings.py").write_text(SETTINGS)
    for n in range(1, 26):
        parent = f"f.ForeignKey('T{max(n - 1, 1)}', f.CASCADE, null=True)"
        fields = (
            f"('id', f.BigAutoField(primary_key=True)), ('name', f.TextField()), ('p', {parent})"
        )
        write_migration(folder, 2 * n - 1, f"m.CreateModel('T{n}', [{fields}])")
        write_migration(folder, 2 * n, f"m.AddField('T{n}', 'note', f.TextField(null=True))")
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm old"
    subprocess.run(git, shell=True, check=True, cwd=folder)


def migrate(folder, binaries):
    with Server(binaries, Target(binaries.major)) as server:
        server.admin.execute("ALTER DATABASE postgres SET auto_explain.log_min_duration = -1")
        variables = {"PGHOST": str(server.folder), "PGUSER": SUPERUSER, "PATH": os.defpath}
        variables["PYTHONDONTWRITEBYTECODE"] = "1"  # As in the sandbox.
        subprocess.run(COMMAND.split(), cwd=folder, env=variables, check=True, capture_output=True)


def review(folder, binaries):
    options = ["--apply", COMMAND, "--since=HEAD", f"--pg-version={binaries.major}", "--no-model"]
    command = [sys.executable, "-m", "aiag", "review", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "0051_step.py: error" in done.stdout, done.stdout + done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pg-version", type=int, default=14)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    binaries = find_binaries(arguments.pg_version, None, ())
    with tempfile.TemporaryDirectory() as name:
        write_history(folder := Path(name))
        for kind, operation in NEW.items():
            write_migration(folder, 51, operation)
            runs = [
                (seconds(review, folder, binaries), seconds(migrate, folder, binaries))
                for _ in range(arguments.repeats)
            ]
            ours, baseline = map(statistics.median, zip(*runs, strict=True))
            ratios = sorted(one / other for one, other in runs)
            print(
                f"{kind}: median {ours:.2f} s against {baseline:.2f} s, {ours / baseline:.2f} "
                f"times ({ratios[0]:.2f} to {ratios[-1]:.2f}, n={len(runs)})"
            )


if __name__ == "__main__":
    main()
