"""Tables whose rows are times, in memory and as people save them."""
from datetime import datetime, timedelta

import numpy as np
import pytest
from paraview import simple

from support import (
    DYNAMICS,
    FILTERS,
    MODES,
    PARAVIEW,
    decompose,
    is_empty,
    make_table,
    reconstruct,
    static,
    table,
    wave,
)

TIMES = 0.1 * np.arange(60)
HOURS = [datetime(2024, 2, 27, 22) + timedelta(hours=hour) for hour in range(60)]


def channels(times=TIMES, phase=0.0):
    angle = 2 * np.pi * 1.3 * times + phase
    return {"a": np.cos(angle), "b": 3000 * np.sin(angle), "c": np.cos(angle + 1), "d": 2 * np.sin(angle - 2)}


def fit(properties=None, **columns):
    return decompose(static(make_table(**columns)), **(properties or {}))


def assert_wave(result, frequency=1.3, names="abcd"):
    assert table(result)["Frequency"] == pytest.approx([frequency], rel=1e-6)
    assert table(result)["Magnitude"] == pytest.approx([1], abs=1e-6)
    assert table(result, MODES)["Channel"] == list(names)


@pytest.mark.parametrize("using", FILTERS)
def test_a_table_is_decomposed_and_reconstructed(using):
    properties = {"using": using, **({"Kernel": "Linear"} if using == "KernelDMD" else {})}
    result = fit(properties, time=TIMES, **channels())
    assert_wave(result)
    modes = table(result, MODES)
    assert table(result)["Amplitude"] * modes["Value_magnitude"] == pytest.approx([1, 3000, 1, 2], rel=1e-5)
    rebuilt = table(reconstruct(result), MODES)
    for name, values in channels().items():
        assert rebuilt[name][:60] == pytest.approx(values, abs=1e-5 * abs(values).max())


@pytest.mark.parametrize("name", ["Time", "t", "Time (s)", "time_s", "t[ms]", "elapsed time", "TimeValue"])
def test_the_time_column_is_found_by_name_in_any_place(name):
    assert_wave(fit(**channels(), **{name: TIMES}))


def test_an_even_first_column_is_the_time_whatever_its_name():
    assert_wave(fit(Zeit=TIMES, **channels()))


@pytest.mark.parametrize("first", [TIMES + 0.04 * np.sin(50 * TIMES), 1.001 ** np.arange(60)])
def test_an_uneven_rising_first_column_is_ambiguous(messages, first):
    assert is_empty(fit(x=first, **channels()))
    assert "TimeColumn" in messages.take_error()


def test_without_a_time_column_rows_are_counted_and_a_temperature_is_a_channel():
    assert_wave(fit(T=channels()["a"] * 2, **channels()), 0.13, "Tabcd")


def test_chosen_columns_and_components():
    columns = channels()
    pair = np.stack([columns["a"], columns["b"]], -1)
    result = fit({"Columns": ["U", "c"], "TimeColumn": "s"}, junk=TIMES**2, U=pair, c=columns["c"], s=TIMES)
    assert_wave(result, names=["U:0", "U:1", "c"])


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.000Z", "%Y/%m/%d %H:%M:%S", "%Y%m%dT%H%M%S"],
)
def test_dates_are_counted_in_days(spelling):
    result = fit(when=[hour.strftime(spelling) for hour in HOURS], **channels())
    assert_wave(result, 0.13 * 24)
    assert table(result, DYNAMICS)["Time"][0] == pytest.approx(
        (HOURS[0] - datetime(1970, 1, 1)) / timedelta(1)
    )


@pytest.mark.parametrize("unit, per_hour", [("Input", 24), ("Hour", 1), ("Second", 1 / 3600)])
def test_dates_come_back_as_dates_in_any_unit(unit, per_hour):
    stamps = [f"{HOURS[0] + timedelta(hours=hour):%FT%T}" for hour in range(62)]
    result = fit({"TimeUnit": unit}, when=stamps[:60], **channels())
    assert_wave(result, 0.13 * per_hour)
    assert table(result, DYNAMICS)["Date"] == stamps[:60]
    rebuilt = table(reconstruct(result, ForecastSteps=2), MODES)
    assert rebuilt["when"] == stamps and np.diff(rebuilt["Time"]) == pytest.approx(1 / 24)


def test_a_time_unit_needs_times_that_have_one(messages):
    assert_wave(fit({"TimeUnit": "Second"}, **{"Time (ms)": TIMES}, **channels()), 1300)
    assert is_empty(fit({"TimeUnit": "Second"}, time=TIMES, **channels()))
    assert "TimeUnit needs" in messages.take_error()


def test_a_change_of_time_zone_leaves_the_steps_even():
    zones = [(hour, 1 + (row > 30)) for row, hour in enumerate(HOURS)]
    stamps = [f"{hour + timedelta(hours=zone):%Y-%m-%dT%H:%M}+0{zone}:00" for hour, zone in zones]
    assert_wave(fit(time=stamps, **channels()), 0.13 * 24)


def test_a_date_and_a_time_of_day_in_two_columns():
    result = fit(Date=[f"{hour:%F}" for hour in HOURS], Time=[f"{hour:%T}" for hour in HOURS], **channels())
    assert_wave(result, 0.13 * 24)


def test_dates_written_as_numbers():
    days = [int(f"{HOURS[0] + timedelta(day):%Y%m%d}") for day in range(60)]
    assert_wave(fit(date=np.array(days), **channels()), 0.13)


def test_rows_are_sorted_and_a_repeat_counts_once(messages):
    times = np.random.default_rng(5).permutation(np.concatenate([TIMES, TIMES[20:25]]))
    result = fit(time=times, **channels(times))
    assert_wave(result)
    assert table(result, DYNAMICS)["Time"] == pytest.approx(TIMES)
    assert not messages.warnings


def test_after_a_restart_the_later_row_counts(messages):
    times = np.concatenate([TIMES[:25], TIMES[22:]])
    columns = channels(times)
    columns["a"][22:25] = 9
    assert_wave(fit(time=times, **columns))
    assert "Rows 23 and 26" in messages.warnings[0]


@pytest.mark.parametrize("labels", [[7, 3], ["walk", "run"]])
@pytest.mark.parametrize("interleaved", [False, True])
def test_no_pair_spans_two_runs(labels, interleaved):
    order = np.arange(120).reshape(2, 60).T.ravel() if interleaved else np.arange(120)
    times, second = np.tile(TIMES, 2)[order], order >= 60
    result = fit(
        {"RunColumn": "trial"}, time=times, trial=np.array(labels)[1 * second], **channels(times, 2 * second)
    )
    assert_wave(result)
    assert len(set(table(result, DYNAMICS)["Run"])) == 2


def test_stacked_runs_need_their_column(messages):
    times = np.tile(TIMES, 2)
    assert is_empty(fit(time=times, **channels(times, np.repeat([0, 2], 60))))
    assert "RunColumn" in messages.take_error()


def test_an_infinite_cell_is_named_unless_its_row_is_left_out(messages):
    times = TIMES[::-1].copy()
    columns = channels(times)
    columns["c"][2] = -np.inf
    assert is_empty(fit(time=times, **columns))
    assert 'Column "c" is infinite in row 3 of the input' in messages.take_error()
    assert_wave(fit({"TimeWindow": [0, 5]}, time=times, **columns))


def test_labels_and_row_numbers_are_left_out_with_a_word(messages):
    assert_wave(fit(index=np.arange(60), time=TIMES, site=["north"] * 60, **channels()))
    assert '"index"' in messages.warnings[0] and '"site"' in messages.warnings[1]


def test_a_table_with_time_steps_is_one_snapshot_a_step():
    result = decompose([make_table(u=u, v=(2 * u).astype(str)) for u in wave()[:20]])
    assert table(result)["Frequency"] == pytest.approx([1.3])
    modes = table(result, MODES)
    assert len(modes["u_real"]) == 64
    assert modes["v_real"] == pytest.approx(2 * modes["u_real"])


def csv_rows():
    rows = np.column_stack([TIMES, *channels().values()])
    return [["time", *"abcd"]] + [[f"{value:.12g}" for value in row] for row in rows]


def with_cell(text, row=21, column=2):
    rows = csv_rows()
    rows[row][column] = text
    return rows


def joined(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def read(folder, text, **options):
    (folder / "table.csv").write_bytes(text.encode())
    reader = simple.CSVReader(FileName=[str(folder / "table.csv")], **options)
    if PARAVIEW == ("6", "0"):
        reader.GetClientSideObject().Update()
        rows = reader.GetClientSideObject().GetOutputDataObject(0)
        if not all(rows.GetColumnName(index) for index in range(rows.GetNumberOfColumns())):
            pytest.skip("ParaView 6.0 aborts by itself on a column without a name")
    return reader


def dated(spelling):
    return joined(
        [[hour, *row[1:]] for hour, row in zip(["date"] + [f"{h:{spelling}}" for h in HOURS], csv_rows())]
    )


ROWS = csv_rows()
USED = {
    "plain": (joined(ROWS), {}),
    "windows": ("\ufeff" + joined(ROWS, end="\r\n"), {}),
    "quoted": (joined([[f'"{cell}"' for cell in row] for row in ROWS]), {}),
    "blank lines": (joined(ROWS, end="\n\n"), {}),
    "empty rows": (joined(ROWS[:9] + [[""] * 5] + ROWS[9:] + [[""] * 5] * 2), {}),
    "empty cell": (joined(with_cell("")), {}),
    "empty last cell": (joined(with_cell("", 60, 4)).strip(), {}),
    "short row": (joined(ROWS[:9] + [ROWS[9][:4]] + ROWS[10:]), {}),
    "marked cell": (joined(with_cell("NA")), {}),
    "trailing delimiter": (joined(ROWS, end=",\n"), {}),
    "index": (joined([[str(number - 1) if number else "", *row] for number, row in enumerate(ROWS)]), {}),
    "unnamed time": (joined(with_cell("", 0, 0)), {}),
    "as text": (joined(with_cell("")), {"DetectNumericColumns": 0}),
    "decimal commas": (joined(ROWS, ";").replace(".", ","), {"FieldDelimiterCharacters": ";"}),
    "semicolons": (joined(ROWS, ";"), {}),
    "semicolons and commas": (joined(ROWS, ";").replace(".", ","), {}),
    "tabs": (joined(ROWS, "\t"), {}),
    "aligned": (joined([[cell.rjust(20) for cell in row] for row in ROWS], ""), {}),
    "chosen separator": (joined(ROWS, "!"), {"FieldDelimiterCharacters": "!"}),
    "title": ("Probe 7\n" + joined(ROWS), {}),
    "padded title": ("Probe 7,,,,\n,,,,\n" + joined(ROWS), {}),
    "details": ("Rate,10\n2024-01-31\n" + joined(ROWS), {}),
    "groups": (joined([["", "left", "left", "right", "right"], *ROWS]), {}),
    "units": (joined([ROWS[0], ["s", "m", "1/s", "-", "m"], *ROWS[1:]]), {}),
    "comments": ("# one, two\n" + joined(ROWS[:9]) + "# restarted\n" + joined(ROWS[:1] + ROWS[9:]), {}),
    "names in a comment": ("# Probes\n# " + joined(ROWS, " "), {}),
    "names in a comment, tabs": ("# " + joined(ROWS, "\t"), {}),
    "totals": (joined(ROWS + [["Total", "1", "2", "3", "4"]]), {}),
    "fenced": ("```csv\n" + joined(ROWS) + "```\n", {}),
    "spreadsheet error": (joined(with_cell("#N/A")), {}),
    "quoted after a mark": ("\ufeff" + joined([[f'"{cell}"' for cell in row] for row in ROWS]), {}),
}
REFUSED = {
    "bare decimal commas": (joined(ROWS).replace(".", ","), "decimal points"),
    "positions for names": (joined([["1", "2.5", "4", "8", "9"], *ROWS[1:]]), "Have Headers"),
    "words amid the data": (joined(ROWS[:21] + [["error"] * 5] + ROWS[21:]), "row 21"),
    "typing error": (joined(with_cell("0.5x")), '"b" has "0.5x" in row 21'),
    "thousands": (joined(with_cell('"1,234"')), "thousands"),
    "no time": (joined(with_cell("", 21, 0)), "Row 21 has values, but no time"),
    "short year": (dated("%d/%m/%y %H:%M"), "ISO 8601"),
    "no rows": (joined(ROWS[:1]), "no rows"),
}


@pytest.mark.parametrize("form", USED)
def test_files_that_are_used(tmp_path, form):
    text, options = USED[form]
    assert_wave(decompose(read(tmp_path, text, **options)))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%b %d %Y %H:%M"])
def test_dates_that_can_be_read_in_one_way_only(tmp_path, spelling):
    assert_wave(decompose(read(tmp_path, dated(spelling))), 0.13 * 24)


@pytest.mark.parametrize("form", REFUSED)
def test_files_that_are_refused(tmp_path, messages, form):
    text, cause = REFUSED[form]
    assert is_empty(decompose(read(tmp_path, text)))
    assert cause in messages.take_error()


@pytest.mark.parametrize("options", [{}, {"HaveHeaders": 0}])
def test_a_file_without_names(tmp_path, options):
    result = decompose(read(tmp_path, joined(ROWS[1:]), **options))
    assert_wave(result, names=[f"Field {column}" for column in range(1, 5)])
    assert table(result, DYNAMICS)["Time"] == pytest.approx(TIMES)


def test_columns_of_one_name_are_both_kept(tmp_path):
    assert_wave(decompose(read(tmp_path, joined(with_cell("a", 0, 2)))), names=["a (2)", "a (3)", "c", "d"])


def test_an_empty_cell_in_utf16_is_a_gap(tmp_path):
    (tmp_path / "wide.csv").write_text(joined(with_cell("")), encoding="utf-16")
    assert_wave(decompose(simple.CSVReader(FileName=[str(tmp_path / "wide.csv")])))


def test_a_legacy_encoding_is_named(tmp_path, messages):
    (tmp_path / "old.csv").write_text(joined(with_cell("°C", 0, 1)), encoding="cp1252")
    assert is_empty(decompose(simple.CSVReader(FileName=[str(tmp_path / "old.csv")])))
    assert "UTF-8" in messages.take_error()


def test_an_empty_cell_behind_another_filter_is_refused(tmp_path, messages):
    decompose(simple.Calculator(Input=read(tmp_path, joined(with_cell(""))), Function="2*b"))
    assert "Row 21 of the file has an empty cell" in messages.take_error()
