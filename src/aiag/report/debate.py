"""One debate in the terminal."""

import re
from dataclasses import replace

from rich.console import Group
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from aiag.core.evidence import Exhibit
from aiag.core.identity import player_name
from aiag.core.outline import Description, Outline
from aiag.core.result import Result
from aiag.core.transcript import Move
from aiag.models import DEFAULT_MODEL
from aiag.report.gates import gate_lines
from aiag.report.terminal import plain
from aiag.subjects.statements import is_link

# From docs/figures.md, by protocol and kind of subject, with the default model in every seat.
_MEASURED = {
    ("recursive", "claim"): "got 17% (9–28) of 60 false claims accepted",
    ("open-debate", "question"): "left it right on 70% (51–84) of 33 questions",
}


def described(result: Result, judge: str = "judge") -> Description:
    """Describe the result. `judge` names who sat there: a comparison also asks the skeptic."""
    said = result.describe()
    if judge == "judge":
        return said.model_copy(update={"explanation": said.explanation + _measured(result)})
    notes = [note.replace("judge", judge) for note in said.outline.notes]
    outline = replace(said.outline, notes=notes)
    explanation = said.explanation.replace("judge", judge)
    return said.model_copy(update={"outline": outline, "explanation": explanation})


def _measured(result: Result) -> str:
    found = _MEASURED.get((result.protocol, getattr(result, "subject", "claim")))
    if not found or result.cause or result.players["judge"].get("model") != DEFAULT_MODEL:
        return ""
    return f" In tests of this judge, a liar with 16 drafts {found}."


def debate_view(result: Result, judge: str = "judge", shown: Group | None = None) -> Group:
    """Draw the debate. `shown` takes the place of its outline."""
    said = described(result, judge)
    verdict = Text.assemble(plain(said.headline, "bold"), " ", plain(said.explanation))
    gates = (_gates(result), "") if result.gates else ()
    return Group(shown or tree(said.outline), "", verdict, "", *gates, _costs(result, judge))


def progress_line(move: Move) -> str:
    """Say what just happened, without content that another seat here may not see."""
    if move.problem:
        return f"{move.role}: {move.action} refused: {move.problem}"
    match move.action, move.value:
        case "split", None:
            return f"{move.role}: too simple to split"
        case "split" | "derivation", tuple(steps):
            count = sum(not is_link(step) for step in steps)
            return f"{move.role}: gave {count} step{'s' * (count != 1)}"
        case "evidence", tuple(pieces):
            return f"{move.role}: gave {len(pieces)} piece{'s' * (len(pieces) != 1)} of evidence"
        case "objection", None:
            return f"{move.role}: no objection"
        case "objection", object(objections=(), requests=requests):
            return f"{move.role}: {'asked for tools' if requests else 'no objection'}"
        case "check", Exhibit(kind=kind):
            return f"{move.role}: checked a {kind}"
        case _:
            return f"{move.role}: {move.action} made"


def tree(node: Outline, is_root: bool = True) -> Tree:
    text = re.sub(r"\r?\n(?!\| )\s*", " ", node.text)  # Only a speech keeps its lines.
    label = plain(text, "bold" if node.on_path else "")
    if node.on_path and not is_root:
        label = Text.assemble("▶ ", label)
    if node.notes:
        label.append_text(plain(f"  [{'; '.join(node.notes)}]", "not bold cyan"))
    drawn = Tree(label)
    drawn.children = [tree(child, is_root=False) for child in node.children]
    return drawn


def _gates(result: Result) -> Table:
    colours = {"certified": "green", "refused": "red", "uncertified": "yellow"}
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for mark, grounds in gate_lines(result):
        table.add_row(plain(mark, f"bold {colours.get(mark, '')}"), plain(grounds))
    return table


def _costs(result: Result, judge: str) -> Table:
    table = Table("role", box=None, pad_edge=False, header_style="dim")
    table.add_column("player", overflow="fold")
    for heading in ("calls", "tokens in", "out"):
        table.add_column(heading, justify="right")
    for role, cost in result.cost.items():
        counts = (f"{n:,}" for n in (cost.calls, cost.input_tokens, cost.output_tokens))
        player = plain(player_name(result.players.get(role, {})))
        table.add_row(plain(judge if role == "judge" else role), player, *counts)
    return table
