"""What a figure needs of a decomposition, whichever front end made it."""

from dataclasses import dataclass
from typing import Any, ContextManager, Optional, Protocol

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
    filter: str  # its name in pvpython

    def table(self, port: str) -> Table:
        """The numeric columns of the port of that name, such as "Singular Values"."""

    def changed(self, name: str, value: Any) -> ContextManager[None]:
        """Sets a property, and afterwards puts the user's value back."""

    def at(self, time: float) -> ContextManager[None]:
        """The same for the time."""

    def shapes(self, modes: list[int]) -> Shapes:
        """Of the modes with these numbers."""
