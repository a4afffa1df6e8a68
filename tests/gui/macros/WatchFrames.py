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
    sys.frames.append([simple.GetTimeKeeper().Time, [each.ColorArrayName[1] for each in shown]])
    if len(sys.frames) == 60:
        simple.GetAnimationScene().Stop()

simple.GetAnimationScene().GetClientSideObject().AddObserver("AnimationCueTickEvent", note)
""", sys.__dict__.setdefault("watcher", {}))
