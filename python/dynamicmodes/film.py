"""Plays a decomposition's shown mode through its cycle, in ParaView."""

import contextlib
from typing import Any, Iterator

from paraview import simple

PLAYABLE = ("DynamicModeDecomposition", "BayesianDMD", "KernelDMD", "SpectralPOD")
CUTS = ("Cut", "Clip")


def behind_cut(source: Any) -> Any:
    return source.Input if source is not None and source.SMProxy.GetXMLName() in CUTS else source


def view_of(modes: Any) -> tuple[Any, Any]:
    """A view, best the active one, and the coloured representation there of the port or of a cut of it."""
    for view in sorted(simple.GetRenderViews(), key=lambda each: each != simple.GetActiveView()):
        for shown in view.Representations:
            is_ours = behind_cut(getattr(shown, "Input", None)) == modes
            colored = is_ours and shown.Visibility and shown.LookupTable is not None
            if colored and shown.Representation != "Outline":
                return view, shown
    raise ValueError("Show the Modes port of a mesh, or a slice or clip of it, coloured by a mode first.")


@contextlib.contextmanager
def cut_like(original: Any, film: Any) -> Iterator[Any]:
    """The film, through a copy of `original` if that is a cut."""
    if behind_cut(original) == original:
        yield film
        return
    if original.SMProxy.GetXMLName() == "Cut":
        cut, kind = simple.Slice(Input=film, SliceOffsetValues=list(original.SliceOffsetValues)), "SliceType"
    else:
        cut, kind = simple.Clip(Input=film, Invert=original.Invert), "ClipType"
    try:
        setattr(cut, kind, getattr(original, kind).GetXMLLabel())
        getattr(cut, kind).SMProxy.Copy(getattr(original, kind).SMProxy)
        getattr(cut, kind).UpdateVTKObjects()
        simple.SetActiveSource(film)  # or the plane's handles would be in the picture
        yield cut
    finally:
        simple.Delete(cut)


def color_like(shown: Any, film: Any, drawn: Any, view: Any) -> Any:
    """Shows `drawn` on a colour map of its own, which is the mode's, stretched to the film's values."""
    association, field = shown.ColorArrayName[:2]
    arrays = film.PointData if association == "POINTS" else film.CellData
    name = max((each for each in arrays.keys() if field.startswith(f"{each}_")), key=len)
    display = simple.Show(drawn, view)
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
    selected = simple.GetActiveSource()
    active = behind_cut(selected)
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
            with cut_like(shown.Input, film) as drawn, only_the_times_of(film) as scene:
                display = color_like(shown, film, drawn, view)
                simple.Hide(shown.Input, view)
                display.SetScalarBarVisibility(view, had_legend)
                scene.Play()
                simple.Hide(drawn, view)
    finally:
        simple.Delete(film)
        simple.SetActiveSource(selected)
        simple.Show(shown.Input, view).SetScalarBarVisibility(view, had_legend)
        view.StillRender()
