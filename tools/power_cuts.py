"""Cut an emulated Pico's power at each flash operation of an update, and check what it comes up with.

python tools/power_cuts.py 47000                        a new model and sensor file
python tools/power_cuts.py 47000 --runtime --stride 10  a new runtime too, at every tenth operation
python tools/power_cuts.py 47000 --no-app               the same under a main.py that uses Instrument
python tools/power_cuts.py 47000 --trim                 a new trim in place of an old one

littlefs varies the count of operations a little from one update to the next. All of --runtime takes about
100 minutes; a second emulator can take the later operations with --first.
"""

import argparse
import contextlib
import dataclasses
import itertools
import re
import sys
from unittest import mock

from emulator import Emulator
from truecurve import fit
from truecurve.board import runtime
from truecurve.board.deploy import flash
from truecurve.board.link import connect
from truecurve.board.ports import open_port
from truecurve.board.store import Store
from truecurve.board.trims import Standard, unit_path
from truecurve.errors import BoardError
from truecurve.monitor import Readings, watch
from truecurve.sensor import parse_sensor, template
from truecurve.simulation.bridge import bridge_table
from truecurve.trim import open_unit

_DATES = {0.51: "2027-01-01T00:00:00Z", 0.52: "2027-01-02T00:00:00Z"}  # of the old trim and the new
_PROGRAM = b"""import time
from truecurve_device import Instrument, flashed
instrument = Instrument()
period_us = flashed.load_plan("polled", instrument.model)["period_us"]
while instrument.read():
    print("set", instrument.model.id, period_us, "end")
    time.sleep(0.1)
"""


def _streamed(port: str) -> tuple[int, int, str]:
    header = next(event.header for event in watch(port, 1, 60) if isinstance(event, Readings))
    return header.model, header.period_us, header.trim.date if header.trim else ""


def _printed(port: str) -> tuple[int, int, str]:
    with open_port(port, timeout=60) as opened:
        for line in iter(opened.readline, b""):
            if match := re.search(rb"set (\d+) (\d+) end", line):
                return int(match[1]), int(match[2]), ""
    raise BoardError("The program did not start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("--runtime", action="store_true", help="replace the runtime as well")
    parser.add_argument("--trim", action="store_true", help="cut while a trim is stored")
    parser.add_argument(
        "--no-app", dest="app", action="store_false", help="flash under a program of one's own"
    )
    parser.add_argument("--first", type=int, default=1, help="the first operation to cut")
    parser.add_argument("--stride", type=int, default=1)
    arguments = parser.parse_args()
    pico = Emulator(arguments.port)
    sensor = parse_sensor(template("bridge"))
    old_model, new_model = fit(bridge_table(2, 9), max_centres=4), fit(bridge_table(10, 9), max_centres=8)
    sets = {(old_model.image.id, 50_000, ""): "old", (new_model.image.id, 40_000, ""): "new"}
    new_runtime = "f" * 64 if arguments.runtime else runtime.fingerprint()

    def trim(zero: float) -> None:
        with open_unit(pico.port) as unit:
            unit.set(zero=Standard((zero, zero), (0.5, 0.5), _DATES[zero]))

    def forget_unit() -> None:
        with connect(pico.port) as link:
            Store(link).remove(unit_path(old_model.image.id))

    if arguments.trim:
        flash(old_model, sensor, pico.port)
        sets = {
            (old_model.image.id, 100_000, _DATES[0.51]): "old",
            (old_model.image.id, 100_000, _DATES[0.52]): "new",
        }

    if not arguments.app:
        with connect(pico.port) as link:
            Store(link).write("main.py", _PROGRAM)

    for operation in itertools.count(arguments.first, arguments.stride):
        if arguments.trim:
            forget_unit()  # or its history, and so each write, would grow faster than the cut moves
            trim(0.51)
        else:
            flash(old_model, dataclasses.replace(sensor, rate=20), pico.port, app=arguments.app)
        before = pico.command(f"cut {operation}")
        with contextlib.suppress(BoardError):
            if arguments.trim:
                trim(0.52)
            else:
                with mock.patch.object(runtime, "fingerprint", return_value=new_runtime):
                    flash(new_model, dataclasses.replace(sensor, rate=25), pico.port, app=arguments.app)
        after = pico.command("cut 0")
        if after["cuts"] == before["cuts"]:
            if arguments.trim:
                forget_unit()
            print(f"The update took {after['flashOps'] - before['flashOps']} operations. No cut did harm.")
            return
        found = sets.get(_streamed(pico.port) if arguments.app else _printed(pico.port))
        print(f"Cut at operation {operation}: running the {found or 'MIXED'} set", flush=True)
        if not found:
            sys.exit(1)


if __name__ == "__main__":
    main()
