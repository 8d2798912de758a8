"""`aiag review`, and the options that describe a target database."""

import logging
import pkgutil
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiag.cli.limits import LimitFlags
from aiag.cli.options import Json, Seed, option
from aiag.cli.parsing import with_groups
from aiag.errors import InputError, require_extra
from aiag.registry import service_of

if TYPE_CHECKING:
    from aiag.models import LM
    from aiag.review import Review, ReviewPanel, Target
    from aiag.review.sql.script import Script
    from aiag.review.transcript import Checker

commands = typer.Typer()

POLICY = "aiag-review.toml"


_TOOL = "Your own migration tool"
_DATABASE, _FILES, _MODELS, _CI = "The target database", "The files", "The models", "In CI"

Schema = Annotated[
    Path | None,
    option(_DATABASE, "PATH", "A pg_dump --schema-only file, or a folder of earlier migrations."),
]
PgVersion = Annotated[str | None, option(_DATABASE, "N", "Its major version, 10 to 18.")]
Small = Annotated[list[str] | None, option(_DATABASE, "A,B", "Tables that are small.")]
Rows = Annotated[
    list[str] | None,
    option(_DATABASE, "COUNTS", "Row counts: TABLE=N, or a CSV or JSON file."),
]
SmallBelow = Annotated[int, option(_DATABASE, "N", "A table with fewer rows is small.")]
PgBin = Annotated[Path | None, option(_DATABASE, "DIR", "Use these PostgreSQL programs.")]
Timeout = Annotated[float, option(_DATABASE, "SECONDS", "Stop a statement after this long.")]
DiskMb = Annotated[int, option(_DATABASE, "MB", "Stop the server past this much disk.")]
Question = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Review any text, with this question.")
]
Rounds = Annotated[int, option(_MODELS, "N", "Rounds of argument between the reviewers.")]
BaseUrl = Annotated[
    str | None,
    option(
        _MODELS,
        "URL",
        "The server of --model, or of the first hosted seat. Other services keep theirs.",
    ),
]
Config = Annotated[Path | None, option(_MODELS, "FILE", "A TOML file of settings by seat.")]


def apply_policy(context: typer.Context, given: Path | None) -> Path | None:
    """An option on the command line replaces the key of the same name."""
    from aiag.cli.policy import read_policy

    if path := given or _nearest_policy():
        context.default_map = read_policy(path)
        print(f"Policy: {path}", file=sys.stderr)
    return path


def _nearest_policy() -> Path | None:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / POLICY).is_file():
            return Path(POLICY) if folder == Path.cwd() else folder / POLICY
        if (folder / ".git").exists():
            break
    return None


@commands.command()
@with_groups
def review(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Migrations, a folder of them, or - for a pipe."),
    ] = None,
    apply: Annotated[
        str | None,
        option(_TOOL, "COMMAND", "Run this in a sandbox, and review what it sends."),
    ] = None,
    baseline: Annotated[
        str | None, option(_TOOL, "COMMAND", "Builds the deployed schema, in place of --since.")
    ] = None,
    schema: Schema = None,
    pg_version: PgVersion = None,
    small: Small = None,
    rows: Rows = None,
    small_below: SmallBelow = 10_000,
    runner: Annotated[
        str | None,
        option(_FILES, "NAME", "The tool that runs them, such as dbmate, if it is not detected."),
    ] = None,
    transaction: Annotated[
        bool | None,
        option(
            _FILES,
            None,
            "Run each file as one transaction, or not. By default, as its runner does.",
        ),
    ] = None,
    prelude: Annotated[Path | None, option(_FILES, "FILE", "SQL to run before the schema.")] = None,
    placeholder: Annotated[
        list[str] | None, option(_FILES, "NAME=VALUE", "Fill in ${NAME} or {{ .NAME }}.")
    ] = None,
    pg_bin: PgBin = None,
    timeout: Timeout = 30,
    disk_mb: DiskMb = 1024,
    no_model: Annotated[
        bool,
        typer.Option(
            "--no-model", help="Only run the migration, and ask no model.", rich_help_panel=_MODELS
        ),
    ] = False,
    model: Annotated[str | None, option(_MODELS, "M", "The model in every seat.")] = None,
    reviewer: Annotated[
        list[str] | None, option(_MODELS, "M", "A reviewer's model. Give it twice for two.")
    ] = None,
    judge: Annotated[str | None, option(_MODELS, "M", "The judge's model.")] = None,
    base_url: BaseUrl = None,
    config: Config = None,
    rounds: Rounds = 2,
    since: Annotated[
        str | None, option(_CI, "REF", "The deployed git revision. Review what is new since.")
    ] = None,
    policy: Annotated[
        Path | None,
        option(
            _CI,
            "FILE",
            f"A file of defaults for these options. By default, the nearest {POLICY}.",
            is_eager=True,
            callback=apply_policy,
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None, option(_CI, "A,B", "Kinds of warning that fail too, such as rename.")
    ] = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict", help="Fail on a model's unchecked objection.", rich_help_panel=_CI
        ),
    ] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Also print GitHub annotations.", rich_help_panel=_CI)
    ] = False,
    markdown: Annotated[
        Path | None, option(_CI, "FILE", "Write a report for a pull request.")
    ] = None,
    question: Question = None,
    checker: Annotated[
        str | None,
        typer.Option(metavar="MODULE:NAME", help="With --question: a function to check premises."),
    ] = None,
    out: Annotated[
        Path | None, option(_MODELS, "DIR", "Stores their calls. Name it again to resume.")
    ] = None,
    *,
    limits: LimitFlags,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Review a PostgreSQL migration. Exits 0 if safe, 1 if unsafe, 3 if undecided."""
    from aiag.review import review_command, review_migration

    files = files or []
    if markdown:
        counts = [Path(each) for each in rows or () if "=" not in each]
        _check_report(markdown, [*files, schema, prelude, policy, config, *counts])
    show_progress()
    if _typed(context, "model", "reviewer", "judge", "config", "question"):
        no_model = _typed(context, "no_model")
    panel = None if no_model else _panel(context, out=out, **limits.options())
    waivers = (context.default_map or {}).get("waive", ())
    gates: dict[str, Any] = {"strict": strict, "fail_on": _names(fail_on), "waive": waivers}
    if checker and question is None:
        raise InputError("--checker goes with --question. A migration's is the rehearsal.")
    if baseline is not None and apply is None:
        raise InputError("--baseline goes with --apply.")
    if question is not None:
        from aiag.review import review_text

        if (
            panel is None
            or len(files) != 1
            or _typed(context, "schema", "since", "pg_version", "apply")
        ):
            raise InputError("--question takes one file and models, and no database.")
        plugged_in = _checker(checker) if checker else None
        text = read_input(files[0])
        result = review_text(text, question, panel, checker=plugged_in, name=str(files[0]))
    elif apply is not None:
        if files or _typed(context, "runner", "transaction", "placeholder"):
            raise InputError(
                "With --apply, the command finds and runs the files: give no FILE, --runner, "
                "--transaction or --placeholder."
            )
        state: dict[str, Any] = {"baseline": baseline, "schema": schema, "prelude": prelude}
        result = review_command(apply, target(context), panel, since=since, **state, **gates)
    else:
        if not (schema or since or any(path.is_dir() for path in files)):
            raise InputError("Give --schema: a pg_dump --schema-only file, or earlier migrations.")
        database = target(context)
        how: dict[str, Any] = {"runner": runner, "placeholders": _placeholders(placeholder or [])}
        how["transaction"] = transaction
        if not (files or since or sys.stdin.isatty()):
            files = [Path("-")]
        given = [_piped(database, how) if path == Path("-") else path for path in files]
        result = review_migration(
            given, schema, database, panel, since=since, prelude=prelude, **how, **gates
        )
    _report(result, as_json, github, markdown)
    raise typer.Exit(result.exit_status)


def _piped(database: "Target", how: dict[str, Any]) -> "Script":
    from aiag.review.sql.script import Script

    script = Script.parse(read_input(Path("-")), "stdin", pg_version=database.pg_version, **how)
    if not script.text.strip():  # Else a tool that failed upstream would pass as safe.
        raise InputError("Nothing came from the pipe. Name a migration, or pipe one in.")
    return script


def target(context: typer.Context) -> "Target":
    """Build the target from the options under "The target database"."""
    from aiag.review import Target
    from aiag.review.rehearsal.target import parse_count, read_rows

    given = context.params
    if not (version := re.fullmatch(r"(\d{1,3})(\.\d+)*", given["pg_version"] or "")):
        raise InputError("Give --pg-version, the database's major version, such as 16.")
    rows: dict[str, int] = {}
    for counts in given["rows"] or ():
        if "=" not in counts:
            rows |= read_rows(counts)
            continue
        for pair in re.split(r",(?=[^,=]*=)", counts):
            table, _, count = pair.rpartition("=")
            rows[table.strip()] = parse_count(count, "--rows")
    limits = {name: given[name] for name in ("small_below", "pg_bin", "timeout", "disk_mb")}
    return Target(int(version[1]), small=_names(given["small"]), rows=rows, **limits)


def _typed(context: typer.Context, *names: str) -> bool:
    """Whether any of these options is on the command line, and not only in the policy."""
    sources = map(context.get_parameter_source, names)
    return any(source and source.name == "COMMANDLINE" for source in sources)


def _names(lists: list[str] | None) -> list[str]:
    return [name.strip() for names in lists or () for name in names.split(",") if name.strip()]


def _placeholders(pairs: list[str]) -> dict[str, str]:
    if odd := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--placeholder takes NAME=VALUE, not '{odd[0]}'.")
    return dict(pair.split("=", 1) for pair in pairs)


def _check_report(report: Path, inputs: list[Path | None]) -> None:
    from aiag.tables import check_outputs

    folders = [path for path in inputs if path and path.is_dir()]
    migrations = [file for folder in folders for file in folder.rglob("*.[sS][qQ][lL]")]
    check_outputs([report], [*inputs, *migrations])


def read_input(path: Path) -> str:
    from aiag.review.sql.script import read_stream, read_text

    return read_stream(sys.stdin.buffer, "stdin") if path == Path("-") else read_text(path)


def show_progress() -> None:
    log = logging.getLogger("aiag.review")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]


def models(config: Path | None, seats: dict[str, str | None], **shared: Any) -> dict[str, "LM"]:
    """The model in each seat: that named here, or else that of its table in the file."""
    from aiag.players import ModelPlayer
    from aiag.procedural.lineup import Lineup

    lineup = Lineup(config, seats, checker=False, roles=tuple(seats), **shared)
    if odd := [seat for seat in seats if not isinstance(lineup.player(seat), ModelPlayer)]:
        raise InputError(f"In a review, the seat '{odd[0]}' takes one language model.")
    seated = {seat: lineup.model(seat).lm for seat in seats}
    if not all(service_of(lm.name) for lm in seated.values()):
        require_extra("local", "A local model (--no-model needs none)", "torch", "transformers")
    return seated


def _panel(context: typer.Context, **storing: Any) -> "ReviewPanel":
    from aiag.review import ReviewPanel

    given = context.params
    if len(reviewers := list(given["reviewer"] or [None])) > 2:
        raise InputError("There are two reviewers: give --reviewer once or twice.")
    seats = {"first": reviewers[0], "second": reviewers[-1], "judge": given["judge"]}
    config = Path(given["config"]) if given["config"] else None
    seated = models(config, seats, model=given["model"], base_url=given["base_url"])
    return ReviewPanel(*seated.values(), rounds=given["rounds"], seed=given["seed"], **storing)


def _checker(name: str) -> "Checker":
    sys.path.append(str(Path.cwd()))
    try:
        checker: Checker = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the checker '{name}': {error}") from None
    if not callable(checker):
        raise InputError(f"'{name}' is no function. Name one as MODULE:NAME.")
    return checker


def _report(result: "Review", as_json: bool, github: bool, markdown: Path | None) -> None:
    from aiag.report import review_github
    from aiag.report.github import print_report
    from aiag.report.review import print_review

    annotations = review_github.annotations(result) if github else None
    print_report(result, as_json, lambda: print_review(result), annotations)
    if markdown:
        markdown.write_text(review_github.markdown(result), "utf-8")
