"""Run by pvbatch --symmetric: a solver on the same communicator waits for any message meanwhile."""
import sys
from pathlib import Path

from mpi4py import MPI
from paraview import simple

PRELUDE = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import pieces; "

waiting = MPI.COMM_WORLD.Irecv(bytearray(1 << 20), source=MPI.ANY_SOURCE, tag=MPI.ANY_TAG)
for shape, kind in (("unstructured", "vtkUnstructuredGrid"), ("table", "vtkTable")):
    source = simple.ProgrammableSource(
        OutputDataSetType=kind,
        Script=PRELUDE + f"pieces.produce(self, {shape!r}, 0, None)",
        ScriptRequestInformation=PRELUDE + f"pieces.describe(self, {shape!r})",
    )
    result = simple.DynamicModeDecomposition(Input=source)
    result.UpdatePipeline()
    assert result.GetClientSideObject().GetOutputDataObject(0).GetFieldData().HasArray("Rank")
assert not waiting.Test()
waiting.Cancel()
sys.stdout.write("undisturbed\n")
