"""Writes the integer kernel in C, step for step as docs/model-format.md defines it."""

from collections.abc import Iterable

import numpy as np

from truecurve.export import c_functions
from truecurve.export.c_centres import add_centres
from truecurve.export.c_knots import follow_knots
from truecurve.export.c_writer import CWriter, block, indented, literal
from truecurve.integer.program import Program, clamps, split_pieces
from truecurve_formats import fixed
from truecurve_formats.status import NEVER_SETTLES
from truecurve_formats.steps import STEPS
from truecurve_formats.unit import DOMAIN_WORDS

_MOST_PRODUCTS_SPELLED_OUT = 32  # among the terms; more are made from a table


class CKernel(CWriter):
    """`body` is the lines of the prediction function; it needs `tables` and `helpers`.

    The function has `inputs` and `outputs`, `bands` if the model has a band, and `unit`, which may be
    null, if it takes a record. A dynamic model's uses the state that c_header.template declares.
    """

    def __init__(self, program: Program, prefix: str) -> None:
        super().__init__(prefix)
        self._program = program
        self._outputs = range(len(program.constants))
        self._source = "inputs"
        self._slots = len(program.ranges) + len(program.derived)
        axes, maps = len(program.axis_map), (program.region_map, program.centre_map, program.gauge_map)
        arrays = {
            "typical": len(program.unit_scales),
            "slot": self._slots,
            "overrun": len(program.ends),
            "row": max(axes, len(self._outputs), *map(len, maps)) if axes else 0,
            "axis": axes,
            "excess": len(program.slopes),
            "term": len(program.terms),
        }
        self.body = [
            "int32_t " + ", ".join(f"{name}[{size}]" for name, size in arrays.items() if size) + ";",
            "int32_t " + ", ".join(f"y{j}" for j in self._outputs) + ";",
            "int status = 0;",
        ]
        for step in STEPS:
            getattr(self, step)()
        if program.nearness is None:
            self.body += [f"outputs[{j}] = y{j};" for j in self._outputs]
        self.body.append("return status;")

    def _block(self, opening: str, lines: Iterable[str]) -> None:
        self.body += block(opening, lines)

    def history(self) -> None:
        """The curve's inputs are the model's, then their past values, then the outputs' past values."""
        program, p = self._program, self.prefix
        if not program.history:
            return
        inputs, outputs, width = program.input_count, len(self._outputs), len(program.ranges)
        moved = width - len(program.filters)  # filters stand last, and their own step moves them on
        first_output = moved - program.history.output_lags * outputs
        lagged = self._source = f"{p}_lagged"
        guesses = [f"{lagged}[{i}] = {program.ranges[i].sum() >> 1};" for i in range(first_output, width)]
        fill = f"for (i = 0; i < {first_output}; i++) {lagged}[i] = inputs[i % {inputs}];"
        started = [] if len(program.filters) else [f"{p}_fresh = 0;"]
        self._block(f"if ({p}_fresh) {{", ["int i;", fill, *guesses, *started])
        self._block(
            "else {",
            [
                "int i;",
                f"for (i = {moved - 1}; i >= 0; i--) {{",
                f"    if (i >= {first_output + outputs}) {lagged}[i] = {lagged}[i - {outputs}];",
                f"    else if (i >= {first_output}) {lagged}[i] = {p}_last[i - {first_output}];",
                f"    else {lagged}[i] = i < {inputs} ? inputs[i] : {lagged}[i - {inputs}];",
                "}",
            ],
        )

    def correction(self) -> None:
        program, p = self._program, self.prefix
        if not program.is_family:
            return
        self._source, terms, inputs = "typical", len(program.unit_terms), len(program.ranges)
        table = self.table("unit_terms", [0, *(program.unit_terms @ [64, 1]).tolist()])
        self.body.append(f"const int32_t *own = unit && unit->adapted ? unit->family : {p}_typical_unit;")
        lines = [
            f"const int32_t *word = own + {len(self._outputs)};",
            f"int32_t scaled[{inputs}], sum[{1 + terms}];",
            "int i;",
            f"for (i = 0; i < {inputs}; i++, word += {DOMAIN_WORDS}) {{",
            f"    int32_t held = {p}_clamp(inputs[i], word[0], word[1]);",
            f"    if (held != inputs[i]) {self.flag}",
            "    scaled[i] = ((held - word[2]) >> word[3]) * word[4];",
            "    typical[i] = inputs[i];",
            "}",
        ]
        for index in program.corrected:
            lines += [
                f"for (i = 0; i <= {terms}; i++) sum[i] = *word++;",
                f"for (i = {terms}; i > 0; i--) {{",
                f"    int32_t factors = TRUECURVE_WORD({table}[i]);",
                f"    sum[factors >> 6] += {p}_times(sum[i], scaled[factors & 63]);",
                "}",
                f"typical[{index}] = sum[0];",
            ]
        self._block("{", lines)

    def inputs(self) -> None:
        program, p = self._program, self.prefix
        limits = np.hstack([program.ranges, clamps(program.ranges, program.ends)])
        for i, (low, high, lowest, highest) in enumerate(limits.tolist()):
            self.body.append(f"slot[{i}] = {self._source}[{i}];")
            lines = [self.flag, f"slot[{i}] = {p}_clamp(slot[{i}], {lowest}, {highest});"]
            if len(program.ends):
                first, last = fixed.reach(low, high)
                self.body.append(f"overrun[{i}] = 0;")
                lines[0] = f"if (slot[{i}] < {low} || slot[{i}] > {high}) {self.flag}"
                lines.append(f"overrun[{i}] = {p}_clamp({self._source}[{i}], {first}, {last}) - slot[{i}];")
            beyond = f"slot[{i}] < {max(low, lowest)} || slot[{i}] > {min(high, highest)}"
            self._block(f"if (TRUECURVE_RARELY({beyond})) {{", lines)

    def derived(self) -> None:
        program, p = self._program, self.prefix
        pieces = iter(split_pieces(program.derived, program.pieces))
        for i, (kind, first, second, most) in enumerate(program.derived.tolist(), len(program.ranges)):
            own_pieces = next(pieces)
            if kind == fixed.KNOTS:
                self.body += follow_knots(self, own_pieces, first, i)
                continue
            if kind == fixed.PRODUCT:
                self.body.append(f"slot[{i}] = {p}_times(slot[{first}], slot[{second}]);")
                continue
            self.need(c_functions.SERIES)
            name, series = (
                ("log", fixed.LOG_SERIES) if kind == fixed.LOG else ("reciprocal", fixed.RECIPROCAL_SERIES)
            )
            table = self.table(name, series)
            floored = f"{p}_clamp(slot[{second}], {1 << (29 - most)}, {fixed.LIMIT})"
            logarithm = f"(sum >> 4) + (int32_t)octave * {1 << 25}"
            ratio = f"{p}_times(slot[{first}], sum) >> (octave - {29 - most})"
            self._block(
                "{",
                [
                    "int octave = 29;",
                    f"int32_t sum = {floored};",
                    "for (; sum < 0x20000000; sum <<= 1) octave--;",
                    f"sum = {p}_series((sum - 0x30000000) * 4, {table}, {len(series)});",
                    f"slot[{i}] = {logarithm if kind == fixed.LOG else ratio};",
                ],
            )

    def filters(self) -> None:
        program, p = self._program, self.prefix
        if not len(program.filters):
            return
        first, limits = len(program.ranges) - len(program.filters), clamps(program.ranges, None)
        for i, (source, shift, rate) in enumerate(program.filters.tolist(), first):
            lines = [
                f"int32_t gap = {p}_clamp(slot[{source}] >> {shift}, {limits[i, 0]}, {limits[i, 1]});",
                f"if ({p}_fresh) slot[{i}] = gap;",
                f"gap -= slot[{i}];",
                f"{p}_lagged[{i}] = slot[{i}] + ((gap >> 15) * {rate} + (((gap & 32767) * {rate}) >> 15));",
            ]
            self._block("{", lines)
        self.body.append(f"{p}_fresh = 0;")

    def direct(self) -> None:
        if self._program.direct:
            self.body += [f"y{j} = slot[{len(self._program.ranges) + j}];" for j in self._outputs]

    def axes(self) -> None:
        self.body += self.map("axis_map", self._program.axis_map, "slot")
        for k, shift in enumerate(self._program.axis_shifts.tolist()):
            most = fixed.LIMIT >> shift
            self.body.append(f"axis[{k}] = {self.prefix}_clamp(row[{k}], -{most}, {most});")
            if len(self._program.slopes):
                self.body.append(f"excess[{k}] = row[{k}] - axis[{k}];")
            self.body += [f"if (axis[{k}] != row[{k}]) {self.flag}", f"axis[{k}] *= {1 << shift};"]

    def region(self) -> None:
        maps, side = self._program.region.shape
        if not maps:
            return
        table = self.table("region", self._program.region.ravel().tolist())
        self.body += self.map("region_map", self._program.region_map, "axis")
        for index in range(maps):
            a, b = (f"(row[{2 * index + k}] >> {fixed.CELL_BITS})" for k in (0, 1))
            cell = f"(TRUECURVE_WORD({table}[{index * side} + {a}]) >> {b}) & 1"
            self.body += [f"if ((({a} | {b}) & -{side}) || !({cell}))", f"    {self.flag}"]

    def trend(self) -> None:
        program = self._program
        if program.direct:
            return
        few = np.count_nonzero(program.terms[:, 0]) <= _MOST_PRODUCTS_SPELLED_OUT
        self.body += self._spell_terms() if few else self._walk_terms()
        self.body += self.map("trend", np.column_stack([program.constants, program.trend.T]), "term")
        self.body += [f"y{j} = row[{j}];" for j in self._outputs]

    def _spell_terms(self) -> list[str]:
        return [
            f"term[{i}] = {self.prefix}_times(term[{parent - 1}], axis[{k}]);"
            if parent
            else f"term[{i}] = axis[{k}];"
            for i, (parent, k) in enumerate(self._program.terms.tolist())
        ]

    def _walk_terms(self) -> list[str]:
        terms = self._program.terms
        loop = [
            f"const int32_t factors = TRUECURVE_WORD({self.table('terms', (terms @ [64, 1]).tolist())}[i]);",
            "term[i] = axis[factors & 63];",
            f"if (factors >> 6) term[i] = {self.prefix}_times(term[(factors >> 6) - 1], term[i]);",
        ]
        return block("{", ["int i;", *block(f"for (i = 0; i < {len(terms)}; i++) {{", loop)])

    def continuation(self) -> None:
        if not len(self._program.slopes):
            return
        lines = self.map("slopes", np.pad(self._program.slopes.T, ((0, 0), (1, 0))), "excess", rarely=True)
        for j, shift in enumerate(self._program.slope_shifts.tolist()):
            most = fixed.OUTPUT_PART >> shift
            lines.append(f"y{j} += {self.prefix}_clamp(row[{j}], -{most}, {most}) * {1 << shift};")
        self._block("if (TRUECURVE_RARELY(status)) {", lines)

    def centres(self) -> None:
        if len(self._program.weights):
            self.body += self.map("centre_map", self._program.centre_map, "axis")
            self.body += add_centres(self, self._program)

    def powers(self) -> None:
        if not self._program.powers:
            return
        p, table = self.prefix, self.table("power", fixed.POWER_SERIES)
        self.need(c_functions.SERIES)
        for j, (power, (_, bits)) in enumerate(
            zip(self._program.powers, self._program.output_scales, strict=True)
        ):
            argument = f"((y{j} & {(1 << bits) - 1}) - {1 << (bits - 1)}) * 2 * {1 << (30 - bits)}"
            self.body += [
                f"y{j} = {p}_clamp({power.top} - y{j}, 0, {30 << bits});",
                f"y{j} = {p}_series({argument}, {table}, {len(fixed.POWER_SERIES)}) >> (y{j} >> {bits});",
            ]

    def band(self) -> None:
        """The tree is spelled out, so that a compiler can drop all but its flags where no band is wanted."""
        program = self._program
        if not program.has_band:
            return
        widths = [fixed.band_width(level) for level in program.band_leaves[:, 1:].ravel().tolist()]
        table = self.table("leaves", widths)
        self.body += self.map("gauge_map", program.gauge_map, "term")
        features = [
            *(f"slot[{i}]" for i in range(self._slots)),
            *(f"axis[{k}]" for k in range(len(program.axis_map))),
            *(f"y{j}" for j in self._outputs),
            *(f"row[{k}]" for k in range(len(program.gauge_map))),
        ]
        lines = ["int leaf;", *self._subtree(features, 0, len(program.band_splits), 0)]
        lines += [
            f"bands[{j}] = TRUECURVE_WORD({table}[{len(self._outputs)} * leaf + {j}]);" for j in self._outputs
        ]
        self._block("{", lines)

    def _subtree(self, features: list[str], split: int, size: int, leaf: int) -> list[str]:
        """The `size` splits from `split` on, whose leaves start at `leaf`."""
        lines, keyword = [], "if"
        while size:
            feature, threshold, left = self._program.band_splits[split].tolist()
            below, above = (split + 1, left, leaf), (split + 1 + left, size - 1 - left, leaf + 1 + left)
            # Only the smaller side is nested, since compilers limit the depth of blocks.
            test, nested, rest = ("<=", below, above) if below[1] <= above[1] else (">", above, below)
            lines.append(f"{keyword} ({features[feature]} {test} {literal(threshold)}) {{")
            lines += indented(self._subtree(features, *nested))
            keyword, (split, size, leaf) = "} else if", rest
        last = f"leaf = {leaf};" + (f" {self.flag}" if self._program.band_leaves[leaf, 0] else "")
        return [*lines, "} else {", f"    {last}", "}"] if lines else [last]

    def ends(self) -> None:
        program, p = self._program, self.prefix
        inputs = len(program.ends)
        if not inputs:
            return
        table = self.table("end_slopes", (program.end_slopes << np.array([14, 0, 0])).ravel().tolist())
        # One call would save no code, and would make the usual path save more registers.
        placing = "TRUECURVE_APART" if len(self._outputs) > 1 else "TRUECURVE_IN_PLACE"
        self.need(c_functions.RISE, placing=placing, part=fixed.OUTPUT_PART)
        loop = [
            f"const int32_t *side = {table} + (2 * i + (overrun[i] > 0)) * {3 * len(self._outputs)};",
            "int32_t rise;",
        ]
        for j in self._outputs:
            loop += [
                f"rise = {p}_rise(y{j}, overrun[i], side + {3 * j});",
                f"y{j} = {p}_clamp(y{j} + rise, -{fixed.LIMIT}, {fixed.LIMIT});",
            ]
            if program.has_band:
                wider = f"bands[{j}] + (rise < 0 ? -rise : rise)"
                loop.append(f"if (status) bands[{j}] = {p}_clamp({wider}, 0, {fixed.LIMIT});")
        self._block(
            "if (TRUECURVE_RARELY(" + " | ".join(f"overrun[{i}]" for i in range(inputs)) + ")) {",
            ["int i;", "TRUECURVE_KEEP_LOOP", *block(f"for (i = 0; i < {inputs}; i++) {{", loop)],
        )

    def spread(self) -> None:
        program, p = self._program, self.prefix
        if not (program.is_family and program.has_band):
            return
        self.need(c_functions.SPREAD, limit=fixed.LIMIT)
        self.body += [f"bands[{j}] = {p}_combine(bands[{j}], own[{j}]);" for j in self._outputs]

    def trim(self) -> None:
        program, p = self._program, self.prefix
        if program.history or program.nearness is not None:
            return
        lines = ["int32_t trimmed;"]
        for j in self._outputs:
            lines += [
                f"trimmed = y{j} + {p}_times(y{j}, unit->gain[{j}]) + unit->zero[{j}];",
                f"y{j} = {p}_clamp(trimmed, -{fixed.LIMIT}, {fixed.LIMIT});",
                f"if (y{j} != trimmed) {self.flag}",
            ]
            if program.has_band:
                scaled = f"bands[{j}] + {p}_times(bands[{j}], unit->gain[{j}])"
                lines.append(f"bands[{j}] = {p}_clamp({scaled}, 0, {fixed.LIMIT});")
        self._block("if (unit) {", lines)
        if program.is_family:  # last, since earlier steps take any status to mean `outside`
            self.body.append(f"if (!unit || !unit->adapted) status |= {p.upper()}_UNADAPTED;")

    def classes(self) -> None:
        if self._program.nearness is None:
            return
        lines = [f"int32_t best = y0, second = -{fixed.LIMIT};", "outputs[0] = 0;"]
        for j in self._outputs[1:]:
            lines += [
                f"if (y{j} > best) {{ second = best; best = y{j}; outputs[0] = {j}; }}",
                f"else if (y{j} > second) second = y{j};",
            ]
        self._block("{", [*lines, f"outputs[1] = {self.prefix}_clamp(best - second, 0, {fixed.LIMIT});"])

    def warming(self) -> None:
        p = self.prefix
        if self._program.history:
            self.body += [f"{p}_last[{j}] = y{j};" for j in self._outputs]
            self._block(
                f"if ({p}_wait) {{",
                [f"status |= {p.upper()}_WARMING;", f"if ({p}_wait != {NEVER_SETTLES}U) {p}_wait--;"],
            )
