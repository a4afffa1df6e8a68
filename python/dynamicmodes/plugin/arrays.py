"""Lends VTK's arrays to an analysis, and attaches those that it returns."""

import ctypes
import math
from typing import Any, Iterator, Optional

import numpy as np
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_BIT, VTK_ID_TYPE, VTK_UNSIGNED_CHAR, vtkDataArray, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes

from dynamicmodes import library
from dynamicmodes.data import Array, lend
from dynamicmodes.library import Attribute, Needs, On, decode, encode
from dynamicmodes.plugin.blocks import blocks, nodes
from dynamicmodes.plugin.meshes import meshes
from dynamicmodes.plugin.netcdf import declared_fills, declared_time

ELEMENTS = {On.POINTS: vtkDataObject.POINT, On.CELLS: vtkDataObject.CELL, On.ROWS: vtkDataObject.ROW}
ATTRIBUTES = {
    vtkDataSetAttributes.GLOBALIDS: Attribute.GLOBAL_IDS,
    vtkDataSetAttributes.SCALARS: Attribute.ACTIVE,
    vtkDataSetAttributes.VECTORS: Attribute.ACTIVE,
}


def as_text(text: Any) -> str:
    """VTK gives bytes for what is not UTF-8."""
    return decode(text) if isinstance(text, bytes) else str(text)


def values_of(array: Any) -> NDArray[Any]:
    count = array.GetNumberOfValues()
    if array.IsA("vtkStringArray"):
        return np.array([as_text(array.GetValue(index)) for index in range(count)], object)
    if not array.IsA("vtkDataArray"):
        return np.array(
            [as_text(array.GetVariantValue(each).ToString(0, 17)) for each in range(count)], object
        )
    if not array.HasStandardMemoryLayout() or array.GetDataType() == VTK_BIT:
        copy = vtkDataArray.CreateDataArray(
            VTK_UNSIGNED_CHAR if array.GetDataType() == VTK_BIT else array.GetDataType()
        )
        copy.DeepCopy(array)
        array = copy
    return np.asarray(vtk_to_numpy(array))


def describe(arrays: Any, index: int, association: int, block: int) -> Array:
    array = arrays.GetAbstractArray(index)
    role = arrays.IsArrayAnAttribute(index) if association != On.NOTHING else -1
    plain = role in (-1, vtkDataSetAttributes.TENSORS) and array.GetDataType() != VTK_ID_TYPE
    components = array.GetNumberOfComponents()
    named = range(components if array.HasAComponentName() else 0)
    return Array(
        as_text(array.GetName()),
        association,
        values_of(array),
        components,
        block,
        ATTRIBUTES.get(role, Attribute.NONE if plain else Attribute.AUXILIARY),
        [as_text(array.GetComponentName(each) or each) for each in named],
    )


def describe_all(
    arrays: Any, association: int, block: int, names: Optional[set[str]] = None
) -> Iterator[Array]:
    """Those that have a name, or those with one of these names and the global ids."""
    for index in range(arrays.GetNumberOfArrays() if arrays is not None else 0):
        name = arrays.GetArrayName(index)
        if name is not None and (
            names is None
            or as_text(name) in names
            or arrays.IsArrayAnAttribute(index) == vtkDataSetAttributes.GLOBALIDS
        ):
            yield describe(arrays, index, association, block)


def loan(
    data: Any,
    producer: Any,
    request: Any,
) -> Any:
    """The dmd_data that answers a request."""
    is_step = request.need in (Needs.FIRST_STEP, Needs.STEP)
    chosen = request.chosen[: request.chosen_count] if is_step else []
    names = {on: {decode(each.name) for each in chosen if each.association == on} for on in ELEMENTS}
    leaves = blocks(data)
    described = [library.DataBlock() for _ in leaves]
    arrays: list[Array] = []
    for block, leaf in enumerate(leaves):
        for on, element in ELEMENTS.items():
            if leaf is not None and (attributes := leaf.GetAttributes(element)) is not None:
                described[block].sizes[on] = leaf.GetNumberOfElements(element)
                arrays += describe_all(attributes, on, block, names[on] if is_step else None)
    if is_step:
        for place, mesh in zip(described, meshes(data, producer, request.need == Needs.FIRST_STEP)):
            place.mesh = ctypes.pointer(mesh)
        fills = {name: declared_fills(producer, name) for name in {array.name for array in arrays}}
        for array in arrays:
            array.no_data = fills[array.name]
    # Filters that merge, group or extract blocks move field data between the root, branches and leaves.
    for node in nodes(data) if request.need != Needs.STEP else []:
        arrays += describe_all(node.GetFieldData(), On.NOTHING, 0)
    for name, text in declared_time(producer).items() if request.need == Needs.FIRST_STEP else []:
        arrays.append(Array(name, On.NOTHING, np.array([text], object)))
    stamps, key = data.GetInformation(), vtkDataObject.DATA_TIME_STEP()
    return lend(described, arrays, stamps.Get(key) if stamps.Has(key) else math.nan)


def wrap(array: Array, same_values: Any) -> Any:
    values = np.asarray(array.values)
    if values.dtype == object:
        wrapped = vtkStringArray()
        for text in values:
            wrapped.InsertNextValue(encode(text))
    elif same_values is not None:
        wrapped = same_values.NewInstance()
        wrapped.ShallowCopy(same_values)
    else:
        # Python cannot give VTK a function that frees the values, and a filter downstream may share an
        # array's memory for longer than the array lives. So they are copied.
        wrapped = numpy_to_vtk(values, deep=True)
    wrapped.SetName(encode(array.name))
    wrapped.SetNumberOfComponents(array.components)
    for component, name in enumerate(array.component_names):
        wrapped.SetComponentName(component, encode(name))
    return wrapped


class Copies:
    """VTK's arrays by the address of an analysis's values and by name, so that a new view copies nothing."""

    def __init__(self) -> None:
        self.earlier: dict[int, dict[str, tuple[Any, Array]]] = {}
        self.current: dict[int, dict[str, tuple[Any, Array]]] = {}

    def forget_unused(self) -> None:
        self.earlier, self.current = self.current, {}

    def wrap(self, array: Array) -> Any:
        address = np.asarray(array.values).ctypes.data
        known = {**self.earlier.get(address, {}), **self.current.get(address, {})}
        sibling = next((each for each, _ in known.values()), None)
        wrapped = known[array.name][0] if array.name in known else wrap(array, sibling)
        # The values are kept too, so that no others can get their address.
        self.current.setdefault(address, {})[array.name] = wrapped, array
        return wrapped


def attach(arrays: list[Array], output: Any, copies: Copies) -> None:
    leaves = blocks(output)
    for array in arrays:
        if array.association == On.NOTHING:
            wrapped = copies.wrap(array)
            for node in nodes(output) if array.attribute == Attribute.AUXILIARY else [output]:
                node.GetFieldData().AddArray(wrapped)
            continue
        leaf = leaves[array.block] if array.block < len(leaves) else None
        attributes = leaf.GetAttributes(ELEMENTS[On(array.association)]) if leaf is not None else None
        if attributes is not None:
            index = attributes.AddArray(copies.wrap(array))
            if array.attribute == Attribute.ACTIVE:
                attributes.SetActiveAttribute(
                    index, attributes.VECTORS if array.components == 3 else attributes.SCALARS
                )
