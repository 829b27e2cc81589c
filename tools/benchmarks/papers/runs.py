"""The ways to fit a table that the regression papers' experiments compare."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from rich.console import Console
from rich.table import Table as TextTable

import truecurve
from truecurve.dataset import Dataset, Floats
from truecurve.fitting.papers.settings import KernelSettings
from truecurve.fitting.papers.tuner import Tuner
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.folds import Predictor
from truecurve.fitting.validation.rows import Loss


@dataclass(frozen=True)
class Run:
    predict: Predictor
    centres: int


Method = Callable[[Dataset], Run]
Measure = Callable[[Floats, Floats], float]


def tuner_for(data: Dataset, settings: KernelSettings) -> Tuner:
    calibration, axes = Calibration.of(data, Loss()), Transform().axes(data.x)
    return Tuner(calibration.rows, axes, calibration.corners(axes(calibration.rows.x)), settings, 0, 0)


def in_float(settings: KernelSettings) -> Method:
    """As the papers do it: one search, and the full support set in 64-bit floats."""

    def method(data: Dataset) -> Run:
        tuner = tuner_for(data, settings)
        curve = tuner.curve(tuner.search()[0])[0]
        return Run(curve, len(curve.centres))

    return method


def deployed(settings: KernelSettings) -> Method:
    """A whole fit, with its validation, in the device's arithmetic."""

    def method(data: Dataset) -> Run:
        model = truecurve.fit(data, **asdict(settings))
        return Run(model.predict, model.centres)

    return method


def default(data: Dataset) -> Run:
    model = truecurve.fit(data)
    return Run(model.predict, model.centres)


def rmse(y: Floats, predicted: Floats) -> float:
    return float(np.sqrt(((predicted - y) ** 2).mean()))


def worst_percent(y: Floats, predicted: Floats) -> float:
    return float(100 * np.abs(predicted / y - 1).max())


def compare(
    title: str,
    published: Mapping[str, str],
    methods: Mapping[str, Method],
    draws: Sequence[tuple[Dataset, Dataset]],
    measure: Measure,
) -> None:
    """One row for each method, over `draws` of (training rows, test rows). `published` is the paper's."""
    rows = [[name, figure, "", "", "", ""] for name, figure in published.items() if name not in methods]
    for name, method in methods.items():
        results = []
        for train, test in draws:
            start = time.process_time()
            run = method(train)
            seconds = time.process_time() - start
            results.append((measure(test.y, run.predict(test.x)), run.centres, seconds))
        (error, centres, seconds), worst = np.median(results, axis=0), max(results)[0]
        rows.append(
            [name, published.get(name, ""), f"{error:.3g}", f"{worst:.3g}", f"{centres:g}", f"{seconds:.2f}"]
        )
    show(title, ["method", "paper", "ours, median", "worst draw", "centres", "CPU s"], rows)


def show(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = TextTable(*headings, box=None)
    for row in rows:
        table.add_row(*row)
    console = Console(width=130, markup=False, highlight=False)
    console.print(f"\n{title}", style="bold")
    console.print(table)
