"""Single ops, the crossing itself, and many threads."""

from figures import Figure
from measure import HEAP, java, jmh
from rounds import ROUNDS, Pair, compare

LARGE = {
    "addMillion": "Add a million",
    "expMillion": "Exp of a million",
    "sumMillion": "Sum a million",
    "matMul": "1024 x 1024 matmul",
}
LONGEST_WAIT = {8: 10_000, 64: 100_000}


def beside_pytorch(work: str, name: str, target: float = 1) -> Pair:
    return Pair(work, jmh(name), "PyTorch engine", jmh(name, engine="PyTorch"), target)


def handing(way: str) -> Pair:
    large, tiny = (jmh(f"Crossing.to{way}", bytes=size) for size in (64 << 20, 1024))
    return Pair(f"Hand 64 MB to {way}", large, "1 KB", tiny, 1.5)


def busy(threads: int, fewer: int, target: float) -> Pair:
    many, few = (java("bench.Busy", "throughput", n, flags=HEAP) for n in (threads, fewer))
    return Pair(f"Add 16 floats, {threads} threads", many, f"{fewer} of them", few, target)


def waiting(threads: int) -> Figure:
    command = java("bench.Busy", "wait", threads, flags=HEAP)
    wait = min(float(command.output()) for _ in range(ROUNDS))
    work = f"Add 16 floats beside {threads} busy threads, 99th percentile"
    return Figure(work, wait, "the limit", LONGEST_WAIT[threads], 1)


def measure(pattern: str) -> list[Figure]:
    empty, proxy = jmh("Crossing.nativeCall"), jmh("Crossing.proxyCall")
    crowded, sparse = jmh("Ops.addSmall", crowd=100), jmh("Ops.addSmall", crowd=10)
    pairs = [
        Pair("Empty call", empty, "JPype proxy", proxy, None),
        beside_pytorch("Add 16 floats, close", "Ops.addSmall"),
        beside_pytorch("Create, read, close manager", "Ops.createReadClose"),
        beside_pytorch("Prepare a 1080p image", "Ops.image"),
        *(beside_pytorch(work, f"Ops.{name}", 1.05) for name, work in LARGE.items()),
        handing("Python"),
        handing("Java"),
        Pair("Add beside 100,000 arrays", crowded, "a tenth of them", sparse, 1),
        Pair("Matmul, 2 threads", jmh("Ops.matMul", 2), "1 thread", jmh("Ops.matMul"), 1 / 1.7),
        busy(2, 1, 1 / 0.7),
        busy(200, 20, 1),
    ]
    waits = [waiting(threads) for threads in LONGEST_WAIT if pattern in "busy threads"]
    return compare(pairs, pattern) + waits
