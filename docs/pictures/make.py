"""Draws the pictures of the recipes and the GUI tutorial again. Set PV_PLUGIN_PATH to the compiled plugin."""

import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from PIL import Image

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tests" / "gui"))

import clicks  # noqa: E402

WIDTH = 1400


def recipes(folder: Path) -> Iterator[tuple[str, Image.Image]]:
    (folder / "sample-data").symlink_to(ROOT / "sample-data")
    for page in sorted((ROOT / "docs" / "recipes").glob("*.md")):
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        (folder / "recipe.py").write_text("\n".join(["import paraview.simple", *blocks]), encoding="utf-8")
        subprocess.run(["pvpython", "recipe.py"], cwd=folder, check=True)
        yield page.stem, Image.open(folder / f"{page.stem}.png")


def screenshot(folder: Path, *events: str, reader: str = "") -> Image.Image:
    clicks.play(folder, *events, clicks.SCREENSHOT, reader=reader)
    # An X window dump, whose pixels come last.
    dump = max(folder.glob("*.xwd")).read_bytes()
    width, height = struct.unpack_from(">2I", dump, 16)
    return Image.frombytes("RGB", (width, height), dump[-4 * width * height :], "raw", "BGRX")


def tutorial(folder: Path) -> Iterator[tuple[str, Image.Image]]:
    dmd, bayesian = clicks.add_filter("DynamicModeDecomposition"), clicks.add_filter("BayesianDMD")
    yield "gui", screenshot(folder, dmd, clicks.slide_to(2), clicks.eye(1))
    ocean = f"NetCDFReader(FileName=['{ROOT}/sample-data/ocean.nc'], SphericalCoordinates=0)"
    years = clicks.event(f"{clicks.PROPERTIES}/TimeUnit/ComboBox", "activated", "Year")
    plane = clicks.ADVANCED + clicks.slide_to(2) + years + clicks.CONTINUOUS_PLANE
    yield "gui-ocean", screenshot(folder, bayesian, plane, reader=ocean)
    tower = f"CSVReader(FileName=['{ROOT}/sample-data/tower.csv'])"
    yield "gui-table", screenshot(folder, bayesian, clicks.forecast(400), reader=tower)


def main(*groups: str) -> None:
    for group in groups or ("recipes", "tutorial"):
        with tempfile.TemporaryDirectory() as folder:
            for name, picture in {"recipes": recipes, "tutorial": tutorial}[group](Path(folder)):
                picture.thumbnail((WIDTH, WIDTH), Image.LANCZOS)
                picture.convert("RGB").save(HERE / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
