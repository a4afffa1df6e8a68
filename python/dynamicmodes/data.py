"""Arrays as libdmd takes and gives them."""

import ctypes
import math
from dataclasses import dataclass
from typing import Any, Optional, Sequence

import numpy as np
from numpy.typing import NDArray

from dynamicmodes import library
from dynamicmodes.library import c_array, decode, encode

DTYPES = [np.dtype(each.name.lower()) for each in library.Type]
TYPES = {dtype: index for index, dtype in enumerate(DTYPES)}


@dataclass
class Array:
    """A dmd_data_array. `values` are contiguous numbers of a type in TYPES, or objects that are texts."""

    name: str
    association: int
    values: Optional[NDArray[Any]]
    components: int = 1
    block: int = 0
    attribute: int = library.Attribute.NONE
    component_names: Sequence[str] = ()
    no_data: Sequence[float] = ()
    source: Optional[str] = None
    label: Optional[str] = None
    part: Optional[str] = None


def c_texts(texts: Any) -> Any:
    """All in one block, which is several times faster for the cells of a table than a string each."""
    texts = list(texts)
    block = encode("\0".join([*texts, ""]))
    if block.count(0) != len(texts):
        return c_texts(text.partition("\0")[0] for text in texts)
    letters = np.frombuffer(block, np.uint8)
    starts = np.append(0, np.flatnonzero(letters == 0)[:-1] + 1).astype(np.uintp) + np.uintp(
        letters.ctypes.data
    )
    pointers: Any = (ctypes.c_char_p * len(texts)).from_buffer(starts.data)
    pointers.letters = letters
    return pointers


def lend_array(array: Array, lent: Any) -> None:
    lent.name, lent.association, lent.block = encode(array.name), array.association, array.block
    lent.components, lent.attribute = array.components, array.attribute
    if array.values is not None:
        lent.tuples = array.values.size // max(array.components, 1)
        if array.values.dtype == object:
            lent.texts = c_texts(array.values.flat)
        else:
            lent.type, lent.values = TYPES[array.values.dtype], array.values.ctypes.data
    if array.component_names:
        lent.component_names = c_texts(array.component_names)
    if array.no_data:
        lent.no_data, lent.no_data_count = c_array(ctypes.c_double, array.no_data), len(array.no_data)


def lend(blocks: Sequence[Any], arrays: Sequence[Array], time: float = math.nan) -> Any:
    """A dmd_data that keeps alive what it points to."""
    lent = (library.DataArray * len(arrays))()
    for array, place in zip(arrays, lent):
        lend_array(array, place)
    data = library.Data(c_array(library.DataBlock, blocks), len(blocks), lent, len(arrays), time)
    data.lenders = (blocks, arrays)
    return data


class Reference:
    """Holds values of an analysis for as long as a numpy array shows them."""

    def __init__(self, address: int, count: int, dtype: Any) -> None:
        self.__array_interface__ = {
            "data": (address, True),
            "shape": (count,),
            "typestr": dtype.str,
            "version": 3,
        }
        # Kept here, since the module's names may be gone when the interpreter ends.
        self.address, self.release = address, library.libdmd.dmd_values_release
        library.libdmd.dmd_values_retain(address)

    def __del__(self) -> None:
        self.release(self.address)


def adopt_array(array: Any) -> Array:
    count = array.tuples * array.components
    if array.texts:
        values = np.array([decode(text) for text in array.texts[:count]], object)
    elif count > 0:
        values = np.asarray(Reference(array.values, count, DTYPES[array.type]))
    else:
        values = np.empty(0, DTYPES[array.type])
    names = array.component_names[: array.components] if array.component_names else []
    source, label, part = (text and decode(text) or "" for text in (array.source, array.label, array.part))
    return Array(
        decode(array.name),
        array.association,
        values,
        array.components,
        array.block,
        array.attribute,
        [decode(name or b"") for name in names],
        source=source,
        label=label,
        part=part,
    )


def adopt(data: Any) -> list[Array]:
    """The arrays of a port, which may be empty, without a copy of their numbers."""
    return (
        [adopt_array(data.contents.arrays[index]) for index in range(data.contents.array_count)]
        if data
        else []
    )
