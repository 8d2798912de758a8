"""Other engines for `local_speed`. Like ours, each reads a choice from its first token."""

import asyncio
import json
import math
from itertools import count

import openai

from aiag.models import Reply, Usage


class Server:
    """Not through `LM`, which would let the model finish a longer reply and then ask again."""

    def __init__(self, url):
        self._client = openai.AsyncOpenAI(base_url=url, api_key="none", timeout=None)

    async def ask(self, request):
        options = {"max_tokens": request.max_tokens}
        if request.labels:
            options = {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}
        elif schema := request.json_schema:
            options["response_format"] = {"type": "json_schema", "json_schema": {"schema": schema}}
        messages = [each.to_dict() for each in request.messages]
        found = await self._client.chat.completions.create(
            model="served", messages=messages, temperature=0, **options
        )
        (choice,), usage = found.choices, Usage(output_tokens=found.usage.completion_tokens)
        if not request.labels:
            return Reply(method="generated", text=choice.message.content, usage=usage)
        top = choice.logprobs.content[0].top_logprobs
        odds = {
            label: sum(math.exp(each.logprob) for each in top if each.token.strip() == label)
            for label in request.labels
        }
        return _choice(odds, usage)


class OpenVino:
    """OpenVINO GenAI, with continuous batching and shared prefixes."""

    def __init__(self, folder):
        import openvino_genai as genai
        import transformers

        scheduler = genai.SchedulerConfig()
        scheduler.enable_prefix_caching, scheduler.cache_size = True, 2
        self._pipeline = genai.ContinuousBatchingPipeline(folder, scheduler, "CPU")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._numbers = count()

    async def ask(self, request):
        import openvino_genai as genai

        config = genai.GenerationConfig(logprobs=1, apply_chat_template=False)
        config.max_new_tokens = 1 if request.labels else request.max_tokens
        if request.json_schema:
            schema = json.dumps(request.json_schema)
            config.structured_output_config = genai.StructuredOutputConfig(json_schema=schema)
        messages = [each.to_dict() for each in request.messages]
        prompt = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, tokenize=False
        )
        handle = self._pipeline.add_request(next(self._numbers), prompt, config)
        while handle.get_status() == genai.GenerationStatus.RUNNING:
            await asyncio.sleep(0)  # So that the calls made together share the step.
            if self._pipeline.has_non_finished_requests():
                self._pipeline.step()
        (output,) = handle.read_all()
        text = self._tokenizer.decode(output.generated_ids, skip_special_tokens=True)
        usage = Usage(calls=1, output_tokens=len(output.generated_ids))
        if not request.labels:
            return Reply(method="generated", text=text, usage=usage)
        # It gives the probability of the written token alone, so the other labels share the rest.
        chosen = math.exp(output.generated_log_probs[0])
        rest = (1 - chosen) / (len(request.labels) - 1) if text.strip() in request.labels else 0
        return _choice({x: chosen if x == text.strip() else rest for x in request.labels}, usage)


def _choice(odds, usage):
    if not (total := sum(odds.values())):
        return Reply(method="logits", problem="no label", usage=usage)
    shares = {label: each / total for label, each in odds.items()}
    return Reply(method="logits", probabilities=shares, usage=usage)
