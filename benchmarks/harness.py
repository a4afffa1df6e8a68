"""What the benchmarks share: series on disk, and sides timed in turn, each in a fresh pvpython.

A benchmark marks its sides with @side, and ends with run(main). A side does its set-up, and puts
the part to be timed in `with timed():`. compare() then runs the sides of one table in turn.
"""
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Optional, Sequence

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DMD_BUILD_DIR", ROOT / "build"))
PYTHON_DIR = BUILD / "lib" / "DynamicModes"
DATA = Path(os.environ.get("DMD_BENCHMARK_DATA", BUILD / "benchmark-data"))
REPEATS = int(os.environ.get("DMD_BENCHMARK_REPEATS", 5))
TIME_STEP = 0.1

Figures = dict[str, float]
Kind = Callable[[int, int], Iterable[NDArray[np.float32]]]
_sides: dict[str, Callable[..., None]] = {}
_figures: Figures = {}


def ten_pairs(points: int, steps: int, noise: float = 0.01) -> Iterator[NDArray[np.float32]]:
    """Ten travelling waves of falling amplitude, with white noise as a share of their RMS."""
    random = np.random.default_rng(points + steps)
    amplitudes = 0.8 ** np.arange(10)
    frequencies = 0.3 + 0.42 * np.arange(10) + random.uniform(0, 0.1, 10)
    angles = np.outer(np.linspace(0, 2 * np.pi, points), 1 + 2 * np.arange(10))
    shapes = np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    deviation = np.float32(noise * np.sqrt(np.sum(amplitudes**2) / 2))
    for step in range(steps):
        state = amplitudes * np.exp(2j * np.pi * frequencies * TIME_STEP * step)
        weights = np.concatenate([state.real, state.imag]).astype(np.float32)
        yield shapes @ weights + deviation * random.standard_normal(points, dtype=np.float32)


def harmonics(points: int, steps: int) -> Iterator[NDArray[np.float32]]:
    """A clean periodic simulation: 16 harmonics, each 0.35 of the last, rounded to floats."""
    numbers = 1 + np.arange(16)
    angles = np.outer(np.linspace(0, 2 * np.pi, points), numbers)
    shapes = np.hstack([np.cos(angles), np.sin(angles)])
    for step in range(steps):
        state = 0.35 ** (numbers - 1) * np.exp(2j * np.pi * 0.0271 * numbers * step)
        yield (shapes @ np.concatenate([state.real, state.imag])).astype(np.float32)


def turbulence(points: int, steps: int) -> Iterator[NDArray[np.float32]]:
    """Advected Fourier modes, each driven by noise, of unit RMS in all; and one steady wave."""
    random = np.random.default_rng(points + steps)
    width = image_width(points)
    height = points // width
    kx, ky = np.meshgrid(np.fft.rfftfreq(width, 1 / width), np.fft.fftfreq(height, 1 / height))
    k = np.hypot(kx, ky)
    eigenvalues = np.exp(-0.04 * k ** (2 / 3) - 0.08j * kx)
    sizes = (k / 5) ** 2 / (1 + (k / 5) ** 2) ** (5 / 3)
    x, y = np.meshgrid(2 * np.pi * np.arange(width) / width, 2 * np.pi * np.arange(height) / height)

    def noise() -> NDArray[np.complex128]:
        return random.standard_normal(k.shape) + 1j * random.standard_normal(k.shape)

    state = sizes * noise()
    unit = np.fft.irfft2(state, (height, width)).std()
    for step in range(steps):
        wave = 0.25 * np.cos(3 * x + 2 * y - 2 * np.pi * 0.13 * step)
        yield (np.fft.irfft2(state, (height, width)) / unit + wave).astype(np.float32).ravel()
        state = eigenvalues * state + sizes * np.sqrt(1 - np.abs(eigenvalues) ** 2) * noise()


def image_width(points: int) -> int:
    return max(w for w in range(1, int(points**0.5) + 1) if points % w == 0)


def write_image(path: Path, values: NDArray[np.float32], width: int, first_row: int = 0) -> None:
    extent = f"0 {width - 1} {first_row} {first_row + values.size // width - 1} 0 0"
    with path.open("wb") as file:
        file.write(
            '<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">'
            f'<ImageData WholeExtent="{extent}" Origin="0 0 0" Spacing="1 1 1"><Piece Extent="{extent}">'
            '<PointData Scalars="U"><DataArray type="Float32" Name="U" format="appended" offset="0"/>'
            '</PointData></Piece></ImageData>\n<AppendedData encoding="raw">\n_'.encode()
        )
        file.write(np.uint64(values.nbytes).tobytes() + values.tobytes())
        file.write(b"\n</AppendedData></VTKFile>\n")


def write_collection(path: Path, times: Sequence[float], suffix: str) -> None:
    """Lists the files 0.SUFFIX, 1.SUFFIX, ... of the same folder."""
    entries = "".join(f'<DataSet timestep="{t:.12g}" file="{j}.{suffix}"/>\n' for j, t in enumerate(times))
    path.write_text(f'<VTKFile type="Collection"><Collection>\n{entries}</Collection></VTKFile>\n')


def series(
    points: int,
    steps: int,
    kind: Kind = ten_pairs,
    masked: float = 0,
    gaps: float = 0,
    wild: float = 0,
) -> str:
    """The .pvd file of such snapshots as the float32 array U of raw images, written on first use.

    `masked` is the share of the points that are always NaN. `gaps` and `wild` are the shares of values that
    are NaN, or anywhere within three times the data's range, at random.
    """
    path = DATA / f"{kind.__name__}-{points}x{steps}-{masked:g}-{gaps:g}-{wild:g}" / "series.pvd"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        width = image_width(points)
        random = np.random.default_rng(0)
        for step, values in enumerate(kind(points, steps)):
            places = random.integers(points, size=int(wild * points))
            values[places] = np.abs(values).max() * random.uniform(-3, 3, places.size)
            values.reshape(-1, width)[:, : int(masked * width)] = np.nan
            values[random.integers(points, size=int(gaps * points))] = np.nan
            write_image(path.parent / f"{step}.vti", values, width)
        write_collection(path, [TIME_STEP * step for step in range(steps)], "vti")
    return str(path)


def hexahedra(edge: int, steps: int, compressed: bool) -> str:
    """Cell vectors on a graded unstructured mesh."""
    path = DATA / f"hexahedra-{edge}x{steps}-{compressed:d}" / "series.pvd"
    if path.exists():
        return str(path)
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkRectilinearGrid
    from vtkmodules.vtkFiltersCore import vtkAppendFilter
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    path.parent.mkdir(parents=True, exist_ok=True)
    grid = vtkRectilinearGrid()
    grid.SetDimensions(edge + 1, edge + 1, edge + 1)
    for set_coordinates in (grid.SetXCoordinates, grid.SetYCoordinates, grid.SetZCoordinates):
        set_coordinates(numpy_to_vtk(np.linspace(1, 2, edge + 1) ** 3, deep=True))
    unstructure = vtkAppendFilter()
    unstructure.AddInputData(grid)
    unstructure.Update()
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(unstructure.GetOutput())
    writer.SetCompressorType(writer.ZLIB if compressed else writer.NONE)
    writer.EncodeAppendedDataOff()
    for step, values in enumerate(ten_pairs(3 * edge**3, steps)):
        array = numpy_to_vtk(values.reshape(-1, 3), deep=True)
        array.SetName("U")
        unstructure.GetOutput().GetCellData().AddArray(array)
        writer.SetFileName(str(path.parent / f"{step}.vtu"))
        writer.Write()
    write_collection(path, [TIME_STEP * step for step in range(steps)], "vtu")
    return str(path)


def main_series() -> Iterator[tuple[str, str, int]]:
    """The title, file and bytes of each of the three that the headline figures are taken on."""
    rows: list[tuple[str, int, int, Kind]] = [
        ("ten waves and 1% noise", 420_000, 230, ten_pairs),
        ("a clean simulation", 420_000, 230, harmonics),
        ("turbulence", 100_000, 1000, turbulence),
    ]
    for title, points, steps, kind in rows:
        yield f"{points:,} x {steps:,}, {title}", series(points, steps, kind), 4 * points * steps


def side(function: Callable[..., None]) -> Callable[..., None]:
    _sides[function.__name__] = function
    return function


def record(name: str, value: float) -> None:
    """Adds a figure to those of the running side."""
    _figures[name] = float(value)


def warm_memory() -> None:
    """Leaves free pages that have been touched, for the side to reuse.

    A virtual machine hands idle pages back to its host, and their first touch can cost more than arithmetic.
    """
    if size := int(os.environ.get("DMD_BENCHMARK_WARM_MIB", 2048)) << 20:
        np.ones(size, np.uint8)
        Path("/proc/self/clear_refs").write_text("5")  # forgets that peak


@contextlib.contextmanager
def timed(name: str = "seconds") -> Iterator[None]:
    if name == "seconds":
        warm_memory()
    start, used = time.perf_counter(), time.process_time()
    yield
    record(name, time.perf_counter() - start)
    if name == "seconds":
        record("processor seconds", time.process_time() - used)


def memory_mib(name: str) -> float:
    """A line of the process's status. Unlike getrusage's peak, it owes nothing to the parent process."""
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def open_series(path: str) -> Any:
    from paraview import simple

    reader = simple.PVDReader(FileName=path)
    reader.UpdatePipelineInformation()
    return reader


def each_step(reader: Any) -> Iterator[Any]:
    """The reader's data at each time, by the quickest way that Python has."""
    algorithm = reader.GetClientSideObject()
    for moment in list(reader.TimestepValues):
        algorithm.UpdateTimeStep(moment)
        yield algorithm.GetOutputDataObject(0)


@side
def reading(path: str) -> None:
    reader = open_series(path)
    with timed():
        for _ in each_step(reader):
            pass


@side
def apply_filter(path: str, name: str, properties: dict[str, Any]) -> None:
    """One Apply of the filter with that pvpython name, from files to mode fields."""
    from paraview import simple

    reader = open_series(path)
    with timed():
        decomposition = getattr(simple, name)(Input=reader, **properties)
        decomposition.UpdatePipeline()
    rows = decomposition.GetClientSideObject().GetOutputDataObject(1).GetNumberOfRows()
    if rows == 0:
        raise RuntimeError(f"{name} found no modes in {path}")
    record("modes", rows)


def measure(
    name: str,
    *arguments: Any,
    launcher: Sequence[str] = ("pvpython",),
    environment: Optional[dict[str, str]] = None,
) -> Figures:
    """Runs a side once. Its figures include "seconds" and the process's "peak MiB"."""
    # pvpython leaves these behind, and a child that inherits them cannot start MPI.
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMIX_"))}
    variables.update({"PV_PLUGIN_PATH": str(BUILD / "bin" / "plugins"), **(environment or {})})
    command = [*launcher, sys.argv[0], "side", name, json.dumps(arguments)]
    output = subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures: Figures = json.loads(output.splitlines()[-1])
    return figures


def compare(
    title: str,
    sides: dict[str, Sequence[Any]],
    repeats: int = REPEATS,
    run: Callable[..., Figures] = measure,
) -> dict[str, Figures]:
    """Runs each side (its name, then its arguments), and prints and returns its fastest run.

    A side's runs are back to back, since a first touch of memory can cost more than the arithmetic.
    """
    best = {
        label: min((run(*call) for _ in range(repeats)), key=lambda figures: figures["seconds"])
        for label, call in sides.items()
    }
    print(f"\n{title}")
    for label, figures in best.items():
        print(f"  {label:<28}" + "".join(f"  {name} {value:<8.4g}" for name, value in figures.items()))
    return best


def verdict(label: str, value: float, at_most: float) -> None:
    print(
        f"  {label}: {value:.3g} (target {at_most:.3g} or less: {'met' if value <= at_most else 'MISSED'})",
        flush=True,
    )


def run_parts(*parts: Callable[[], None]) -> None:
    """Runs the parts named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()


def run(main: Callable[[], None]) -> None:
    if sys.argv[1:2] != ["side"]:
        main()
        return
    _sides[sys.argv[2]](*json.loads(sys.argv[3]))
    record("peak MiB", memory_mib("VmHWM"))
    print(json.dumps(_figures), flush=True)
