"""Times in their many spellings, and two logs joined on them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.joining import Setup, read_pair, scatter, write_log, write_pair
from truecurve import TruecurveError, load
from truecurve.cli import main
from truecurve.logs import LogOptions, read_rows
from truecurve.logs.signal import Signal

START = datetime(2024, 5, 16, 11, 58)


def stamps(spelling, start=START, count=40, step=10):
    moments = [start + timedelta(seconds=step * row) for row in range(count)]
    return [spelling(moment) if callable(spelling) else moment.strftime(spelling) for moment in moments]


def unix(moment):
    return moment.replace(tzinfo=UTC).timestamp()


def table(path, header, *columns):
    path.write_text(
        header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
    )
    return path


def joined(folder, ours, theirs, **options):
    sensor = table(folder / "a.csv", "time,u", ours, range(len(ours)))
    reference = table(folder / "b.csv", "time,y", theirs, range(len(theirs)))
    return read_rows(sensor, "u", "y", log=LogOptions("time", reference, clock_offset=0, **options))


def alone(folder, times, values=None, header="time", **options):
    values = range(len(times)) if values is None else values
    path = table(folder / "a.csv", f"{header},u,y", times, values, values)
    return read_rows(path, "u", "y", log=LogOptions(tuple(header.split(",")), **options))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M:%S",
        lambda moment: (moment + timedelta(hours=2)).isoformat() + "+02:00",
        unix,
        lambda moment: round(1000 * unix(moment)),
        lambda moment: 25569 + unix(moment) / 86400,
    ],
)
def test_every_spelling_means_the_same_moments(tmp_path, spelling):
    data = joined(tmp_path, stamps(spelling), stamps("%Y-%m-%dT%H:%M:%SZ"), time_zone="UTC")
    assert np.allclose(data.x[:, 0], range(40))
    assert np.allclose(data.y, data.x, atol=1e-3)
    assert data.interval == pytest.approx(10)


def test_what_is_ambiguous_is_named(tmp_path):
    april = datetime(2024, 4, 3, 8)
    either, iso = stamps("%d/%m/%Y %H:%M:%S", april), stamps("%Y-%m-%d %H:%M:%S", april)
    with pytest.raises(TruecurveError, match=r"a\.csv: The day and month are ambiguous"):
        joined(tmp_path, either, iso)
    assert len(joined(tmp_path, either, iso, dates="day-first").x) == 40
    assert alone(tmp_path, either).interval == 10  # within one day, it makes no difference
    with pytest.raises(TruecurveError, match=r"b\.csv name no time zone.*--time-zone"):
        joined(tmp_path, stamps(unix), stamps("%Y-%m-%d %H:%M:%S"))
    with pytest.raises(TruecurveError, match="no time zone 'Mars'"):
        alone(tmp_path, iso, time_zone="Mars")
    with pytest.raises(TruecurveError, match="Line 4, column time: 'soon' is not a time"):
        alone(tmp_path, [*iso[:2], "soon", *iso[3:]])
    with pytest.raises(TruecurveError, match="no time in common"):
        joined(tmp_path, iso, stamps("%Y-%m-%d %H:%M:%S"))


def test_the_hour_that_repeats_needs_its_zone(tmp_path):
    summer = stamps("%Y-%m-%d %H:%M", datetime(2024, 10, 27, 1), 120, 60)
    both = summer + stamps("%Y-%m-%d %H:%M", datetime(2024, 10, 27, 2), 120, 60)
    with pytest.raises(TruecurveError, match=r"goes back by 59 min at line 122.*--time-zone"):
        alone(tmp_path, both)
    data = alone(tmp_path, both, time_zone="Europe/Berlin")
    assert (data.x[:, 0].tolist(), data.break_lines) == (list(range(240)), ())


def test_rows_are_sorted_and_gaps_found(tmp_path):
    seconds = np.random.default_rng(0).permutation(np.r_[0:30, 40:60])
    data = alone(tmp_path, 500 * seconds, seconds, header="t (ms)")
    assert (data.x[:, 0].tolist(), data.interval) == (sorted(seconds), 0.5)
    assert data.break_lines == (2 + seconds.tolist().index(40),)
    twice = np.r_[0:200, 150:300]
    assert alone(tmp_path, twice, twice).x[:, 0].tolist() == list(range(300))
    assert alone(tmp_path, stamps("%d.%m.%Y,%H:%M", count=60), header="day,hour").interval == pytest.approx(
        10
    )


def test_a_mean_is_that_of_the_readings_in_its_window():
    times, values = np.r_[0:50, 70:100].astype(float), np.random.default_rng(0).random((80, 2))
    signal = Signal(times, values, 1.0)
    assert np.allclose(
        signal.means(np.array([14.5, 46.5]), 8), [values[11:19].mean(0), values[43:50].mean(0)]
    )
    assert np.allclose(signal.means(np.array([3.25]), 1), 0.75 * values[3] + 0.25 * values[4])
    assert np.isnan(signal.means(np.array([-9.0, 50, 60, 120]), 8)).all()


@pytest.mark.parametrize("offset", [0, -3737])
@pytest.mark.parametrize("setup", [Setup(1, readings=9000), Setup(60, means=True), Setup(60)])
def test_the_clock_offset_is_found(tmp_path, setup, offset):
    write_pair(tmp_path, setup, offset, np.random.default_rng(20))
    data = read_pair(tmp_path)
    assert scatter(data) < 1.02 * scatter(read_pair(tmp_path, offset))
    found = dict(data.reading)["clock_offset"]
    # An offset of half a period is a mean that is stamped at its middle.
    assert min(abs(found - offset - shift) for shift in ((0, 30, 60) if setup.means else (0,))) < 1.5


def test_a_lag_is_not_taken_for_an_offset(tmp_path):
    write_pair(tmp_path, Setup(1, lag=10, readings=3000), 0, np.random.default_rng(21))
    assert dict(read_pair(tmp_path).reading)["clock_offset"] == 0


def test_fit_reads_a_monitor_log_as_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = np.arange(600) / 10
    volts, status = np.sin(board / 3), np.where(np.arange(600) == 300, "rail", "outside")
    host = [
        datetime(2024, 5, 16, 8, tzinfo=UTC) + timedelta(seconds=t) for t in np.arange(600) // 5 / 2 + 0.4
    ]
    heading = "host_time,board_time,sequence,volts,ppm,status,gap,model,setup"
    columns = (
        [t.isoformat() for t in host],
        7 + board,
        range(600),
        np.where(status == "rail", 9, volts),
        0 * volts,
    )
    table(tmp_path / "log.csv", heading, *columns, status, [0] * 600, ["0x1"] * 600, ["0x2"] * 600)
    write_log(tmp_path / "ref.csv", "ppm", board[::20], 5 * volts[::20])
    line = "fit log.csv --reference ref.csv --time time --time-zone UTC --inputs volts --outputs ppm"
    result = CliRunner().invoke(
        main, [*line.split(), "-o", "m.tcm", "--form", "linear"], catch_exceptions=False
    )
    assert "Matched 29 of the 30 readings" in result.output
    assert load("m.tcm").predict([0.5])[0, 0] == pytest.approx(2.5, abs=0.01)
    assert CliRunner().invoke(main, [*line.split(), "-o", "ref.csv"]).exit_code == 1


def test_a_stamp_that_falls_on_a_change_of_level_takes_the_level_before(tmp_path):
    rng = np.random.default_rng(0)
    levels = np.arange(17.0)
    seconds = np.arange(0.0, 17 * 600, 10)
    write_log(tmp_path / "sensor.csv", "volts", seconds, np.repeat(levels, 60) + rng.normal(0, 0.01, 1020))
    noted = 600 * (1 + levels[:-1]) + rng.uniform(-25, 15, 16)
    write_log(tmp_path / "reference.csv", "ppm", noted, levels[:-1] + rng.normal(0, 0.5, 16))
    np.testing.assert_allclose(read_pair(tmp_path).x[:, 0], levels[:-1], atol=0.05)


def test_a_captured_tables_spreads_are_read_with_its_times(tmp_path):
    rows = "".join(f"{n},{2 * n},0.5,2024-05-16T08:0{n}:00\n" for n in range(8))
    (tmp_path / "t.csv").write_text(f"counts,mm,counts spread,time\n{rows}")
    assert read_rows(tmp_path / "t.csv", ["counts"], ["mm"], log=LogOptions("time")).spreads == (0.5,)
