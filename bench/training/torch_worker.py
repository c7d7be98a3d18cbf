"""PyTorch's side of the training benchmark: the workloads of workloads.ts. Usage: DEVICE eager|compiled"""

import json
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

TOKENS, WIDTH, HEADS = 64, 64, 4
INPUT_SHAPES = {"mlp": [784], "cnn": [1, 28, 28], "transformer": [TOKENS, WIDTH]}
device = torch.device(sys.argv[1])


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.first, self.second = (nn.LayerNorm(WIDTH, eps=1e-3) for _ in range(2))
        self.classes = nn.Linear(WIDTH, 10)

    def forward(self, x):
        normed = self.first(x)
        heads = (
            layer(normed).reshape(-1, TOKENS, HEADS, WIDTH // HEADS).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        x = x + self.mix(functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))
        x = x + self.down(functional.gelu(self.up(self.second(x))))
        return self.classes(x.mean(1))


NETWORKS = {
    "mlp": lambda: nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10)),
    "cnn": lambda: nn.Sequential(
        *(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 10)),
    ),
    "transformer": Transformer,
}


def read_bytes(path):
    return torch.frombuffer(bytearray(Path(path).read_bytes()), dtype=torch.uint8)


def prepare(network, batch, steps, epoch=None, decays=False):
    model = NETWORKS[network]().to(device)
    adam = (torch.optim.AdamW if decays else torch.optim.Adam)(model.parameters())

    def loss(x, y):
        return functional.cross_entropy(model(x), y)

    update = adam.step
    if sys.argv[2] == "compiled":
        torch.compiler.reset()
        loss, update = torch.compile(loss), torch.compile(adam.step)
    if epoch:
        images = (read_bytes(epoch["images"]) / 255).reshape(-1, *INPUT_SHAPES[network])
        batches = list(zip(images.split(batch), read_bytes(epoch["labels"]).long().split(batch)))
    else:
        x = torch.randn(batch, *INPUT_SHAPES[network], device=device)
        batches = [(x, torch.randint(10, (batch,), device=device))] * steps

    def milliseconds():
        start = time.perf_counter()
        for x, y in batches:
            adam.zero_grad()
            loss(x.to(device), y.to(device)).backward()
            update()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return 1000 * (time.perf_counter() - start) / steps

    return milliseconds


torch.zeros(1, device=device)
print("ready", flush=True)
current = None
for request in sys.stdin:
    if request != current:
        current, measure = request, prepare(**json.loads(request))
    print(measure(), flush=True)
