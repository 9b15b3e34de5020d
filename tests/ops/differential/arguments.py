"""Seeded arguments for DJL's methods: mostly valid ones, and some that are not."""

from dataclasses import dataclass

import jpype
import numpy as np

from support import djl

DTYPES = ["float32"] * 4 + ["float64", "float16", "int32", "int64", "int8", "uint8", "bool"]
SHAPES = [(), (0,), (1,), (5,), (2, 3), (3, 3), (2, 0), (4, 1), (3, 2), (2, 3, 4), (2, 1, 2, 3)]


@dataclass
class Array:
    """An array that each engine makes for itself."""

    values: np.ndarray
    strided: bool = False

    def __repr__(self):
        return f"{self.values.dtype}{list(self.values.shape)}" + "T" * self.strided

    def on(self, manager):
        if self.strided:
            return djl.create(manager, self.values.T).transpose()
        return djl.create(manager, self.values)


@dataclass
class Index:
    text: str
    arrays: list

    def on(self, manager):
        arrays = [array.on(manager) for array in self.arrays]
        index = jpype.JClass("ai.djl.ndarray.index.NDIndex")
        if self.text.endswith("pick"):
            return index().addAllDim(self.text.count(":")).addPickDim(*arrays)
        return index(self.text, jpype.JArray(jpype.JObject)(arrays))


def on(argument, manager):
    if isinstance(argument, Array | Index):
        return argument.on(manager)
    if isinstance(argument, list):
        return djl.ndlist(*(item.on(manager) for item in argument))
    return argument


class Arguments:
    """Draws the receiver and the arguments of one call."""

    def __init__(self, rng):
        self.rng = rng

    def choice(self, *options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def array(self, shape=None, dtype=None, special=True):
        shape = self.choice(*SHAPES) if shape is None else tuple(shape)
        dtype = np.dtype(dtype or self.choice(*DTYPES))
        values = np.asarray(self.rng.normal(size=shape) * self.choice(0.5, 3))
        if dtype.kind == "c":
            values = values + 1j * self.rng.normal(size=shape)
        elif dtype.kind != "f":
            values = np.abs(values.round()) if dtype.kind == "u" else values.round()
        elif special and values.size and self.rng.random() < 0.2:
            values.flat[self.between(0, values.size - 1)] = self.choice(np.nan, np.inf, -np.inf, 0)
        return Array(np.asarray(values).astype(dtype), len(shape) > 1 and self.rng.random() < 0.3)

    def floats(self, *shape):
        return self.array(shape, "float32", special=False)

    def positions(self, shape, size):
        values = self.rng.integers(0, max(size, 1), shape)
        return Array(np.asarray(values).astype(self.choice("int64", "int32", "float32")))

    def partner(self, x):
        shape = x.values.shape
        shapes = [shape] * 4 + [(), shape[1:], (*shape[:-1], 1), (2, *shape), None]
        return self.array(self.choice(*shapes), self.choice(x.values.dtype, None))

    def axis(self, x):
        rank = max(x.values.ndim, 1)
        return self.between(-rank, rank - 1) if self.rng.random() < 0.95 else rank + 1

    def axes(self, x):
        count = self.choice(1, 1, 2, x.values.ndim)
        return list(dict.fromkeys(self.axis(x) for _ in range(count)))

    def by_type(self, kind, x):
        """Returns an argument for a parameter of which only the type is known."""
        if kind in ("int", "long", "Integer"):
            return self.axis(x)
        if kind in ("int[]", "long[]"):
            return self.axes(x)
        if kind in ("float", "double"):
            return self.choice(0.25, 1.0, 2.0, 3.0)
        if kind == "Number":
            integers = jpype.JInt(2), jpype.JLong(3), jpype.JInt(0), jpype.JInt(-1)
            return self.choice(*integers, jpype.JFloat(0.5), jpype.JDouble(-1.5), jpype.JDouble(2))
        makers = {
            "NDArray": lambda: self.partner(x),
            "NDList": lambda: [self.array(x.values.shape) for _ in range(self.between(1, 2))],
            "boolean": lambda: self.choice(True, False),
            "DataType": lambda: djl.data_type(self.choice(*DTYPES)),
            "Shape": lambda: self.choice(*SHAPES),
            "NDIndex": lambda: self.index(x),
        }
        return makers[kind]()

    def index(self, x):
        shape = x.values.shape
        if shape and self.rng.random() < 0.1:
            axis = self.between(0, len(shape) - 1)
            picked = (*shape[:axis], 2, *shape[axis + 1 :])
            return Index(":," * axis + "pick", [self.positions(picked, shape[axis])])
        items, arrays = [], []
        for size in shape[: self.between(1, 4)]:
            bounds = (self.choice("", "", self.between(-7, 7), 99) for _ in range(2))
            sliced = ":".join(map(str, bounds)) + self.choice("", "", ":2", ":3")
            items.append(self.choice(sliced, sliced, ":", str(self.between(-size, size)), "{}"))
            if items[-1] == "{}":
                arrays.append(self.choice(self.positions((2,), size), self.array((size,), "bool")))
        for extra in ("null", "..."):
            if self.rng.random() < 0.2 or not items:
                items.insert(self.between(0, len(items)), extra)
        return Index(",".join(items), arrays)
