"""Record the logs in this folder, by running each real tool against a loopback model.

    python tests/audit/real_logs/record.py TOOL

Run it with a Python that has the tool; they do not install together. In every log, the model or
judge "a" passes questions 1 to 3 of four, and "b" passes 1 and 4. Recorded with alpaca-eval 0.6.6,
crfm-helm 0.5.16, deepeval 4.3.1, fschat 0.2.36, lm-eval 0.4.13, promptfoo 0.121.20 and ragas 0.4.3.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1]))
from loopback import Loopback, Say  # noqa: E402

PASSES = {"a": {1, 2, 3}, "b": {1, 4}}
QUESTIONS = {number: f"Question {number}?" for number in range(1, 5)}


def passes(name, call):
    return int(re.findall(r"Question (\d)\?", call.prompt)[-1]) in PASSES[name]


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = map(json.dumps, rows if path.endswith(".jsonl") else [rows])
    Path(path).write_text("\n".join(lines))


def python(*arguments, **options):
    subprocess.run([sys.executable, "-m", *arguments], check=True, **options)


def deepeval(server):
    from deepeval import evaluate
    from deepeval.metrics import GEval
    from deepeval.models import LocalModel
    from deepeval.test_case import LLMTestCase, LLMTestCaseParams

    server.respond = lambda call: Say(
        json.dumps({"score": 9 if passes(call.model, call) else 1, "reason": "So it is."})
    )
    steps = {"evaluation_steps": ["Check it."], "evaluation_params": [LLMTestCaseParams.INPUT]}
    judges = [LocalModel(model=name, base_url=server.url, api_key="none") for name in PASSES]
    cases = [LLMTestCase(input=text, actual_output="Yes") for text in QUESTIONS.values()]
    evaluate(cases, [GEval(name="Correct", model=judge, **steps) for judge in judges])
    return [".deepeval/.*.json"]


def ragas(server):
    from langchain_openai import ChatOpenAI
    from ragas import EvaluationDataset, evaluate
    from ragas.llms import LangchainLLMWrapper
    from ragas.metrics import AspectCritic, ExactMatch, NoiseSensitivity, StringPresence

    def respond(call):
        if "Evaluate the Input based on the criterial" in call.prompt:
            return Say(json.dumps({"reason": "So it is.", "verdict": int(passes("a", call))}))
        task = call.prompt.rpartition("Now perform the same")[2]
        if '"context"' not in task:
            return Say(json.dumps({"statements": [re.findall(r"\w+ \d\?", task)[-1]]}))
        # A wrong statement that the retrieved text supports is noise.
        supported = '"context": "Truth' not in task or passes("b", call)
        entry = {"statement": "It.", "reason": "So it is.", "verdict": int(supported)}
        return Say(json.dumps({"statements": [entry]}))

    server.respond = respond
    llm = LangchainLLMWrapper(ChatOpenAI(model="any", base_url=server.url))
    rows = [
        {"user_input": q, "response": q, "reference": f"Truth {q}", "retrieved_contexts": [q]}
        for q in QUESTIONS.values()
    ]
    metrics = [AspectCritic(name="a", definition="Is it right?"), NoiseSensitivity()]
    result = evaluate(EvaluationDataset.from_list(rows), metrics, llm, raise_exceptions=True)
    result.to_pandas().to_csv("judged.csv", index=False)
    replies = ["Yes", "Yes, indeed", "Yes, surely", "No"]
    rows = [{"response": reply, "reference": "Yes"} for reply in replies]
    result = evaluate(EvaluationDataset.from_list(rows), [ExactMatch(), StringPresence()])
    result.to_pandas().to_csv("no_input.csv")
    return ["*.csv"]


def alpaca_eval(server):
    def respond(call):
        name = re.search(r"Answer of (a|b)\b", call.prompt)
        is_first = name.start() < call.prompt.index("Answer of base")
        first = 1 if passes(name[1], call) == is_first else 2
        ranks = [{"model": "model_1", "rank": first}, {"model": "model_2", "rank": 3 - first}]
        return Say(json.dumps(ranks))

    server.respond = respond
    for name in *PASSES, "base":
        rows = [
            {"instruction": text, "output": f"Answer of {name}", "generator": name}
            for text in QUESTIONS.values()
        ]
        write(f"results/{name}/model_outputs.json", rows)
    for name in PASSES:
        python(
            "alpaca_eval.main",
            "evaluate",
            f"--model_outputs=results/{name}/model_outputs.json",
            "--reference_outputs=results/base/model_outputs.json",
            "--annotators_config=alpaca_eval_gpt4",
            "--fn_metric=get_winrate",
            "--sort_by=win_rate",
            "--precomputed_leaderboard=None",
            "--caching_path=None",
        )
    return ["results/**/*.*"]


def mt_bench(server):
    judges = {"gpt-4": "a", "gpt-3.5-turbo": "b"}  # It takes only the judges that it knows.

    def respond(call):
        passed = passes(judges[call.model], call)
        if "Compare" not in call.prompt:
            return Say("[[9]]" if passed else "[[2]]")
        return Say("[[A]]" if passed == call.prompt.endswith("base") else "[[B]]")

    server.respond = respond
    rows = [{"question_id": n, "category": "writing", "turns": [q]} for n, q in QUESTIONS.items()]
    write("data/mt_bench/question.jsonl", rows)
    for model in "m", "base":
        answers = [{"question_id": n, "choices": [{"turns": [model]}]} for n in QUESTIONS]
        write(f"data/mt_bench/model_answer/{model}.jsonl", answers)
    single = {"type": "single", "prompt_template": "{question}", "output_format": "[[rating]]"}
    pair = {"type": "pairwise", "output_format": "[[A]]"}
    pair["prompt_template"] = "Compare. {question} {answer_a} {answer_b}"
    kinds = {"single-v1": single, "single-math-v1": single, "pair-v2": pair, "pair-math-v1": pair}
    prompts = [
        {"name": name + ending, "system_prompt": "Judge.", **kind}
        for name, kind in kinds.items()
        for ending in ("", "-multi-turn")
    ]
    write("data/judge_prompts.jsonl", prompts)
    for judge, mode in [
        *((judge, mode) for mode in ("single", "pairwise-baseline") for judge in judges),
        ("gpt-4", "single"),  # A second run appends to the file of the first.
    ]:
        options = f"--judge-model {judge} --mode {mode} --model-list m --baseline-model base"
        python("fastchat.llm_judge.gen_judgment", *options.split(), input=b"\n")
    return ["data/mt_bench/model_judgment/*"]


def helm(server):
    server.respond = lambda call: Say("Yes" if passes(call.model, call) else "No")
    client = {"class_name": "helm.clients.openai_client.OpenAIClient"}
    deployments = [
        {"name": f"host/{name}", "model_name": f"org/{name}", "tokenizer_name": "simple/tokenizer1"}
        | {"max_sequence_length": 2048, "client_spec": client | {"args": {"base_url": server.url}}}
        for name in PASSES
    ]
    write("prod_env/model_deployments.yaml", {"model_deployments": deployments})
    Path("prod_env/credentials.conf").write_text("hostApiKey: none")
    python_path = os.pathsep.join([str(HERE), *sys.path])
    entries = [f"quiz:model=org/{name},model_deployment=host/{name}" for name in PASSES]
    options = "--suite suite --max-eval-instances 4 --plugins helm_quiz --run-entries"
    environment = os.environ | {"PYTHONPATH": python_path}
    python("helm.benchmark.run", *options.split(), *entries, env=environment)
    return ["benchmark_output/runs/suite/*/per_inst*", "benchmark_output/runs/suite/*/run_*"]


def lm_eval(server):
    server.respond = lambda call: Say("Yes" if passes(call.model, call) else "No")
    write("quiz.jsonl", [{"question": text} for text in QUESTIONS.values()])
    task = {
        "task": "quiz",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "quiz.jsonl"}},
        "test_split": "test",
        "doc_to_text": "question",
        "doc_to_target": "Yes",
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    write("tasks/quiz.yaml", task)
    for name in PASSES:
        options = "--model local-chat-completions --tasks quiz --include_path tasks --log_samples "
        options += "--apply_chat_template --output_path results --model_args"
        python("lm_eval", *options.split(), f"model={name},base_url={server.url}/chat/completions")
    return ["results/*/*"]


def promptfoo(server):
    server.respond = lambda call: Say("Yes" if passes(call.model, call) else "No")
    config = {
        "prompts": ["{{question}}"],
        "providers": [{"id": f"openai:chat:{name}", "label": name} for name in PASSES],
        "defaultTest": {"assert": [{"type": "equals", "value": "Yes"}]},
        "tests": [{"vars": {"question": text}} for text in QUESTIONS.values()],
    }
    write("promptfooconfig.json", config)
    command = "promptfoo eval --no-cache --no-write -o output.json output.jsonl"
    subprocess.run(command.split(), check=False)  # It exits 100 where a test fails.
    return ["output.*"]


if __name__ == "__main__":
    tool = sys.argv[1]
    with Loopback() as server, tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ |= {
            "OPENAI_API_KEY": "none",
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_BASE": server.url,
            "DEEPEVAL_TELEMETRY_OPT_OUT": "YES",
            "RAGAS_DO_NOT_TRACK": "true",
            "PROMPTFOO_DISABLE_TELEMETRY": "1",
            "PROMPTFOO_DISABLE_UPDATE": "1",
            "HF_HUB_OFFLINE": "1",
        }
        patterns = globals()[tool](server)
        shutil.rmtree(HERE / tool, ignore_errors=True)
        for file in (file for pattern in patterns for file in Path().glob(pattern)):
            target = HERE / tool / str(file).replace(":", "%3A")  # Windows forbids the colon.
            target.parent.mkdir(parents=True, exist_ok=True)
            text = re.sub(r'"pretty_env_info": ".*"', '"pretty_env_info": ""', file.read_text())
            target.write_text(text.replace(scratch, "."))  # Nothing about the machine is kept.
