"""Calls what a model's `load` or `session` returned."""

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge.errors import ClosedError, ModelError
from ndbridge.models import lanes
from ndbridge.models.binding import as_keywords, binds_by_name
from ndbridge.models.interface import Call, Form, Response
from ndbridge.models.python import content, loans, values
from ndbridge.models.python.gate import Gate
from ndbridge.models.python.streams import GeneratorStream, is_stream

_Parameter = inspect.Parameter
CONVERTERS: dict[Form, Callable[[list[Any]], Any]] = {
    "value": values.to_plain,
    "arrays": values.to_outputs,
    "either": values.to_either,
    "response": content.write,
}


def method(target: object, name: str) -> Callable[..., Any] | None:
    """Returns the method that `target` offers. A callable's other attributes may have any name."""
    found = getattr(target, name, None)
    is_method = inspect.isroutine(found) or isinstance(found, (functools.partial, type))
    return found if is_method or (callable(found) and not callable(target)) else None


def is_generator(target: Any) -> bool:
    """Tells whether a callable is declared as a generator, plain or async."""
    return any(
        inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        for function in (target, inspect.getattr_static(target, "__call__", None))
    )


class Parameters:
    """A callable's parameters, as far as it shows them."""

    def __init__(self, function: Any) -> None:
        try:
            found = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            found = []
        kinds = {parameter.kind for parameter in found}
        named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [parameter.name for parameter in named]
        self.required = [p.name for p in named if p.default is p.empty]
        self._takes_any_name = (
            _Parameter.VAR_KEYWORD in kinds and _Parameter.VAR_POSITIONAL not in kinds
        )
        self._positions = sum(p.kind is not p.KEYWORD_ONLY for p in named)
        self._takes_one = not found or (
            len(self.required) < 2 and (self._positions or _Parameter.VAR_POSITIONAL in kinds)
        )

    def bind(
        self, given: Sequence[Any], names: Sequence[str | None]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        """Returns the positional and the keyword arguments for a call's values."""
        if not self._takes_one and len(given) == 1 and type(given[0]) is dict:
            return (), as_keywords(given[0], self.names)
        if not any(names) or not self._binds_by_name(names):
            return given, {}
        keywords: dict[Any, Any] = dict(zip(names, given, strict=True))
        if missing := [name for name in self.required if name not in keywords]:
            raise ValueError(f"the inputs are named {list(names)}, and the model needs {missing}")
        # By position as far as can be, because a decorator may pass on nothing else.
        leading = itertools.takewhile(keywords.__contains__, self.names[: self._positions])
        return [keywords.pop(name) for name in leading], keywords

    def _binds_by_name(self, names: Sequence[str | None]) -> bool:
        overflows = self._takes_any_name and len(names) > self._positions
        if overflows and all(names) and len(set(names)) == len(names):
            return True
        return binds_by_name(names, self.names)


class CallablePredictor:
    """A callable, with a `batch` method or without."""

    def __init__(self, target: Any, gate: Gate, is_session: bool = False) -> None:
        """A session's callable is closed with the predictor."""
        self._target, self._gate, self._is_session = target, gate, is_session
        self._parameters = Parameters(target)
        self._batch = method(target, "batch")

    def predict(self, call: Call, form: Form) -> Any:
        """Returns the result of one call."""
        if self._batch is not None and not callable(self._target):
            return self.predict_batch([call], form)[0]
        result = self._call(call, form)
        _drop_values(call)
        return loans.settle(result)

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[Any]:
        """Returns a result for each call. `batch` gets a tuple for a call of several values."""
        results = []
        if self._batch is None:
            for call in calls:
                lanes.current().check()
                results.append(self.predict(call, form))
            return results
        results = self._call_batch(self._batch, calls, form)
        for call in calls:
            _drop_values(call)
        return list(loans.settle(results))

    def close(self) -> None:
        """Ends the session, if there is one."""
        if self._is_session:
            with self._gate:
                close, self._target, self._batch = method(self._target, "close"), None, None
                if close is not None:
                    self._gate.run(close)

    def _call(self, call: Call, form: Form) -> Any:
        args, keywords = self._bind(call)
        with self._gate:
            result = [self._gate.run(self._open(), *args, **keywords)]
            return self._convert(result, form, call, args)

    def _call_batch(self, batch: Any, calls: Sequence[Call], form: Form) -> list[Any]:
        items = [self._item(call) for call in calls]
        with self._gate:
            # A copy, since `batch` may change its list.
            results = self._gate.run(_listed, self._gate.run(batch, list(items)))
            if len(results) != len(calls):
                raise ModelError(f"batch returned {len(results)} results for {len(calls)} inputs")
            pairs = list(zip(calls, items, strict=True))[::-1]
            return [self._convert([results.pop()], form, call, [x]) for call, x in pairs][::-1]

    def _open(self) -> Any:
        if self._target is None:
            raise ClosedError("this predictor is closed")
        return self._target

    def _bind(self, call: Call) -> tuple[Sequence[Any], dict[str, Any]]:
        if call.headers is None:
            return self._parameters.bind(call.values, call.names)
        return self._parameters.bind([content.read(call)], ())

    def _item(self, call: Call) -> Any:
        if len(call.values) == 1 or call.headers is not None:
            return call.values[0] if call.headers is None else content.read(call)
        args, keywords = self._bind(call)
        if keywords:
            raise ValueError(f"the items of a batch are tuples, and cannot name {list(keywords)}")
        return tuple(args)

    def _convert(self, result: list[Any], form: Form, call: Call, args: Sequence[Any]) -> Any:
        if not is_stream(result[0]):
            if form == "response":
                return content.answer(result, call, bool(args) and type(args[0]) is np.ndarray)
            return CONVERTERS[form](result)
        if form == "response":
            head = Response(200, "OK", {}, [])
            return GeneratorStream(result[0], self._gate, content.write_chunk, head)
        return GeneratorStream(result[0], self._gate, CONVERTERS[form])


def _drop_values(call: Call) -> None:
    """Whatever refers to an input after this is the model."""
    if isinstance(call.values, list):
        call.values.clear()


def _listed(results: Any) -> list[Any]:
    if hasattr(results, "itertuples"):  # A DataFrame, with a row for each input.
        return list(results.to_dict("records"))
    if isinstance(results, (str, bytes, dict, set)):
        raise TypeError(f"batch must return a list of results, not a {type(results).__name__}")
    return list(results)
