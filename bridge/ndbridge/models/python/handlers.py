"""Calls a djl-serving handler: `handle(inputs: Input) -> Output`."""

import contextlib
import importlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ndbridge.errors import ModelError
from ndbridge.models.interface import Call, Form, Response, Stream
from ndbridge.models.python import serving_settings
from ndbridge.models.python.callables import CONVERTERS
from ndbridge.models.python.fallback.djl_python import np_util
from ndbridge.models.python.fallback.djl_python.inputs import BATCH_KEY
from ndbridge.models.python.gate import Gate
from ndbridge.models.python.streams import GeneratorStream

_log = logging.getLogger("ndbridge")

_FIRST_ERROR_CODE = 300


class HandlerPredictor:
    """A handler. It serves the real `djl_python` as well as our own, so it keeps to their API."""

    def __init__(self, module: ModuleType, gate: Gate, folder: str, gpu: int | None) -> None:
        self._module, self._gate = module, gate
        device = str(-1 if gpu is None else gpu)
        self._fixed = {"model_dir": folder, "device_id": device, "cluster_size": "1"}
        self._handler = "handle"
        self._api = importlib.import_module("djl_python")

    def warm_up(self, settings: Mapping[str, str]) -> None:
        """Makes the call without content, in which a handler loads its model."""
        serving_settings.refuse_unsupported(settings)
        self._handler = settings.get("handler", self._handler).strip()
        with self._gate:
            _check(self._complete(self._run(settings, [])))

    def predict(self, call: Call, form: Form) -> Any:
        """Returns a response, in which a failure is an error code, or else the arrays in it."""
        headers, parts = _as_request(call)
        if form == "response":
            return self._respond(headers, parts)
        with self._gate:
            response = _check(self._complete(self._run(headers, parts)))
        result: list[Any] = [np_util.from_nd_list(_data(response))]
        return CONVERTERS[form](result)

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[Any]:
        """Joins the requests into one, as djl-serving does, and splits its response."""
        if len(calls) == 1 or form != "response":
            return [self.predict(call, form) for call in calls]
        headers, parts = {"batch_size": str(len(calls))}, []
        for index, (own_headers, own_parts) in enumerate(map(_as_request, calls)):
            prefix = f"batch_{index:03}."
            headers.update({prefix + key: value for key, value in own_headers.items()})
            parts += [(prefix + (key or "data"), data) for key, data in own_parts]
        response = self._respond(headers, parts)
        if not isinstance(response, Response):
            response.close()
            raise ModelError("a handler cannot answer a batch with a stream")
        if response.code >= _FIRST_ERROR_CODE:
            return [response] * len(calls)
        return _split(response, len(calls))

    def close(self) -> None:
        """Does nothing, as all predictors share the handler."""

    def _respond(
        self, headers: Mapping[str, str], parts: Iterable[tuple[str | None, bytes]]
    ) -> Response | Stream:
        with self._gate:
            try:
                output = self._run(headers, parts)
            except ModelError as error:
                _log.error("%s", error)
                output = self._failure(error.__cause__ or error)
            items = getattr(output, "stream_content", None)
            if items is None:
                return self._complete(output)
        chunks = GeneratorStream(
            items if hasattr(items, "__anext__") else iter(items),
            self._gate,
            lambda item: self._gate.run(self._chunk, output, item.pop()),
            self._response(output)._replace(parts=[]),
        )
        return _FinalizedStream(chunks, self._gate, lambda: self._finalize(output))

    def _run(self, headers: Mapping[str, str], parts: Iterable[tuple[str | None, bytes]]) -> Any:
        inputs = self._api.Input()
        inputs.properties.update({"handler": self._handler, **headers, **self._fixed})
        inputs.function_name = name = inputs.properties["handler"]
        for key, data in parts:
            inputs.content.add(key=key, value=bytearray(data))
        output = self._gate.run(lambda: getattr(self._module, name)(inputs))
        if output is None:
            return self._api.Output(code=204, message="No content")
        if not isinstance(output, self._api.Output):
            raise ModelError(f"the handler returned a {type(output).__name__}, not an Output")
        return output

    def _failure(self, error: BaseException) -> Any:
        if type(error).__name__.endswith("MemoryError"):  # PyTorch has a class of its own.
            return self._api.Output().error(str(error), code=507, message=str(error))
        return self._api.Output().error(str(error))

    def _chunk(self, output: Any, item: Any) -> bytes:
        formatter = getattr(output, "stream_output_formatter", None)
        part = self._api.Output().add(item if formatter is None else formatter(item))
        return bytes(part.content.value_at(0))

    def _complete(self, output: Any) -> Response:
        """Copies the response, which the handler's last step may then not change."""
        try:
            return self._response(output)
        finally:
            self._finalize(output)

    def _finalize(self, output: Any) -> None:
        if getattr(output, "finalize_function", None):
            try:
                self._gate.run(output.execute_finalize)
            except ModelError as error:
                _log.error("After its response, %s", error)

    @staticmethod
    def _response(output: Any) -> Response:
        pairs = output.content
        return Response(
            int(output.code),
            str(output.message),
            {str(key): str(value) for key, value in output.properties.items()},
            [(pairs.key_at(at), bytes(pairs.value_at(at))) for at in range(pairs.size())],
        )


class _FinalizedStream(Stream):
    """A handler's chunks, and what is to be done once they end, fail or are closed."""

    def __init__(self, chunks: Stream, gate: Gate, finalize: Callable[[], None]) -> None:
        self._chunks, self._gate, self.head = chunks, gate, chunks.head
        self._pending = [finalize]

    def take(self) -> list[Any]:
        chunk = []
        try:
            chunk = self._chunks.take()
            return chunk
        finally:
            if not chunk:
                self._finalize()

    def close(self) -> None:
        try:
            self._chunks.close()
        finally:
            self._finalize()

    def _finalize(self) -> None:
        with self._gate, contextlib.suppress(IndexError):
            self._pending.pop()()


def _as_request(call: Call) -> tuple[Mapping[str, str], list[tuple[str | None, bytes]]]:
    if call.headers is not None:
        return call.headers, list(zip(call.names, call.values, strict=True))
    if not all(isinstance(value, np.ndarray) for value in call.values):
        raise TypeError("a djl-serving handler takes DJL's Input, or an NDList")
    return {"Content-Type": "tensor/ndlist"}, [(None, bytes(np_util.to_nd_list(call.values)))]


def _check(response: Response) -> Response:
    if response.code >= _FIRST_ERROR_CODE:
        text = b"".join(data for _, data in response.parts).decode(errors="replace")
        raise ModelError(f"the handler answered {response.code} {response.message}: {text}")
    return response


def _data(response: Response) -> bytes:
    if not response.parts:
        raise ModelError("the handler's Output is empty, and arrays were asked for")
    return dict(response.parts).get("data", response.parts[0][1])


def _split(response: Response, count: int) -> list[Response]:
    headers: list[dict[str, str]] = [{} for _ in range(count)]
    parts: list[list[tuple[str | None, bytes]]] = [[] for _ in range(count)]
    for key, value in response.headers.items():
        match = BATCH_KEY.fullmatch(key)
        for index, own in enumerate(headers):
            if match is None or int(match[1]) == index:
                own[match[2] if match else key] = value
    for name, data in response.parts:
        match = BATCH_KEY.fullmatch(name or "")
        if match is None or int(match[1]) >= count:
            raise ModelError(f"each part of a batch's Output needs a batch_index below {count}")
        parts[int(match[1])].append((match[2] or None, data))
    if not all(parts):
        raise ModelError(f"the handler answered {sum(map(bool, parts))} of {count} requests")
    return [response._replace(headers=h, parts=p) for h, p in zip(headers, parts, strict=True)]
