# script-version: 2.0
"""Follows the shedding mode of the running wake, and writes its field, table and picture."""

from typing import Any

from paraview import catalyst, simple

EVERY = 50  # snapshots between results

wake = simple.TrivialProducer(registrationName="wake")
# The rank is the mean and five harmonics. The window lets the start-up pass out of the fit.
dmd = simple.DynamicModeDecomposition(
    Input=wake, CellArrays=["U"], Rank=11, WindowSteps=100, SolveEvery=EVERY, CheckpointFile="dmd.checkpoint"
)

view = simple.CreateRenderView(
    ViewSize=[1000, 400],
    OrientationAxesVisibility=0,
    InteractionMode="2D",
    CameraParallelProjection=1,
    CameraParallelScale=4,
    CameraPosition=[5, 0, 20],
    CameraFocalPoint=[5, 0, 0],
)
colours = simple.GetColorTransferFunction("U_real", VectorMode="Component", VectorComponent=1)
colours.AutomaticRescaleRangeMode = "Never"
colours.RescaleTransferFunction(-3, 3)  # a mode's RMS magnitude is 1
simple.Show(
    dmd,
    view,
    Representation="Surface",
    ColorArrayName=["CELLS", "U_real"],
    LookupTable=colours,
    Ambient=1,
    Diffuse=0,
)
simple.Show(simple.Sphere(ThetaResolution=64), view, AmbientColor=[0.2, 0.2, 0.2], Ambient=1, Diffuse=0)


def extract(kind: str, source: Any, file_name: str) -> Any:
    extractor = simple.CreateExtractor(kind, source)
    extractor.Trigger.Frequency = EVERY
    extractor.Writer.FileName = file_name
    return extractor.Writer


extract("VTI", dmd, "modes_{timestep:06d}.pvti").DataMode = "Binary"
extract("CSV", simple.OutputPort(dmd, 1), "eigenvalues_{timestep:06d}.csv")
extract("PNG", view, "mode_{timestep:06d}.png").ImageResolution = view.ViewSize

options = catalyst.Options()
options.ExtractsOutputDirectory = "."
