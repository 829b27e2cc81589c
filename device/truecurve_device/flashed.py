"""Starts what was flashed: from the modules that `flash` compiled or, failing those, from the source."""

from truecurve_device.model import Model as Model
from truecurve_device.parts import compiled as compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.app import App
    from truecurve_device.polled import PolledInstrument

_started: "list[PolledInstrument]" = []


def Instrument(timer: bool = True) -> "PolledInstrument":
    """The flashed model, sensor file and unit record, ready to `read`.

    A timer tends slow chips, a lamp and a dynamic model between readings. Without it, call `tend`.
    This is a function so that a program that needs only `Model` doesn't load the rest.
    """
    while _started:  # two would garble each other's conversions
        _started.pop().close()
    model = _load_model()
    plan = load_plan("polled", model)
    _started.append(plan["class"](model, plan, timer))
    return _started[0]


def load_app() -> "App":
    """What main.py runs."""
    model = _load_model()
    plan = load_plan("app", model)
    app: App = plan["class"](model, plan)
    return app


def load_plan(use: str, model: Model) -> "dict[str, Any]":
    """The flashed model's plan for one of `planner.USES`."""
    module = model.precompiled and compiled(use)
    if module:
        plan: dict[str, Any] = module.plan()
        return plan
    from truecurve_device.planner import plan_flashed

    return plan_flashed(use, model)


def _load_model() -> Model:
    """This comes first, since compiling a kernel needs the heap in one piece."""
    from truecurve_device import FLASHED

    assert FLASHED
    return Model(FLASHED[0], floats=False)
