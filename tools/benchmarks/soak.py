"""A million readings from the app under unix MicroPython, through the monitor's decoder and CSV log.

cd tools && python -m benchmarks.soak
"""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import simulated_app
import unix_micropython
from truecurve import fit
from truecurve.monitor import CsvLog, Decoder, Readings
from truecurve.sensor import Adc, Sensor
from truecurve.simulation.bridge import bridge_table

READINGS = 1_000_000

# At this rate each step is 64 readings. The collector is off, so any allocation would add up.
_RUN = f'print("Device: heap grew by", heap_growth({READINGS // 64 + 1}), "bytes", file=sys.stderr)'


def main() -> None:
    model = fit(bridge_table(10, 17), max_centres=24)
    sensor = Sensor(10_000, {"u": Adc(pin=26, divider=2), "v": Adc(pin=27, divider=2)})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = simulated_app.prepare(folder, model, sensor) + _RUN
        with open(folder / "stream", "wb") as stream:
            command = [str(unix_micropython.executable()), "-c", script]
            environment = {"MICROPYPATH": unix_micropython.SEARCH_PATH}
            subprocess.run(command, cwd=folder, env=environment, stdout=stream, check=True)

        decoder, count, lost, peaks = Decoder(), 0, 0, {}
        started = time.process_time()
        with open(folder / "stream", "rb") as recorded, CsvLog(folder / "log.csv") as log:
            while chunk := recorded.read(4096):
                for event in decoder.feed(chunk):
                    assert isinstance(event, Readings), event
                    log.write(event)
                    count += len(event.rows)
                    lost += sum(row.lost for row in event.rows)
                peaks[count * 10 // READINGS] = _resident_kb()
        seconds = time.process_time() - started
    print(f"Monitor: {count:,} readings, {lost} lost, {count / seconds:,.0f} decoded and logged a CPU second")
    print(f"Monitor: resident memory at each 100,000 readings, KB: {list(peaks.values())}")


def _resident_kb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024


if __name__ == "__main__":
    main()
