"""One prediction on a board, beside the fastest float loop for the same shape. It reflashes the board.

cd tools && python -m benchmarks.board_speed PORT
"""

import sys

import numpy as np

from benchmarks.papers.runs import show
from random_models import Shape, specimen
from truecurve import Model, fit
from truecurve.board.deploy import flash
from truecurve.board.link import connect
from truecurve.board.trial import Timing, bench
from truecurve.curve import terms_up_to
from truecurve.sensor import Adc, Sensor
from truecurve.simulation.bridge import bridge_table
from truecurve_formats import fixed

SHAPES = {
    "1 -> 1, a cubic": Shape(1, 1, 0, 3),
    "2 -> 2, degree 5": Shape(2, 2, 0, 5),
    "1 -> 1, 8 centres": Shape(1, 1, 8),
    "2 -> 1, logs, 8 centres": Shape(2, 1, 8, 3, (fixed.LOG, fixed.LOG)),
    "3 -> 1, a ratio, 12 centres": Shape(3, 1, 12, 2, (fixed.RATIO,), mixed=True),
    "2 -> 2, 300 centres": Shape(2, 2, 300),
    "6 -> 6, 32 centres": Shape(6, 6, 32, 2, mixed=True),
    "40 -> 1, 32 centres": Shape(40, 1, 32),
    "19 -> 7 classes, 32 centres": Shape(19, 7, 32, classifier=True),
    "lags 3,3, 16 centres": Shape(1, 1, 16, mixed=True, lags=(3, 3)),
}

_TIME = """
import gc, time
def clock():
 x = [0.37] * %d
 gc.collect()
 start = time.ticks_us()
 for _ in range(3): predict(*x)
 return time.ticks_diff(time.ticks_us(), start) / 3
"""


def bench_as_flashed(model: Model, port: str) -> Timing:
    """`bench`, for the kernel that `flash` compiles on the host."""
    spans = np.ptp(model.ranges, axis=1).tolist()
    sensor = Sensor(10, {column.name: Adc(pin=26, scale=spans[k]) for k, column in enumerate(model.inputs)})
    flash(model, sensor, port, accept_changes=True, app=False)
    return bench(model, port)


def float_loop(shape: Shape) -> str:
    """Everything unrolled but a loop over a list of tuples, with no range or region check."""
    width = shape.inputs * (1 + shape.lags[1]) + shape.outputs * shape.lags[0]
    axes, outputs, rng = range(width), range(shape.outputs), np.random.default_rng(0)

    def weighted(names: list[str]) -> str:
        return "+".join([f"{rng.random():.3f}", *(f"{rng.random():.3f}*{name}" for name in names)])

    lines = [f"def predict({','.join(f'x{k}' for k in axes)},exp=exp,log=log):"]
    forms = {fixed.LOG: "log(x{0})", fixed.RATIO: "x{0}/x{1}", fixed.PRODUCT: "x{0}*x{1}"}
    lines += [f" x{k}={forms[kind].format(k, width - 1)}" for k, kind in enumerate(shape.derived)]
    lines += [f" t{k + 1}={weighted([f'x{i}' for i in (axes if shape.mixed else [k])])}" for k in axes]
    terms = terms_up_to(shape.degree, width)
    lines += [f" t{i}=t{parent}*t{axis + 1}" for i, (parent, axis) in enumerate(terms, 1) if parent]
    lines += [f" y{j}={weighted([f't{i + 1}' for i in range(len(terms))])}" for j in outputs]
    if shape.centres:
        lines.append(
            f" for s,{','.join([*(f'c{k}' for k in axes), *(f'w{j}' for j in outputs)])} in CENTRES:"
        )
        lines += [f"  c{k}-=t{k + 1}" for k in axes]
        lines.append(f"  k=exp(s*({'+'.join(f'c{k}*c{k}' for k in axes)}))")
        lines += [f"  y{j}+=w{j}*k" for j in outputs]
    centres = f"CENTRES=[(-0.01,)+(0.3,)*{width + shape.outputs}]*{shape.centres}"
    ending = f" return {','.join(f'y{j}' for j in outputs)}"
    return "\n".join(["from math import exp, log", centres, *lines, ending, _TIME % width])


def look_up(model: Model) -> str:
    """A table of the bin export's size for one or two inputs, interpolated in floats, with no range check."""
    inputs, outputs = len(model.inputs), len(model.outputs)
    side = int((len(model.binary) / 2 / outputs) ** (1 / inputs))
    lines = ["from array import array", f"T=array('H',range({side**inputs * outputs}))"]
    lines.append(f"def predict({','.join(f'x{k}' for k in range(inputs))},T=T,int=int):")
    lines += [f" x{k}=(x{k}-0.1)*{side / 2};i{k}=int(x{k});x{k}-=i{k}" for k in range(inputs)]
    lines.append(f" i=(i0*{side}+i1)*{outputs}" if inputs == 2 else f" i=i0*{outputs}")

    def between(at: int) -> str:
        return f"a=T[i+{at}];a+=(T[i+{at + outputs}]-a)*x{inputs - 1}"

    for j in range(outputs):
        lines.append(f" {between(j)}")
        if inputs == 2:
            lines.append(f" b=a;{between(j + side * outputs)};a=b+(a-b)*x0")
        lines.append(f" y{j}=a*0.001+0.5")
    return "\n".join([*lines, f" return {','.join(f'y{j}' for j in range(outputs))}", _TIME % inputs])


def main(port: str) -> None:
    models = {
        "bridge, 24 centres": (fit(bridge_table(10, 17), max_centres=24), Shape(2, 2, 24, 3, mixed=True))
    }
    models |= {name: (specimen(0, shape).model, shape) for name, shape in SHAPES.items()}
    rows = []
    for name, (model, shape) in models.items():
        ours, unflashed = bench_as_flashed(model, port), bench(model, port, use_flashed=False)
        with connect(port) as link:
            link.run(float_loop(shape))
            theirs, table = link.evaluate("clock()"), ""
            if shape.inputs <= 2 and not any(shape.lags):
                link.run(look_up(model))
                table = f"{link.evaluate('clock()'):.0f}"
        times = [f"{timing.us_per_prediction:.1f}" for timing in (ours, unflashed)]
        figures = str(ours.bytes_allocated_per_prediction), f"{theirs:,.0f}"
        rows.append([name, *times, *figures, f"{theirs / ours.us_per_prediction:.0f}x", table])
        print(*rows[-1], file=sys.stderr)
    show(
        ours.board,
        [
            "model",
            "µs",
            "compiled on the board",
            "bytes allocated",
            "float loop, µs",
            "ours is faster by",
            "table, µs",
        ],
        rows,
    )


if __name__ == "__main__":
    main(sys.argv[1])
