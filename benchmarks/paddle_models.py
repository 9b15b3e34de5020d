"""A Paddle model in a server: threads, Predictors and memory. Prints rows of a Markdown table."""

from measure import HEAP, java

from support import models

AGAINST_ONE_THREAD = {
    "shared": ("OCR, 2 threads that share a Predictor", 1 / 1.8),
    "own": ("OCR, 2 threads with a Predictor each", 1 / 1.8),
    "models": ("OCR, 2 threads with a model each", 1 / 1.8),
    "fresh": ("OCR, a new Predictor for each request", 1.02),
}
AGAINST_A_LIMIT = {
    "beside": ("Add 16 floats beside a running model, 99th percentile", "ms", 5),
    "twenty": ("Memory for 20 Predictors of OCR, all in use", "MB", 300),
    "closed": ("Memory kept after closing that model", "MB", 30),
}


def row(work: str, ours: float, peer: str, theirs: float, unit: str, target: float) -> str:
    verdict = "met" if ours / theirs <= target else "**missed**"
    figures = f"{ours:.1f} {unit} | {peer} | {theirs:.1f} {unit} | {ours / theirs:.2f}"
    return f"| {work} | {figures} | {target:.3g} | {verdict} |"


def main() -> None:
    models.fetch_ocr()
    lines = java("bench.Serving", flags=HEAP).output().splitlines()
    figures = {name: float(figure) for name, figure in map(str.split, lines)}
    for name, (work, target) in AGAINST_ONE_THREAD.items():
        print(row(work, figures[name], "1 thread", figures["one"], "ms", target))
    for name, (work, unit, limit) in AGAINST_A_LIMIT.items():
        print(row(work, figures[name], "the limit", limit, unit, 1))


if __name__ == "__main__":
    main()
