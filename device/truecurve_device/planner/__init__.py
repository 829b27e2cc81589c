"""Works out all that an instrument can know before it starts, from its model and compiled sensor file.

The result is a plan: a dict of plain values, of functions that are written here, and of the runtime's classes
and drivers. `plan["class"]` takes the model and the plan. `flash` runs this package on the host, and stores
each plan as a compiled module. A board runs it only without those, and then forgets it.
"""

import json

from truecurve_device import compiler, manifest
from truecurve_device.planner.acquisition import plan_sources
from truecurve_formats.checksum import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

USES = ("polled", "app")  # in the user's own program, and streaming


class Builder:
    """Gives a plan its code. `flash` has a builder of its own, which gathers that code into one module."""

    def __init__(self) -> None:
        self.viper = compiler.HAS_VIPER

    def function(self, source: str) -> "Any":
        """The function that `source` defines. It has no globals."""
        return compiler.compile_function(source, self.viper)

    def imported(self, module: str, name: str) -> "Any":
        return getattr(__import__("truecurve_device." + module, None, None, (name,)), name)


def make_plan(
    use: str, model: "Any", settings: "dict[str, Any]", sensor_crc: int, builder: "Builder | None" = None
) -> "dict[str, Any]":
    builder = builder or Builder()
    plan = plan_sources(settings, model.input_scales, builder)
    plan["period_us"] = settings["period_us"]
    plan["unit_files"] = (settings["unit"], settings["trim"])
    if use == "polled":
        from truecurve_device.planner.polling import plan_polling

        plan.update(plan_polling(model, settings, builder))
    else:
        from truecurve_device.planner.loop import plan_loop

        plan.update(plan_loop(model, settings, sensor_crc, builder))
    manifest.forget(manifest.PLANNER)
    return plan


def plan_flashed(use: str, model: "Any", **changes: "Any") -> "dict[str, Any]":
    """The plan for the flashed sensor file, with `changes` to its settings."""
    from truecurve_device import FLASHED

    assert FLASHED
    with open(FLASHED[1], "rb") as file:
        text = file.read()
    if crc32(text) != FLASHED[2]:
        raise ValueError("the sensor file is damaged: flash the board again")
    settings = json.loads(text)
    settings.update(changes)
    return make_plan(use, model, settings, FLASHED[2])
