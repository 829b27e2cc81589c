"""Starts the runtime on a board in steps, so that a failure names the step that caused it."""

import math
from typing import Any

from truecurve.board.link import Link, StuckError, memory_advice
from truecurve_formats.status import FAULT

NO_ROOM_FOR_MODEL = "The model is too large for the board's memory. Fit it with fewer centres or inputs."

# A boot.py may have loaded the runtime that is about to be replaced.
_UNLOAD = "for name in list(sys.modules):\n if name.startswith('truecurve_'): del sys.modules[name]\n"
# Reads each source, and leaves in `silent` the place of each that fails, and what it said of that.
FIND_SILENT = f"""silent, said = [], []
app.bench.report_to(said.append)
for (_, _, place, conversions), read in zip(plan['sources'], app.readers[1:]):
 app.bench.flags[0] = 0
 for _ in range(conversions): read()
 if app.bench.flags[0] & {FAULT}: silent.append((place, said.pop() if said else ''))
app.bench.report_to(app.say)"""
_START_SECONDS = 12  # on the board's clock, and before any slow converter's first values


def import_runtime(link: Link, folder: str, statements: str) -> None:
    """`folder` holds the package `truecurve_device`, or an entry module that stands in for it."""
    with memory_advice(
        f"This board can't hold truecurve's runtime in its {link.board.free_heap // 1000} KB of free memory."
    ):
        link.run(f"{_UNLOAD}sys.path.insert(0, {folder!r})\n{statements}")


def sources_advice(settings: dict[str, Any]) -> str:
    count = len(settings["signals"])
    sources = "source" if count == 1 else f"{count} sources"
    functions = any(signal["source"] == "function" for signal in settings["signals"])
    return (
        f"The board has too little memory left for the sensor file's {sources}. "
        f"Use fewer, {'shorter function files, ' if functions else ''}or a board with more memory."
    )


def first_values_seconds(settings: dict[str, Any]) -> int:
    """The longest that the app waits for its slow converters before it streams."""
    ages = [signal["options"].get("max_age_ms", 0) for signal in settings["signals"]]
    return math.ceil(max(ages) / 1000)


def start_sources(link: Link, settings: dict[str, Any], plan: str) -> list[str]:
    """Make the board's global `app` of its `model` and this plan. Return a sentence for each failure."""
    seconds = _START_SECONDS + first_values_seconds(settings)
    try:
        with memory_advice(sources_advice(settings)):
            # In one command, which is compiled while there is still room.
            link.run(f"plan = {plan}\napp = plan['class'](model, plan)\n{FIND_SILENT}\ndel plan", seconds)
    except StuckError as error:
        raise StuckError(
            f"The sensor's sources had not started after {seconds} s. "
            "Check that each function, and the file that holds it, returns."
        ) from error
    return [
        failure or f"No answer from {place}: check its wiring." for place, failure in link.evaluate("silent")
    ]
