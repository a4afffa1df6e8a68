"""Simulates a building of four floors that sways in gusts, with a sensor on each: tower.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
from scipy.signal import lsim

FLOORS = 4
STIFFNESS = 750  # of a storey, over the mass of a floor, in 1/s²
DAMPING_RATIO = 0.02
RATE, SECONDS = 40, 120
SENSOR_NOISE = 0.05  # over the RMS of the motion


def main(folder: str) -> None:
    identity, nothing = np.eye(FLOORS), np.zeros((FLOORS, FLOORS))
    drift = identity - np.eye(FLOORS, k=-1)
    stiffness = STIFFNESS * drift.T @ drift
    squares, shapes = np.linalg.eigh(stiffness)
    damping = shapes * (2 * DAMPING_RATIO * np.sqrt(squares)) @ shapes.T
    dynamics = np.block([[nothing, identity], [-stiffness, -damping]])
    from_forces, to_velocities = np.vstack([nothing, identity]), np.hstack([nothing, identity])

    random = np.random.default_rng(0)
    times = np.arange(2 * SECONDS * RATE) / RATE  # the first half lets the motion build up
    gusts = 10 * random.normal(size=(len(times), FLOORS))
    velocities = lsim((dynamics, from_forces, to_velocities, nothing), gusts, times, interp=False)[1]
    kept = velocities[SECONDS * RATE :]
    measured = kept + SENSOR_NOISE * kept.std() * random.normal(size=kept.shape)

    header = ",".join(["Time (s)", *(f"Floor {floor + 1}" for floor in range(FLOORS))])
    rows = np.column_stack([times[: len(kept)], measured])
    np.savetxt(Path(folder) / "tower.csv", rows, fmt="%.3f", delimiter=",", header=header, comments="")
    print("Natural frequencies:", np.sqrt(squares) / (2 * np.pi))


if __name__ == "__main__":
    main(*sys.argv[1:])
