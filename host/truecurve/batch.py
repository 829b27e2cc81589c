"""One model for each unit of a production batch."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Unpack

import numpy as np
from joblib import Parallel, delayed

from truecurve.dataset import Dataset, column_names
from truecurve.errors import FitError, TableError, TruecurveError, require_type
from truecurve.files import StrPath
from truecurve.fitting import Fit, FitKeywords, run_fit
from truecurve.table import TableOptions, columns_to_read, read_sheets, to_dataset
from truecurve.table.table import spread_names

MAX_UNITS = 10_000


def read_units(
    path: StrPath,
    inputs: Sequence[str],
    outputs: Sequence[str],
    per: str,
    group: str | None = None,
    options: TableOptions | None = None,
    classify: bool = False,
) -> dict[str, Dataset | TruecurveError]:
    """Each unit's rows, or why it has none. In a workbook, every sheet that has the columns is read."""
    units: dict[str, Dataset | TruecurveError] = {}
    inputs, outputs = column_names(inputs), column_names(outputs)
    require_type("per", per, str)
    numeric, texts, label = columns_to_read(inputs, outputs, classify, per, group)
    sheets = read_sheets(path, numeric, texts, options or TableOptions(), spread_names(inputs, numeric))
    for table in (sheet.with_spreads_after(len(numeric)) for sheet in sheets.values()):
        rows: dict[str, list[int]] = {}
        for row, unit in enumerate(table.texts[per]):
            rows.setdefault(unit, []).append(row)
        if "" in rows:
            raise TableError(f"Line {table.lines[rows[''][0]]} has no value in column {per}. Name its unit.")
        if len(units) + len(rows) > MAX_UNITS:
            raise TableError(f"Column {per} names more than the limit of {MAX_UNITS:,} units.")
        for unit, chosen in rows.items():
            if unit in units:
                raise TableError(f"Unit {unit} is on more than one sheet. Choose one with --sheet.")
            try:
                units[unit] = to_dataset(table, len(inputs), group, np.array(chosen), label)
            except TableError as error:
                units[unit] = error
    return units


def fit_units(
    units: Mapping[str, Dataset | TruecurveError],
    tests: Mapping[str, Dataset | TruecurveError] | None = None,
    jobs: int = -1,
    **options: Unpack[FitKeywords],
) -> Iterator[tuple[str, Fit | TruecurveError]]:
    """Fit the units in parallel, and give each result in order. One unit's failure doesn't stop the rest."""
    require_type("units", units, dict, Mapping)
    require_type("tests", tests, dict, Mapping, type(None))
    if not isinstance(jobs, Integral) or not jobs:
        raise FitError(f"jobs must be a number of processes, or -1 for one on each core, not {jobs!r}.")
    if not units:
        return
    run = partial(run_fit, **options)
    tasks = (delayed(_fit_unit)(run, data, (tests or {}).get(unit)) for unit, data in units.items())
    yield from zip(units, Parallel(min(jobs, len(units)), return_as="generator")(tasks), strict=True)


def unit_files(units: Iterable[str], target: Path, suffix: str) -> dict[str, str]:
    """TARGET/UNIT.tcm, or NAME-UNIT.tcm for a target NAME.tcm. Names differ even where case doesn't count."""
    files: dict[str, str] = {}
    taken: set[str] = set()
    for unit in units:
        stem = name = re.sub(r"[^\w.-]+", "_", unit).strip("._-")[:60] or "unit"
        if re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", stem):  # devices on Windows
            stem = name = f"unit_{stem}"
        if name.casefold() in taken:
            name = f"{stem}~{len(taken)}"
        taken.add(name.casefold())
        beside = target.suffix.lower() == suffix
        files[unit] = str(target.with_stem(f"{target.stem}-{name}") if beside else target / f"{name}{suffix}")
    return files


def _fit_unit(
    run: Callable[..., Fit], data: Dataset | TruecurveError, test: Dataset | TruecurveError | None
) -> Fit | TruecurveError:
    if isinstance(data, TruecurveError):
        return data
    try:
        return run(data, test=None if isinstance(test, TruecurveError) else test)
    except FitError as error:
        return error
