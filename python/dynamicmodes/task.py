"""An analysis with its inputs, set up from Python's keywords."""

import functools
import math
import os
import re
import sys
import warnings
from typing import Any, Mapping

import numpy as np

from dynamicmodes.analysis import Analysis, InputError, describe_input, describe_update
from dynamicmodes.library import Attribute, Change, Goal, PropertyType
from dynamicmodes.sources import Series, Table, named_arrays, split_times


class DataWarning(UserWarning):
    """Something to know about a result that is still right."""


@functools.cache
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z]) ?(?=[A-Z])", "_", name).lower()


def as_values(name: str, value: Any, takes_text: bool) -> list[Any]:
    single = isinstance(value, (str, os.PathLike)) or np.ndim(value) == 0
    values = [
        os.fspath(each) if isinstance(each, os.PathLike) else each for each in ([value] if single else value)
    ]
    if all(isinstance(each, str) for each in values):
        return values
    if np.asarray(values).dtype.kind in "Mm" and name == "time_window":
        return list(split_times(values)[0])
    if np.asarray(values).dtype.kind not in "biuf" or np.ndim(values) > 1:
        raise InputError(f"{name} is {value!r}, but takes {'text' if takes_text else 'numbers'}.")
    return [float(each) for each in values]


def as_table(value: Any, times: Any) -> Table:
    """Columns by name, or steps x columns."""
    columns = named_arrays(value)
    if columns is None:
        rows = np.atleast_1d(np.asanyarray(value))
        inputs = rows.reshape(len(rows), math.prod(rows.shape[1:])).T
        columns = {f"u{index + 1}": each for index, each in enumerate(inputs)}
    table = Table(columns)
    if times is not None and np.shape(times) == table.shape and "Time" not in columns:
        table.attach("Time", np.asanyarray(times))
        # A time column of its own comes first, and then this one is no input.
        table.columns["Time"].attribute = Attribute.AUXILIARY
    return table


def warn_caller(message: str) -> None:
    """In the name of the first line outside this package."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


class Task:
    def __init__(self, filter_name: str, source: Any) -> None:
        self.analysis = Analysis(filter_name)
        self.sources = {0: source}
        self.changed = {0}

    def configure(self, keywords: Mapping[str, Any], times: Any) -> None:
        """A keyword is a property, or an input other than the first, whose rows are at these times."""
        known = self.analysis.filter
        names = {snake_case(name): name for name in [*known.properties, *known.inputs[1:]]}
        for keyword, value in keywords.items():
            if keyword not in names:
                raise TypeError(
                    f"{known.name} has no property {keyword!r}. It has {', '.join(sorted(names))}."
                )
            name = names[keyword]
            if value is None:
                if name in known.inputs:
                    self.sources.pop(known.inputs.index(name), None)
                continue
            if name in known.inputs:
                port = known.inputs.index(name)
                self.sources[port] = value if isinstance(value, (Series, Table)) else as_table(value, times)
                self.changed.add(port)
                continue
            takes_text = known.properties[name].type == PropertyType.TEXT
            # In place of an array's name, as for WeightArray, the array itself.
            if takes_text and known.properties[name].count == 1 and np.ndim(value) > 0:
                self.sources[0].attach(keyword, np.asanyarray(value))
                self.changed.add(0)
                value = keyword
            self.analysis.set(name, as_values(keyword, value, takes_text))

    def run(self, goal: int = Goal.ALL, time: float = math.nan) -> None:
        ports = sorted(self.sources)
        sources = [self.sources[port] for port in ports]
        inputs = [
            describe_input(port, source.times, source.is_table, Change.REPLACED * (port in self.changed))
            for port, source in zip(ports, sources)
        ]
        self.changed.clear()
        update = describe_update(inputs, goal, time)
        try:
            self.analysis.run(update, lambda request: sources[request.input].answer(self.analysis))
        finally:
            for source in sources:
                source.rest()
            messages = self.analysis.take_warnings()
        for message in messages:
            warn_caller(message)
