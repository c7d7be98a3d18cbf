"""Greedy decoding with Python's transformers. Usage: MODEL. Prints the milliseconds a token for each request."""

import json
import sys
import time

import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32).eval()
print("ready", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    ids, count = torch.tensor([request["prompt"]]), request["count"]
    start = time.perf_counter()
    with torch.inference_mode():
        model.generate(ids, do_sample=False, min_new_tokens=count, max_new_tokens=count, pad_token_id=0)
    print(1000 * (time.perf_counter() - start) / count, flush=True)
