"""Plays a decomposition's shown mode through its cycle, in ParaView."""

import contextlib
from typing import Any, Iterator

from paraview import simple

PLAYABLE = ("DynamicModeDecomposition", "BayesianDMD", "KernelDMD", "SpectralPOD")


def view_of(modes: Any) -> tuple[Any, Any]:
    """A view in which the port is coloured by a mode, best the active one, and its representation there."""
    for view in sorted(simple.GetRenderViews(), key=lambda each: each != simple.GetActiveView()):
        for shown in view.Representations:
            if getattr(shown, "Input", None) == modes and shown.Visibility and shown.LookupTable is not None:
                return view, shown
    raise ValueError("Show the Modes port of a mesh in a 3-D view first, coloured by a mode.")


def color_like(shown: Any, film: Any, view: Any) -> Any:
    """Shows the film on a colour map of its own, which is the mode's, stretched to the film's values."""
    association, field = shown.ColorArrayName[:2]
    arrays = film.PointData if association == "POINTS" else film.CellData
    name = max((each for each in arrays.keys() if field.startswith(f"{each}_")), key=len)
    display = simple.Show(film, view)
    display.SetRepresentationType(str(shown.Representation).strip("'"))
    simple.ColorBy(display, (association, name), separate=True)
    colors = display.LookupTable
    for key in ("RGBPoints", "ColorSpace", "NanColor", "VectorComponent", "AutomaticRescaleRangeMode"):
        colors.SMProxy.GetProperty(key).Copy(shown.LookupTable.SMProxy.GetProperty(key))
    colors.VectorMode = "Component"
    reach, times = 0.0, list(film.TimestepValues)
    for time in times[: len(times) // 2 : len(times) // 8]:
        film.UpdatePipeline(time)
        low, high = arrays[name].GetRange(colors.VectorComponent)
        reach = max(reach, -low, high)
    colors.RescaleTransferFunction(-reach, reach)
    return display


@contextlib.contextmanager
def only_the_times_of(film: Any) -> Iterator[Any]:
    """The steps of other sources would fall between the film's frames."""
    scene, keeper = simple.GetAnimationScene(), simple.GetTimeKeeper()
    saved = list(keeper.SuppressedTimeSources), str(scene.PlayMode).strip("'"), scene.Loop, keeper.Time
    try:
        keeper.SuppressedTimeSources = [each for each in simple.GetSources().values() if each != film]
        scene.UpdateAnimationUsingDataTimeSteps()
        scene.Loop = 1
        scene.GoToFirst()
        yield scene
    finally:
        keeper.SuppressedTimeSources = [*saved[0], film]
        scene.UpdateAnimationUsingDataTimeSteps()
        scene.PlayMode, scene.Loop, scene.AnimationTime = saved[1:]
        keeper.SuppressedTimeSources = saved[0]


def play_mode() -> None:
    """Loops the active decomposition's shown mode until the animation is paused, and puts all back."""
    active = simple.GetActiveSource()
    if active is None or active.SMProxy.GetXMLName() not in PLAYABLE:
        raise ValueError("Select a DMD, Bayesian DMD, Kernel DMD or Spectral POD filter first.")
    modes = simple.OutputPort(active, 0)
    view, shown = view_of(modes)
    # Spectral POD holds only the mode that it shows.
    alone = active.SMProxy.GetXMLName() == "SpectralPOD"
    number = 1 if alone else int(modes.FieldData["ShownMode"].GetRange()[0])
    film = simple.DMDReconstruction(
        registrationName="Film", Input=modes, Modes=[number], Coefficients="One Cycle"
    )
    film.SMProxy.SetAnnotation("DynamicModesFilm", "1")
    had_legend = shown.IsScalarBarVisible(view)
    try:
        film.UpdatePipeline()
        if len(film.TimestepValues) > 1:  # otherwise the filter has said why not
            display = color_like(shown, film, view)
            simple.Hide(modes, view)
            display.SetScalarBarVisibility(view, had_legend)
            with only_the_times_of(film) as scene:
                scene.Play()
    finally:
        simple.Hide(film, view)
        simple.Delete(film)
        simple.SetActiveSource(active)
        simple.Show(modes, view).SetScalarBarVisibility(view, had_legend)
        view.StillRender()
