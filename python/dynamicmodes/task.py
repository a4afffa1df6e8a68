"""An analysis with its inputs, set up from Python's keywords."""

import contextlib
import functools
import math
import os
import re
import sys
import warnings
from typing import Any, Iterator, Mapping, Optional

import numpy as np

from dynamicmodes.analysis import Analysis, InputError, describe_input, describe_update
from dynamicmodes.library import Change, Goal
from dynamicmodes.sources import Series, Supply, Table, named_arrays
from dynamicmodes.times import counted, units_of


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
    if np.asarray(values).dtype.kind not in "biuf" or np.ndim(values) > 1:
        raise InputError(f"{name} is {value!r}, but takes {'text' if takes_text else 'numbers'}.")
    return [float(each) for each in values]


def as_table(value: Any, by_step: Mapping[str, Any]) -> Table:
    """Columns by name, or steps x columns. If it has a row for each step, it gets their times and runs."""
    columns = named_arrays(value)
    if columns is None:
        rows = np.atleast_1d(np.asanyarray(value))
        inputs = rows.reshape(len(rows), math.prod(rows.shape[1:])).T
        columns = {f"u{index + 1}": each for index, each in enumerate(inputs)}
    table = Table(columns)
    for name, values in by_step.items():
        if np.shape(values) == table.shape and name not in columns:
            table = table.with_array(name, np.asanyarray(values))
    return table


def warn_caller(message: str) -> None:
    """In the name of the first line outside this package."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


class Task:
    def __init__(self, filter_name: str, source: Any, times: Any) -> None:
        self.analysis = Analysis(filter_name)
        self.sources, self.by_step = {0: source}, {"Time": times}
        self.seen: dict[int, Any] = {}

    def count(self, times: Any) -> Any:
        """As the input's own times are counted."""
        own = self.by_step["Time"]
        return counted(times, units_of(times if own is None else own))

    def configure(self, keywords: Mapping[str, Any]) -> None:
        """A keyword is a property, or an input other than the first. None is the default."""
        known = self.analysis.filter
        names = {snake_case(name): name for name in [*known.properties, *known.inputs[1:]]}
        for keyword, value in keywords.items():
            if keyword not in names:
                raise TypeError(
                    f"{known.name} has no property {keyword!r}. It has {', '.join(sorted(names))}."
                )
            if names[keyword] in known.properties:
                self.set(keyword, names[keyword], value)
        for port, keyword in enumerate(map(snake_case, known.inputs)):
            value = keywords.get(keyword)
            if value is not None:
                ready = isinstance(value, (Series, Table))
                self.sources[port] = value if ready else as_table(value, self.by_step)
            elif keyword in keywords:
                self.sources.pop(port, None)

    def set(self, keyword: str, name: str, value: Any) -> None:
        # In place of an array's name, the array itself.
        if name.endswith(("Array", "Column")) and (value is None or np.ndim(value) > 0):
            values = None if value is None else np.asanyarray(value)
            self.sources[0] = self.sources[0].with_array(keyword, values)
            self.by_step |= {keyword: values} if name == "RunColumn" else {}
            value = "" if value is None else keyword
        elif value is None:
            value = Analysis(self.analysis.filter.name).get(name)
        elif name == "TimeWindow":
            value = self.count(value)
        self.analysis.set(name, as_values(keyword, value, self.analysis.takes_text(name)))

    @contextlib.contextmanager
    def undone_if_failed(self) -> Iterator[None]:
        settings = {name: self.analysis.get(name) for name in self.analysis.filter.properties}
        inputs = dict(self.sources), dict(self.by_step)
        try:
            yield
        except BaseException:
            self.sources, self.by_step = inputs
            for name, values in settings.items():
                self.analysis.set(name, values)
            raise

    def run(self, goal: int = Goal.ALL, time: float = math.nan, step: Optional[Supply] = None) -> None:
        """`step` takes the place of the first input."""
        supplies = [
            (port, each, Change.REPLACED * (source is not self.seen.get(port)))
            for port, source in sorted(self.sources.items())
            for each in ([step] if step and port == 0 else source.supplies())
        ]
        self.seen = dict(self.sources)
        inputs = [describe_input(port, each.times, each.is_table, change) for port, each, change in supplies]
        update = describe_update(inputs, goal, time)
        try:
            self.analysis.run(update, lambda request: supplies[request.input][1].answer(self.analysis))
        finally:
            messages = self.analysis.take_warnings()
        for message in messages:
            warn_caller(message)

    def decompose(self, time: float) -> None:
        source, step = self.sources[0], None
        if isinstance(source, Series) and len(source.runs) == 1 and self.analysis.get("Accumulate") == [1]:
            for step in source.supplies(np.argsort(source.times, kind="stable")[:, None]):
                self.run(Goal.STEP, step.times[0], step)
        self.run(time=time, step=step)
