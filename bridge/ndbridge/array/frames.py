"""pandas' tables and columns as arrays. Nothing here imports pandas."""

import sys
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import STRING, Array, canonical


def is_frame(value: object) -> bool:
    """Tells whether `value` is a DataFrame."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_pandas(value: object) -> bool:
    """Tells whether `value` is a DataFrame, a Series or an Index."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series | pandas.Index)


def to_array(value: Any) -> Array:
    """Returns a column as a vector, or a table as a matrix of its columns' common dtype.

    A missing number becomes NaN. The result may share pandas' memory.
    """
    if not is_frame(value):
        return _column(value)
    columns = [_column(column) for _, column in value.items()]
    texts = [name for name, x in zip(value.columns, columns, strict=True) if x.dtype == STRING]
    if 0 < len(texts) < len(columns):
        raise TypeError(f"the columns {texts} hold text and the others numbers: select one kind")
    return np.stack(columns, axis=1) if columns else np.empty(value.shape)


def _column(column: Any) -> Array:
    try:
        return canonical(np.asarray(column.infer_objects()))
    except TypeError as error:
        cause = "it has missing values" if column.isna().any() else error
        raise TypeError(f"cannot take the {column.dtype} column {column.name!r}: {cause}") from None
