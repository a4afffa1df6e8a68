"""Maximum likelihood that is told a record's modes and its background, and starts at the truth.

It estimates the eigenvalues, the shapes within the few directions that hold them, the offset and the level of
the noise.
"""
import ctypes
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.stats import chi2

from records import Mode, Record, free_run, lapses_of

FALSE_ALARMS = 1e-4
DIFFERENCE = 1e-7
# Added where there is none, to keep the filter regular.
LEAST_NOISE, LEAST_NOISE_IF_DRIVEN = 1e-5, 1e-3


@dataclass
class Sighting:
    rate: complex
    deviation: float  # the root of the expected squared error
    visible: bool


class Oracle:
    def __init__(self, build: Path, record: Record) -> None:
        self.c = ctypes.CDLL(str(build.resolve() / "trial_oracle.so"))
        self.c.oracle_whiten.restype = ctypes.c_double
        self.record = record
        assert record.sample.times is not None and record.sample.runs is not None
        self.times, self.runs = record.sample.times, record.sample.runs
        self.lapses = lapses_of(self.times, self.runs)
        is_driven = any(mode.driven for mode in record.modes)
        self.noise = record.noise or (LEAST_NOISE_IF_DRIVEN if is_driven else LEAST_NOISE)
        added = (self.noise - record.noise) * np.random.default_rng(0).normal(size=record.leading.shape)
        self.values = record.leading + added
        powers = np.vander(self.times / self.times.max(), record.offset_terms, increasing=True)
        units = np.eye(record.leading.shape[1])
        self.offsets = [np.outer(power, unit) for power in powers.T for unit in units]
        # Taken out at once, so that a change of the filter does not move a large offset into the misfit.
        if self.offsets:
            white = np.array([self.whiten(offset, record.modes, self.noise)[0] for offset in self.offsets])
            sizes = np.linalg.lstsq(white.T, self.innovations(record.modes, self.noise)[0], rcond=None)[0]
            self.values -= np.tensordot(sizes, self.offsets, 1)

    def whiten(self, values: np.ndarray, modes: list[Mode], noise: float) -> tuple[np.ndarray, float]:
        driven = [mode for mode in modes if mode.driven] + self.record.background
        values = np.array(values, order="C")
        rates = np.array([mode.rate for mode in driven], complex)
        shapes = np.array([mode.shape.conj() for mode in driven], complex).T.copy()
        logarithm = self.c.oracle_whiten(
            values.ctypes,
            *map(ctypes.c_size_t, values.shape),
            self.lapses.ctypes,
            rates.ctypes,
            np.ones(len(driven)).ctypes,
            shapes.ctypes,
            ctypes.c_size_t(len(driven)),
            ctypes.c_double(noise**2),
        )
        return values.ravel(), logarithm

    def innovations(self, modes: list[Mode], noise: float) -> tuple[np.ndarray, float]:
        rest = self.values.copy()
        for mode in modes:
            if not mode.driven:
                rest -= np.outer(free_run(mode, self.times, self.runs), mode.shape).real
        return self.whiten(rest, modes, noise)

    def misfit(self, modes: list[Mode], noise: float, offsets: np.ndarray) -> np.ndarray:
        """Its sum of squares falls as the likelihood rises, with the overall scale at its best."""
        white, logarithm = self.innovations(modes, noise)
        return (white - offsets @ (offsets.T @ white)) * np.exp(logarithm / 2 / len(white))

    def moved(self, shifts: np.ndarray) -> tuple[list[Mode], float]:
        """The truth, with each parameter shifted in units of its natural scale."""
        modes, rest = [], iter(shifts)
        for mode in self.record.modes:

            def take(count: int) -> np.ndarray:
                turn = 1j * (mode.rate.imag > 0)
                return np.array([next(rest) + (turn and turn * next(rest)) for _ in range(count)])

            shift = take(1)[0] * self.scale(mode)
            shape = mode.shape + take(len(mode.shape)) * np.linalg.norm(mode.shape)
            if mode.driven:
                # Its phase means nothing.
                shape = shape * np.exp(-1j * np.angle(np.vdot(mode.shape, shape)))
                rate = complex(mode.rate.real * np.exp(shift.real / mode.rate.real), (mode.rate + shift).imag)
                modes.append(replace(mode, rate=rate, shape=shape))
            else:
                # The anchor must not jump when the growth changes its sign.
                anchors = [self.times.max() * (rate.real > 0) for rate in (mode.rate + shift, mode.rate)]
                amplitudes = mode.amplitudes + np.append(0, take(len(mode.amplitudes) - 1))
                amplitudes = amplitudes * np.exp((mode.rate + shift) * (anchors[0] - anchors[1]))
                modes.append(Mode(mode.rate + shift, shape, False, amplitudes))
        return modes, self.noise * np.exp(next(rest) * bool(self.record.background))

    def scale(self, mode: Mode) -> float:
        return max(abs(mode.rate.real), 1 / self.times.max())

    def parameter_count(self, mode: Mode) -> int:
        parts = 1 + (mode.rate.imag > 0)
        return parts * (len(mode.shape) + (1 if mode.driven else len(mode.amplitudes)))

    def offset_basis(self, modes: list[Mode]) -> np.ndarray:
        columns = [self.whiten(offset, modes, self.noise)[0] for offset in self.offsets]
        return np.linalg.qr(np.array(columns).reshape(-1, self.record.leading.size).T)[0]

    def evidence(self, mode: Mode) -> float:
        """The log likelihood that the mode adds, over twice what noise could add at any rate and shape."""
        modes = self.record.modes
        others = [other for other in modes if other is not mode]
        without, within = (self.misfit(some, self.noise, self.offset_basis(some)) for some in (others, modes))
        gain = len(within) * (without @ without / (within @ within) - 1)
        steps, channels = self.record.sample.snapshots.shape
        return gain / (2 * chi2.isf(FALSE_ALARMS / steps, 2 * channels))

    def search(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The best shifts by the steps of Gauss and Newton, and their covariance at the truth."""
        offsets = self.offset_basis(self.record.modes)

        def misfit(shifts: np.ndarray) -> np.ndarray:
            with np.errstate(all="ignore"):
                return self.misfit(*self.moved(shifts), offsets)

        shifts, covariances = np.zeros(count), []
        rest = misfit(shifts)
        for _ in range(3):
            slopes = np.array([misfit(shifts + step) - rest for step in DIFFERENCE * np.eye(count)])
            slopes /= DIFFERENCE
            norms = np.linalg.norm(slopes, axis=1) + 1e-30
            scales = np.outer(norms, norms)
            # A parameter that the data cannot tell stays within its natural scale.
            prior = np.diag(np.mean(rest**2) / norms**2 + 1e-13)
            inverse = np.linalg.inv(slopes @ slopes.T / scales + prior) / scales
            covariances.append(inverse * np.mean(rest**2))
            step = -inverse @ (slopes @ rest)
            trials = ((share, misfit(shifts + share * step)) for share in (1, 0.3, 0.1))
            share, rest = next((trial for trial in trials if trial[1] @ trial[1] < rest @ rest), (0, rest))
            shifts += share * step
            if share == 0 or np.sum((step @ slopes) ** 2) < 0.3 * np.mean(rest**2):
                break
        # What the search has left of the last step, since stopping short would stay near the truth.
        return shifts + (1 - share) * step, covariances[0]

    def sightings(self) -> list[Sighting]:
        modes = self.record.modes
        if not modes:
            return []
        starts = np.cumsum([0, *map(self.parameter_count, modes)])
        shifts, covariance = self.search(starts[-1] + 1)
        found = []
        for mode, fitted, start in zip(modes, self.moved(shifts)[0], starts):
            own = slice(start, start + 1 + (mode.rate.imag > 0))
            deviation = np.sqrt(np.trace(covariance[own, own])) * self.scale(mode)
            # To be seen, it must be told from the others, from its conjugate and from the offset.
            rivals = [other.rate for other in modes if other is not mode] + [0] * bool(self.offsets)
            rivals += [mode.rate.conjugate()] * (mode.rate.imag > 0)
            room = min([abs(mode.rate - rival) for rival in rivals] + [1])
            found.append(Sighting(fitted.rate, deviation, 6 * deviation < room and self.evidence(mode) > 1))
        return found
