"""Stands in for a model while a calibration is captured, so that the app streams its inputs alone."""

from array import array


class Readout:
    def __init__(self, names: "list[str]", exponents: "list[int]") -> None:
        self.id = 0
        self.input_names, self.input_units = names, [""] * len(names)
        self.input_scales = [(0.0, exponent) for exponent in exponents]
        # A stream has at least one output. This one stays 0.
        self.output_names, self.output_units, self.output_scales = [""], [""], [(0.0, 0)]
        self.labels = self.history = self.bands = ()
        self.codes = memoryview(array("i", [0] * (len(names) + 1)))
        self.inputs, self.outputs = self.codes[:-1], self.codes[-1:]
        self.run = self.restart = int  # returns a status of 0
