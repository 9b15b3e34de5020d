"""OCR beside RapidOCR, with the same PP-OCRv6 models, on generated pages of every kind.

Usage: ocr_pages.py THREADS [PART_OF_A_KIND'S_NAME...], where 0 threads is each one's default. The
two take turns in this one process. It prints a line of JSON for each file.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from statistics import mean

import cv2
import numpy as np
from figures import Figure

import ndbridge
from ndbridge.ocr.files import pages_of
from support import models, output_of, packages, pages, run

PEER = "RapidOCR"
PEERS_PACKAGES = """pyclipper==1.4.0 shapely==2.1.2 omegaconf==2.4.0 colorlog==6.12.0 six==1.17.0
    requests==2.34.2 urllib3==2.8.1 charset-normalizer==3.5.3"""
UNIT = "in 10,000"


def peer(threads: int) -> Callable[[bytes | np.ndarray], str]:
    """It is given all its models, and so downloads none."""
    folder = models.fetch_newest_ocr()
    sys.path += (
        str(folder.parents[1]),
        str(packages.fetch("rapidocr-needs", *PEERS_PACKAGES.split())),
    )
    from rapidocr import RapidOCR

    settings = {
        f"{part}.model_path": str(next(folder.glob(f"*_{part.lower()}_*.onnx")))
        for part in ("Det", "Cls", "Rec")
    }
    settings["EngineConfig.onnxruntime.intra_op_num_threads"] = threads or -1
    engine = RapidOCR(params={**settings, "Global.log_level": "critical"})
    return lambda picture: "\n".join(engine(picture).txts or ())


def given_to_peer(sample: pages.Sample) -> list[bytes | np.ndarray]:
    """It reads no PDF, and one page of a TIFF. It gets those decoded, outside of its time."""
    if sample.kind not in pages.BOOKS:
        return [sample.content]
    with pages_of(sample.content, lambda: None) as found:
        return [np.ascontiguousarray(page[..., ::-1]) for page in found]


def timed(read: Callable[[], list[str]], truths: list[str]) -> dict[str, float]:
    start, texts = time.perf_counter(), [""] * len(truths)
    with contextlib.suppress(Exception):  # A failure counts as a page with no text.
        texts = read()
    seconds = time.perf_counter() - start
    shares = [pages.share_right(*pair) for pair in zip(truths, texts, strict=True)]
    return {"seconds": seconds, "right": mean(shares)}


def main(threads: int, patterns: list[str]) -> None:
    if threads:
        cv2.setNumThreads(threads)
    options = {"CMLNumThreads": threads} if threads else {}
    theirs = peer(threads)
    with ndbridge.load_model(models.fetch_newest_ocr(), options=options) as ours:
        for read in ours.predict, theirs:
            read(pages.saved(pages.notice().image))
        for sample in pages.samples(*patterns):
            given = given_to_peer(sample)
            row = {"kind": sample.kind, "language": sample.language, "pages": len(given)}
            row["ours"] = timed(
                lambda x=sample: [page.text for page in ours.predict(x.content).pages], sample.texts
            )
            row["peer"] = timed(lambda x=given: list(map(theirs, x)), sample.texts)
            print(json.dumps(row), flush=True)


def time_figure(work: str, rows: list[dict]) -> Figure:
    """Leaves out the files of which the peer reads nothing, which takes it no time."""
    rows = [row for row in rows if row["peer"]["right"]]
    count = sum(row["pages"] for row in rows)
    ours, theirs = (
        1e6 * sum(x[side]["seconds"] for x in rows) / count for side in ("ours", "peer")
    )
    return Figure(work, ours, PEER, theirs, 0.5)


def accuracy_figures(rows: list[dict]) -> list[Figure]:
    def wrong(side: str, *kinds: str) -> float:
        return 1e4 * mean(1 - row[side]["right"] for row in rows if row["kind"] in kinds)

    kinds = list(dict.fromkeys(row["kind"] for row in rows))
    worst = max(kinds, key=lambda kind: wrong("ours", kind))
    closest = max(kinds, key=lambda kind: wrong("ours", kind) - wrong("peer", kind))
    lead = (1e4 - wrong("peer", closest)) / (1e4 - wrong("ours", closest))
    figures = [
        Figure(f"Wrong characters, {work}", wrong("ours", kind), "the limit", limit, 1, UNIT)
        for work, kind, limit in [
            ("clean pages", "clean", 100),
            (f"worst kind: {worst}", worst, 300),
        ]
        if kind in kinds
    ]
    return [
        *figures,
        Figure(
            "Wrong characters, all kinds",
            wrong("ours", *kinds),
            PEER,
            max(wrong("peer", *kinds), 1),
            1,
            UNIT,
        ),
        Figure(f"The peer's right characters to ours, at most: {closest}", lead, PEER, 1, 1, ""),
    ]


def measure(pattern: str) -> list[Figure]:
    """The pattern picks kinds of page."""
    printed = (output_of(run(sys.executable, __file__, n, pattern, timeout=3600)) for n in (1, 0))
    one, default = ([json.loads(line) for line in lines.splitlines()] for lines in printed)
    return [
        *accuracy_figures(one),
        time_figure("A page, with one thread", one),
        time_figure("A page, with default threads", default),
    ]


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
