"""POD, spectral POD and Windowed DMD on 100,000 values x 2,000 steps in memory, through the numpy package.

    /usr/bin/python3 benchmarks/other_methods.py [spectral] [beside_dmd]

PySPOD is a side if it can be imported.
"""

import contextlib
import importlib
import importlib.util
import io
import sys
import tempfile
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

import harness
from harness import compare, side, verdict

VALUES, STEPS, BLOCK_LENGTH = 100_000, 2000, 128
sys.path.insert(0, str(harness.PYTHON_DIR))


def measure(work: Callable[[NDArray[np.float32]], Any]) -> None:
    path = harness.DATA / f"{VALUES}x{STEPS}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.fromiter(harness.ten_pairs(VALUES, STEPS), (np.float32, VALUES), STEPS))
    data = np.load(path)
    before = harness.memory_mib("VmRSS")
    with harness.timed():
        work(data)
    harness.record("MiB beyond the input", harness.memory_mib("VmHWM") - before)


@side
def ours(method: str, properties: dict[str, Any]) -> None:
    function = getattr(importlib.import_module("dynamicmodes"), method)
    measure(lambda data: function(data, **properties).fields)


def direct_spod(data: NDArray[np.float32]) -> Any:
    """The power at every frequency, and like ours the mode at one."""
    window = np.sin(np.pi * np.arange(BLOCK_LENGTH) / BLOCK_LENGTH)[:, None] ** 2
    mean = data.mean(0, dtype=float)
    starts = range(0, STEPS - BLOCK_LENGTH + 1, BLOCK_LENGTH // 2)
    transforms = np.empty((BLOCK_LENGTH // 2 + 1, len(starts), VALUES), complex)
    for block, start in enumerate(starts):
        transforms[:, block] = np.fft.rfft(window * (data[start : start + BLOCK_LENGTH] - mean), axis=0)
    power, vectors = np.linalg.eigh([each.conj() @ each.T for each in transforms])
    peak = power[:, -1].argmax()
    return power, vectors[peak, :, -1] @ transforms[peak]


@side
def numpy_spod() -> None:
    measure(direct_spod)


@side
def pyspod() -> None:
    standard = importlib.import_module("pyspod.spod.standard").Standard
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        settings = {"time_step": 1, "n_space_dims": 1, "n_variables": 1, "n_dft": BLOCK_LENGTH, "overlap": 50}
        model = standard(params={**settings, "n_modes_save": 1, "savedir": folder})
        measure(lambda data: model.fit([data[:, :, None]]))


def spectral() -> None:
    sides: dict[str, Any] = {
        "DynamicModes": ("ours", "spectral_pod", {"block_length": BLOCK_LENGTH}),
        "numpy": ("numpy_spod",),
    }
    if importlib.util.find_spec("pyspod") is not None:
        sides["PySPOD"] = ("pyspod",)
    figures = compare("Spectral POD", sides)
    for peer in list(sides)[1:]:
        for name, aim in (("seconds", 1 / 3), ("MiB beyond the input", 1 / 2)):
            verdict(f"{name}, over {peer}'s", figures["DynamicModes"][name] / figures[peer][name], aim)


def beside_dmd() -> None:
    figures = compare("Defaults", {method: ("ours", method, {}) for method in ("dmd", "pod", "windowed_dmd")})
    for method, aim in (("pod", 1), ("windowed_dmd", 2)):
        verdict(f"{method}, over plain DMD", figures[method]["seconds"] / figures["dmd"]["seconds"], aim)


if __name__ == "__main__":
    harness.run(lambda: harness.run_parts(spectral, beside_dmd))
