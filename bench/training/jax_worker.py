"""JAX's side of the training benchmark: the workloads of workloads.ts under `jax.jit`, with donated buffers."""

import json
import sys
import time
from pathlib import Path

import jax
import numpy
from jax import numpy as jnp

TOKENS, WIDTH, HEADS = 64, 64, 4
INPUT_SHAPES = {"mlp": [784], "cnn": [28, 28, 1], "transformer": [TOKENS, WIDTH]}
RATE, BETA1, BETA2, EPSILON = 1e-3, 0.9, 0.999, 1e-7
random = numpy.random.default_rng(0)


def weights(*shape):
    scale = numpy.prod(shape[:-1]) ** -0.5
    return jnp.asarray(random.normal(0, scale, shape), "float32"), jnp.zeros(shape[-1])


def dense(layer, x):
    return x @ layer[0] + layer[1]


def mlp(layers, x):
    return dense(layers[1], jax.nn.relu(dense(layers[0], x)))


def cnn(layers, x):
    for kernel, bias in layers[:2]:
        x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = jax.lax.reduce_window(jax.nn.relu(x + bias), -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return dense(layers[2], x.reshape(len(x), -1))


def norm(layer, x):
    return jax.nn.standardize(x, epsilon=1e-3) * layer[0] + layer[1]


def transformer(layers, x):
    first, second, query, key, value, mix, up, down, classes = layers
    normed = norm(first, x)
    heads = (dense(layer, normed).reshape(-1, TOKENS, HEADS, WIDTH // HEADS) for layer in (query, key, value))
    x = x + dense(mix, jax.nn.dot_product_attention(*heads).reshape(x.shape))
    x = x + dense(down, jax.nn.gelu(dense(up, norm(second, x)), approximate=False))
    return dense(classes, x.mean(1))


def transformer_weights():
    norms = [(jnp.ones(WIDTH), jnp.zeros(WIDTH)) for _ in range(2)]
    shapes = [(WIDTH, WIDTH)] * 4 + [(WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH), (WIDTH, 10)]
    return norms + [weights(*shape) for shape in shapes]


NETWORKS = {
    "mlp": (mlp, lambda: [weights(784, 256), weights(256, 10)]),
    "cnn": (cnn, lambda: [weights(3, 3, 1, 16), weights(3, 3, 16, 32), weights(800, 10)]),
    "transformer": (transformer, transformer_weights),
}


def make_step(forward):
    def loss(layers, x, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(forward(layers, x)), y[:, None], 1).mean()

    def step(state, x, y):
        layers, m, v, count = state
        gradients = jax.grad(loss)(layers, x, y)
        m = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, m, gradients)
        v = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, v, gradients)
        root = jnp.sqrt(1 - BETA2**count)
        rate = RATE * root / (1 - BETA1**count)
        layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + EPSILON * root), layers, m, v)
        return layers, m, v, count + 1

    return jax.jit(step, donate_argnums=0)


def prepare(network, batch, steps, epoch=None):
    forward, make_weights = NETWORKS[network]
    layers, step = make_weights(), make_step(forward)
    state = (layers, *(jax.tree.map(jnp.zeros_like, layers) for _ in range(2)), jnp.ones((), "float32"))
    if epoch:
        images, labels = (numpy.frombuffer(Path(epoch[name]).read_bytes(), "uint8") for name in ("images", "labels"))
        images, labels = (images / numpy.float32(255)).reshape(-1, *INPUT_SHAPES[network]), labels.astype("int32")
        batches = [(images[at : at + batch], labels[at : at + batch]) for at in range(0, len(labels), batch)]
    else:
        x = jnp.asarray(random.normal(size=(batch, *INPUT_SHAPES[network])), "float32")
        batches = [(x, jnp.asarray(random.integers(10, size=batch), "int32"))] * steps

    def milliseconds():
        nonlocal state
        start = time.perf_counter()
        for x, y in batches:
            state = step(state, x, y)
        jax.block_until_ready(state)
        return 1000 * (time.perf_counter() - start) / steps

    return milliseconds


jnp.zeros(1)
print("ready", flush=True)
current = None
for request in sys.stdin:
    if request != current:
        current, measure = request, prepare(**json.loads(request))
    print(measure(), flush=True)
