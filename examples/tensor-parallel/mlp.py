"""Splits a two-layer MLP over two gloo ranks, and checks its gradients against one process's.

Paddle's rank 0 listens on every interface, so run this in a network namespace of its own:

    unshare --map-root-user --net sh -c 'ip link set lo up && python mlp.py'
"""

import os
import subprocess
import sys

import numpy as np

import ndbridge

RANKS = 2
ENDPOINTS = [f"127.0.0.1:{36100 + rank}" for rank in range(RANKS)]


def gradients(x: np.ndarray, up: np.ndarray, down: np.ndarray, split: bool) -> list[np.ndarray]:
    with ndbridge.NDManager() as manager, ndbridge.GradientCollector() as collector:
        leaves = [manager.create(array).set_requires_gradient() for array in (x, up, down)]
        inputs, first, second = leaves
        # Every rank gets the whole input, and contributes to its gradient.
        hidden = ((inputs.c_identity() if split else inputs) @ first).tanh()
        # Every rank has a part of the output, and needs the whole gradient of that.
        output = (hidden @ second).mp_allreduce_sum() if split else hidden @ second
        collector.backward(output.square().mean())
        return [np.array(leaf.get_gradient()) for leaf in leaves]


def run_rank(rank: int) -> None:
    rng = np.random.default_rng(0)
    x, up, down = (rng.normal(size=shape).astype(np.float32) for shape in [(5, 6), (6, 8), (8, 3)])
    mine = slice(rank * 8 // RANKS, (rank + 1) * 8 // RANKS)
    whole = gradients(x, up, down, split=False)
    parts = gradients(x, up[:, mine], down[mine], split=True)
    for part, expected in zip(parts, [whole[0], whole[1][:, mine], whole[2][mine]], strict=True):
        np.testing.assert_allclose(part, expected, rtol=1e-4, atol=1e-5)
    sys.stdout.write(f"rank {rank}: the gradients match\n")


def launch() -> int:
    job = {
        "PADDLE_TRAINERS_NUM": str(RANKS),
        "PADDLE_TRAINER_ENDPOINTS": ",".join(ENDPOINTS),
        "PADDLE_MASTER": ENDPOINTS[0],
        "PADDLE_DISTRI_BACKEND": "gloo",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    ranks = []
    for rank, endpoint in enumerate(ENDPOINTS):
        own = {"PADDLE_TRAINER_ID": str(rank), "PADDLE_CURRENT_ENDPOINT": endpoint}
        ranks.append(subprocess.Popen([sys.executable, __file__], env=os.environ | job | own))
    try:
        return int(any(process.wait(120) for process in ranks))
    finally:
        for process in ranks:
            process.kill()


if __name__ == "__main__":
    if "PADDLE_TRAINER_ID" in os.environ:
        run_rank(int(os.environ["PADDLE_TRAINER_ID"]))
    else:
        sys.exit(launch())
