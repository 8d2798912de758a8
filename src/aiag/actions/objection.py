"""A skeptic's objection: it reads the whole argument once, and says what is wrong with a step."""

from typing import Any, Literal

from aiag.actions.beliefs import belief
from aiag.actions.speech import read_draft, type_speech
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.model import OPTIONAL_TEXT, Model, line, number
from aiag.core.moves import read_one_of
from aiag.core.prompts import NamedPrompt, paragraphs, source_paragraph
from aiag.core.terminal import Terminal
from aiag.subjects.claim import with_quote
from aiag.subjects.prompts import QUOTE_NOTE
from aiag.subjects.statements import Hearing, outlined

INSTRUCTION = NamedPrompt(
    "objection",
    "Read the argument, and find its weakest line. In JSON, give that line's number as "
    '"line", and say in one sentence why it is false or does not follow. Your "move" is to '
    "object, or to concede if even that line is sound.",
)


Objection = tuple[int, str] | None


class Object(Action[Objection]):
    """The index of the subclaim to dispute and a speech against it, or None to concede."""

    schema = Objection
    view = ("claim", "subclaims", "words")
    is_written = True

    def read(self, ask: Ask, move: Any) -> Objection:
        objection = super().read(ask, move)
        if objection:
            read_one_of(range(len(ask.view["subclaims"])), objection[0])
        return objection

    async def ask_model(self, ask: Ask, model: Model) -> Objection:
        claim, words = str(ask.view["claim"]), ask.view["words"]
        steps = outlined([*map(str, ask.view["subclaims"])], claim)
        lines = [f"{n}. {step}" for n, step in enumerate(steps, 1)]
        argument = "\n".join(lines).replace("the line above", "the claim")
        reply = await model.generate_json(
            paragraphs(
                model.prompts[INSTRUCTION],
                source_paragraph(ask.context),
                f"Claim: {claim}\n{argument}",
                ask.context and QUOTE_NOTE,
                model.retry_note,
            ),
            line=number(1, len(steps)),
            objection=line(3, 8 * words),
            **({"quote": (line(0, 5 * words), OPTIONAL_TEXT)} if ask.context else {}),
            move=(Literal["object", "concede"], OPTIONAL_TEXT),
        )
        if reply.move == "concede" and not self.terms.get("assigned"):
            return None
        return reply.line - 1, with_quote(reply.objection, getattr(reply, "quote", ""))

    def ask_person(self, ask: Ask, terminal: Terminal) -> Objection:
        terminal.show(f"Claim: {ask.view['claim']}")
        options = [*ask.view["subclaims"], "None: I concede."]
        if (picked := terminal.ask_index(options, "Which do you dispute?")) == len(options) - 1:
            return None
        return picked, type_speech(ask, terminal, "is it wrong")

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        if (objection := self.read(ask, move)) is None:
            return 0.0
        step, speech = ask.view["subclaims"][objection[0]], read_draft(ask, False, objection[1])
        return 1 - await belief(ask, judge, Hearing.of(step, (speech,)))


OBJECT = Object("object", noun="objection")
