"""The summary figure's contents, from a decomposition of numpy arrays."""

import contextlib
from typing import Any, Iterator

import numpy as np

from dynamicmodes.figure.contents import Shapes, Table, Values
from dynamicmodes.task import snake_case

# An axis this short, after two longer ones, holds a vector's components.
MOST_COMPONENTS = 9


def strongest_plane(fields: list[Values]) -> list[Values]:
    """Drops the shortest axes until two are left: to the strongest component, or to the middle slice."""
    stacked = np.stack([np.atleast_1d(np.squeeze(field)) for field in fields])
    while stacked.ndim > 3:
        stacked = np.moveaxis(stacked, 1 + int(np.argmin(stacked.shape[1:])), 0)
        strengths = np.nansum(stacked.reshape(len(stacked), -1) ** 2, axis=1)
        stacked = stacked[np.argmax(strengths) if len(stacked) <= MOST_COMPONENTS else len(stacked) // 2]
    return list(stacked)


class ArrayContents:
    def __init__(self, result: Any) -> None:
        self.result, self.filter = result, result.task.analysis.filter.name

    def table(self, port: str) -> Table:
        return {name: values for name, values in self.result.table(port).items() if values.dtype != object}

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
        name, labels = next(iter(self.result.mode_parts().items()))
        parts = list(labels.values())
        values = strongest_plane([next(iter(parts[mode - 1].values())) for mode in modes])
        if self.result.channels:
            return Shapes("", values, channels=self.result.channels)
        title = "" if self.result.bare else name
        if values[0].ndim == 2:
            rows, columns = values[0].shape
            return Shapes(title, values, extent=(-0.5, columns - 0.5, -0.5, rows - 0.5))
        count = len(values[0])
        if count <= MOST_COMPONENTS:
            return Shapes(title, values, channels=[str(index) for index in range(count)])
        return Shapes(title, values, places=np.column_stack([np.arange(count), np.zeros(count)]))
