"""A unit's record on the virtual board: through flashing, trims, damage and the first trim format."""

import json
from pathlib import Path

import numpy as np
import pytest

from truecurve import Dataset, fit, units
from truecurve.board.deploy import flash
from truecurve.board.trial import run_steps
from truecurve.board.trims import Standard, UnreadableTrimError, now, trim_path, unit_path
from truecurve.monitor import Readings, watch
from truecurve.sensor import parse_sensor
from truecurve.trim import open_unit
from truecurve_formats import trim
from truecurve_formats.status import UNADAPTED

SENSOR = parse_sensor("rate = 50\n[inputs.v]\npin = 26")  # which the virtual board holds at 1.45 V


@pytest.fixture(scope="module")
def typical():
    volts = np.linspace(1, 2, 13)
    return fit(Dataset.from_arrays(volts, 100 * volts - 100, ["v"]), max_centres=0)


def streamed(board):
    event = next(event for event in watch(board.port, timeout=30) if isinstance(event, Readings))
    volts, value = event.rows[-1].values
    return event.header, value - (100 * volts - 100), event.rows[-1].status


def test_a_record_outlives_flashing_and_trims(virtual_board, typical):
    port = virtual_board.port
    family = units.as_family(typical, [(1,)], [0], [1], [2], [5])
    # This unit reads 0.1 V low.
    record = units.make_record(family, "A17", [1], [2], [(0,), (1,)], [[1.6], [0.5]], [0.1])
    assert "unadapted" in flash(family, SENSOR, port).notes[0]
    assert streamed(virtual_board)[1:] == (pytest.approx(0, abs=0.01), UNADAPTED)

    unit_model, x = family.with_unit(record), np.array([[1.2], [2.5]])
    computed = np.column_stack(run_steps(unit_model, unit_model.steps(x), port))
    assert computed.tolist() == np.column_stack(unit_model.evaluate_codes(family.to_codes(x))).tolist()

    flash(unit_model, SENSOR, port)
    with open_unit(port) as unit:
        unit.set(zero=Standard((57,), (55,), now()))
    for model in (family, unit_model):
        assert "still applies" in flash(model, SENSOR, port).notes[-1]
    virtual_board.power_cycle()
    header, shift, status = streamed(virtual_board)
    assert (header.unit.serial, shift, status) == ("A17", pytest.approx(12, abs=0.01), 0)

    file = virtual_board.folder / unit_path(family.image.id)
    file.write_bytes(file.read_bytes().replace(b"zero", b"hero"))  # in the history alone
    with open_unit(port) as unit:
        with pytest.raises(UnreadableTrimError):
            unit.history()
        assert unit.clear()
        assert unit.record().content == record.content
        unit.set(zero=Standard((57,), (55,), now()))
        replaced, dropped = unit.store(units.with_serial(record, "B2"))
    assert ("unit A17" in replaced, "no longer applies" in dropped) == (True, True)


def test_a_record_is_replaced_by_one_with_the_same_length_and_history(virtual_board, typical):
    flash(typical, SENSOR, virtual_board.port)
    with open_unit(virtual_board.port) as unit:
        for serial in ("A17", "B18"):
            unit.name(serial)
    assert streamed(virtual_board)[0].unit.serial == "B18"


def test_a_trim_in_the_first_format_applies_until_the_next_and_joins_the_history(virtual_board, typical):
    stored = json.loads((Path(__file__).parents[1] / "golden" / "trim-1.txt").read_text().splitlines()[0])
    exponent = typical.image.output_scales[0][1]
    stored["half_codes"][0][1][1] += exponent - 15  # that file's own model has an exponent of 15
    stored |= {"model": typical.image.id, "acquisition": ""}
    flash(typical, SENSOR, virtual_board.port)
    (virtual_board.folder / trim_path(typical.image.id)).write_bytes(trim.encode(stored))
    assert "still applies" in flash(typical, SENSOR, virtual_board.port).notes[0]
    before = streamed(virtual_board)
    assert before[1] == pytest.approx(2.4 + 0.1 * 45, abs=0.02)

    with open_unit(virtual_board.port) as unit:
        unit.name("A17")
        assert [check.as_left for check in unit.history()[0].standards] == [(20,), pytest.approx((900,))]
    assert not (virtual_board.folder / trim_path(typical.image.id)).exists()
    after = streamed(virtual_board)
    assert (after[0].trim.date, after[1]) == (stored["date"], pytest.approx(before[1], abs=1e-5))
