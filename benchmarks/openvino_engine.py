"""OpenVINO GenAI as a peer for `local_speed`, with continuous batching and shared prefixes.

It gives the probability of the token that it writes alone, so the other labels share the rest.
"""

import asyncio
import json
import math
from itertools import count

import openvino_genai as genai
import transformers

from aiag.models import Reply, Usage


class OpenVino:
    def __init__(self, folder):
        scheduler = genai.SchedulerConfig()
        scheduler.enable_prefix_caching, scheduler.cache_size = True, 2
        self._pipeline = genai.ContinuousBatchingPipeline(folder, scheduler, "CPU")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._numbers = count()

    async def ask(self, request):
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
        if text.strip() not in request.labels:
            return Reply(method="logits", problem="no label", usage=usage)
        chosen = math.exp(output.generated_log_probs[0])
        odds = dict.fromkeys(request.labels, (1 - chosen) / (len(request.labels) - 1))
        return Reply(method="logits", probabilities=odds | {text.strip(): chosen}, usage=usage)
