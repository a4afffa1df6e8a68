"""Replays a new user's clicks in the real GUI, and checks what is then on screen."""

import math

import numpy as np
import pytest

from cases import FORCED, VALVE
from clicks import (ACTIVATE_MESH_VIEW, APPLY, PYTHON_PLUGIN, REPORT, WINDOW, add_filter,
                    connect_first_source, event, macro, play, slide_to)

SHEDDING_FREQUENCY = 0.1632


def check_mode_beside_spectrum(report, name):
    assert report["views"] == ["RenderView", "XYChartView"]
    mesh, chart = sorted(report["shown"], key=lambda shown: shown["view"])
    assert (mesh["source"], mesh["port"], mesh["array"], mesh["mode"]) == (name, 0, "U_real", "Component")
    reach = max(map(abs, report["ranges"]["U_real"]))
    assert mesh["component"] == 1 and mesh["colors"][::4] == pytest.approx([-reach, 0, reach], abs=1e-6)
    assert (chart["port"], chart["x"]) == (2, "X") and {"Eigenvalues", "UnitCircle", "Ellipses"} == set(
        chart["series"]
    )
    assert report["frequency"] == pytest.approx(SHEDDING_FREQUENCY, abs=5e-4)


def test_apply_then_another_mode_then_phase_then_reconstruction(tmp_path):
    first, second, phase, reconstruction = play(
        tmp_path,
        add_filter("DynamicModeDecomposition"),
        REPORT,
        slide_to(3),
        APPLY,
        REPORT,
        ACTIVATE_MESH_VIEW,
        event(f"{WINDOW}/variableToolbar/displayColor/Variables", "activated", "U_phase"),
        REPORT,
        add_filter("DMDReconstruction"),
        REPORT,
    )
    check_mode_beside_spectrum(first, "DynamicModeDecomposition")
    check_mode_beside_spectrum(second, "DynamicModeDecomposition")
    assert second["ranges"] != first["ranges"]
    colors = next(shown["colors"] for shown in phase["shown"] if shown.get("array") == "U_phase")
    assert [colors[0], colors[-4]] == pytest.approx([-math.pi, math.pi]) and colors[1:4] == colors[-3:]
    assert any(shown["source"] == "DMDReconstruction" for shown in reconstruction["shown"])
    assert reconstruction["ranges"]["U"][1] > 0.3


def test_a_forcing_is_connected_with_change_input(tmp_path):
    np.savetxt(tmp_path / "u.csv", np.c_[range(40), VALVE], delimiter=",", header="Time,valve", comments="")
    free, forced = play(
        tmp_path,
        add_filter("DynamicModeDecomposition"),
        REPORT,
        connect_first_source("Control"),
        event(f"{WINDOW}/variableToolbar/displayColor/Variables", "activated", "U_response01"),
        REPORT,
        reader=f"[CSVReader(FileName=['{tmp_path}/u.csv']), {FORCED}][1]",
    )
    assert abs(free["frequency"] - 0.1) > 1e-3 and forced["frequency"] == pytest.approx(0.1)
    assert forced["chosen"].startswith("U under valve, rank 2")
    (mesh,) = [each for each in forced["shown"] if each["view"] == "RenderView"]
    assert mesh["array"] == "U_response01" and mesh["colors"][::4] == pytest.approx([-1, 0, 1])
    assert forced["control_columns"] == ([] if PYTHON_PLUGIN else ["Time", "valve"])


def test_kernel_dmd(tmp_path):
    (report,) = play(tmp_path, add_filter("KernelDMD"), REPORT)
    check_mode_beside_spectrum(report, "KernelDMD")


@pytest.mark.parametrize(
    "name, array, x, curve",
    [
        ("ProperOrthogonalDecomposition", "U_mode01", "Mode", "Energy"),
        ("SpectralPOD", "U_real", "Frequency", "mode01_high"),
        ("WindowedDMD", "U_real", "Time", "track01_GrowthRate"),
    ],
)
def test_the_other_methods_show_a_mode_beside_a_chart(tmp_path, name, array, x, curve):
    (report,) = play(tmp_path, add_filter(name), REPORT)
    mesh, chart = sorted(report["shown"], key=lambda shown: shown["view"])
    assert (mesh["source"], mesh["array"]) == (name, array) and mesh["colors"][0] == -mesh["colors"][-4]
    assert chart["x"] == x and curve in chart["series"] and chart["logarithmic"] == (name != "WindowedDMD")


def test_bayesian_dmd_and_the_summary_macro(tmp_path):
    (report,) = play(tmp_path, add_filter("BayesianDMD"), macro("DMD_Summary"), REPORT)
    report["views"].remove("PythonView")
    assert report["animated"] == report["views"]
    check_mode_beside_spectrum(report, "BayesianDMD")
    assert (tmp_path / "dmd-summary-1.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "dmd-summary-1.pdf").read_bytes().startswith(b"%PDF")
