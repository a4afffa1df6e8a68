"""Decomposes the sample wake, prints its eigenvalues and saves a picture: pvpython demo.py [PICTURE]"""

import sys
from pathlib import Path

from paraview import simple

import dynamicmodes  # the plugin brings it, once paraview.simple has loaded that

WAKE = Path(__file__).resolve().parents[1] / "sample-data" / "wake.pvd"
COLUMNS = ("Mode", "Frequency", "GrowthRate", "Amplitude", "Energy", "Residual")


def print_eigenvalues(dmd: simple.servermanager.SourceProxy) -> None:
    table = simple.servermanager.Fetch(dmd, idx=1)
    if not table.GetNumberOfRows():
        sys.exit("The decomposition found no modes.")
    print("".join(f"{name:>13}" for name in COLUMNS))
    for row in range(table.GetNumberOfRows()):
        print("".join(f"{table.GetValueByName(row, name).ToDouble():13.5g}" for name in COLUMNS))


def main(picture: str = "demo.png") -> None:
    dmd = simple.DynamicModeDecomposition(Input=simple.OpenDataFile(str(WAKE)))
    print_eigenvalues(dmd)
    dynamicmodes.save_summary(dmd, picture)
    print(f"Saved {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:])
