"""The user's arrays as the inputs of an analysis."""

import math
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


def converted(values: NDArray[Any], name: str) -> NDArray[Any]:
    typed = values.astype(core_dtype(values, name), copy=False)
    return np.ascontiguousarray(np.ma.filled(typed, np.nan) if np.ma.is_masked(typed) else typed)


def split_times(times: Any) -> tuple[NDArray[np.float64], list[Array]]:
    """As numbers, and the field data that gives their unit."""
    times = np.asarray(times)
    if times.dtype.kind == "M":
        numbers, units = (times - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "days since 1970-01-01"
    elif times.dtype.kind == "m":
        numbers, units = times / np.timedelta64(1, "s"), "seconds"
    else:
        return times.astype(float), []
    return numbers, [Array("time_units", On.NOTHING, np.array([units], object))]


class Field:
    """One array over time."""

    def __init__(self, name: str, values: NDArray[Any]) -> None:
        self.name, self.values, self.dtype = name, values, core_dtype(values, name)
        self.in_place = (
            values.dtype == self.dtype
            and values.flags.aligned
            and values[:1].flags.c_contiguous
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
        if np.ma.is_masked(source):
            np.copyto(target, np.nan, where=np.ma.getmask(source))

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
        self.times, self.field_data = split_times(np.arange(len(first)) if times is None else times)
        if self.times.shape != (len(first),):
            raise InputError(
                f"times has the shape {self.times.shape}, but {first_name} has {len(first)} steps. "
                "Time is the first axis."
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
    """Those of a mapping or a data frame."""
    if not isinstance(data, Mapping) and not hasattr(data, "columns"):
        return None
    if len(data.keys()) == 0:
        raise InputError("The data holds no arrays.")
    return {str(name): np.asanyarray(data[name]) for name in data.keys()}
