"""Random series with known eigenvalues."""
from dataclasses import dataclass
from typing import Callable, Optional, Sequence

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

POINTS = 1000
X = np.arange(POINTS) * 2 * np.pi / POINTS
TWO_SHAPES = np.array([np.exp(1j * X), np.exp(2j * X) + np.exp(1j * X) / 2])
CLEAN = [np.exp(0.4j), 0.98 * np.exp(1.1j)]
DAMPED = [0.95 * np.exp(0.4j), 0.9 * np.exp(1.1j)]


@dataclass
class Sample:
    snapshots: np.ndarray  # steps x points
    eigenvalues: Sequence[complex]  # per mean step, without conjugates
    times: Optional[np.ndarray] = None
    runs: Optional[np.ndarray] = None


def free(rng: Generator, eigenvalues: Sequence[complex], times: np.ndarray) -> np.ndarray:
    """Coefficients that start at magnitude 1, with random phases."""
    values = np.array(eigenvalues, complex)
    return np.exp(2j * np.pi * rng.random(len(values)) * (values.imag != 0)) * values ** times[:, None]


def driven(rng: Generator, eigenvalues: Sequence[complex], times: np.ndarray) -> np.ndarray:
    """Stationary coefficients of unit variance."""
    values = np.array(eigenvalues, complex)
    kicks = rng.normal(size=(len(times), len(values), 2)) @ [1, 1j]
    series = np.where(values.imag != 0, kicks / np.sqrt(2), kicks.real)
    for j in range(1, len(times)):
        factors = values ** (times[j] - times[j - 1])
        series[j] = factors * series[j - 1] + np.sqrt(1 - abs(factors) ** 2) * series[j]
    return series


Coefficients = Callable[[Generator, Sequence[complex], np.ndarray], np.ndarray]
System = Callable[[Generator], Sample]


def field(
    coefficients: Coefficients,
    eigenvalues: Sequence[complex],
    shapes: np.ndarray,
    steps: int = 101,
    white: float = 0.0,
    smooth: float = 0.0,
    mean: float = 0.0,
    runs: int = 1,
    timing: Callable[[Generator, int], np.ndarray] = lambda _, steps: np.arange(steps, dtype=float),
) -> System:
    def sample(rng: Generator) -> Sample:
        times = timing(rng, steps)
        snapshots = (
            np.vstack([(coefficients(rng, eigenvalues, times) @ shapes).real for _ in range(runs)]) + mean
        )
        if white:
            snapshots += white * rng.normal(size=snapshots.shape)
        if smooth:
            phases = np.outer(np.arange(1, 16), np.arange(shapes.shape[1]) * 2 * np.pi / shapes.shape[1])
            snapshots += (
                smooth * rng.normal(size=(len(snapshots), 30)) @ np.vstack([np.cos(phases), np.sin(phases)])
            )
        return Sample(snapshots, eigenvalues, np.tile(times, runs), np.repeat(np.arange(runs), len(times)))

    return sample


def waves(count: int, points: int = 200) -> np.ndarray:
    return np.exp(1j * np.outer(np.arange(1, count + 1), np.arange(points) * 2 * np.pi / points))


def pairs(magnitudes: Sequence[float], angles: Sequence[float]) -> Sequence[complex]:
    return [magnitude * np.exp(1j * angle) for magnitude, angle in zip(magnitudes, angles)]


def jittered(rng: Generator, steps: int) -> np.ndarray:
    times = np.cumsum(rng.uniform(0.4, 1.6, steps))
    return (times - times[0]) * (steps - 1) / (times[-1] - times[0])


def with_losses(rng: Generator, steps: int) -> np.ndarray:
    return np.flatnonzero(rng.random(steps) > 0.1).astype(float)


def clean_beside_driven(rng: Generator, eigenvalues: Sequence[complex], times: np.ndarray) -> np.ndarray:
    return np.hstack([free(rng, eigenvalues[:1], times), driven(rng, eigenvalues[1:], times)])


def autoregression(rng: Generator) -> Sample:
    """One channel with noise in its second difference alone."""
    value = 0.92 * np.exp(0.7j)
    series = rng.normal(size=400)
    for j in range(2, len(series)):
        series[j] += 2 * value.real * series[j - 1] - abs(value) ** 2 * series[j - 2]
    return Sample(series[100:, None], [value])


def random_system(rng: Generator) -> Sample:
    """A new non-normal system each time, with correlated noise in its dynamics and any signal to noise."""
    count = rng.integers(1, 4)
    angles = (np.arange(count) + rng.uniform(0.2, 0.8, count)) * 2.5 / count
    eigenvalues = [
        *pairs(list(rng.uniform(0.8, 0.98, count)), list(angles)),
        *rng.uniform(0.6, 0.9, rng.integers(2)),
    ]
    size = count + len(eigenvalues)
    dynamics = np.diag(np.real([*np.repeat(eigenvalues[:count], 2), *eigenvalues[count:]]))
    for i in range(count):
        dynamics[2 * i + 1, 2 * i] = np.imag(eigenvalues[i])
        dynamics[2 * i, 2 * i + 1] = -np.imag(eigenvalues[i])
    states = rng.normal(size=(rng.integers(250, 500), size)) @ (
        np.eye(size) + 0.4 * rng.normal(size=(size, size))
    )
    for j in range(1, len(states)):
        states[j] += dynamics @ states[j - 1]
    shapes = rng.normal(size=(size, 60)) + 0.7 * rng.normal(size=60)
    snapshots = states[100:] @ shapes
    return Sample(snapshots + 10 ** rng.uniform(-1, 0.7) * rng.normal(size=snapshots.shape), eigenvalues)


def in_red_noise(rng: Generator) -> Sample:
    """One pair beside 300 shapes that are smooth in time, as turbulence is. The pair alone is judged."""
    value, steps, ranks = 0.995 * np.exp(0.3j), 60, np.arange(1, 301)
    background = lfilter([1], np.poly([0.8, 0.8]), rng.normal(size=(steps + 100, len(ranks))), axis=0)[100:]
    shape = (rng.normal(size=(len(ranks), 2)) @ [1, 1j]) / np.sqrt(ranks)
    pair = (driven(rng, [value], np.arange(steps)) * shape / np.sqrt(np.mean(abs(shape) ** 2) * 150)).real
    noise = 0.003 * rng.normal(size=pair.shape)
    return Sample(pair + 0.2 * background / background.std() / ranks**0.7 + noise, [value])


TEN_ANGLES = list(0.2 + 0.28 * np.arange(10))
STANDING = np.sin(X[None, ::5])
TWO_REAL = np.array([np.sin(X[::5]), np.cos(X[::5]) + np.sin(X[::5]) / 2])
COARSE = TWO_SHAPES[:, ::5]

SYSTEMS: dict[str, System] = {
    "white": field(free, CLEAN, TWO_SHAPES, white=0.5),
    "smooth": field(free, CLEAN, TWO_SHAPES, smooth=0.05),
    "dynamics": field(driven, DAMPED, TWO_SHAPES, white=0.02),
    "both": field(driven, DAMPED, TWO_SHAPES, white=0.02, smooth=0.2),
    "close": field(free, pairs([1, 1], [0.4, 0.41]), COARSE, white=0.5),
    "close-driven": field(driven, pairs([0.95, 0.95], [0.4, 0.43]), COARSE, white=0.02),
    "standing": field(free, pairs([0.995], [0.6]), STANDING, white=0.5),
    "standing-driven": field(driven, pairs([0.95], [0.6]), STANDING, steps=201, white=0.5),
    "real": field(free, [0.95, 0.7], TWO_REAL, white=0.05),
    "real-driven": field(driven, [0.9, 0.5], TWO_REAL, steps=201, white=0.05),
    "ten-pairs": field(
        free, pairs(list(np.linspace(1, 0.99, 10)), TEN_ANGLES), waves(10), steps=200, white=0.5
    ),
    "ten-driven": field(
        driven, pairs(list(np.linspace(0.97, 0.9, 10)), TEN_ANGLES), waves(10), steps=200, white=0.2
    ),
    "weak-pair": field(driven, DAMPED, waves(2) * [[1], [0.1]], steps=201, white=0.02),
    "clean-and-driven": field(clean_beside_driven, [CLEAN[0], DAMPED[1]], COARSE, steps=201, white=0.3),
    "mean": field(driven, [DAMPED[0], 0.8], COARSE, steps=201, white=0.3, mean=50),
    "five-runs": field(driven, DAMPED, COARSE, steps=30, white=0.5, runs=5),
    "lost-steps": field(driven, DAMPED, COARSE, steps=160, white=0.5, timing=with_losses),
    "uneven": field(free, CLEAN, COARSE, white=0.5, timing=jittered),
    "uneven-driven": field(driven, DAMPED, COARSE, steps=201, white=0.3, timing=jittered),
    "two-tones": field(free, pairs([1, 0.995], [0.5, 1.3]), np.array([[1], [0.5]]), steps=200, white=0.2),
    "seven-tones": field(
        free,
        pairs([1] * 7, list(0.3 + 0.37 * np.arange(7))),
        0.8 ** np.arange(7.0)[:, None],
        steps=400,
        white=0.2,
    ),
    "two-driven-tones": field(driven, DAMPED, np.ones((2, 1)), steps=600, white=0.2),
    "mixed-channels": field(
        lambda rng, values, times: np.hstack([free(rng, values[:2], times), driven(rng, values[2:], times)]),
        [*pairs([1, 1], [0.3, 0.05]), 0.9],
        np.array([[1j, np.exp(1j), 0], [0, 1, 0], [0, 0, 1]]),
        steps=1000,
        white=0.1,
    ),
    "autoregression": autoregression,
    "compressed": field(clean_beside_driven, [CLEAN[0], DAMPED[1]], waves(2, 3000), steps=500, white=0.5),
    "random": random_system,
    "red-noise": in_red_noise,
}
