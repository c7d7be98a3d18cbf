"""For each count that it reads, prints PyTorch's microseconds for a tiny add."""

import sys
import time

import torch

a, b = torch.ones(4), torch.ones(4)
print("ready", flush=True)
for request in sys.stdin:
    count = int(request)
    start = time.perf_counter()
    for _ in range(count):
        a.add(b)
    print(1e6 * (time.perf_counter() - start) / count, flush=True)
