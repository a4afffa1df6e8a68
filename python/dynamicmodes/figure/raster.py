"""Triangles as pixels, seen from one side or as a map of a globe."""

from dataclasses import dataclass
from typing import Any, Optional

import numpy as np
from numpy.typing import NDArray

from dynamicmodes.figure.contents import Extent, Values

PIXELS, FEWEST_PIXELS, BATCH = 700, 200, 2_000_000


@dataclass
class Triangles:
    corners: Values  # triangles x 3 x (x, y, height towards the viewer)
    values: NDArray[Any]  # triangles x 3 x fields

    def __getitem__(self, chosen: Any) -> "Triangles":
        return Triangles(self.corners[chosen], self.values[chosen])

    def with_data(self) -> "Triangles":
        return self[np.isfinite(self.values).any(axis=(1, 2))]

    def extent(self) -> Extent:
        low, high = self.corners.min(axis=(0, 1)), self.corners.max(axis=(0, 1))
        return low[0], high[0], low[1], high[1]


def joined(*parts: Triangles) -> Triangles:
    return Triangles(*(np.concatenate([vars(each)[name] for each in parts]) for name in vars(parts[0])))


def cross(a: Values, b: Values) -> Values:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def rasterise(triangles: Triangles, extent: Extent) -> NDArray[Any]:
    """Rows x columns x fields, NaN where there is nothing. The nearest shows, and of equals the smallest."""
    sides = np.array([extent[1] - extent[0], extent[3] - extent[2]])
    size = np.maximum(PIXELS * sides / sides.max(), FEWEST_PIXELS).astype(int)
    flat = (triangles.corners[..., :2] - [extent[0], extent[2]]) / sides * size - 0.5
    areas = cross(flat[:, 1] - flat[:, 0], flat[:, 2] - flat[:, 0])
    low = np.clip(np.ceil(flat.min(axis=1)), 0, size).astype(int)
    boxes = np.clip(np.floor(flat.max(axis=1)) + 1, 0, size).astype(int) - low
    order = np.argsort(-abs(areas), kind="stable")
    order = order[(areas[order] != 0) & (boxes[order].prod(axis=1) > 0)]
    image = np.full((size.prod(), triangles.values.shape[2]), np.nan, triangles.values.dtype)
    nearest = np.full(size.prod(), -np.inf)
    batches = np.cumsum(boxes[order].prod(axis=1)) // BATCH
    for batch in np.split(order, np.flatnonzero(np.diff(batches)) + 1):
        counts = boxes[batch].prod(axis=1)
        owners = np.repeat(batch, counts)
        within = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        places = low[owners] + np.column_stack(np.divmod(within, boxes[owners, 0])[::-1])
        arms = flat[owners] - places[:, None]
        weights = cross(np.roll(arms, -1, axis=1), np.roll(arms, -2, axis=1)) / areas[owners, None]
        inside = (weights > -1e-9).all(axis=1)
        owners, weights, pixels = owners[inside], weights[inside], places[inside] @ [1, size[0]]
        heights = np.round((weights * triangles.corners[owners, :, 2]).sum(axis=1) / sides.max(), 9)
        np.maximum.at(nearest, pixels, heights)
        shown = heights == nearest[pixels]
        image[pixels[shown]] = np.einsum("pc,pcf->pf", weights[shown], triangles.values[owners[shown]])
    return image.reshape(size[1], size[0], -1)


def sphere_center(corners: Values) -> Optional[Values]:
    """If these triangles lie on a sphere, and are no nearly flat patch of one."""
    points = corners.reshape(-1, 3)
    middle = points.mean(axis=0)
    arms = (points - middle) / np.ptp(points, axis=0).max()
    equations = np.column_stack([2 * arms, np.ones(len(arms))])
    solution, _, rank, _ = np.linalg.lstsq(equations, (arms**2).sum(axis=1), rcond=1e-4)
    radii = np.linalg.norm(arms - solution[:3], axis=1)
    # The corners of a box, or the rims of a tube, lie on a sphere too, but not their faces.
    middles = np.linalg.norm(arms.reshape(-1, 3, 3).mean(axis=1) - solution[:3], axis=1)
    fills = middles.min() > 0.85 * radii.mean()
    round_enough = rank == 4 and fills and np.ptp(radii) < min(1e-3 * radii.mean(), 1e-3)
    return middle + solution[:3] * np.ptp(points, axis=0).max() if round_enough else None


def unroll(globe: Triangles, center: Values) -> tuple[Triangles, Extent]:
    """To longitude and latitude, with a copy a turn to either side, and the extent that holds data."""
    x, y, z = np.moveaxis(globe.corners - center, 2, 0)
    longitudes, latitudes = np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))
    at_pole = abs(latitudes) > 90 - 1e-3
    # Poles come first in each triangle, so that its last corner has a longitude.
    order = np.argsort(~at_pole, axis=1, kind="stable")
    longitudes, latitudes, at_pole = (
        np.take_along_axis(each, order, 1) for each in (longitudes, latitudes, at_pole)
    )
    longitudes = (longitudes - longitudes[:, 2:] + 180) % 360 - 180 + longitudes[:, 2:]
    flat = Triangles(
        np.stack([longitudes, latitudes, 0 * z], axis=2),
        np.take_along_axis(globe.values, order[..., None], 1),
    )
    # On a map a pole is a line, and a triangle with a corner there is a rectangle.
    caps = flat[at_pole.sum(axis=1) == 1]
    caps.corners[:, 0, 0] = caps.corners[:, 1, 0]
    rest = Triangles(caps.corners[:, [0, 0, 2]], caps.values[:, [0, 0, 2]])
    rest.corners[:, 1, 0] = rest.corners[:, 2, 0]
    flat = joined(flat[~at_pole.any(axis=1) & (np.ptp(longitudes, axis=1) < 180)], caps, rest)

    starts = flat.corners[..., 0].min(axis=1)
    ends = starts % 360 + np.ptp(flat.corners[..., 0], axis=1)
    by_start = np.argsort(starts % 360)
    starts, reach = starts[by_start] % 360, np.maximum.accumulate(
        np.maximum(ends[by_start], ends.max() - 360)
    )
    gaps = starts - np.append(ends.max() - 360, reach[:-1])
    widest = int(np.argmax(gaps))
    left, width = (
        ((starts[widest] + 180) % 360 - 180, 360 - gaps[widest]) if gaps[widest] > 10 else (-180, 360)
    )
    turns = [Triangles(flat.corners + [turn, 0, 0], flat.values) for turn in (-360, 0, 360)]
    return joined(*turns), (left, left + width, *flat.extent()[2:])
