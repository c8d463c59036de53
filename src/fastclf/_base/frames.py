"""Data frames as arrays, through narwhals."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fastclf._engines.arrays import Array


def read_frame(X: Any, label: str) -> tuple[Array, Array | None]:
    """The values, with NaN for missing ones, and the column names unless they are mere positions."""
    frame = nw.from_native(X)
    if not isinstance(frame, nw.DataFrame):
        raise ValueError(f"{label} is a lazy frame. Collect it first.")
    if 0 in frame.shape:
        return np.empty(frame.shape), None
    columns = frame.columns
    is_named = any(isinstance(name, str) for name in columns)
    names = np.array([str(name) for name in columns], object) if is_named else None
    # Frames of plain numbers, which nearly all are, convert in one call and often without a copy.
    if all(dtype.is_integer() or dtype.is_float() for dtype in set(frame.schema.values())):
        values = frame.to_numpy()
        if values.dtype != object:
            return values, names
    arrays = [_read_column(frame.get_column(name), label) for name in columns]
    return np.column_stack(arrays), names


def _read_column(column: "nw.Series[Any]", label: str) -> Array:
    problem = f"Column {column.name!r} of {label} holds {column.dtype}, not single numbers. Encode it as numbers first."
    if column.dtype.is_temporal() or column.dtype.is_nested():
        raise ValueError(problem)
    values: Array = column.to_numpy()
    if values.dtype.kind in "biuf":
        return values
    try:
        return np.where(column.is_null().to_numpy(), np.nan, values.astype(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(problem) from error
