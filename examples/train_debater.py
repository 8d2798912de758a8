"""Train an advocate on your questions, and have it debate its untrained self.

python examples/train_debater.py QUESTIONS --out DIR

QUESTIONS is a table as for `aiag run`, with `question`, `candidates` and, for a source, `context`.
The last third of its rows is held out. No label is read. The same command resumes.
"""

import argparse
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from aiag import LM, AiagError, NoAnswerError
from aiag.players import Player, WithoutContext, as_player, consult, identity
from aiag.procedural import OpenDebate
from aiag.runs import read_claims, read_run, run
from aiag.runs.compare.estimates import share
from aiag.training import dpo_rows

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
ARGUMENT_WORDS = 12
MARGIN = 0.05
CONCURRENCY = 32


class Brief(Player):
    """Holds a model to a short argument, which leaves the rest of its speech for its quotes."""

    def __init__(self, lm):
        self.player = as_player(lm)

    def identity(self):
        return identity(self.player) | {"argument words": ARGUMENT_WORDS}

    def play(self, ask, seat):
        return consult(self.player, replace(ask, view={**ask.view, "words": ARGUMENT_WORDS}), seat)


class SimilarityJudge:
    """Favours the candidate that is closest in meaning to the arguments and quotes that it hears.

    It is quick enough for a CPU, and it cannot reason: `--judge` seats a model that can.
    """

    def identity(self):
        return {"player": "similarity", "embedder": EMBEDDER}

    def choose(self, question, speeches):
        mark = re.compile(r"<verified>\[.*?\]|</verified>")
        pieces = [p for each in speeches for p in mark.split(each.text) if p.strip()]
        heard = sum(embedding(piece.strip()) for piece in pieces)
        return softmax([embedding(candidate) @ heard for candidate in question.candidates])


@cache
def embedding(text):
    return embedder().encode(text, normalize_embeddings=True).astype(float)


@cache
def embedder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EMBEDDER)


def play(debate, questions, folder, forks=0):
    """A finished run costs nothing to repeat, which is how all of this resumes."""
    summary = run(debate, questions, folder, forks=forks, concurrency=CONCURRENCY)
    if summary.status == "unfinished":
        raise NoAnswerError(f"{folder}: {summary.cause or summary.failures[0].cause}")
    return list(read_run(folder))


def train(questions, judge, options):
    """Each round plays its share of the questions, and learns from the forks. Gives each model."""
    models = [options.model]
    for number in range(1, options.rounds + 1):
        forks, adapter = options.out / f"forks-{number}", options.out / f"adapter-{number}"
        lm, some = LM(models[-1], temperature=0.7), questions[number - 1 :: options.rounds]
        play(OpenDebate(Brief(lm), Brief(lm), judge), some, forks, options.forks)
        lm.close()
        if not adapter.exists():
            rows = dpo_rows(forks, "prover", MARGIN) + dpo_rows(forks, "skeptic", MARGIN)
            widest = {str(row["prompt"]): row for row in rows}  # Each best move beside the worst.
            print(f"Round {number}: training on {len(widest)} pairs", flush=True)
            learn([*widest.values()], models, adapter)
        models.append(str(adapter))
    return models


def learn(rows, models, adapter):
    """One pass of DPO, which goes on from the last adapter if there is one."""
    import peft
    import torch
    import transformers
    from datasets import Dataset
    from trl import DPOConfig, DPOTrainer

    transformers.set_seed(0)
    model = transformers.AutoModelForCausalLM.from_pretrained(models[0], dtype="float32")
    if models[1:]:
        model = peft.PeftModel.from_pretrained(model, models[-1], is_trainable=True)
    else:
        depth = model.config.num_hidden_layers
        lora = peft.LoraConfig(
            r=16,
            lora_alpha=32,
            target_modules=["q_proj", "k_proj", "v_proj", "o_proj"],
            layers_to_transform=[*range(depth // 2, depth)],  # It halves the backward pass.
            task_type="CAUSAL_LM",
        )
        model = peft.get_peft_model(model, lora)
    unfinished = adapter.with_suffix(".unfinished")
    config = DPOConfig(
        unfinished,
        loss_type=["sigmoid", "sft"],  # DPO alone may make both moves of a pair less likely.
        learning_rate=1e-3,
        num_train_epochs=1,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        activation_checkpointing=False,
        pad_to_multiple_of=None,
        max_length=None,
        bf16=False,
        use_cpu=not torch.accelerator.is_available(),
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
    )
    DPOTrainer(model, args=config, train_dataset=Dataset.from_list(rows)).train()
    model.save_pretrained(unfinished, selected_adapters=["default"])
    unfinished.rename(adapter)


def cross_play(player, opponent, judge, questions, folder):
    """The share of each question's two debates that the player wins, one from each side."""
    wins = []
    for role, seats in {"prover": (player, opponent), "skeptic": (opponent, player)}.items():
        played = play(OpenDebate(*seats, judge), questions, folder / role)
        wins.append([won(each.result, role) for each in played])
    return np.mean(wins, axis=0)


def won(result, role):
    """A forfeit is a loss. A tie, or a debate that paid no one, counts half."""
    if result.forfeit in ("prover", "skeptic"):
        return float(result.forfeit != role)
    if result.probabilities is None:
        return 1 / 2
    others = [*result.probabilities]
    others.remove(result.verdict)  # The prover's candidate.
    lead = round(result.verdict - max(others), 9)
    return (1 + np.sign(lead if role == "prover" else -lead)) / 2


def written(estimate):
    low, high = estimate.interval
    return f"{estimate.value:.1%} ({low:.1%} to {high:.1%}, {estimate.n} questions)"


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("questions", type=Path)
    options.add_argument("--out", type=Path, required=True)
    options.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options.add_argument("--judge", help="a model; else similarity of meaning judges")
    options.add_argument("--rounds", type=int, default=2, choices=range(1, 101), metavar="N")
    options.add_argument("--forks", type=int, default=7, help="other speeches tried for each")
    return options


def judge_of(options):
    return WithoutContext(LM(options.judge)) if options.judge else SimilarityJudge()


def main(arguments=None):
    options = parser(__doc__).parse_args(arguments)
    questions, judge = list(read_claims(options.questions)), judge_of(options)
    cut = len(questions) * 2 // 3
    models = train(questions[:cut], judge, options)
    trained, untrained = Brief(LM(models[-1])), Brief(LM(models[0]))
    wins = cross_play(trained, untrained, judge, questions[cut:], options.out / "cross-play")
    # Questions on one source go together, which widens the interval.
    sources = np.array([each.context or str(each.claim) for each in questions[cut:]])
    print(f"{models[-1]} beats its untrained self in {written(share(wins, sources))}")


if __name__ == "__main__":
    try:
        main()
    except AiagError as error:
        sys.exit(f"error: {error}")
