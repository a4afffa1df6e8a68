"""The summary figure's contents, from a decomposition of numpy arrays."""

import contextlib
from typing import Any, Iterator

import numpy as np
from numpy.typing import NDArray

from dynamicmodes.figure.contents import Look, Shapes, Table, choose_array, choose_component
from dynamicmodes.task import snake_case

# An axis this short, after two longer ones, holds a vector's components.
MOST_COMPONENTS = 9


def flatten(array: str, fields: NDArray[Any], look: Look) -> tuple[str, NDArray[Any]]:
    """Drops the shortest axes of modes x any shape until two are left: to one component, or to a slice."""
    fields = fields.reshape(len(fields), *([size for size in fields.shape[1:] if size > 1] or [1]))
    while fields.ndim > 3:
        fields = np.moveaxis(fields, 1 + int(np.argmin(fields.shape[1:])), 0)
        index, array = (
            choose_component(array, fields, look)
            if len(fields) <= MOST_COMPONENTS
            else (len(fields) // 2, array)
        )
        fields = fields[index]
    return array, fields


class ArrayContents:
    def __init__(self, result: Any, look: Look) -> None:
        if look.cut is not None:
            raise ValueError(
                f"cut is {look.cut!r}, but arrays have no coordinates. Slice result.modes instead."
            )
        self.look = look
        self.result, self.filter = result, result.task.analysis.filter.name

    def table(self, port: str) -> Table:
        return {name: values for name, values in self.result.table(port).items() if values.dtype != object}

    def facts(self) -> dict[str, list[Any]]:
        return {name: [value] for name, value in self.result.field_data.items()}

    @contextlib.contextmanager
    def changed(self, name: str, value: Any) -> Iterator[None]:
        (users_value,) = self.result.task.analysis.get(name)
        try:
            self.result.update(**{snake_case(name): value})
            yield
        finally:
            self.result.update(**{snake_case(name): users_value})

    @contextlib.contextmanager
    def at(self, time: float) -> Iterator[None]:
        users_time = self.result.time
        try:
            self.result.update(time=time / self.result.field_data.get("TimeScale", 1))
            yield
        finally:
            self.result.update(time=users_time)

    def shapes(self, modes: list[int]) -> Shapes:
        arrays, look = self.result.mode_parts(), self.look
        name = choose_array(list(arrays), look)
        parts = list(arrays[name].values())
        fields = self.result.stack([parts[mode - 1] for mode in modes])
        if self.result.channels:
            return Shapes("", list(fields), look.part, channels=self.result.channels)
        title, fields = flatten("" if self.result.bare else name, fields, look)
        if fields.ndim == 3:
            rows, columns = np.arange(fields.shape[1]), np.arange(fields.shape[2])
            if look.crop is not None:
                left, right, bottom, top = look.crop
                rows, columns = (
                    rows[(bottom <= rows) & (rows <= top)],
                    columns[(left <= columns) & (columns <= right)],
                )
            if rows.size * columns.size == 0:
                raise ValueError(
                    f"crop is {look.crop}, outside the {fields.shape[2]} columns and {fields.shape[1]} rows."
                )
            extent = (columns[0] - 0.5, columns[-1] + 0.5, rows[0] - 0.5, rows[-1] + 0.5)
            return Shapes(title, list(fields[:, rows[:, None], columns]), look.part, extent)
        count = fields.shape[1]
        if count <= MOST_COMPONENTS:
            return Shapes(title, list(fields), look.part, channels=[str(index) for index in range(count)])
        return Shapes(
            title, list(fields), look.part, look.crop, np.column_stack([np.arange(count), np.zeros(count)])
        )
