"""A filter in VTK's pipeline. Its setters are those of vtkDMDAlgorithm, which the XML calls."""

import math
import sys
import time as clock
from typing import Any, Optional

from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkOutputWindow
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkCompositeDataPipeline as Pipeline
from vtkmodules.vtkParallelCore import vtkMultiProcessController

from dynamicmodes.analysis import Analysis, Error, describe_update
from dynamicmodes.library import Goal, encode, libdmd
from dynamicmodes.plugin import COMPILED, blocks
from dynamicmodes.plugin.arrays import Copies, as_text, attach
from dynamicmodes.plugin.inputs import Holdings, Input, Supplier, Version, upstream


def set_type(port: Any, example: Any) -> Any:
    output = vtkDataObject.GetData(port)
    if output is None or output.GetDataObjectType() != example.GetDataObjectType():
        output = example.NewInstance()
        port.Set(vtkDataObject.DATA_OBJECT(), output)
    return output


def rank_and_count() -> tuple[int, int]:
    controller = vtkMultiProcessController.GetGlobalController()
    return (
        (0, 1) if controller is None else (controller.GetLocalProcessId(), controller.GetNumberOfProcesses())
    )


def is_in_situ() -> bool:
    catalyst = sys.modules.get("paraview.catalyst.detail")
    return catalyst is not None and bool(catalyst.IsInsitu())


class Algorithm(VTKPythonAlgorithmBase):
    FILTER = ""

    def __init__(self) -> None:
        self.analysis = Analysis(self.FILTER)
        super().__init__(
            nInputPorts=len(self.analysis.filter.inputs), nOutputPorts=len(self.analysis.filter.ports)
        )
        self.holdings, self.copies = Holdings(), Copies()
        self.lists: dict[str, list[Any]] = {}
        self.seen: list[Version] = []
        self.timed = False
        self.edits = 0
        self.shown = 0.0, 0.0  # the progress last reported, and when
        # Updates of the other ports follow a failed one, and must neither try again nor repeat the error.
        self.attempt: Any = None
        self.succeeded = False

    def set(self, name: str, values: list[Any]) -> None:
        self.lists[name] = values
        self.edits += 1
        self.Modified()

    def values(self, name: str) -> list[Any]:
        return self.lists[name] if name in self.lists else self.analysis.get(name)

    def __str__(self) -> str:
        self.apply_edits()
        shown = {name: self.analysis.get(name) for name in self.analysis.filter.properties}
        return "".join(
            f"{name}: {' '.join(each if isinstance(each, str) else f'{each:g}' for each in values)}\n"
            for name, values in shown.items()
        )

    def apply_edits(self) -> None:
        """Later than the setters, which give a list one value at a time."""
        while self.lists:
            self.analysis.set(*self.lists.popitem())

    def SetNumber(self, name: str, value: float) -> None:
        self.set(name, [value])

    def SetRange(self, name: str, first: float, last: float) -> None:
        self.set(name, [first, last])

    def SetText(self, name: str, text: Optional[str]) -> None:
        self.set(name, [as_text(text or "")])

    def ClearList(self, name: str) -> None:
        self.set(name, [])

    def AddNumber(self, name: str, value: float) -> None:
        self.set(name, [*self.values(name), value])

    def AddText(self, name: str, text: Optional[str]) -> None:
        self.set(name, [*self.values(name), as_text(text or "")])

    def recorded_texts(self, name: str) -> list[str]:
        record = self.GetOutputDataObject(0).GetFieldData() if self.succeeded else None
        texts = record and record.GetAbstractArray(name)
        return [texts.GetValue(index) for index in range(texts.GetNumberOfValues())] if texts else []

    def GetChosen(self) -> str:
        return "\n".join(self.recorded_texts("Chosen"))

    def GetCaption(self) -> str:
        return "\n".join(self.recorded_texts("Caption"))

    def GetCaptions(self) -> str:
        return "\n".join(self.recorded_texts("Captions"))

    def GetModeRange(self) -> list[int]:
        return [0, len(self.recorded_texts("Captions"))]

    def FillInputPortInformation(self, port: int, information: Any) -> int:
        # Without the composite type the executive would run the filter on each block.
        for kind in ("vtkDataSet", "vtkHyperTreeGrid", "vtkTable", "vtkCompositeDataSet"):
            information.Append(self.INPUT_REQUIRED_DATA_TYPE(), kind)
        information.Set(self.INPUT_IS_REPEATABLE() if port == 0 else self.INPUT_IS_OPTIONAL(), 1)
        return 1

    def FillOutputPortInformation(self, port: int, information: Any) -> int:
        information.Set(vtkDataObject.DATA_TYPE_NAME(), "vtkDataObject" if port == 0 else "vtkTable")
        return 1

    def ports(self) -> list[Any]:
        return [self.GetOutputInformation(port) for port in range(self.GetNumberOfOutputPorts())]

    def inputs(self) -> list[Input]:
        ghost_levels = self.GetOutputInformation(0).Get(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS())
        return [Input(port, link, ghost_levels) for port, link in upstream(self)]

    def describe(self, inputs: list[Input], goal: int, time: float) -> Any:
        self.apply_edits()
        seen: list[Optional[Version]] = [*self.seen, *[None] * len(inputs)]
        return describe_update([each.describe(earlier) for each, earlier in zip(inputs, seen)], goal, time)

    def report(self, kind: str, message: str) -> None:
        if rank_and_count()[0] == 0:
            text = encode(f"{kind}: {self.FILTER} (DynamicModes.py): {message}\n\n")
            getattr(vtkOutputWindow.GetInstance(), f"Display{kind.capitalize()}Text")(text)

    def advance(self, fraction: float) -> bool:
        # The GUI sees its abort button only during an event, so a slow stage sends them without advancing.
        if fraction >= self.shown[0] + 0.02 or clock.monotonic() > self.shown[1] + 0.2:
            self.shown = fraction, clock.monotonic()
            self.UpdateProgress(fraction)
        return not self.GetAbortExecute()

    def run(self, inputs: list[Input], goal: int, time: float) -> None:
        if rank_and_count()[1] > 1:
            raise Error(
                f"The Python plugin works on one rank, and there are {rank_and_count()[1]}. {COMPILED}"
            )
        if is_in_situ() and "Accumulate" in self.analysis.filter.properties:
            raise Error(f"The Python plugin cannot follow each step of a simulation. {COMPILED}")
        supplier = Supplier(self.analysis, inputs, self.holdings)
        self.analysis.run(self.describe(inputs, goal, time), supplier.answer, self.release)

    def update(self, inputs: list[Input], goal: int, time: float) -> bool:
        self.shown = 0.0, clock.monotonic()
        self.analysis.context.on_progress = self.advance
        self.SetProgressShiftScale(0, 1)
        fault = None
        try:
            self.run(inputs, goal, time)
        except (Error, MemoryError, KeyboardInterrupt) as error:
            fault = str(error) or ("Aborted." if isinstance(error, KeyboardInterrupt) else "Out of memory.")
        finally:
            self.analysis.context.on_progress = None
            # After the read, because some readers modify themselves as they go.
            self.seen = [each.version() for each in inputs]
        # VTK reports a progress of 0 before RequestData, when the work is already done.
        self.SetProgressShiftScale(1, 0)
        # VTK leaves the flag set.
        self.SetAbortExecute(0)
        for message in self.analysis.take_warnings():
            self.report("Warning", message)
        if fault and goal != Goal.TIMES and libdmd.dmd_analysis_is_news(self.analysis.handle, encode(fault)):
            self.report("ERROR", fault)
        return fault is None

    def empty_ports(self) -> None:
        for port in self.ports():
            if (output := vtkDataObject.GetData(port)) is not None:
                output.Initialize()

    def release(self) -> None:
        self.copies = Copies()
        self.empty_ports()

    def RequestDataObject(self, request: Any, inputs: Any, outputs: Any) -> int:
        example = vtkDataObject.GetData(inputs[0])
        return int(example is not None and set_type(outputs.GetInformationObject(0), example) is not None)

    def RequestInformation(self, request: Any, _: Any, outputs: Any) -> int:
        inputs = self.inputs()
        follows = libdmd.dmd_analysis_follows_input(
            self.analysis.handle, self.describe(inputs, Goal.TIMES, 0)
        )
        # A reconstruction's times are in its model, so its input has to be brought up to date already here.
        self.update(inputs, Goal.TIMES, math.nan)
        times = self.analysis.times()
        self.timed = follows or bool(times)
        for index, port in enumerate(self.ports()):
            if times:
                port.Set(Pipeline.TIME_STEPS(), times, len(times))
                port.Set(Pipeline.TIME_RANGE(), [times[0], times[-1]], 2)
            elif not follows:
                # Ports without time do not execute when the time slider moves.
                port.Remove(Pipeline.TIME_STEPS())
                port.Remove(Pipeline.TIME_RANGE())
            port.Remove(Pipeline.TIME_DEPENDENT_INFORMATION())
            if index != 0:
                port.Remove(Pipeline.WHOLE_EXTENT())
                port.Remove(Pipeline.COMPOSITE_DATA_META_DATA())
        return 1

    def bring_up_to_date(self, request: Any, inputs: list[Input]) -> None:
        asking = self.GetOutputInformation(max(request.Get(Pipeline.FROM_OUTPUT_PORT()), 0))
        time = (
            asking.Get(Pipeline.UPDATE_TIME_STEP())
            if self.timed and asking.Has(Pipeline.UPDATE_TIME_STEP())
            else None
        )
        if self.attempt != (self.edits, [each.version() for each in inputs], time):
            self.succeeded = False
            self.succeeded = self.update(inputs, Goal.ALL, math.nan if time is None else time)
            self.attempt = (self.edits, self.seen, time)

    def RequestUpdateExtent(self, request: Any, _: Any, outputs: Any) -> int:
        """Does the work, before VTK can make the inputs read a step that is not needed."""
        inputs = self.inputs()
        self.bring_up_to_date(request, inputs)
        if not self.succeeded:
            self.empty_ports()
        for each in inputs:
            each.ask_for_nothing_new()
        return 1

    def RequestData(self, request: Any, _: Any, outputs: Any) -> int:
        self.bring_up_to_date(request, self.inputs())
        # The executive has copied in the field data of whichever step the input holds.
        self.empty_ports()
        for index, port in enumerate(self.ports() if self.succeeded else []):
            arrays = self.analysis.output(index)
            if arrays and index == 0:
                # Some readers know their type only once they have read a step.
                blocks.map_blocks(
                    self.holdings.geometry, blocks.shallow_copy, set_type(port, self.holdings.geometry)
                )
            attach(arrays, vtkDataObject.GetData(port), self.copies)
            if arrays and not math.isnan(
                time := libdmd.dmd_analysis_output(self.analysis.handle, index).contents.time
            ):
                vtkDataObject.GetData(port).GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), time)
        self.copies.forget_unused()
        return 1
