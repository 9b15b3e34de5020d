"""The parsers that we wrote, each as a function of bytes, and well-formed inputs to start from.

A target returns if its parser took the input or refused it as documented. Anything else is a fault.
"""

import contextlib
import copy
import datetime
import decimal
import io
import itertools
import shutil
import struct
from collections import deque

import numpy as np
from PIL import Image

from fuzz import programs
from ndbridge import _native
from ndbridge.array import files, ndlist
from ndbridge.errors import ClosedError, ModelError
from ndbridge.jvm.calls import channel  # noqa: F401 - it gives the decoder its tables
from ndbridge.memory.dtypes import ALL
from ndbridge.models.interface import Call
from ndbridge.models.python import content, values
from ndbridge.models.workers import messages
from ndbridge.ocr import bidi, steps
from ndbridge.ocr.files import pages_of
from support import ROOT

ATOMS = [
    *(None, True, 0, -(2**63), 2**63, 0.5, float("nan"), 1j, "", "内\0\ud800", b"\xff", range(3)),
    *(np.float16(1), np.uint64(2**63), np.str_("a\0"), np.datetime64("NaT"), np.timedelta64(1)),
    *(np.ones((2, 0)), np.arange(4, dtype=">i2")[::-1], np.array(["a"]), np.array([{}])),
    *(np.ma.masked_all(1), np.zeros(1, "f4,f4"), np.array(1), memoryview(b"ab"), bytearray(1)),
    *(datetime.date.min, decimal.Decimal("1.5"), object()),
]
CONTAINERS = [
    list,
    tuple,
    deque,
    set,
    lambda items: dict(zip(items[::2], items[1::2], strict=False)),
    lambda items: np.fromiter(items, object),
]
ONNX_MODELS = list(programs.onnx_models())
PADDLE_MODEL = ROOT / "tests" / "data" / "346a63d" / "tuned" / "json" / "base.json"
OCR_STEPS = b"""\0PreProcess:
  transform_ops:
  - DecodeImage: {img_mode: BGR}
  - NormalizeImage: {mean: [0.4, 0.4, 0.4], std: [0.2, 0.2, 0.2], scale: 1./255.}
PostProcess: {name: DBPostProcess, thresh: 0.3, box_thresh: 0.6, unclip_ratio: 1.5}
"""
CONTENT_TYPES = ["application/json", "text/plain", "text/csv; charset=utf-16", "image/png"]


def array_file(data, folder):
    (folder / "arrays").write_bytes(data)
    with contextlib.suppress(ValueError):
        assert all(array.dtype in ALL for array in files.read(folder / "arrays").values())


def encoded_arrays(data, folder):
    with contextlib.suppress(ValueError):
        assert all(array.dtype in ALL for _, array in ndlist.decode(data))


def paddle_model(data, folder):
    """The first byte chooses the format. A separator stands between program and parameters."""
    description, _, parameters = data[1:].partition(b"<parameters>")
    path = folder / ("model.json" if data[:1] == b"j" else "model.pdmodel")
    path.write_bytes(description)
    path.with_suffix(".pdiparams").write_bytes(parameters)
    programs.run_paddle(path)


def paddle_settings(data, folder):
    path = folder / "model.json"
    path.write_bytes(programs.change_paddle(PADDLE_MODEL.read_bytes(), data[:9]))
    shutil.copyfile(PADDLE_MODEL.with_suffix(".pdiparams"), path.with_suffix(".pdiparams"))
    programs.run_paddle(path)


def onnx_model(data, folder):
    (folder / "model.onnx").write_bytes(data)
    programs.run_onnx(folder / "model.onnx")


def onnx_settings(data, folder):
    """The first byte chooses a model, and the next few change its nodes."""
    model = copy.deepcopy(ONNX_MODELS[sum(data[:1]) % len(ONNX_MODELS)])
    programs.change_onnx(model, data[1:13])
    onnx_model(model.SerializeToString(), folder)


def call_request(data, folder):
    with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError, ClosedError):
        _native.decode_request(data)


def worker_message(data, folder):
    """The text ends at the first line break."""
    text, _, contents = data.partition(b"\n")
    with contextlib.suppress(ValueError):
        _decode(text, contents)


def model_value(data, folder):
    """Each byte pushes an atom, or wraps the last few values. What is taken must cross a pipe."""
    stack = []
    for byte in data[:200]:
        if byte < 128:
            stack.append(ATOMS[byte % len(ATOMS)])
        else:
            start = max(len(stack) - byte % 5, 0)
            with contextlib.suppress(TypeError, ValueError):  # Such as a list for a key.
                stack[start:] = [CONTAINERS[byte % len(CONTAINERS)](stack[start:])]
    with contextlib.suppress(ModelError):
        plain = values.to_plain([stack])
        text, *contents = messages.encode(plain)
        assert repr(_decode(bytes(text), b"".join(contents))) == repr(plain)


def request_content(data, folder):
    """The first byte chooses the content type."""
    headers = {"Content-Type": CONTENT_TYPES[sum(data[:1]) % len(CONTENT_TYPES)]}
    with contextlib.suppress(ValueError), np.errstate(all="ignore"):
        content.read(Call([data[1:]], [None], [], headers))


def page_file(data, folder):
    with contextlib.suppress(ValueError), pages_of(data, lambda: None) as pages:
        for page in itertools.islice(pages, 3):
            assert (page.dtype, page.shape[2]) == (np.uint8, 3)


def ocr_steps(data, folder):
    """The first byte chooses the model."""
    (folder / steps.FILE).write_bytes(data[1:])
    with contextlib.suppress(ValueError):
        steps.read(folder, ("det", "rec", "cls")[sum(data[:1]) % 3])


def line_of_text(data, folder):
    seen = data.decode(errors="ignore")
    assert len(bidi.logical(seen)) == len(seen)


def _picture(form):
    Image.radial_gradient("L").resize((9, 7)).save(file := io.BytesIO(), form)
    return file.getvalue()


def _decode(text, contents):
    source = io.BytesIO(text + contents)
    return messages.decode(source, len(text), len(text) + len(contents), lambda array: array)


TARGETS = {
    target.__name__: target
    for target in (
        array_file,
        encoded_arrays,
        paddle_model,
        paddle_settings,
        onnx_model,
        onnx_settings,
        call_request,
        worker_message,
        model_value,
        request_content,
        page_file,
        ocr_steps,
        line_of_text,
    )
}


def seeds(paddle_models):
    """Returns well-formed inputs for each target."""
    stored = ROOT / "tests" / "data" / "0.1.0"
    text, *contents = messages.encode({"a": [np.eye(2), b"xy", np.array(["s"], object), None, 1.5]})
    return {
        "array_file": [path.read_bytes() for path in sorted(stored.glob("run.*"))],
        "encoded_arrays": [(stored / "java.ndlist").read_bytes()],
        "paddle_model": [
            kind[0].encode()
            + (paddle_models / kind / "pair" / f"inference.{kind}").read_bytes()
            + b"<parameters>"
            + (paddle_models / kind / "pair" / "inference.pdiparams").read_bytes()
            for kind in ("json", "pdmodel")
        ],
        "paddle_settings": [bytes([0, 9, 1])],
        "onnx_model": [model.SerializeToString() for model in ONNX_MODELS],
        "onnx_settings": [bytes([number, 0, 0, 0, 1]) for number in range(len(ONNX_MODELS))],
        "call_request": [struct.pack("<8q", 0, 1, -tag, 2, 0, 0, 0, 0) for tag in range(20)],
        "worker_message": [bytes(text) + b"\n" + b"".join(contents)],
        "model_value": [bytes([2, 8, 142, 17, 18, 19, 128, 5, 131])],
        "page_file": [_picture(form) for form in ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")],
        "ocr_steps": [OCR_STEPS],
        "line_of_text": ["a (\u05d0\u05d1 12.5%) \u0645\u064e\u0627".encode()],
        "request_content": [b'\0{"inputs": [[1, 2.5], [3, 4]]}', b"\1text", b"\2\xff\xfea\0"],
    }
