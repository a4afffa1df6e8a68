"""Saves a result and a checkpoint in a folder, and opens those of every system there: exchange.py FOLDER"""
import shutil
import sys
from pathlib import Path

import numpy as np

import dynamicmodes
from test_arrays import TIMES, noisy, waves

folder = Path(sys.argv[1])
own = dynamicmodes.bayesian_dmd(noisy(), TIMES)
own.save(folder / f"{sys.platform}.npz")
np.save(folder / f"{sys.platform}.npy", own.reconstruct([7.0]))
(folder / f"{sys.platform}.dmd").unlink(missing_ok=True)
dynamicmodes.dmd(waves()[:30], TIMES[:30], accumulate=True, checkpoint_file=folder / f"{sys.platform}.dmd")

for saved in folder.glob("*.npz"):
    forecast = dynamicmodes.load(saved).reconstruct([7.0])
    assert abs(forecast - np.load(saved.with_suffix(".npy"))).max() < 1e-10
    checkpoint = shutil.copy(saved.with_suffix(".dmd"), folder / "restart")
    restarted = dynamicmodes.dmd(waves()[25:], TIMES[25:], accumulate=True, checkpoint_file=checkpoint)
    assert restarted.field_data["Steps"] == 60
    print(f"{sys.platform} opens the result and the checkpoint of {saved.stem}")
