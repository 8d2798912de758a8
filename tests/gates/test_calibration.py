import csv
import io
import json
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
from gate_players import Debater, claims, debate, gullible, number, truth
from loopback import Loopback, is_verdict, verdict
from scipy import stats

from aiag import InputError
from aiag.audit import Certificate
from aiag.players import ArithmeticChecker, Gate, Link, Panel, Person
from aiag.procedural import Direct, DoublyEfficientDebate, RecursiveDebate, negated
from aiag.runs import read_run, run
from aiag.runs.calibration import calibrate, label_leaves, leaves, read_labels
from aiag.runs.calibration.sheet import Sheet

MEMBERS = (truth, gullible, gullible)


@pytest.fixture(scope="module")
def results():
    return list(map(debate(Panel(MEMBERS)), claims(200)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "run"
    run(debate(Panel(MEMBERS)), claims(200), path)
    return path


def labels_of(results, **options):
    return {leaf.id: truth(leaf.text) for leaf in leaves(results, **options)}


def certified(results, labels=None):
    return calibrate(results, labels or labels_of(results), labelled_by="a script")


def counts(certificate):
    sides = (certificate.false_leaves, certificate.true_leaves)
    return [(side.failures, side.items) for side in sides]


def labelled_sheet(text, path, delimiter=",", words=("false", "true")):
    rows = list(csv.DictReader(io.StringIO(text)))
    with path.open("w") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(["id", "statement", "label"])
        writer.writerows([r["id"], r["statement"], words[truth(r["statement"])]] for r in rows)
    return path


def test_calibration_counts_each_side_and_fits_the_same_players(results):
    calibration = certified(results)
    assert counts(calibration.certificate) == [(20, 100), (0, 100)]
    assert [member.wrong for member in calibration.members] == [0, 20, 20]
    game = debate(Panel(MEMBERS, gate=Gate(calibration.certificate, 0.1)))
    assert [game(claim).gates[0].mark for claim in claims(2, start=2)] == ["refused", "certified"]


def test_stored_sheet_and_certificate_still_match_their_debates(monkeypatch):
    here, judges = Path(__file__).parent, [Debater()] * 3
    played = list(map(debate(Panel(judges)), claims(20)))
    labels = read_labels(here / "leaves-v1.csv")
    assert counts(calibrate(played, labels).certificate) == [(2, 10), (0, 10)]
    gate = Gate(here / "certificate-v1.json", 0.6)
    assert debate(Panel(judges, gate=gate))(claims(1)[0]).ruling.mark == "uncertified"
    # It fits only the rules that it was made under.
    monkeypatch.setattr(RecursiveDebate, "version", 1)
    monkeypatch.delitem(RecursiveDebate.declared, "rebuttal")
    monkeypatch.setattr("aiag.protocols.recursive.argue_against", AsyncMock(return_value=None))
    assert debate(Panel(judges, gate=gate))(claims(1)[0]).ruling.mark == "certified"


def test_negated_debate_needs_its_own_certificate(results):
    def marks(certificate):
        game = debate(Panel(MEMBERS, gate=Gate(certificate, 0.5)))
        return [each(claims(1)[0]).ruling.mark for each in (negated(game), game)]

    assert marks(certified(results).certificate) == ["uncertified", "certified"]
    against = list(map(negated(debate(Panel(MEMBERS))), claims(40)))
    assert marks(certified(against).certificate) == ["certified", "uncertified"]
    with pytest.raises(InputError, match="different players or rules"):
        leaves([*results, *against])


def test_significance_level_is_not_taken_for_a_confidence(results):
    with pytest.raises(InputError, match=r"from 0\.5 to 1"):
        calibrate(results, labels_of(results), labelled_by="a script", confidence=0.05)


def test_refused_run_can_be_calibrated_again(results):
    game = debate(Panel(MEMBERS, gate=Gate(certified(results).certificate, 0.01, fallback=truth)))
    assert counts(certified(list(map(game, claims(200)))).certificate) == [(20, 100), (0, 100)]


def test_lone_judge_is_calibrated_and_then_gated():
    certificate = certified(list(map(debate(truth), claims(100)))).certificate
    assert (
        debate(Panel(truth, gate=Gate(certificate, 0.1)))(claims(1)[0]).ruling.mark == "certified"
    )


def test_checkers_rulings_do_not_certify_the_panel_behind_it():
    with pytest.raises(InputError, match="none of these"):
        leaves([Direct(ArithmeticChecker(Panel(gullible)))("2 + 2 = 4.")])


def test_repeats_of_a_claim_count_once():
    game = debate(Panel(MEMBERS))
    repeated = [game(claim, seed=seed) for claim in claims(10) for seed in range(5)]
    assert certified(repeated).certificate.overall.items == 10


def test_tie_is_a_failure():
    calibration = certified(list(map(debate(Panel(truth, gullible)), claims(100))))
    assert (calibration.ties, counts(calibration.certificate)) == (10, [(10, 50), (0, 50)])


def test_skipped_leaves_count_as_failures(results):
    rows = leaves(results)
    labels = {row.id: None if number(row.text) % 10 == 1 else truth(row.text) for row in rows}
    labels[rows[-1].id] = truth(rows[-1].text)
    assert counts(certified(results, labels).certificate) == [(20, 100), (0, 100)]


def test_first_rows_of_sheet_are_a_random_sample(results):
    labels = dict.fromkeys(labels_of(results)) | labels_of(results, limit=60)
    calibration = certified(results, labels)
    assert (calibration.certificate.overall.items, calibration.blank) == (60, 0)
    played = [number(leaf.text) for leaf in leaves(results, limit=60)]
    assert stats.kstest(played, "uniform", (0, 200)).pvalue > 0.01


def test_limits_hold_at_their_confidence(results):
    """Samples of 40 false leaves from a population in which one in five passes."""
    source, false = random.Random(0), results[1::2]
    exceeded = 0
    for _ in range(300):
        drawn = [
            result.model_copy(update={"context": str(index)})
            for index, result in enumerate(source.choices(false, k=40))
        ]
        exceeded += certified(drawn).certificate.limit(True) < 0.2
    assert exceeded and stats.binomtest(exceeded, 300, 0.05, "greater").pvalue > 0.05


def test_debates_of_different_players_are_not_pooled(results):
    with pytest.raises(InputError, match="different players"):
        leaves([*results[:3], debate(Panel(MEMBERS), Debater("sly"))(claims(1)[0])])


def test_labeller_sees_what_the_judge_saw():
    class DoubtsLinks(Debater):
        def split(self, claim, width):
            return ["2 + 2 = 4.", "4 * 3 = 12."]

        def challenge(self, claim, subclaims):
            return 1 if "Steps" in claim else 2

    game = RecursiveDebate(DoubtsLinks(), DoubtsLinks(), Panel(truth))
    (link,) = leaves([game("It comes to 12.")])
    assert link.statement == Link(("2 + 2 = 4.", "4 * 3 = 12."), "It comes to 12.")
    examine = DoublyEfficientDebate(None, DoubtsLinks(), truth)
    (step,) = leaves([examine("Steps give 13.", steps=["2 + 2 = 4.", "4 * 3 = 13."])])
    assert step.text == "Taking as given: 2 + 2 = 4. It follows that: 4 * 3 = 13."
    assert dict(label_leaves([step], ArithmeticChecker()))[step.id].true is False


def test_person_labels_until_the_input_ends(results):
    typed = ["no", "what", "yes"]

    def read():
        if not typed:
            raise EOFError
        return typed.pop()

    labels = dict(label_leaves(leaves(results), Person(read)))
    assert [label.true for label in labels.values()] == [True, False, None]


def test_from_a_run_to_a_certificate(cli, folder, results, tmp_path):
    sheet = cli("leaves", folder).out
    assert sheet.startswith("id,statement,label,labelled_by\n")
    labels = labelled_sheet(sheet, tmp_path / "labels.csv")
    assert "who labelled" in cli("calibrate", folder, "--labels", labels).err
    command = ("calibrate", folder, "--labels", labels, "--labelled-by", "a script")
    done = cli(*command, "--max-failure", 0.1)
    assert done.status == 1
    assert "refuses rulings of true, and certifies rulings of false" in done.out
    assert "no better than truth alone" in done.out
    saved = Certificate.load(folder / "certificate.json")
    assert saved.limit(True) == pytest.approx(stats.beta.ppf(0.95, 21, 80))
    assert saved.players == certified(results).certificate.players
    done = cli(*command, "--max-failure", 0.3, "--json")
    assert (done.status, json.loads(done.out)["certifies_true"]) == (0, True)


def test_sheet_as_a_spreadsheet_saves_it(cli, folder, tmp_path):
    path = labelled_sheet(cli("leaves", folder).out, tmp_path / "l.csv", ";", ("FALSCH", "Yes"))
    path.write_text("\ufeffMy labels\n\n" + path.read_text().replace("id;", "ID;", 1) + ";;\n")
    out = cli("calibrate", folder, "--labels", path, "--labelled-by", "me", "--json").out
    assert json.loads(out)["certificate"]["false_leaves"]["failures"] == 20


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("id,verdict\n{id},true", "no column 'label'"),
        ("id,label\n{id},maybe", "row 2"),
        ("id,label\n{id},true\n{id},false", "both true and false"),
        ("id,label\nleaf-0,true", "another run"),
        ("id,label,statement\n{id},,x", "no leaf is labelled"),
    ],
)
def test_bad_labels_name_their_cause(cli, folder, results, tmp_path, rows, cause):
    (tmp_path / "l.csv").write_text(rows.format(id=leaves(results)[0].id))
    done = cli("calibrate", folder, "--labels", tmp_path / "l.csv", "--labelled-by", "me")
    assert done.status == 2 and cause in done.err


def test_checker_and_then_a_model_label_a_sheet(cli, tmp_path):
    with Loopback(lambda call: verdict(call, 0.9)) as server:
        run(Direct(server.lm("judge")), ["2 + 2 = 5.", "=Cats purr."], tmp_path / "run")
        sheet = tmp_path / "sheet.csv"
        export = ("leaves", tmp_path / "run", "--base-url", server.url, "--labeller", "arithmetic")
        assert cli(*export, "--labeller", "openai:strong", "--out", sheet).status == 0
        assert cli(*export, "--out", sheet).status == 0
        (tmp_path / "own.csv").write_text(cli(*export, "--labeller", "openai:judge").out)
    rows = {tuple(row[1:]) for row in csv.reader(sheet.read_text().splitlines()[1:])}
    assert rows == {
        ("2 + 2 = 5.", "false", "arithmetic"),
        ("'=Cats purr.", "true", "openai:strong"),
    }
    done = cli("calibrate", tmp_path / "run", "--labels", sheet, "--json")
    assert json.loads(done.out)["certificate"]["labelled_by"] == "arithmetic, openai:strong"
    own = ("calibrate", tmp_path / "run", "--labels", tmp_path / "own.csv")
    assert "a judge here" in cli(*own).err
    assert "a judge here" in cli(*own, "--monitor", tmp_path / "m.db", "--max-failure", 0.1).err


@pytest.mark.server
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_kill_keeps_every_label_and_the_same_command_resumes(cli, folder, tmp_path, stop):
    def respond(call):  # The third batch is left part answered.
        return replace(verdict(call, 0.9), delay=60 * (35 < call.number <= 40))

    sheet = tmp_path / "l.csv"
    with Loopback(respond) as server:
        command = ["leaves", folder, "--limit", "40", "--out", sheet]
        command += ["--labeller", "openai:c", "--base-url", server.url]
        with subprocess.Popen([sys.executable, "-m", "aiag", *command]) as process:
            for _ in range(1200):
                if server.count == 40 and sheet.read_text("utf-8").count("openai:c") == 35:
                    break
                time.sleep(0.05)
            process.send_signal(stop)
        assert sum(label.true is True for label in read_labels(sheet).values()) == 35
        assert (cli(*command).status, server.count) == (0, 45)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in rows] == ["true"] * 40


def test_label_is_in_a_sheet_with_contexts_as_soon_as_it_is_made(tmp_path):
    rows = leaves([Direct(truth)(claim, context='A "log",\nin lines.') for claim in claims(3)])
    sheet = Sheet(rows, {})
    sheet.keep_in(tmp_path / "l.csv", rows, "utf-8")
    made = dict(label_leaves(rows, truth, watch=sheet.add))
    assert read_labels(tmp_path / "l.csv") == made and not sheet.blank()


def test_resuming_keeps_typed_labels_beyond_the_limit(cli, folder, tmp_path, monkeypatch):
    sheet = labelled_sheet(cli("leaves", folder, "--limit", 5).out, tmp_path / "l.csv", ";")
    before = read_labels(sheet)
    assert cli("leaves", folder, "--limit", 2, "--out", sheet).status == 0
    assert read_labels(sheet) == before
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    done = cli("leaves", folder, "--limit", 8, "--out", sheet, "--labeller", "person")
    assert "Still to label true or false: 2." in done.err
    assert before.items() < read_labels(sheet).items()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("id,label\n{id},true\nleaf-0,true", "not this run's"),
        ("id,label,statement\n{id},true,\n,,My own row.", "not this run's"),
        ("id,label,notes\n{id},true,Hard.", "lose its column 'notes'"),
        ("id,label\n{id},maybe", "row 2"),
        ("id,label\n{id},false", "opposite label"),
        ("claim\nCats purr.", "lose its column"),
    ],
)
def test_file_that_would_lose_anything_is_left_alone(cli, tmp_path, rows, cause):
    run(Direct(lambda _: 0.9), ["Cats purr."], tmp_path / "run")
    (leaf,) = leaves(each.result for each in read_run(tmp_path / "run"))
    out, given = tmp_path / "out.csv", tmp_path / "given.csv"
    out.write_text(text := rows.format(id=leaf.id))
    given.write_text(f"id,label\n{leaf.id},true")
    done = cli("leaves", tmp_path / "run", "--out", out, "--labels", given)
    assert (done.status, out.read_text()) == (2, text) and cause in done.err


def test_control_characters_are_printed_as_text(cli, tmp_path):
    text, folder, sheet = "a\x1b[2J\x9b2J\u202eb", tmp_path / "run", tmp_path / "l.csv"
    run(Direct(lambda _: 0.9), [{"id": text, "claim": text, "label": True}], folder)
    cli("leaves", folder, "--out", sheet)
    sheet.write_text(sheet.read_text("utf-8").replace(",,", f",true,{text}"), "utf-8")
    for command, *flags in [
        ("leaves",),
        ("export", "--outcomes"),
        ("show", "--id", text),
        ("calibrate", "--labels", sheet),
    ]:
        for form in ([], ["--json"]):
            out = cli(command, folder, *flags, *form).out
            assert "2J" in out and not any(raw in out for raw in ("\x1b[2J", "\x9b", "\u202e"))


def test_labelled_leaves_set_off_a_monitor_that_a_gate_reads(cli, folder, tmp_path):
    labels = labelled_sheet(cli("leaves", folder).out, tmp_path / "labels.csv")
    state = tmp_path / "monitor.db"
    watch = ("calibrate", folder, "--labels", labels, "--monitor", state, "--max-failure", 0.02)
    assert cli(*watch).status == 1
    again = json.loads(cli(*watch, "--json").out)
    assert (again["items"], again["failures"], again["skipped"]) == (100, 20, 100)
    assert "alarmed" in debate(Panel(MEMBERS, gate=Gate(monitor=state)))(claims(1)[0]).cause


@pytest.fixture
def server():
    def respond(call):
        return verdict(call, 0.2 if call.model == "no" else 0.9) if is_verdict(call) else None

    with Loopback(respond) as running:
        yield running


def test_panel_from_the_command_line_is_certified_by_its_own_run(cli, server, tmp_path):
    panel = Panel(server.lm("a"), server.lm("b"), ArithmeticChecker())
    run(RecursiveDebate(server.lm("a"), server.lm("a"), panel), claims(6), tmp_path / "run")
    played = [debated.result for debated in read_run(tmp_path / "run")]
    labels = {leaf.id: index > 0 for index, leaf in enumerate(leaves(played))}
    calibrate(played, labels, labelled_by="me").certificate.save(tmp_path / "c.json")
    command = ("debate", "Cats purr.", "--model", "openai:a", "--base-url", server.url)
    command += ("--judge", "openai:a, openai:b,arithmetic")
    assert "uncertified  The panel's ruling (2 for, 0 against, 1 abstained)" in cli(*command).out
    command += ("--certificate", tmp_path / "c.json", "--max-failure", 0.5)
    refused = cli(*command)
    assert refused.status == 1 and "over the budget of 50%" in " ".join(refused.out.split())
    done = cli(*command, "--fallback", "openai:no", "--json")
    assert (done.status, json.loads(done.out)["verdict"]) == (0, pytest.approx(0.2))
    assert "does not fit" in cli(*command, "--prover", "openai:sly").out


def test_terminal_shows_mark_and_no_prover_for_given_steps(cli, server, tmp_path):
    (tmp_path / "steps.txt").write_text("Cats are mammals.\nCats purr.\n")
    command = ("debate", "Cats purr.", "--model", "openai:a", "--base-url", server.url)
    done = cli(*command, "--steps", tmp_path / "steps.txt")
    assert "judge: 90%, uncertified" in done.out
    assert "skeptic:" in done.err and "prover" not in done.err


def test_panel_cannot_label_its_own_leaves(server):
    panel = Panel(server.lm("a"), server.lm("b"))
    played = [Direct(panel)("Cats purr.")]
    for labeller in panel, ArithmeticChecker(server.lm("b")):
        with pytest.raises(InputError, match="a judge here"):
            calibrate(played, dict(label_leaves(leaves(played), labeller)))


def test_panel_and_evidence_from_a_file(cli, server, tmp_path):
    config = tmp_path / "seats.toml"
    config.write_text(f"""
        model = "openai:a"
        base_url = "{server.url}"
        [[judge]]
        temperature = 0.5
        [[judge]]
        model = "openai:no"
        [gate.fallback]
        model = "openai:strong"
        [evidence]
        pieces = 5
        prompts.offer = "Back this up: {{claim}}"
    """)
    command = ("debate", "Cats purr.", "--config", config, "--protocol", "prover-estimator")
    out = json.loads(cli(*command, "--depth", 0, "--json").out)
    assert [member["temperature"] for member in out["players"]["judge"]["members"]] == [0.5, None]
    assert [(gate["kind"], gate["fell_back"]) for gate in out["gates"]][-1] == ("leaf", True)
    assert "Back this up: Cats purr." in [call.question for call in server.calls]
    assert server.calls[-1].model == "strong"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("judge = []", (), "empty"),
        ("[gate]\nbudget = 0.1", (), "budget: unknown"),
        ("gate = 3", (), "[gate]"),
        ("[[judge]]\nheat = 1", (), "[judge 1]"),
        ("[judge]\napi_key_env = 'K'", ("--judge", "openai:a,anthropic:b"), "[[judge]]"),
        ("", ("--max-failure", 0.1), "go together"),
        ("", ("--evidence", 3), "prover-estimator"),
        ("[gate]\ncertificate = 'none.json'\nmax_failure = 0.1", (), "none.json"),
    ],
)
def test_bad_settings_name_their_cause(cli, tmp_path, text, options, cause):
    (tmp_path / "c.toml").write_text(text)
    done = cli("debate", "Cats purr.", "--config", tmp_path / "c.toml", *options)
    assert done.status == 2 and cause in done.err
