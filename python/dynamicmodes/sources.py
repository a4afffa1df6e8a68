"""The user's arrays as the inputs of an analysis."""

import contextlib
import math
import warnings
from typing import Any, Mapping, Optional, Union

import numpy as np
from numpy.typing import NDArray

from dynamicmodes import library
from dynamicmodes.analysis import Analysis, InputError
from dynamicmodes.data import TYPES, Array, lend
from dynamicmodes.library import On

# Steps that must be rearranged are copied this many at a time, so that whole cache lines are used when time
# is the fastest axis, and in tiles that stay in the cache.
BATCH_STEPS = 16
TILE_VALUES = 1 << 16


def core_dtype(values: NDArray[Any], name: str) -> Any:
    """The type in which libdmd gets the values. Masked values become NaN."""
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind not in "biufc":
        raise InputError(f"{name} holds {values.dtype}, not numbers.")
    if dtype.kind == "c":
        return np.dtype(np.complex64 if dtype.itemsize == 8 else np.complex128)
    if dtype in TYPES and (dtype.kind == "f" or not np.ma.is_masked(values)):
        return dtype
    return np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)


def as_array(name: str, association: int, values: NDArray[Any]) -> Array:
    """A complex value is two components."""
    parts = values.reshape(-1).view(values.real.dtype)
    return Array(name, association, parts, components=2 if values.dtype.kind == "c" else 1)


def mark_gaps(values: NDArray[Any], mask: Any) -> None:
    """numpy stores a NaN in a complex array as NaN + 0j, and that 0 is no data either."""
    if values.dtype.kind == "c":
        np.copyto(values, complex(np.nan, np.nan), where=mask | np.isnan(values))
    elif mask.any():
        np.copyto(values, np.nan, where=mask)


def converted(values: NDArray[Any], name: str) -> NDArray[Any]:
    copy = np.array(np.ma.getdata(values), core_dtype(values, name), order="C")
    mark_gaps(copy, np.ma.getmask(values))
    return copy


def typed_times(times: Any) -> NDArray[Any]:
    """Texts and Python's objects, as the first of numbers, dates and durations that they all are."""
    values = np.asanyarray(times)
    if values.dtype.kind in "biufMm":
        return values
    for dtype in ("f8", "M8[us]", "m8[us]") if values.dtype.kind in "OSU" else ():
        # numpy takes a time zone into account, and warns that it does not keep it.
        with contextlib.suppress(TypeError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return values.astype(dtype)
    raise InputError(f"times holds {values.ravel()[:1].tolist()}. Give real numbers, dates or durations.")


def split_times(times: Any) -> tuple[NDArray[np.float64], str]:
    """As numbers, and their unit if they have one."""
    values, unit = typed_times(times), ""
    if values.dtype.kind == "M":
        values, unit = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "days since 1970-01-01"
    elif values.dtype.kind == "m":
        values, unit = values / np.timedelta64(1, "s"), "seconds"
    return np.ma.filled(np.ma.asarray(values, float), np.nan), unit


class Field:
    """One array over time."""

    def __init__(self, name: str, values: NDArray[Any]) -> None:
        self.name, self.values, self.dtype = name, values, core_dtype(values, name)
        self.in_place = (
            values.dtype == self.dtype
            and values.flags.aligned
            and values[:1].flags.c_contiguous
            and values.dtype.kind != "c"
            and not np.ma.is_masked(values)
        )
        self.batch, self.first = np.empty((0, *values.shape[1:]), self.dtype), 0

    def copy_batch(self, first: int) -> None:
        source = self.values[first : first + BATCH_STEPS]
        if len(self.batch) != len(source):
            self.batch = np.empty(source.shape, self.dtype)
        self.first = first
        source, target = source[..., None], self.batch[..., None]
        axis = 1 + int(np.argmax(np.abs(source.strides[1:]) * (np.array(source.shape[1:]) > 1)))
        width = max(BATCH_STEPS, TILE_VALUES * source.shape[axis] // source.size)
        for start in range(0, source.shape[axis], width):
            tile = (*[slice(None)] * axis, slice(start, start + width))
            target[tile] = np.ma.getdata(source)[tile]
        mark_gaps(target, np.ma.getmask(source))

    def step(self, index: int) -> Array:
        if self.in_place:
            return as_array(self.name, On.POINTS, np.asarray(self.values)[index : index + 1])
        if not 0 <= index - self.first < len(self.batch):
            self.copy_batch(index)
        return as_array(self.name, On.POINTS, self.batch[index - self.first :][:1])


class Series:
    """Arrays of steps x one shape, as the point arrays of a mesh without cells."""

    is_table = False

    def __init__(self, arrays: Mapping[str, NDArray[Any]], times: Any) -> None:
        self.arrays = dict(arrays)
        (first_name, first), *others = arrays.items()
        if first.ndim == 0 or first.size == 0:
            raise InputError(f"{first_name} has the shape {first.shape}. Give steps x any shape.")
        for name, values in others:
            if values.shape != first.shape:
                raise InputError(f"{name} has the shape {values.shape}, but {first_name} has {first.shape}.")
        self.shape = first.shape[1:]
        self.times, unit = split_times(np.arange(len(first)) if times is None else times)
        self.field_data = [Array("time_units", On.NOTHING, np.array([unit], object))] if unit else []
        if self.times.shape != (len(first),):
            raise InputError(
                f"times has the shape {self.times.shape}, but {first_name} has {len(first)} steps. "
                "Time is the first axis, and time_step takes an even spacing."
            )
        self.constants: dict[str, Array] = {}
        self.fields: list[Field] = []

    def attach(self, name: str, values: NDArray[Any]) -> None:
        """An array that is the same at every step, such as weights."""
        self.constants[name] = as_array(name, On.POINTS, converted(spread(name, values, self.shape), name))

    def answer(self, analysis: Analysis) -> None:
        fields = self.fields = self.fields or [Field(name, values) for name, values in self.arrays.items()]
        blocks = [library.DataBlock((math.prod(self.shape), 0, 0))]
        rest = [*self.constants.values(), *self.field_data]
        if all(field.in_place for field in fields):
            strides = [field.values.strides[0] for field in fields] + [0] * len(rest)
            analysis.take_series(lend(blocks, [field.step(0) for field in fields] + rest), strides)
        else:
            steps = [field.step(analysis.request.listed) for field in fields]
            analysis.take(lend(blocks, steps + rest, analysis.request.time))

    def rest(self) -> None:
        self.fields = []


class Table:
    """Columns of one length, whose rows are times."""

    is_table = True
    times = ()

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self.shape = next(iter(columns.values())).shape
        self.columns: dict[str, Array] = {}
        for name, values in columns.items():
            self.attach(name, values)

    def attach(self, name: str, values: NDArray[Any]) -> None:
        if values.shape != self.shape:
            raise InputError(f"{name} has the shape {values.shape}, but the first column has {self.shape}.")
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if values.dtype.kind in "biufc":
            self.columns[name] = as_array(name, On.ROWS, converted(values, name))
        else:
            self.columns[name] = Array(name, On.ROWS, values.astype(str).astype(object))

    def answer(self, analysis: Analysis) -> None:
        # The analysis looks at a table until its update ends.
        self.lent = lend([library.DataBlock((0, 0, self.shape[0]))], list(self.columns.values()))
        analysis.take(self.lent)

    def rest(self) -> None:
        self.lent = None


class Static:
    """Arrays in one block, without time."""

    is_table = False
    times = ()

    def __init__(self, sizes: tuple[int, int, int], arrays: list[Array]) -> None:
        self.lent = lend([library.DataBlock(sizes)], arrays)

    def answer(self, analysis: Analysis) -> None:
        analysis.take(self.lent)

    def rest(self) -> None:
        """The analysis looks at modes for as long as it lives."""


def spread(name: str, values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        return np.broadcast_to(np.ma.filled(values, 0), shape)
    except ValueError:
        raise InputError(f"{name} has the shape {values.shape}, but a step has {shape}.") from None


Source = Union[Series, Table]


def named_arrays(data: Any) -> Optional[dict[str, NDArray[Any]]]:
    """Those of a mapping, a data frame or a structured array."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if not isinstance(data, Mapping) and not hasattr(data, "columns"):
        return None
    if len(data.keys()) == 0:
        raise InputError("The data holds no arrays.")
    return {str(name): np.asanyarray(data[name]) for name in data.keys()}
