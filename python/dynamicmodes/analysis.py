"""libdmd's analysis object, which both the functions on arrays and the ParaView plugin drive."""

import contextlib
import ctypes
import functools
import itertools
import signal
import threading
import weakref
from ctypes import c_double
from typing import Any, Callable, Iterator, Optional, Sequence

import numpy as np

from dynamicmodes import library
from dynamicmodes.data import Array, adopt, c_texts
from dynamicmodes.library import Status, c_array, decode, encode, libdmd


class Error(Exception):
    """A fault that libdmd reports."""


class InputError(Error, ValueError):
    """The data, a property or a file cannot be used."""


class OutOfMemory(Error, MemoryError):
    pass


ERRORS = {Status.ABORTED: Error, Status.NUMERICAL_FAILURE: Error, Status.NO_MEMORY: OutOfMemory}


def listed(function: Any, *arguments: Any) -> list[Any]:
    """What a function of libdmd returns for the indices 0, 1, ... before it returns NULL."""
    return list(itertools.takewhile(bool, (function(*arguments, index) for index in itertools.count())))


class Filter:
    """A row of libdmd's table of filters."""

    def __init__(self, name: bytes) -> None:
        self.name = decode(name)
        self.inputs = [decode(each) for each in listed(libdmd.dmd_filter_input, name)]
        self.ports = [decode(each) for each in listed(libdmd.dmd_filter_port, name)]
        properties = (each.contents for each in listed(libdmd.dmd_filter_property, name))
        self.properties = {decode(each.name): each for each in properties}


@functools.cache
def filters() -> dict[str, Filter]:
    return {decode(name): Filter(name) for name in listed(libdmd.dmd_filter_name)}


class Context:
    """A dmd_context. An exception cannot cross C, so one from a callback is kept until the call returns."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.on_progress: Optional[Callable[[float], bool]] = None
        self.raised: list[BaseException] = []
        # Weak, so that the analysis and its memory go with their last user.
        myself = weakref.proxy(self)
        self.c = library.Context(
            progress=library.Progress(lambda _, fraction: myself.goes_on(fraction)),
            warn=library.Warn(lambda _, text: myself.warnings.append(decode(text))),
        )

    def guarded(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            self.raised.append(error)

    def goes_on(self, fraction: float) -> bool:
        return not self.raised and (
            self.on_progress is None or bool(self.guarded(self.on_progress, fraction))
        )

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Python raises KeyboardInterrupt on entering a callback, where nothing can catch it yet."""
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            yield
            return
        signal.signal(signal.SIGINT, functools.partial(self.guarded, handler))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
            self.check(Status.OK)

    def check(self, status: int) -> None:
        if self.raised:
            error, self.raised = self.raised[0], []
            raise error
        if status != Status.OK:
            raise ERRORS.get(Status(status), InputError)(self.c.message.decode(errors="replace"))

    def call(self, function: Any, *arguments: Any) -> None:
        self.check(function(self.c, *arguments))


class Analysis:
    def __init__(self, name: str) -> None:
        self.filter = filters()[name]
        self.context = Context()
        self.request = library.Request()
        self.handle = ctypes.c_void_p()
        self.context.call(libdmd.dmd_analysis_create, encode(name), self.handle)
        weakref.finalize(self, libdmd.dmd_analysis_destroy, self.handle).atexit = False

    def set(self, name: str, values: Sequence[Any]) -> None:
        if all(isinstance(value, str) for value in values) and (values or self.takes_text(name)):
            function, converted = libdmd.dmd_analysis_set_texts, c_texts(values)
        else:
            function, converted = libdmd.dmd_analysis_set_numbers, c_array(c_double, values)
        self.context.call(function, self.handle, encode(name), converted, len(values))

    def takes_text(self, name: str) -> bool:
        return bool(self.filter.properties[name].type == library.PropertyType.TEXT)

    def get(self, name: str) -> list[Any]:
        setting = libdmd.dmd_analysis_get(self.handle, encode(name))
        if setting.texts:
            return [decode(text) for text in setting.texts[: setting.count]]
        return list(setting.numbers[: setting.count]) if setting.numbers else []

    def begin(self, update: Any) -> None:
        self.context.call(libdmd.dmd_analysis_begin, self.handle, update, self.request)

    def take(self, data: Any) -> None:
        self.context.call(libdmd.dmd_analysis_take, self.handle, data, self.request)

    def take_series(self, first: Any, strides: Sequence[int]) -> None:
        steps = c_array(ctypes.c_ssize_t, strides)
        self.context.call(libdmd.dmd_analysis_take_series, self.handle, first, steps, self.request)

    def run(
        self, update: Any, answer: Callable[[Any], None], release: Callable[[], None] = lambda: None
    ) -> None:
        """One whole update. `answer` gets each request, and calls take or take_series. `release` is called
        when earlier outputs are void."""
        with self.context.interruptible():
            self.begin(update)
            while True:
                if self.request.outdated:
                    release()
                if self.request.need == library.Needs.NOTHING:
                    break
                answer(self.request)
            self.context.call(libdmd.dmd_analysis_finish, self.handle)

    def take_warnings(self) -> list[str]:
        warnings, self.context.warnings = self.context.warnings, []
        return warnings

    def output(self, port: int) -> list[Array]:
        return adopt(libdmd.dmd_analysis_output(self.handle, port))

    def times(self) -> list[float]:
        count = ctypes.c_size_t()
        times = libdmd.dmd_analysis_times(self.handle, count)
        return list(times[: count.value]) if times else []


def describe_input(port: int, times: Any, table: bool, change: int, live: bool = False) -> Any:
    steps = np.ascontiguousarray(times, float)
    return library.Input(
        port, (c_double * len(steps)).from_buffer_copy(steps.data), len(steps), table, live, change
    )


def describe_update(inputs: Sequence[Any], goal: int, time: float) -> Any:
    return library.Update(c_array(library.Input, inputs), len(inputs), goal, time)
