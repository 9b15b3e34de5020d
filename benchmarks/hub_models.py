"""Models of the hub: on ONNX beside DJL's engine for that, and on torch beside their library."""

import json

from figures import Figure
from measure import HEAP, java
from rounds import Pair, compare

from ndbridge.models.hub import fetching
from support import ROOT, hub, output_of, run

PEER = "DJL's ONNX Runtime engine"
EMBEDDING = {
    "callers": ("MiniLM, 16 callers with short texts, each call", 1 / 1.8),
    "mixed": ("MiniLM, a batch of 32 texts of 5 to 100 words", 0.75),
    "alone": ("MiniLM, 1 caller with short texts", None),
}
DJL_THREADS = (0, 1)
"""For each call: its default, which is all cores, and one. The faster counts."""


def beside_djl(pattern: str) -> list[Figure]:
    folder = hub.flat_copy(fetching.fetch(hub.EXPORTED, {}), ROOT / "build" / "models" / "minilm")
    pairs = []
    for name, (work, target) in EMBEDDING.items():
        ours = java("bench.HubModels", name, "NDBridge", folder, flags=HEAP)
        for threads in DJL_THREADS:
            # That engine has no ops, and borrows PyTorch's to pool the tokens.
            arguments = "bench.HubModels", name, "OnnxRuntime", folder, threads
            peer = java(*arguments, engine="PyTorch", flags=HEAP)
            pairs.append(Pair(work, ours, PEER, peer, target))
    figures = sorted(compare(pairs, pattern), key=lambda figure: -figure.peer)
    return list({figure.work: figure for figure in figures}.values())


def beside_libraries(pattern: str) -> list[Figure]:
    script = ROOT / "benchmarks" / "libraries.py"
    # With more, each side's idle threads would spin while the other is timed.
    done = run(hub.TORCH_PYTHON, script, pattern, timeout=1200, OMP_NUM_THREADS=1, **hub.WITH_TORCH)
    printed = output_of(done)
    return [Figure(*row, 1.05) for row in json.loads(printed.splitlines()[-1])]


def measure(pattern: str) -> list[Figure]:
    return [*beside_djl(pattern), *beside_libraries(pattern)]
