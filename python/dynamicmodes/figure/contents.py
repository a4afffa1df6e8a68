"""What a figure needs of a decomposition, whichever front end made it."""

from dataclasses import dataclass
from typing import Optional, Protocol

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Table = dict[str, Values]


@dataclass
class Shapes:
    """The real parts of the leading modes, on one of: an image, scattered places, or named channels."""

    title: str
    values: list[Values]
    extent: Optional[tuple[float, float, float, float]] = None
    places: Optional[Values] = None
    channels: Optional[list[str]] = None


class Contents(Protocol):
    def table(self, port: str) -> Table:
        """The numeric columns of the port of that name, such as "Singular Values"."""

    def spectrum(self, plane: str) -> Table:
        """The Spectrum port in the "Discrete" or the "Continuous" plane."""

    def shapes(self, modes: list[int]) -> Shapes:
        """Of the modes with these numbers."""
