"""Run as a macro in the GUI: notes the frames of the next animation, and pauses it after 60."""

import sys

# What a macro defines ends with it.
exec("""
import sys
from paraview import simple
sys.frames = []

def note(*_):
    (view,) = simple.GetRenderViews()
    shown = [each for each in view.Representations if each.Visibility and hasattr(each, "ColorArrayName")]
    drawn = [[each.ColorArrayName[1], each.Input.GetDataInformation().GetNumberOfPoints()] for each in shown]
    sys.frames.append([simple.GetTimeKeeper().Time, drawn])
    if len(sys.frames) == 60:
        simple.GetAnimationScene().Stop()

simple.GetAnimationScene().GetClientSideObject().AddObserver("AnimationCueTickEvent", note)
""", sys.__dict__.setdefault("watcher", {}))
