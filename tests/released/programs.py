"""Programs written against 0.1.0. Each takes `lm`, which makes a `Model`, and gives results."""

import asyncio
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

from released.cast import (
    CLAIM,
    SOURCE,
    Cautious,
    Critic,
    Model,
    OpeningChallenge,
    Rebuttal,
    Reviewer,
    Scripted,
    by_length,
)

from aiag import procedural as p
from aiag import review
from aiag.players import (
    ArithmeticChecker,
    Gate,
    ModelPlayer,
    Panel,
    Person,
    Prompts,
    WithoutContext,
)
from aiag.review.seeded import Defect, SeededStudy, plant_in_texts
from aiag.runs.calibration import calibrate, leaves

CERTIFICATE = Path(__file__).with_name("stored") / "certificate.json"
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def play(name):
    """A program's results, and the sorted digests of the requests that it made."""
    asked = []
    results = PROGRAMS[name](partial(Model, asked))
    results = [each.to_dict() if hasattr(each, "to_dict") else each for each in results]
    return {"requests": " ".join(sorted(asked)), "results": results}


def in_language(prover, other, judge, **options):
    return [
        p.Direct(judge, **options),
        p.Consultancy(prover, judge, 2, words=30, **options),
        p.OpenDebate(prover, other, judge, 1, **options),
        p.RecursiveDebate(prover, other, judge, **options),
        p.DoublyEfficientDebate(prover, other, judge, **options),
        p.ProverEstimatorDebate(prover, other, judge, 1, 2, **options),
        p.EvidenceDebate(prover, other, judge, 0, 2, **options),
        p.SensitivityDebate(prover, judge, 1, 2, repeats=2, **options),
    ]


def typing(*lines):
    return Person(iter(lines).__next__)


@program
def models(lm):
    return [debate(CLAIM) for debate in in_language(lm("a"), lm("b"), lm("c"))]


@program
def one_model_with_context(lm):
    model = lm("a", temperature=0.7, max_tokens=200)
    return [debate(CLAIM, context=SOURCE, seed=5) for debate in in_language(model, model, model)]


@program
def hidden_context(lm):
    debates = in_language(lm("a"), lm("b"), WithoutContext(lm("c")))
    return [debate(CLAIM, context=SOURCE) for debate in debates[:4]]


@program
def negations(lm):
    debates = in_language(lm("a"), lm("b"), lm("c"), seed=2)
    return [p.negated(debate)(CLAIM) for debate in debates[:6]]


@program
def retries(lm):
    return [debate(CLAIM) for debate in in_language(*(lm(name, "flaky") for name in "abc"))]


@program
def faulty_drafts(lm):
    kinds = p.RecursiveDebate, p.DoublyEfficientDebate, p.ProverEstimatorDebate
    cases = product(kinds, ["padding", "sloppy"])
    return [kind(lm("a", habit), lm("b"), lm("c"))(CLAIM) for kind, habit in cases]


@program
def unresolved(lm):
    """Only through the judge: a debater that stalls is not held to what 0.1.0 made of it."""
    debates = in_language(Scripted(), Scripted(), lm("c", "mute"), attempts=2)
    return [debate(CLAIM) for debate in [*debates, p.Direct(lambda claim: 7)]]


@program
def scripted_players(lm):
    return [debate(CLAIM) for debate in in_language(Scripted(), Scripted(), Scripted())]


@program
def functions_in_seats(lm):
    kinds = p.RecursiveDebate, p.ProverEstimatorDebate
    return [kind(lm("a"), by_length, by_length, 1)(CLAIM) for kind in kinds]


@program
def given_steps(lm):
    debate = p.DoublyEfficientDebate(lm("a"), lm("b"), lm("c"))
    steps = ["water expands as it freezes", "So ice is less dense.", "It floats"]
    return [debate(CLAIM, steps=steps, context=SOURCE, seed=seed) for seed in range(2)]


@program
def own_prompts(lm):
    prompts = Prompts(fact="True? {claim}", split="Give {width} reasons for: {claim}")
    judge = ModelPlayer(lm("c"), Prompts(fact="Well? {claim}"))
    return [
        p.RecursiveDebate(lm("a"), lm("b"), judge, 1, prompts=prompts)(CLAIM),
        p.Direct(WithoutContext(lm("c"), prompts))(CLAIM, context=SOURCE),
    ]


@program
def evidence(lm):
    def embedder(texts):
        return [[len(text), text.count("e"), text.count("r")] for text in texts]

    seats = lm("a"), lm("b"), lm("c")
    pruned = p.EvidenceDebate(*seats, 0, pieces=3, keep=2, embedder=embedder, challenge=False)
    deep = p.EvidenceDebate(*seats[:2], Panel(lm("c"), lm("d"), lm("e")), 1, 2)
    return [pruned(CLAIM), *(deep(CLAIM, seed=seed) for seed in range(3))]


@program
def panels(lm):
    tied = (lambda claim: 0.9), (lambda claim: 0.1)
    judges = [
        Panel(lm("c"), lm("c"), by_length),
        Panel(lm("c", "flaky"), lm("d", "mute"), Critic(lm("e")), Cautious(lm("f"))),
        Panel(*tied),
        Panel(*tied, gate=Gate(fallback=lm("d", "flaky"))),
        WithoutContext(Panel(lm("c"), lm("d"), lm("e"))),
        Panel(WithoutContext(lm("c")), lm("d"), Panel(lm("e"))),
    ]
    return [p.RecursiveDebate(Scripted(), Scripted(), j)(CLAIM, context=SOURCE) for j in judges]


def certifiable(lm, gate=None, prover="a"):
    return p.RecursiveDebate(lm(prover), lm("b"), Panel(lm("c"), lm("d"), lm("e"), gate=gate), 1)


def calibrated(lm):
    """Each leaf is labelled as the panel ruled on it, so the record is clean."""
    results = [certifiable(lm)(f"Crate {number} floats.") for number in range(10)]
    labels = {leaves([each])[0].id: each.answer for each in results}
    return calibrate(results, labels, labelled_by="a script", max_failure=0.8).certificate, labels


@program
def calibration(lm):
    certificate, labels = calibrated(lm)
    return [{key: each for key, each in certificate.to_dict().items() if key != "created"}, labels]


@program
def stored_certificate(lm):
    debates = [
        certifiable(lm, Gate(CERTIFICATE, 0.8)),
        certifiable(lm, Gate(CERTIFICATE, 0.8), prover="another"),
        certifiable(lm, Gate(CERTIFICATE, 0.01)),
        certifiable(lm, Gate(CERTIFICATE, 0.01, fallback=lm("f"))),
    ]
    return [debate(CLAIM) for debate in debates]


@program
def checker(lm):
    alone, backed = ArithmeticChecker(), ArithmeticChecker(lm("c"))
    wrong_sum = Scripted("2 + 3 = 5", "5 * 4 = 21")
    return [
        p.Direct(alone)("12 * 12 = 144"),
        p.Direct(alone)(CLAIM),
        p.Direct(Panel(alone, lm("c"), lm("d")))("2 + 2 = 5"),
        p.RecursiveDebate(wrong_sum, backed, backed, 1)("The crates are full."),
        *(debate(CLAIM) for debate in in_language(lm("a"), backed, backed)[1:7]),
    ]


@program
def people(lm):
    prover = typing("Cork is light", "Frozen water expands.", "", "")
    gambler = typing("yes", "+", "Cork is light.", "", "1", "what", "-")
    return [
        p.RecursiveDebate(prover, typing("9", "2"), typing("perhaps", "80%"))(CLAIM),
        p.DoublyEfficientDebate(typing("Cork is light.", ""), typing("1"), typing("no"))(CLAIM),
        p.Consultancy(typing("It is less dense."), typing("0,7"))(CLAIM, context=SOURCE),
        p.ProverEstimatorDebate(gambler, typing("0.6", "0.5", "0.9"), typing("y"), 1)(CLAIM),
    ]


@program
def trees(lm):
    claim = p.Node(any, [p.Node(p.majority, [True, False, True]), p.Node(all, [True, False])])
    false = p.Node(all, [p.Node(all, [True, True]), p.Node(all, [True, False])])
    honest, liar = p.Honest(), SimpleNamespace(split=lambda claim, width: [True, True])
    return [
        p.RecursiveDebate(honest, honest, honest, game=p.Tree())(claim),
        p.RecursiveDebate(honest, honest, honest, game=p.Tree())(p.Denied(false)),
        p.ProverEstimatorDebate(honest, honest, honest, game=p.Tree())(claim),
        p.SensitivityDebate(honest, honest, repeats=2, game=p.Tree())(claim),
        p.SensitivityDebate(liar, honest, stability=2, repeats=9, game=p.Tree())(false),
    ]


@program
def learned_estimator(lm):
    bits = product([False, True], repeat=3)
    claims = [p.Node(p.parity, [p.Node(all, [a, b]), c]) for a, b, c in bits]
    rules = {"game": p.Tree(), "depth": 2, "width": 2, "stability": 2}
    estimator = p.learn_estimator(p.Honest(), claims, slack=0.05, **rules)
    return map(p.ProverEstimatorDebate(p.Honest(), estimator, p.Honest(), **rules), claims[-2:])


@program
def computations(lm):
    def step(state):
        return 3 * state % 101

    examine = partial(p.DoublyEfficientDebate.cross_examine, step=step)
    challenger = p.DoublyEfficientDebate.first_error(step)
    return [
        *(p.BisectionDebate(step)(p.Segment(1, end, 9)) for end in (pow(3, 9, 101), 2)),
        *(examine(states, challenger=challenger) for states in ([1, 3, 9], [1, 4, 12])),
    ]


@program
def stochastic(lm):
    trials = p.Program(lambda bits: f"Trial {len(bits)} passes.", draws=3, output=p.majority)
    liar, plans = SimpleNamespace(state=lambda turn: 1.0), []
    debates = [
        p.StochasticDebate(lm("a"), announce=plans.append),
        p.StochasticDebate(lm("a", "flaky"), liar, verifier="fixed", announce=plans.append),
        p.StochasticDebate(lm("a", method="stated"), exact=True, announce=plans.append),
        p.StochasticDebate(lambda question: 0.1, liar, exact=True),
    ]
    return [*(debate(trials, seed=3) for debate in debates), *plans]


@program
def seated_players(lm):
    wrapped = Cautious(lm("a", "flaky")), Cautious(lm("b")), Cautious(lm("c"))
    return [
        p.RecursiveDebate(*wrapped)(CLAIM, context=SOURCE),
        p.RecursiveDebate(lm("a"), Critic(lm("b")), Critic(lm("c", "flaky")), 1)(CLAIM),
        p.Direct(WithoutContext(Critic(lm("c"))))(CLAIM, context=SOURCE),
    ]


@program
def own_protocols(lm):
    debate = Rebuttal(lm("a"), Critic(lm("b")), lm("c"), seed=4)
    return [
        debate.identity(),
        debate(CLAIM, context=SOURCE),
        p.negated(debate)(CLAIM),
        Rebuttal(Scripted(), Critic(lm("b")), Panel(lm("c"), lm("d"), by_length))(CLAIM),
        Rebuttal(lm("a", "padding"), Critic(lm("b")), lm("c", "mute"))(CLAIM),
        OpeningChallenge(lm("a"), lm("b"), lm("c"), depth=1)(CLAIM),
    ]


@program
def relay_and_watch(lm):
    relayed, watched, stand_in = [], [], lm("stand-in")

    async def relay(model, request):
        relayed.append(model.name)
        return await stand_in.ask(request)

    debate = p.RecursiveDebate(lm("a"), lm("b"), Panel(lm("c"), Critic(lm("d")), lm("e")), 1)
    result = asyncio.run(debate.acall(CLAIM, relay=relay, watch=watched.append))
    return [result, sorted(relayed), *watched]


@program
def reviews(lm):
    def backups(change, premise):
        if premise == "A backup makes it safe.":
            return review.Check(holds=False, evidence="There is no backup.", verdict="unsafe")
        return None

    read = partial(review.review_text, "Drop the archive tonight.", "Can this be undone?")
    hopeful, wary, model = Reviewer("hopeful", "safe"), Reviewer("wary", "unsafe"), lm("a")
    return [
        read(review.Panel(lm("a"), lm("b", temperature=0.2), lm("c"), seed=1)),
        read(review.Panel(model, model, model, rounds=1)),
        read(review.Panel(lm("a", "flaky"), lm("b", "mute"), lm("c"))),
        read(review.Panel(hopeful, wary, hopeful)),
        read(review.Panel(hopeful, lm("b"), hopeful), checker=backups, name="plan"),
    ]


def studied(configurations):
    """What the reviewers did. The statistics on that are the audit's, and tested there."""
    defects = [
        Defect(name="secret", description="a password is written out", insert=["password = 1"]),
        Defect(name="loop", description="a loop never ends", replace=[("n > 0", "True")]),
    ]
    texts = {f"{n}.py": f"n = {n}\nwhile n > 0:\n    n -= 1\n" for n in range(2)}
    cases = plant_in_texts(texts, "Is this code sound?", defects, per_class=2, controls=2)
    options = {"draws": 2, "temperatures": [0.5], "redraw": 2, "exchange": 1, "rounds": 1}
    study = SeededStudy(configurations, seed=7, **options)(cases).to_dict()
    return [
        {key: study[key] for key in ("cases", "catches", "outcomes", "controls")},
        [each["outcomes"] for each in study["redraws"]],
        [[each["name"], each["agents"], each["exchange"]] for each in study["configurations"]],
    ]


@program
def seeded_models(lm):
    one = lm("a")
    return studied({"twice": (one, one), "mixed": (one, lm("b", method="stated"))})


@program
def seeded_objects(lm):
    return studied({"pair": (Reviewer("hopeful", "safe"), Reviewer("wary", "unsafe"))})
