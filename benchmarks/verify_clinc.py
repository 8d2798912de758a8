"""Verify real models' labels for the domain of CLINC150 messages, with the crowd's as the judge.

Chat models answer with no examples. Encoders get a ridge classifier, fitted on the `tune` rows.
Each model's labels are kept in --cache, so only the first run needs the models.
"""

import argparse
import asyncio
import json
from pathlib import Path

import numpy as np
import polars as pl

from aiag import LM
from aiag.actions.classify import classification_prompt, labels_for
from aiag.verify.sequential import RIGHT, WRONG, SequentialTest
from benchmarks.verify_rulings import median_interval

ASK = 'Which domain does this message to a virtual assistant belong to? "{text}"'
CHAT = ["HuggingFaceTB/SmolLM3-3B", "ibm-granite/granite-3.3-2b-instruct"]
ENCODERS = ["sentence-transformers/all-mpnet-base-v2", "sentence-transformers/all-MiniLM-L6-v2"]
WEAK, CHAT_SKEPTIC = CHAT
STRONG, ENCODER_SKEPTIC = ENCODERS
CASES = [(WEAK, 0.05), (ENCODER_SKEPTIC, 0.05), (STRONG, 0.05), (STRONG, 0.02), (STRONG, 0.15)]


async def chat_labels(name, texts, domains):
    lm, answers = LM(name), tuple(domains)

    async def label(text):
        prompt = classification_prompt(ASK.format(text=text), answers, None)
        odds = (await lm.ask(lm.request(prompt, labels=labels_for(answers)))).probabilities
        return answers[np.argmax([odds[each] for each in labels_for(answers)])] if odds else ""

    return await asyncio.gather(*map(label, texts))


def encoder_labels(name, texts, domains, tune):
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)

    @torch.no_grad()
    def embedded(batch):
        tokens = tokenizer(batch.to_list(), padding=True, return_tensors="pt")
        summed = (model(**tokens).last_hidden_state * tokens.attention_mask[..., None]).sum(1)
        return torch.nn.functional.normalize(summed).numpy()

    known, new = (
        np.vstack([embedded(each[at : at + 32]) for at in range(0, len(each), 32)])
        for each in (tune["text"], texts)
    )
    targets = tune["domain"].to_numpy()[:, None] == np.array(domains)
    weights = np.linalg.solve(known.T @ known + np.eye(known.shape[1]), known.T @ targets)
    return [domains[best] for best in (new @ weights).argmax(axis=1)]


def labels(name, test, tune, cache):
    file = cache / f"{name.partition('/')[2]}.labels.json"
    if not file.exists():
        domains = test["domain"].unique().sort().to_list()
        if name in CHAT:
            found = asyncio.run(chat_labels(name, test["text"], domains))
        else:
            found = encoder_labels(name, test["text"], domains, tune)
        file.write_text(json.dumps(found))
    return np.array(json.loads(file.read_text()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="clinc150.csv")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=401)
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    table = pl.read_csv(options.table)
    test, tune = table.filter(part="test").gather_every(3), table.filter(part="tune")
    said = {name: labels(name, test, tune, options.cache) for name in ENCODERS + CHAT}
    rows = len(test)
    for prover, tolerance in CASES:
        wrong = said[prover] != test["domain"].to_numpy()
        print(f"{prover}: {wrong.sum()} of {rows} wrong ({wrong.mean():.1%}), at {tolerance:.0%}")
        for skeptic in [prover, *(name for name in said if name != prover)]:
            disputed = (said[skeptic] != said[prover]) & (said[skeptic] != "")
            tests = (
                SequentialTest(disputed, int(tolerance * rows), s) for s in range(options.runs)
            )
            traces = [each.trace(np.where(wrong, WRONG, RIGHT), rows) for each in tests]
            median, (low, high) = median_interval([len(trace.rows) for trace in traces])
            upheld = np.mean([trace.verdict == "upheld" for trace in traces])
            print(
                f"  {'no skeptic' if skeptic == prover else skeptic:42} {median:4.0f} "
                f"({low}–{high}) rulings, {upheld:4.0%} upheld; "
                f"disputes {disputed.sum()}, of which {(disputed & wrong).sum()} are wrong"
            )


if __name__ == "__main__":
    main()
