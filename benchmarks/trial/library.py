"""libdmd's methods with their default settings, and the scoring of their tables."""
import ctypes
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import chi2

from systems import Sample

BAYESIAN, AUTOMATIC, EXACT, TOTAL_LEAST_SQUARES, OPTIMIZED = -1, 0, 1, 2, 4
LEVEL = 0.95

Table = dict[str, np.ndarray]


class CTable(ctypes.Structure):
    _fields_ = [
        ("rows", ctypes.c_size_t),
        ("columns", ctypes.c_size_t),
        ("names", ctypes.POINTER(ctypes.c_char_p)),
        ("values", ctypes.POINTER(ctypes.c_double)),
    ]


class Library:
    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build.resolve() / "trial_fit.so"))
        self.c.trial_message.restype = ctypes.c_char_p
        self.c.trial_basis.restype = ctypes.c_void_p

    def basis(self, sample: Sample) -> ctypes.c_void_p:
        steps, points = sample.snapshots.shape
        snapshots = np.ascontiguousarray(sample.snapshots, float)
        times = np.arange(steps, dtype=float) if sample.times is None else sample.times
        runs = (np.zeros(steps) if sample.runs is None else sample.runs).astype(np.uintp)
        basis = self.c.trial_basis(
            snapshots.ctypes, ctypes.c_size_t(points), ctypes.c_size_t(steps), times.ctypes, runs.ctypes
        )
        if not basis:
            raise RuntimeError(self.c.trial_message().decode())
        return ctypes.c_void_p(basis)

    def take(self, table: CTable) -> Table:
        columns = {
            table.names[i].decode(): np.array(table.values[i * table.rows : (i + 1) * table.rows])
            for i in range(table.columns)
        }
        self.c.trial_release(None, ctypes.byref(table))
        return columns

    def fit(self, basis: ctypes.c_void_p, method: int, rank: int = 0) -> Table:
        """The Eigenvalues table, with the time step that they refer to."""
        pointers = (ctypes.POINTER(CTable) * 2)()
        if self.c.trial_tables(basis, method, rank, pointers):
            raise RuntimeError(self.c.trial_message().decode())
        columns, summary = (self.take(pointer.contents) for pointer in pointers)
        columns["Step"] = np.repeat(summary["TimeStep"], len(columns["Real"]))
        # The mean's row would pass for the estimate of a slow mode.
        return {
            name: column[abs(columns["Real"] + 1j * columns["Imag"] - 1) > 1e-12]
            for name, column in columns.items()
        }


def match(table: Table, truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each truth, its row (-1 if it is missing) and its error. Two real truths may share a pair."""
    rows = np.concatenate([np.arange(len(table["Real"])), np.flatnonzero(table["Imag"] > 0)])
    errors = (table["Real"] + 1j * table["Imag"])[rows] - truths[:, None]
    impossible = (np.arange(len(rows)) >= len(table["Real"])) & (truths.imag > 0)[:, None]
    found, error = np.full(len(truths), -1), truths.copy()
    for truth, column in zip(*linear_sum_assignment(np.sqrt(abs(errors)) + 1e3 * impossible)):
        if not impossible[truth, column]:
            found[truth], error[truth] = rows[column], errors[truth, column]
    return found, error


def reach(table: Table, row: int, truth: complex, error: complex) -> float:
    """The factor on the ellipse or interval at which it would just hold the truth."""
    if row < 0 or (table["VarImag"][row] == 0 and truth.imag != 0):
        return np.inf
    if table["Imag"][row] == 0 and truth.imag == 0:
        rate = table["GrowthRate"][row]
        end = table["GrowthRateHigh" if abs(truth) > table["Magnitude"][row] else "GrowthRateLow"][row]
        return abs(error) / abs(np.exp(end) - np.exp(rate))
    covariance = [
        [table["VarReal"][row], table["CovRealImag"][row]],
        [table["CovRealImag"][row], table["VarImag"][row]],
    ]
    offset = np.array([error.real, error.imag])
    return np.sqrt(offset @ np.linalg.solve(covariance, offset) / chi2.ppf(LEVEL, 2))
