"""What a NetCDF file says and its reader's output does not."""

import contextlib
import ctypes
import functools
import sys
from pathlib import Path
from typing import Any, Iterator

import numpy as np
from vtkmodules import vtkIONetCDF

from dynamicmodes.analysis import Error
from dynamicmodes.library import decode, encode
from dynamicmodes.plugin import COMPILED
from dynamicmodes.plugin.readers import chain, reader_behind

NC_FLOAT, NC_MAX_NAME = 5, 256


@functools.cache
def function(name: str) -> Any:
    """Of the reader's NetCDF library, which Python has no module for. VTK renames those of its own copy."""
    # Only on Windows does a library not offer the names of those that it links.
    for path in [vtkIONetCDF.__file__, *Path(sys.executable).parent.glob("*netcdf*.dll")]:
        for symbol in (name, f"vtknetcdf_{name}"):
            if hasattr(library := ctypes.CDLL(str(path)), symbol):
                return getattr(library, symbol)
    raise Error(f"The Python plugin cannot read a NetCDF file's fill values in this ParaView. {COMPILED}")


def attribute(file: Any, variable: Any, name: bytes) -> list[float]:
    count = ctypes.c_size_t()
    if function("nc_inq_attlen")(file, variable, name, ctypes.byref(count)) != 0:
        return []
    values = (ctypes.c_double * count.value)()
    return list(values) if function("nc_get_att_double")(file, variable, name, values) == 0 else []


def text(file: Any, variable: Any, name: bytes) -> str:
    count = ctypes.c_size_t()
    function("nc_inq_attlen")(file, variable, name, ctypes.byref(count))
    letters = ctypes.create_string_buffer(count.value + 1)
    return decode(letters.value) if function("nc_get_att_text")(file, variable, name, letters) == 0 else ""


@contextlib.contextmanager
def file_behind(producer: Any) -> Iterator[Any]:
    """That of its NetCDF reader, or None."""
    reader, file = reader_behind(producer, vtkIONetCDF.vtkNetCDFReader), ctypes.c_int()
    if reader is None or function("nc_open")(encode(reader.GetFileName()), 0, ctypes.byref(file)) != 0:
        yield None
        return
    try:
        yield file
    finally:
        function("nc_close")(file)


def declared_time(producer: Any) -> dict[str, str]:
    """The reader gives these only if the time has the name "time"."""
    name, variable, axis = ctypes.create_string_buffer(NC_MAX_NAME + 1), ctypes.c_int(), 0
    with file_behind(producer) as file:
        while file is not None and function("nc_inq_dimname")(file, axis, name) == 0:
            has_ticks = function("nc_inq_varid")(file, name, ctypes.byref(variable)) == 0
            if has_ticks and " since " in text(file, variable, b"units"):
                return {f"time_{key}": text(file, variable, encode(key)) for key in ("units", "calendar")}
            axis += 1
    return {}


def declared_fills(producer: Any, name: str) -> list[float]:
    """The values that stand for "no data" in an array, scaled as the reader scales the others."""
    variable, kind = ctypes.c_int(), ctypes.c_int()
    with file_behind(producer) as file:
        if file is None or function("nc_inq_varid")(file, encode(name), ctypes.byref(variable)) != 0:
            return []
        function("nc_inq_vartype")(file, variable, ctypes.byref(kind))
        scale, offset, fills, missing = (
            attribute(file, variable, each)
            for each in (b"scale_factor", b"add_offset", b"_FillValue", b"missing_value")
        )
    stored = np.array(fills + missing, np.float32 if kind.value == NC_FLOAT else float).astype(float)
    return list(stored * (scale[0] if len(scale) == 1 else 1) + (offset[0] if len(offset) == 1 else 0))


def is_on_globe(block: Any, producer: Any) -> bool:
    reader = reader_behind(producer, vtkIONetCDF.vtkNetCDFCFReader)
    # Left to itself, the reader lists points only for longitudes and latitudes.
    if reader is None or not reader.GetSphericalCoordinates() or reader.GetOutputType() != -1:
        return False
    *filters, head = chain(producer)
    moved = any(word in each.GetClassName() for each in filters for word in ("Transform", "Warp"))
    return bool(not moved and block.IsA("vtkPointSet") and head.GetOutputDataObject(0).IsA("vtkPointSet"))
