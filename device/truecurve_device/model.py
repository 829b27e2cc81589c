"""A model, loaded and ready to correct readings."""

from array import array
from math import ldexp

from truecurve_formats.status import MISSING, NEVER_SETTLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from truecurve_formats.unit import Record


def from_codes(codes: "Sequence[int]", scales: "list[tuple[float, int]]") -> "list[float]":
    return [scale[0] + ldexp(code, -scale[1]) for code, scale in zip(codes, scales)]


class Model:
    """Loads a `.tcm` or `.bin` file, or its bytes, and proves it on its check vectors.

    Raises `ImageError`, a `ValueError`, if the file is damaged or no kernel gives its results.
    `run()` reads codes from `inputs`, writes codes to `outputs` and `bands`, returns the status and
    allocates nothing. `fallback` says why the plain kernel took over from viper, if it did.
    Without `floats`, loading takes less time and memory, and `predict` is slower.
    """

    SINGLE_FLOATS = 1.0 + 2.0**-30 == 1.0

    if TYPE_CHECKING:  # the loader and `adopt` set these
        run: Callable[[], int]
        viper: bool
        fallback: str
        id: int
        input_names: list[str]
        output_names: list[str]
        input_units: list[str]
        output_units: list[str]
        input_scales: list[tuple[float, int]]
        output_scales: list[tuple[float, int]]
        labels: list[str]
        history: tuple[int, int, int, float] | None
        inputs: memoryview
        outputs: memoryview
        bands: memoryview
        codes: memoryview  # those three, one after the other
        _state: memoryview
        _checks: list[tuple[tuple[int, ...], tuple[int, ...], int]]
        _too_coarse: bool
        _unit: memoryview
        _no_unit: tuple[int, ...]
        _unit_shape: tuple[int, int, int, int] | None

    def __init__(
        self,
        source: "str | bytes",
        viper: bool = True,
        unit: "str | bytes | None" = None,
        floats: bool = True,
    ) -> None:
        self.serial = ""
        self.precompiled = viper and isinstance(source, str) and self._load_precompiled(source, floats)
        if not self.precompiled:
            from truecurve_device.loader import load

            load(self, source, viper, floats)
        if unit is not None:
            self.load_unit(unit)

    def _load_precompiled(self, path: str, floats: bool) -> bool:
        """Whether `flash` left a kernel for this file, and it passes its check vectors."""
        from truecurve_device import FLASHED, compiled

        module = FLASHED and path == FLASHED[0] and compiled("data")
        if not module:
            return False
        self.adopt(module.description, module.words)
        module = compiled("kernel")
        if not module:
            return False
        module.place(self._words)
        self.run, self.viper, self.fallback = module.run, True, ""
        if self.failed_checks():
            return False
        module = compiled("predict") if floats else None
        self.use_predict(module and module.bind)
        return True

    def adopt(self, description: "tuple[Any, ...]", memory: "array[int]") -> None:
        """Take on a model as `loader.describe` gives it, and the words that its kernel works in."""
        self.id, inputs, outputs, details, needs_double, places = description
        self.input_names, self.input_units, self.input_scales = inputs
        self.output_names, self.output_units, self.output_scales = outputs
        self.labels, self.history, self._checks, self._unit_shape = details
        self._too_coarse = needs_double and self.SINGLE_FLOATS
        bands, state, unit_start, unit_end = places
        words, count = memoryview(memory), len(self.input_names)
        self.inputs, self.outputs, self.bands = words[:count], words[count:bands], words[bands:state]
        self._state, self._unit = words[state : state + 2], words[unit_start:unit_end]
        self._no_unit, self._words, self.codes = tuple(self._unit), memory, words[:state]

    def use_predict(self, bind: "Any") -> None:
        """Replace `predict` with what `loader.floats` wrote, if that suits this board and agrees with it."""
        if (
            not bind
            or self._too_coarse
            or not self.SINGLE_FLOATS
            or not self._checks
            or type(self) is not Model
        ):
            return
        floats = array("f", bytearray(4 * max(len(self.inputs), len(self.outputs))))
        predict = bind((floats, floats, self._words, self.run, self.predict))
        values = from_codes(self._checks[-1][0], self.input_scales)
        wanted = self.predict(*values)
        self.restart()
        if predict(*values) == wanted:
            self.predict = predict  # type: ignore[method-assign]
        self._forget_reading()

    def load_unit(self, source: "str | bytes") -> "Record":
        """Use a `.tcu` file, or its bytes, from now on.

        Raises a `ValueError`, and changes nothing, if the record is damaged or another model's.
        """
        from truecurve_device import compiled

        module = compiled("record")
        if module:
            record: Record = module.load_record(self, source)
            return record
        from truecurve_device import manifest
        from truecurve_device.loader.record import load_record

        try:
            return load_record(self, source)
        finally:
            manifest.forget(manifest.LOADER)

    def restart(self, measured: bool = False) -> None:
        """Start a dynamic model's history again, as after a gap. Other models have none.

        Readings are flagged until the guess that it starts from has died away. If each is `measured` by
        `observe`, they are flagged only until the history is full.
        """
        self._owed = 0  # observations
        if self.history:
            output_lags, input_lags, settling, _ = self.history
            self._owed = max(output_lags, input_lags) if measured else 0
            self._state[0] = 1
            self._state[1] = self._owed or settling

    def observe(self, *values: float) -> None:
        """Give a dynamic model the true outputs of its last reading, to use in place of its own.

        If one is NaN it keeps its own, and a history that they were to fill counts as guessed.
        """
        known = all(value == value for value in values)
        self.feed_back([self._to_code(*pair) for pair in zip(values, self.output_scales)] if known else ())

    def feed_back(self, codes: "Sequence[int]") -> None:
        """`observe` in codes. An unmeasured reading has none."""
        for index, code in enumerate(codes):
            self.outputs[index] = code
        if self.history and self._owed and not self._state[0]:
            self._owed -= 1
            if not codes:
                output_lags, input_lags, settling, _ = self.history
                if settling != NEVER_SETTLES:
                    settling -= max(output_lags, input_lags) - self._owed
                self._state[1], self._owed = settling, 0

    def predict(self, *values: float) -> "tuple[list[float], int]":
        """Return the outputs and the status for inputs in the table's units."""
        if len(values) != len(self.inputs):
            raise ValueError("the model takes " + ", ".join(self.input_names))
        for index, value in enumerate(values):
            if value != value:
                self._forget_reading()
                return [value] * len(self.outputs), MISSING
            self.inputs[index] = self._to_code(value, self.input_scales[index])
        status = self.run()
        return from_codes(self.outputs, self.output_scales), status

    def uncertainty(self) -> "list[float]":
        """The half-width of each output's 95% interval at the last reading; NaN with no band or reading."""
        if not self.bands or self.bands[0] < 0:
            return [float("nan")] * len(self.outputs)
        return [ldexp(code, -scale[1]) for code, scale in zip(self.bands, self.output_scales)]

    def failed_checks(self) -> int:
        """Replay the model's check vectors, and return how many differ from the host's results."""
        failed, unit = 0, tuple(self._unit)
        self._set_unit(self._no_unit)
        self.restart()
        for inputs, outputs, status in self._checks:
            for index, code in enumerate(inputs):
                self.inputs[index] = code
            if self.run() != status or tuple(self.outputs) + tuple(self.bands) != outputs:
                failed += 1
        self._set_unit(unit)
        self._forget_reading()
        return failed

    def _set_unit(self, words: "Sequence[int]") -> None:
        for index, word in enumerate(words):
            self._unit[index] = word

    def _forget_reading(self) -> None:
        self.restart()
        for index in range(len(self.bands)):
            self.bands[index] = -1

    def _to_code(self, value: float, scale: "tuple[float, int]") -> int:
        """Saturating. The scale is a power of two, so single and double precision give the same code."""
        if self._too_coarse:
            raise ValueError("this board's floats are too coarse for the model: use scaler() and run()")
        scaled = (value - scale[0]) * 2.0 ** scale[1]
        return int(scaled) if abs(scaled) < 1073741824.0 else 0x3FFFFFFF if scaled > 0 else -0x3FFFFFFF
