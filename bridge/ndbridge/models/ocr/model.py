"""The three networks of OCR as one model, whose result is a stream of pages."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ndbridge.errors import ClosedError
from ndbridge.memory.dtypes import Array
from ndbridge.models import exiting, files, lanes
from ndbridge.models.interface import Call, Description, Form, Model, Request, Response, Stream
from ndbridge.models.ocr import networks
from ndbridge.models.ocr.files import parts_of
from ndbridge.models.ocr.sharing import SpareCores
from ndbridge.ocr import dictionary
from ndbridge.ocr.angles import AngleModel
from ndbridge.ocr.detection import Detector
from ndbridge.ocr.files import pages_of
from ndbridge.ocr.reader import Reader
from ndbridge.ocr.recognition import Recognizer
from ndbridge.system.processes import usable_cores


class OcrModel(Model):
    """It keeps nothing from one call to the next."""

    def __init__(self, folder: Path, request: Request, open_model: networks.Open) -> None:
        request.warn_of_unknown(networks.OPTIONS)
        self._gpu, parts = request.gpu, parts_of(folder)
        with contextlib.ExitStack() as resources:
            loaded = {
                x: networks.load(open_model, path, x, request, resources)
                for x, path in parts.items()
            }
            rec, about = loaded["rec"]
            classes = dictionary.count_classes(rec)
            symbols = dictionary.symbols_of(rec, classes, [rec.file.parent, folder])
            self._reader = Reader(
                Detector(loaded["det"][0]),
                Recognizer(rec, symbols),
                AngleModel(loaded["cls"][0]) if "cls" in loaded else None,
            )
            self._resources = resources.pop_all()
        cores = usable_cores() // (request.workers or 1)
        self._cores = SpareCores(
            0 if int(request.options.get("CMLNumThreads", 0)) else max(cores - 1, 0)
        )
        settings = files.version_of(sorted(files.walk(folder, (".yml", ".txt"))))
        self.description = Description(
            str(folder),
            [("file", None, None)],
            kind="pages",
            streams=True,
            calls_at_once=about.calls_at_once,
            version={"a dictionary or an inference.yml": settings}
            | {part: str(each[1].version) for part, each in loaded.items()},
        )

    def new_predictor(self, gpu: int | None) -> "_Predictor":
        if gpu != self._gpu:
            raise ValueError("OCR runs on the device that it was loaded on")
        return _Predictor(self._read)

    def close(self) -> None:
        self._resources.close()
        del self._reader

    def _read(self, page: Array, number: int) -> dict[str, Any]:
        with exiting.held_off():  # OpenCV, too, aborts if Python ends a thread that is in it.
            return dataclasses.asdict(self._reader.read(page, number, self._cores.map))


class _Pages(Stream):
    """Holds its file once that is open, and no page but the one that it is reading."""

    def __init__(self, call: Call, read: Callable[[Array, int], dict[str, Any]]) -> None:
        if len(call.values) != 1:
            raise TypeError(f"OCR takes one file or picture, not {len(call.values)} values")
        self._opening = pages_of(call.values[0], lambda: lanes.current().check())
        self._file, self._read = contextlib.ExitStack(), read
        self._pages: Iterator[Array] | None = None
        self._number, self._is_usable = 0, True

    def open(self) -> Iterator[Array]:
        if self._pages is None:
            self._pages = self._file.enter_context(self._opening)
        return self._pages

    def take(self) -> list[Any]:
        if not self._is_usable:
            raise ClosedError("this stream is closed")
        self._is_usable = False  # After a failure, what is left must not seem to be the whole.
        self._number += 1
        page = next(self.open(), None)
        item = [] if page is None else [self._read(page, self._number)]
        self._is_usable = True
        return item

    def close(self) -> None:
        self._is_usable = False
        self._file.close()


class _Predictor:
    def __init__(self, read: Callable[[Array, int], dict[str, Any]]) -> None:
        self._read = read

    def predict(self, call: Call, form: Form) -> _Pages | Response:
        """Refuses a bad file at once."""
        [result] = self.predict_batch([call], form)
        if isinstance(result, _Pages):
            result.open()
        return result

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[_Pages | Response]:
        """Each file is opened when its first page is asked for."""
        if form not in ("value", "response"):
            raise TypeError("OCR gives a Document or Pages, and no arrays")
        streams = (_Pages(call, self._read) for call in calls)
        return [pages if form == "value" else _as_json(pages) for pages in streams]

    def close(self) -> None:
        """Does nothing."""


def _as_json(pages: _Pages) -> Response:
    with contextlib.closing(pages):
        document = {"pages": [page for [page] in iter(pages.take, [])]}
    content = json.dumps(document, ensure_ascii=False).encode()
    return Response(200, "OK", {"Content-Type": "application/json"}, [(None, content)])
