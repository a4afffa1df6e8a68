"""After Apply: reading and browsing the modes."""

import numpy as np
import pytest
from pytest import approx

from cases import CAVITY
from clicks import (ACTIVATE_MESH_VIEW, ADVANCED, APPLY, CONTINUOUS_PLANE, PANEL, PROPERTIES, PYTHON_PLUGIN,
                    REDO, REPORT, ROOT, UNDO, add_filter, event, eye, forecast, macro, menu, play, slide_to,
                    viewport)

compiled_only = pytest.mark.skipif(PYTHON_PLUGIN, reason="only the compiled plugin draws and arranges this")
TOOLTIP, BAND, END_OF_RECORD = "ffffeb", "ced9eb", "b2172b"


def shown_in(report, view, **conditions):
    (found,) = [each for each in report["shown"] if {"view": view, **conditions}.items() <= each.items()]
    return found


def says(report, start):
    return [caption.startswith(start) for caption in report["captions"]] == [True]


def test_the_view_names_the_mode_and_the_slider_needs_no_apply(tmp_path):
    first, slid, selected = play(tmp_path, add_filter("DynamicModeDecomposition"), REPORT, slide_to(2),
                                 REPORT, macro("SelectRow"), REPORT)
    assert says(first, "Mode 1: frequency 0.1632") and "93.2% of the energy" in first["captions"][0]
    assert first["active"] == "RenderView" and first["chosen"].startswith("U, rank ")
    assert says(slid, "Mode 2: frequency 0.3263") and slid["ranges"] != first["ranges"]
    assert says(selected, "Mode 3: frequency 0.4895")


def test_a_click_in_the_chart_shows_a_mode_and_a_table_leads_with_its_rates(tmp_path):
    charted, tabled = play(tmp_path, add_filter("DynamicModeDecomposition"), macro("ClickMode"), REPORT,
                           macro("ShowTable"), REPORT)
    assert says(charted, "Mode 4: frequency 0.6527") and charted["active"] == "RenderView"
    sheet = shown_in(tabled, "SpreadSheetView")
    # ParaView 5.11 sorts them by name.
    leading = ["Mode", "Frequency", "Period", "GrowthRate"] if sheet["can_order"] else ["Mode"]
    assert [each for each in sheet["columns"] if each != "Row ID"][: len(leading)] == leading


@compiled_only
def test_a_tooltip_and_a_table_that_opens_by_its_eye(tmp_path):
    first, charted, opened, tabled, closed = play(
        tmp_path, add_filter("DynamicModeDecomposition"), REPORT, macro("ClickMode"), REPORT, eye(1), REPORT,
        event(f"{viewport(6)}/1pqSpreadSheetViewWidget0", "setCurrent", "2.2"), REPORT,
        ACTIVATE_MESH_VIEW, eye(1), REPORT)
    assert TOOLTIP not in shown_in(first, "XYChartView")["pixels"]
    assert TOOLTIP in shown_in(charted, "XYChartView")["pixels"]
    sheet = shown_in(opened, "SpreadSheetView", port=1)
    assert sheet["columns"][0] == "Mode" and shown_in(opened, "XYChartView")["port"] == 2
    assert says(tabled, "Mode 3: frequency 0.4895")
    assert closed["views"] == first["views"]


@compiled_only
def test_undo_and_redo_put_the_views_back(tmp_path):
    # A report is itself a step that can be undone.
    redone, undeleted, closed, undone = play(
        tmp_path, add_filter("DynamicModeDecomposition"), eye(1), UNDO, REDO, REPORT,
        event(f"{PANEL}/Delete", "activate"), UNDO, REPORT, ACTIVATE_MESH_VIEW, eye(1), REPORT,
        eye(3), UNDO, REPORT)
    assert undone["views"] == closed["views"] == ["RenderView", "XYChartView"]
    for report in (redone, undeleted):
        assert shown_in(report, "SpreadSheetView")["port"] == 1 and says(report, "Mode 1")


def test_the_caption_and_the_film_follow_the_mode_through_a_slice(tmp_path):
    plane = f"{PROPERTIES}/CutFunction/ProxySelectionWidget/frame/ChosenProxyWidget/InteractivePlane"
    whole, sliced, after = play(
        tmp_path, add_filter("DynamicModeDecomposition"), REPORT, menu("menuFilters", "/Common", "Cut"),
        event(f"{plane}/normalY", "set_string", 2), APPLY, REPORT,
        macro("WatchFrames"), macro("DMD_Play_Mode"), REPORT)
    assert says(whole, "Mode 1") and sliced["captions"] == whole["captions"] == after["captions"]
    cut = shown_in(sliced, "RenderView", source="Cut", array="U_real")
    assert shown_in(after, "RenderView") == cut and after["sources"] == sliced["sources"]
    assert all(each == [["U", cut["points"]]] for _, each in after["frames"][5:60])


def test_a_mode_between_walls_comes_up_sliced(tmp_path):
    first, slid, played = play(
        tmp_path, add_filter("DynamicModeDecomposition"), UNDO, REDO, ACTIVATE_MESH_VIEW, REPORT, slide_to(2),
        REPORT, macro("WatchFrames"), macro("DMD_Play_Mode"), REPORT, reader=CAVITY)
    cut = shown_in(first, "RenderView", source="Cut", array="U_real")
    assert cut["points"] == 25 * 13 and cut["colors"][0] == -cut["colors"][-4] < -2
    assert shown_in(first, "RenderView", source="DynamicModeDecomposition")["style"] == "Outline"
    assert says(first, "Mode 1") and says(slid, "Mode 2") and played["sources"] == first["sources"]
    assert all(["U", cut["points"]] in each for _, each in played["frames"][5:60])


def test_one_action_loops_the_shown_mode_evenly(tmp_path):
    before, after = play(tmp_path, add_filter("DynamicModeDecomposition"), slide_to(2), APPLY, REPORT,
                         macro("WatchFrames"), macro("DMD_Play_Mode"), REPORT)
    times, arrays = zip(*after["frames"][5:60])
    period = 1 / 0.326327
    assert np.diff(times) % period == approx(period / 48, rel=1e-3) and min(np.diff(times)) < 0
    assert all(each == [["U", 4514]] for each in arrays)
    for key in ("sources", "times", "captions"):
        assert after[key] == before[key]
    assert shown_in(after, "RenderView") == shown_in(before, "RenderView")


@compiled_only
def test_a_reconstruction_is_coloured_as_the_mode_was(tmp_path):
    (report,) = play(tmp_path, add_filter("DynamicModeDecomposition"), add_filter("DMDReconstruction"),
                     REPORT)
    mesh = shown_in(report, "RenderView", source="DMDReconstruction")
    assert (mesh["array"], mesh["mode"], mesh["component"]) == ("U", "Component", 1)
    assert not report["captions"]


@compiled_only
def test_a_table_opens_its_spectrum_eigenvalues_and_forecast(tmp_path):
    hours = np.arange(300.0)
    phases = 2 * np.pi * hours[:, None] / 24 + np.arange(6)
    values = np.cos(phases) + 0.5 * np.cos(3 * phases) + 0.3 * np.random.default_rng(0).normal(size=(300, 6))
    dates = np.datetime64("2024-02-25T00:00") + hours.astype("m8[h]")
    np.savetxt(tmp_path / "table.csv", np.c_[dates.astype(str), values], fmt="%s", delimiter=",",
               header="Date,a,b,c,d,e,f", comments="")
    fitted, plotted = play(
        tmp_path, add_filter("BayesianDMD"), REPORT, forecast(100), REPORT,
        reader=f"CSVReader(FileName=['{tmp_path}/table.csv'])")
    assert fitted["views"] == ["SpreadSheetView", "XYChartView"] and fitted["active"] == "SpreadSheetView"
    assert shown_in(fitted, "SpreadSheetView")["port"] == 1
    # Each of the two modes has its colour.
    assert {"b2172b", "2154a6"} <= set(shown_in(fitted, "XYChartView", port=2)["pixels"])
    plot = shown_in(plotted, "XYChartView", source="DMDReconstruction")
    assert (plot["x"], plot["series"]) == ("Time", ["a"]) and plot["pixels"][BAND] > 500
    assert plot["ticks"][0] == "2024-02-26" and END_OF_RECORD in plot["pixels"]


@compiled_only
def test_ellipses_have_colours_and_weak_ones_do_not_set_the_axes(tmp_path):
    jet = f"PVDReader(FileName='{ROOT}/sample-data/jet.pvd')"
    discrete, continuous = play(
        tmp_path, menu("menuFilters", "/Dynamic Modes", "BayesianDMD"), ADVANCED,
        event(f"{PROPERTIES}/TimeWindow/DoubleLineEdit1", "set_string", 30),
        event(f"{PROPERTIES}/Rank/LineEdit0", "set_string", 16), APPLY, REPORT,
        CONTINUOUS_PLANE, REPORT, reader=jet)
    assert {"b2172b", "2154a6", "147d46", "cd6e00"} <= set(shown_in(discrete, "XYChartView")["pixels"])
    (left, right), (bottom, top) = shown_in(continuous, "XYChartView")["axes"]
    assert continuous["spectrum"]["UnitCircle"] == [0, 0] and bottom < 0 < top
    assert continuous["spectrum"]["X"][1] > right or continuous["spectrum"]["Ellipses"][0] < bottom
