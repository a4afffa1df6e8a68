"""The ports of a decomposition as numpy arrays: what is saved, and what a reconstruction starts from."""

import json
import math
import os
import zipfile
from typing import Any, Optional, Union

import numpy as np
from numpy.typing import NDArray

from dynamicmodes import library
from dynamicmodes.analysis import InputError
from dynamicmodes.data import Array
from dynamicmodes.library import On
from dynamicmodes.sources import Series, Static, Table, converted, named_arrays
from dynamicmodes.task import Task, snake_case
from dynamicmodes.times import counted

Path = Union[str, "os.PathLike[str]"]
FORMAT_VERSION = 1
# The name that a bare array goes by in messages and in `fields`.
BARE = "X"


def of_part(reconstruction: Task, part: str) -> dict[str, Array]:
    """By the name of the array that was fitted."""
    arrays = [each for each in reconstruction.analysis.output(0) if each.source]
    parts = sorted({str(each.part) for each in arrays})
    if part not in parts:
        raise InputError(f"part is {part!r}. This model gives {parts}.")
    return {str(each.source): each for each in arrays if each.part == part}


class Outputs:
    """Each table is an attribute, as a dict of columns: `eigenvalues`, `singular_values` and so on.

    Whatever is given for each array is a dict by name if the data was a mapping, and else one array.
    """

    def __init__(self, ports: dict[str, list[Array]], shape: tuple[int, ...], bare: bool) -> None:
        self.ports, self.shape, self.bare = ports, shape, bare

    def port(self, name: str) -> list[Array]:
        return self.ports[name]

    @property
    def arrays(self) -> list[Array]:
        return self.port(next(iter(self.ports)))

    @property
    def tables(self) -> list[str]:
        return list(vars(self).get("ports", []))[1:]

    def table(self, name: str) -> dict[str, NDArray[Any]]:
        return {each.name: np.asarray(each.values) for each in self.port(name) if each.association == On.ROWS}

    def __getattr__(self, name: str) -> dict[str, NDArray[Any]]:
        for table in self.tables:
            if snake_case(table) == name:
                return self.table(table)
        raise AttributeError(f"The result has no {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *map(snake_case, self.tables)]

    def __repr__(self) -> str:
        return f"<modes of the shape {self.shape}, and {', '.join(map(snake_case, self.tables))}>"

    def __reduce__(self) -> Any:
        return Outputs, ({name: self.port(name) for name in self.ports}, self.shape, self.bare)

    def shaped(self, array: Array) -> NDArray[Any]:
        values = np.asarray(array.values)
        if array.association != On.POINTS:
            return values
        return values.reshape((*self.shape, *[array.components] * (array.components > 1)))

    @property
    def fields(self) -> dict[str, NDArray[Any]]:
        """Every array of the Modes port, under its name in ParaView, such as "X_mode01_real"."""
        return {each.name: self.shaped(each) for each in self.arrays if each.association != On.NOTHING}

    @property
    def field_data(self) -> dict[str, Any]:
        """The settings used and the facts of the fit, such as "Rank". A single value stands by itself."""
        lists = {each.name: self.shaped(each) for each in self.arrays if each.association == On.NOTHING}
        return {name: values.item() if values.size == 1 else values for name, values in lists.items()}

    @property
    def channels(self) -> Optional[list[str]]:
        """The names of a table's channels, in the order of the last axis of `modes`."""
        names = (each.values for each in self.arrays if each.association == On.ROWS and not each.source)
        return next((list(np.asarray(each)) for each in names), None)

    def mode_parts(self) -> dict[str, dict[str, dict[str, NDArray[Any]]]]:
        """By array, label and part. Where no mode is numbered, as in spectral POD, the shown one."""
        fields = [each for each in self.arrays if each.source and each.part in ("", "real", "imag")]
        numbered = [each for each in fields if str(each.label).startswith("mode")]
        parts: dict[str, dict[str, dict[str, NDArray[Any]]]] = {str(each.source): {} for each in fields}
        for each in numbered or [each for each in fields if not each.label]:
            parts[str(each.source)].setdefault(str(each.label), {})[str(each.part)] = self.shaped(each)
        return parts

    def stack(self, modes: list[dict[str, NDArray[Any]]]) -> NDArray[Any]:
        if not modes:
            return np.empty((0, *self.shape), complex)
        if "imag" not in modes[0]:
            return np.stack([part for mode in modes for part in mode.values()])
        stacked = np.empty(
            (len(modes), *modes[0]["real"].shape), np.result_type(modes[0]["real"], np.complex64)
        )
        for row, mode in enumerate(modes):
            stacked.real[row], stacked.imag[row] = mode["real"], mode["imag"]
        return stacked

    @property
    def modes(self) -> Any:
        """Modes x the shape of a step, in the order of the tables. Each use makes a copy."""
        stacks = {name: self.stack(list(labels.values())) for name, labels in self.mode_parts().items()}
        return next(iter(stacks.values()), self.stack([])) if self.bare or self.channels else stacks

    def initial_condition(self, state: Any, task: Task) -> Union[Series, Table]:
        arrays = named_arrays(state) or {BARE: np.asanyarray(state)}
        if self.channels:
            return Table({name: np.atleast_1d(values) for name, values in arrays.items()})
        for name, values in arrays.items():
            arrays[name] = values[None] if values.shape == self.shape else values
            if arrays[name].shape[1:] != self.shape or arrays[name].ndim == 0:
                raise InputError(
                    f"initial_condition has the shape {values.shape}, but a step has {self.shape}."
                )
        # Its steps start with the run, spaced as the input's were and in the input's unit.
        task.run(library.Goal.TIMES)
        facts = self.field_data
        step = facts["TimeStep"] / facts["Stride"] / facts.get("TimeScale", 1)
        return Series(arrays, task.analysis.times()[0] + step * np.arange(len(next(iter(arrays.values())))))

    def reconstruct(self, times: Any = None, part: str = "", **properties: Any) -> Any:
        """Snapshots at these times, by default the data's own and any `forecast_steps` after them.

        The properties are those of DMD Reconstruction. `part` "stddev" gives the deviations instead. A table
        comes back as a dict of columns, at its own times only.
        """
        sizes = (0, 0, len(self.channels)) if self.channels else (math.prod(self.shape), 0, 0)
        task = Task("DMDReconstruction", Static(sizes, self.arrays), times)
        if properties.get("initial_condition") is not None:
            task.configure({"run": properties.get("run")})
            properties["initial_condition"] = self.initial_condition(properties["initial_condition"], task)
        task.configure(properties)
        if self.channels:
            if times is not None:
                raise InputError(
                    "A table is reconstructed at its own times. Leave times out, or set forecast_steps."
                )
            task.run()
            columns = {each.name: each for each in task.analysis.output(0) if each.association == On.ROWS}
            return {name: each.values for name, each in (of_part(task, part) if part else columns).items()}
        task.run(library.Goal.TIMES)
        moments = task.analysis.times() if times is None else times
        moments = counted(moments, self.field_data.get("time_units", ""))
        series: dict[str, NDArray[Any]] = {}
        for index in np.ndindex(moments.shape):
            for name, frame in self.frames(task, moments[index], part).items():
                if name not in series:
                    series[name] = np.empty(moments.shape + frame.shape, frame.dtype)
                series[name][index] = frame
        return series.get(BARE, np.empty((0, *self.shape))) if self.bare else series

    def frames(self, task: Task, time: float, part: str) -> dict[str, NDArray[Any]]:
        if not math.isfinite(time):
            raise InputError(f"times holds {time}.")
        task.run(time=time)
        frames = {name: self.shaped(each) for name, each in of_part(task, part).items()}
        # Two components are a complex value.
        return {
            name: frame if frame.shape == self.shape else frame[..., 0] + 1j * frame[..., 1]
            for name, frame in frames.items()
        }

    def save(self, path: Path) -> None:
        """Writes all ports for `dynamicmodes.load`, in numpy's .npz format but under exactly this name."""
        numbers: dict[str, Any] = {}
        described: dict[str, list[Any]] = {name: [] for name in self.ports}
        for name, descriptions in described.items():
            for array in self.port(name):
                values = np.asarray(array.values)
                is_text = values.dtype == object
                descriptions.append({**vars(array), "values": values.tolist() if is_text else len(numbers)})
                if not is_text:
                    numbers[str(len(numbers))] = values
        header = {"version": FORMAT_VERSION, "shape": self.shape, "bare": self.bare, "ports": described}
        with open(path, "wb") as file:
            np.savez(file, DynamicModes=np.array(json.dumps(header)), **numbers)


def load_array(file: Any, description: dict[str, Any]) -> Array:
    array = Array(**description)
    if isinstance(description["values"], int):
        array.values = converted(file[str(array.values)], array.name)
    else:
        array.values = np.array(array.values, object)
    return array


def load(path: Path) -> Outputs:
    """Reads what `save` wrote, on any system."""
    try:
        with np.load(path) as file:
            header = json.loads(file["DynamicModes"].item())
            if header["version"] > FORMAT_VERSION:
                raise ValueError("it needs a newer release")
            ports = {
                name: [load_array(file, each) for each in port] for name, port in header["ports"].items()
            }
            return Outputs(ports, tuple(header["shape"]), header["bare"])
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{os.fspath(path)} cannot be read as a result that DynamicModes saved: {error}"
        ) from error
