"""Times a call from Java in turns with the same call of the model's library, in one process.

Usage: libraries.py PART_OF_A_ROW'S_NAME. It needs torch, and prints the fastest of each as JSON.
"""

import json
import sys
import time

import jpype
import sentence_transformers
import transformers
from PIL import Image

import ndbridge
from support import RESNET, ROOT, hub

SECONDS, LEAST_TURNS = 5, 12
TEXT = "Angela Merkel left Berlin on a late train, and watched the rain."
QUERY = "Who left Berlin?"


def embedding(name):
    model = sentence_transformers.SentenceTransformer(name, device="cpu")
    return TEXT, lambda: model.encode(TEXT)


def reranking(name):
    model = sentence_transformers.CrossEncoder(name, device="cpu")
    return jpype.JClass("ai.djl.util.StringPair")(QUERY, TEXT), lambda: model.predict((QUERY, TEXT))


def reading(name):
    pipeline = transformers.pipeline(model=name, device="cpu")
    return TEXT, lambda: pipeline(TEXT)


def seeing(name):
    pipeline, file = transformers.pipeline(model=name, device="cpu"), RESNET / "cat.png"
    image = jpype.JClass("ai.djl.modality.cv.ImageFactory").getInstance().fromFile(file)
    picture = Image.open(file).convert("RGB")
    return image, lambda: pipeline(picture)


def generation(name):
    pipeline = transformers.pipeline(model=name, device="cpu")
    return TEXT, lambda: pipeline(TEXT, max_new_tokens=8, do_sample=False)


ROWS = {
    "Embedding on torch": (embedding, hub.EMBEDDER, "float[]", {"runtime": "torch"}),
    "Reranking on torch": (reranking, hub.RERANKER, "float[]", {"runtime": "torch"}),
    "Text classification on torch": (
        reading,
        hub.SENTIMENT,
        "Classifications",
        {"runtime": "torch"},
    ),
    "Named entities on torch": (reading, hub.ENTITIES, "NamedEntity[]", {"runtime": "torch"}),
    "Image classification on torch": (seeing, "microsoft/resnet-50", "Classifications", {}),
    "Generating 8 tokens on torch": (generation, hub.CHAT, "String", {"maxNewTokens": 8}),
}


def measure(work, prepare, name, output, options):
    value, theirs = prepare(name)
    timed, turns = jpype.JClass("bench.HubModels").time, []
    with hub.predictor(f"hf://{name}", "Object", output, **options) as predictor:
        timed(predictor, value)
        end = time.monotonic() + SECONDS
        while len(turns) < LEAST_TURNS or time.monotonic() < end:
            ours = timed(predictor, value)
            start = time.perf_counter_ns()
            theirs()
            turns.append((ours, time.perf_counter_ns() - start))
    ours, peer = (min(side) / 1000 for side in zip(*turns, strict=True))
    library = "sentence-transformers" if prepare in (embedding, reranking) else "transformers"
    return work, ours, library, peer


if __name__ == "__main__":
    built = ROOT / "build" / "benchmarks"
    ndbridge.start_jvm([built / "classes", built / "jars" / "*"], ["-Dai.djl.offline=true"])
    print(json.dumps([measure(work, *row) for work, row in ROWS.items() if sys.argv[1] in work]))
