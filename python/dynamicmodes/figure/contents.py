"""What a figure needs of a decomposition, whichever front end made it."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Callable, ContextManager, Optional, Protocol, Union

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Table = dict[str, Values]
Extent = tuple[float, float, float, float]  # left, right, bottom, top

PARTS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "real": ("real part", np.real),
    "imag": ("imaginary part", np.imag),
    "magnitude": ("magnitude", np.abs),
    "phase": ("phase", np.angle),
}


@dataclass
class Look:
    """What to draw of the modes. docs/summary.md describes each."""

    array: Optional[str] = None
    component: Union[int, str, None] = None
    cut: Any = None
    crop: Optional[Extent] = None
    part: str = "real"

    def __post_init__(self) -> None:
        if self.part not in PARTS:
            raise ValueError(f"part is {self.part!r}. Choose one of {', '.join(PARTS)}.")
        crop = self.crop
        if crop is not None and not (
            np.shape(crop) == (4,) and np.isfinite(crop).all() and crop[0] < crop[1] and crop[2] < crop[3]
        ):
            raise ValueError(f"crop is {crop!r}. Give (left, right, bottom, top), each pair rising.")
        if not (self.cut is None or is_cut(self.cut)):
            raise ValueError(
                f'cut is {self.cut!r}. Give an axis such as "z", an axis or "radius" with a position such as '
                '("z", 0.5), or an origin and a normal.'
            )


def is_cut(cut: Any) -> bool:
    if isinstance(cut, str):
        return cut in ("x", "y", "z")
    if not isinstance(cut, (tuple, list)) or len(cut) != 2:
        return False
    if isinstance(cut[0], str):
        return cut[0] in ("x", "y", "z", "radius") and isinstance(cut[1], Real)
    return all(np.shape(each) == (3,) for each in cut) and bool(np.any(cut[1]))


def choose_array(names: list[str], look: Look) -> str:
    if look.array is not None and look.array not in names:
        raise ValueError(f"array is {look.array!r}. The modes are those of {', '.join(names)}.")
    return look.array or names[0]


def choose_component(array: str, components: NDArray[Any], look: Look) -> tuple[int, str]:
    """Along the first axis, by default the strongest. Also returns what to call it."""
    count = len(components)
    letters = list("XYZ"[:count]) if count <= 3 else []
    wanted: Any = look.component
    if wanted is None:
        wanted = int(np.argmax(np.nansum(abs(components.reshape(count, -1)) ** 2, axis=1)))
    index = letters.index(str(wanted).upper()) if str(wanted).upper() in letters else wanted
    if index not in range(count):
        raise ValueError(
            f"component is {wanted!r}. {array or 'The array'} has the components 0 to {count - 1}."
        )
    return int(index), array if count == 1 else f"{array} {letters[int(index)] if letters else index}".strip()


@dataclass
class Shapes:
    """Some modes, as complex values on one of: an image, scattered places, or named channels."""

    title: str
    values: list[NDArray[Any]]
    part: str
    extent: Optional[Extent] = None
    places: Optional[Values] = None
    channels: Optional[list[str]] = None
    labels: tuple[str, str] = ("", "")  # of the coordinates


class Contents(Protocol):
    filter: str  # its name in pvpython

    def table(self, port: str) -> Table:
        """The numeric columns of the port of that name, such as "Singular Values"."""

    def facts(self) -> dict[str, list[Any]]:
        """The field data of the Modes port, or at least its texts and single numbers."""

    def changed(self, name: str, value: Any) -> ContextManager[None]:
        """Sets a property, and afterwards puts the user's value back."""

    def at(self, time: float) -> ContextManager[None]:
        """The same for the time."""

    def shapes(self, modes: list[int]) -> Shapes:
        """Of the modes with these numbers."""
