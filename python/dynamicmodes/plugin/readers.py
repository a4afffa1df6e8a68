"""What has to be taken from a reader, or from its file, because its output does not show it."""

import codecs
import csv
import ctypes
import io
from pathlib import Path
from typing import Any

import numpy as np
from paraview.modules.vtkPVVTKExtensionsIOCore import vtkMetaReader
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkTable
from vtkmodules.vtkIOInfovis import vtkDelimitedTextReader

from dynamicmodes import library
from dynamicmodes.analysis import Context, InputError
from dynamicmodes.data import c_texts
from dynamicmodes.library import encode, libdmd


def chain(algorithm: Any) -> list[Any]:
    """The algorithm and its first inputs, up to the head of the pipeline."""
    has_input = algorithm.GetTotalNumberOfInputConnections() > 0
    return [algorithm, *(chain(algorithm.GetInputAlgorithm()) if has_input else [])]


def reader_behind(producer: Any, kind: Any) -> Any:
    """The reader at the head of a pipeline, if it is of this class and has a file."""
    head = chain(producer)[-1]
    reader = head.GetReader() if isinstance(head, vtkMetaReader) else head
    return reader if isinstance(reader, kind) and reader.GetFileName() else None


def read_text(path: str) -> str:
    try:
        contents = Path(path).read_bytes()
        return contents.decode("utf-16" if contents[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig")
    except OSError as error:
        raise InputError(f'"{path}" cannot be opened: {error.strerror}.') from error
    except UnicodeError as error:
        raise InputError(f'The reader cannot decode "{path}". Save it as UTF-8.') from error


def split(reader: Any, context: Context) -> Any:
    """Lines x fields of text."""
    text, dialect = read_text(reader.GetFileName()), library.Dialect()
    chosen, contents = encode(reader.GetFieldDelimiterCharacters() or ""), encode(text)
    separator = chosen if len(chosen) == 1 and chosen != b"," else b"\0"
    context.call(libdmd.dmd_find_dialect, contents, len(contents), separator, dialect)
    spaced = dialect.separator == b" "
    try:
        lines = [
            line[: dialect.width] + [""] * (dialect.width - len(line))
            for line in csv.reader(
                io.StringIO(text.replace("\t", " ") if spaced else text, newline=""),
                delimiter=dialect.separator.decode(),
                skipinitialspace=True,
                quoting=csv.QUOTE_MINIMAL if reader.GetUseStringDelimiter() else csv.QUOTE_NONE,
            )
            if line
        ]
    except csv.Error as error:
        raise InputError(f'"{reader.GetFileName()}" cannot be split into cells: {error}.') from error
    return np.array(lines, object).reshape(len(lines), dialect.width)


def read_table(table: Any, producer: Any, context: Context) -> Any:
    """ParaView's CSV reader turns empty cells into 0, so its file is read here. Other tables stay."""
    reader = reader_behind(producer, vtkDelimitedTextReader)
    if reader is None:
        return table
    cells, found = split(reader, context), ctypes.POINTER(library.Frame)()
    context.call(libdmd.dmd_find_frame, c_texts(cells.flat), *cells.shape, reader.GetHaveHeaders(), found)
    frame = found.contents
    names, rows, gap = frame.names[: frame.column_count], frame.rows[: frame.row_count], list(frame.first_gap)
    libdmd.dmd_free(found)
    if not all(each.IsA("vtkPVPostFilter") for each in chain(producer)[:-1]):
        if gap[0] > 0 and reader.GetDetectNumericColumns():
            raise InputError(
                f"Row {gap[0]} of the file has an empty cell in column {gap[1]}, which the reader hands to "
                "the filters in between as 0. Write nan there, or apply this filter to the reader itself."
            )
        return table
    own = vtkTable()
    for name, texts in zip(names, cells[rows].T):
        column = vtkStringArray()
        column.SetName(name)
        for text in texts:
            column.InsertNextValue(text)
        own.AddColumn(column)
    return own
