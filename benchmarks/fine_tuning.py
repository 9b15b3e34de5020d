"""A step of fine-tuning ResNet-18, beside Paddle's own. As a script, this takes Paddle's steps."""

import re
import sys
import time

import numpy as np
from figures import Figure
from measure import HEAP, Measurement, java
from rounds import Pair, compare

from support import RESNET

LEARNING = {
    "Fine-tune the end of ResNet-18, 8 x 3 x 64 x 64": "(conv2d_1[6-9]|linear).*",
    "Fine-tune all of ResNet-18, 8 x 3 x 64 x 64": ".*",
}
BATCH, CLASSES, STEPS = (8, 3, 64, 64), 3, 12


def measure(pattern: str) -> list[Figure]:
    pairs = [
        Pair(
            work,
            java("bench.FineTuning", RESNET, names, STEPS, flags=HEAP),
            "Paddle",
            Measurement((sys.executable, __file__, names)),
            None,
        )
        for work, names in LEARNING.items()
    ]
    return compare(pairs, pattern)


def train_on_paddle(names: str) -> None:
    """Does what `FineTuning.java` does, op by op, as Paddle's users train."""
    import paddle

    base, saved = paddle.vision.models.resnet18(), paddle.jit.load(str(RESNET / "inference"))
    weights = {x.name.removesuffix("_0"): x for x in saved.parameters()}
    for weight in base.parameters():
        weight.set_value(weights[weight.name])
        weight.stop_gradient |= not re.fullmatch(names, weight.name)
    head = paddle.nn.Linear(1000, CLASSES, paddle.nn.initializer.Constant(0))
    network = paddle.nn.Sequential(base, head)
    network.eval()
    adam = paddle.optimizer.Adam(1e-5, parameters=network.parameters())
    pixels = np.sin(np.arange(np.prod(BATCH)) ** 1.3).astype("f4").reshape(BATCH)
    for step in range(STEPS):
        start = time.perf_counter()
        labels = paddle.arange(BATCH[0]) % CLASSES
        loss = paddle.nn.functional.cross_entropy(network(paddle.to_tensor(pixels)), labels)
        loss.backward()
        adam.step()
        adam.clear_grad()
        print(f"Iteration {step}: {(time.perf_counter() - start) * 1e6:.0f} us/op")
        if step == 2:
            print("result", float(loss))


if __name__ == "__main__":
    train_on_paddle(sys.argv[1])
