"""A model, loaded and ready to correct readings."""

from math import ldexp

from truecurve_formats.status import MISSING, NEVER_SETTLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from truecurve_formats.unit import Record


def _fill(words: memoryview, codes: "Iterable[int]") -> None:
    for index, code in enumerate(codes):
        words[index] = code


class Model:
    """Loads a `.tcm` or `.bin` file, or its bytes, and proves it on its check vectors.

    Raises `ImageError`, a `ValueError`, if the file is damaged or no kernel gives its results.
    `run()` reads codes from `inputs`, writes codes to `outputs` and `bands`, returns the status and
    allocates nothing. `fallback` says why the plain kernel took over from viper, if it did.
    Without `floats`, loading takes less time and memory, and `predict` is slower.
    """

    SINGLE_FLOATS = 1.0 + 2.0**-30 == 1.0
    serial = fallback = ""
    _owed = 0  # observations that a dynamic model's history still needs

    if TYPE_CHECKING:  # `loader` and its `equip` set these
        run: Callable[[], int]
        viper: bool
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
        _checks: tuple[tuple[int, ...], ...]  # each is what `codes` should hold, and the status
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
        from truecurve_device import FLASHED, compiled

        floats = floats and type(self) is Model  # a subclass may have its own `predict`
        data = viper and FLASHED and isinstance(source, str) and source == FLASHED[0] and compiled("data")
        self.precompiled = bool(data and data.load(self, floats))
        if not self.precompiled:
            from truecurve_device.loader import load

            load(self, source, viper, floats)
        if unit is not None:
            self.load_unit(unit)

    def load_unit(self, source: "str | bytes") -> "Record":
        """Use a `.tcu` file, or its bytes, from now on.

        Raises a `ValueError`, and changes nothing, if the record is damaged or another model's.
        """
        from truecurve_device import compiled

        module = compiled("record")
        if not module:
            import truecurve_device.loader as module
        record: Record = module.load_record(self, source)
        return record

    def restart(self, measured: bool = False) -> None:
        """Start a dynamic model's history again, as after a gap. Other models have none.

        Readings are flagged until the guess that it starts from has died away. If each is `measured` by
        `observe`, they are flagged only until the history is full.
        """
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
        _fill(self.outputs, codes)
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
        return self._from_codes(self.outputs, self.output_scales), status

    def uncertainty(self) -> "list[float]":
        """The half-width of each output's 95% interval at the last reading; NaN with no band or reading."""
        if not self.bands or self.bands[0] < 0:
            return [float("nan")] * len(self.outputs)
        return [ldexp(code, -scale[1]) for code, scale in zip(self.bands, self.output_scales)]

    def failed_checks(self) -> int:
        """Replay the model's check vectors, and return how many differ from the host's results."""
        failed, unit = 0, tuple(self._unit)
        _fill(self._unit, self._no_unit)
        self.restart()
        for check in self._checks:
            _fill(self.inputs, check[: len(self.inputs)])
            if self.run() != check[-1] or tuple(self.codes) != check[:-1]:
                failed += 1
        _fill(self._unit, unit)
        self._forget_reading()
        return failed

    def _forget_reading(self) -> None:
        self.restart()
        _fill(self.bands, [-1] * len(self.bands))

    def _from_codes(self, codes: "Sequence[int]", scales: "list[tuple[float, int]]") -> "list[float]":
        return [scale[0] + ldexp(code, -scale[1]) for code, scale in zip(codes, scales)]

    def _to_code(self, value: float, scale: "tuple[float, int]") -> int:
        """Saturating. The scale is a power of two, so single and double precision give the same code."""
        if self._too_coarse:
            raise ValueError("this board's floats are too coarse for the model: use scaler() and run()")
        scaled = (value - scale[0]) * 2.0 ** scale[1]
        return int(scaled) if abs(scaled) < 1073741824.0 else 0x3FFFFFFF if scaled > 0 else -0x3FFFFFFF
