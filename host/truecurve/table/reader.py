"""Reads the chosen columns of a table."""

import dataclasses
import os
from collections.abc import Iterator, Sequence

import numpy as np

from truecurve.dataset import Dataset, column_names
from truecurve.errors import TableError, require_type
from truecurve.files import StrPath
from truecurve.table.body import Body
from truecurve.table.layout import Layout, find_layout, labelled_rows
from truecurve.table.names import Header, position
from truecurve.table.numerals import Notation, column_notation
from truecurve.table.options import MAX_VALUES, TableOptions
from truecurve.table.pasted import is_pasted, read_pasted
from truecurve.table.source import Sheet, open_source
from truecurve.table.table import Table, spread_names, to_dataset
from truecurve_formats.image import MAX_INPUTS, MAX_OUTPUTS

_DEFAULTS = TableOptions()


@dataclasses.dataclass(frozen=True)
class _Wanted:
    numeric: Sequence[str]
    text: Sequence[str]
    optional_text: Sequence[str] = ()
    optional_numeric: Sequence[str] = ()
    keep_cells: bool = False

    def under(self, header: Header) -> tuple[list[str], list[str]]:
        """The numeric and the text columns to read."""
        numeric = self.optional_numeric if all(map(header.matches, self.optional_numeric)) else ()
        return [*self.numeric, *numeric], [*self.text, *filter(header.matches, self.optional_text)]


def read_header(path: StrPath, options: TableOptions = _DEFAULTS) -> tuple[str, ...]:
    """The file's leading `#` lines, without the `#`."""
    with open_source(path, options) as source:
        return next((sheet.comments for sheet in source.sheets if sheet.comments), ())


def default_columns(
    path: StrPath, options: TableOptions = _DEFAULTS
) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """The inputs and outputs of pasted points. None for other tables, and for a pipe, which is read once."""
    if os.path.exists(path) and not os.path.isfile(path):
        return None
    with open_source(path, options) as source:
        return (("reading",), ("value",)) if any(map(is_pasted, source.sheets)) else None


def read_table(
    path: StrPath,
    numeric: Sequence[str],
    text: Sequence[str] = (),
    options: TableOptions = _DEFAULTS,
    optional: Sequence[str] = (),
    optional_numeric: Sequence[str] = (),
    keep_cells: bool = False,
) -> Table:
    """Read columns of numbers and of text.

    Those in `optional` are text, and each is left out if absent. Those in `optional_numeric` follow the
    other numbers, if the table has them all. `keep_cells` also keeps every cell of the rows that are read.
    """
    numeric, text, optional, optional_numeric = map(column_names, (numeric, text, optional, optional_numeric))
    wanted = _Wanted(numeric, text, optional, optional_numeric, keep_cells)
    tables = _read_file(path, wanted, options)
    if len(tables) > 1:
        names = ", ".join(map(repr, tables))
        raise TableError(f"{path}: The sheets {names} all have these columns. Choose one with --sheet.")
    return _succeeded(*tables.values())


def read_sheets(
    path: StrPath,
    numeric: Sequence[str],
    text: Sequence[str] = (),
    options: TableOptions = _DEFAULTS,
    optional_numeric: Sequence[str] = (),
) -> dict[str | None, Table]:
    """Every sheet that has the columns, by name. A text file is one sheet, named None."""
    tables = _read_file(path, _Wanted(numeric, text, (), optional_numeric), options)
    return {name: _succeeded(table) for name, table in tables.items()}


def _succeeded(table: Table | TableError) -> Table:
    if isinstance(table, TableError):
        raise table
    return table


def _read_file(path: StrPath, wanted: _Wanted, options: TableOptions) -> dict[str | None, Table | TableError]:
    require_type("options", options, TableOptions)
    given = tuple((key, value) for key, value in vars(options).items() if value != getattr(_DEFAULTS, key))
    with open_source(path, options) as source:
        sha256, line_count = source.measure()
        if line_count * len([*wanted.numeric, *wanted.text, *wanted.optional_numeric]) > MAX_VALUES:
            raise TableError(f"The columns in use hold more than the limit of {MAX_VALUES:,} values.")
        return {
            name: dataclasses.replace(table, sha256=sha256, reading=given)
            if isinstance(table, Table)
            else TableError(f"{path}: {table}")
            for name, table in _read_sheets(source.sheets, wanted, options)
        }


def read_dataset(
    path: StrPath,
    inputs: Sequence[str],
    outputs: Sequence[str],
    group: str | None = None,
    options: TableOptions = _DEFAULTS,
    classify: bool = False,
) -> Dataset:
    """The rows that have a value in every column asked for. To `classify`, the one output holds labels."""
    inputs, outputs = column_names(inputs), column_names(outputs)
    numeric, text, label = columns_to_read(inputs, outputs, classify, group)
    table = read_table(path, numeric, text, options, optional_numeric=spread_names(inputs, numeric))
    return to_dataset(table.with_spreads_after(len(numeric)), len(inputs), group, label=label)


def columns_to_read(
    inputs: Sequence[str], outputs: Sequence[str], classify: bool, *keys: str | None
) -> tuple[list[str], list[str], str | None]:
    """The numeric columns, the text columns, and the column of labels."""
    if not inputs or not outputs:
        raise TableError("Name at least one input and one output.")
    if len(inputs) > MAX_INPUTS or len(outputs) > MAX_OUTPUTS:
        raise TableError(f"A model can have at most {MAX_INPUTS} inputs and {MAX_OUTPUTS} outputs.")
    if classify and (len(outputs) != 1 or outputs[0].casefold() in map(str.casefold, inputs)):
        raise TableError("A classifier has one output: a column of labels that is not also an input.")
    label = outputs[0] if classify else None
    text = list(dict.fromkeys(column_names([name for name in (label, *keys) if name is not None])))
    return [*inputs, *(() if classify else outputs)], text, label


def _read_sheets(
    sheets: Iterator[Sheet], wanted: _Wanted, options: TableOptions
) -> Iterator[tuple[str | None, Table | TableError]]:
    """What each sheet with the columns gives, or else the error of the sheet that comes nearest."""
    needed = [*wanted.numeric, *wanted.text]
    nearest, most = TableError("The table is empty."), -1
    for sheet in sheets:
        if not any(line.strip('"\t ') for line in sheet.head):
            continue
        if is_pasted(sheet):
            yield None, read_pasted(sheet, wanted.numeric, wanted.text, options)
            return
        layout = None
        try:
            layout = find_layout(sheet.head, sheet.first, sheet.separators, wanted.numeric, wanted.text)
            result: Table | TableError = _read(sheet, layout, wanted, options)
        except TableError as error:
            problem = _across_the_page(sheet, needed) or str(error)
            result = TableError(problem if sheet.name is None else f"Sheet {sheet.name!r}: {problem}")
            if sheet.has_nuls and not (layout and any(name in layout.header.names for name in needed)):
                result = TableError("It is neither text nor a workbook. If it is text, name its --encoding.")
        held = sum(bool(layout.header.matches(name)) for name in needed) if layout else 0
        if held == len(needed):
            yield sheet.name, result
        elif held > most and isinstance(result, TableError):
            nearest = result
        most = max(most, held)
    if most < len(needed):
        raise nearest


def _across_the_page(sheet: Sheet, names: Sequence[str]) -> str | None:
    labels = labelled_rows(sheet.head, sheet.separators, names)
    if not labels:
        return None
    return (
        f"The table runs across the page, in rows labelled {', '.join(map(repr, labels[:4]))}. Transpose it, "
        "so that each label heads a column: in a spreadsheet, copy it and use Paste Special, Transpose."
    )


def _read(sheet: Sheet, layout: Layout, wanted: _Wanted, options: TableOptions) -> Table:
    numeric, text = wanted.under(layout.header)
    indexes = layout.header.find_each(numeric)
    if layout.unplaced:
        raise TableError(
            "Every row has one more cell than the header, so the first may be a row number, as R writes it. "
            "Add the missing name to the header."
        )
    if options.decimal:
        notations = [Notation(options.decimal, thousands=True)] * len(indexes)
    elif sheet.name is not None:
        # A workbook's true numbers say nothing of how another column's were typed as text.
        notations = [column_notation(layout.cells(index), None) for index in indexes]
    else:
        notations = layout.notations(indexes)
    text_indexes = [layout.header.find(name) for name in text]
    body = Body(layout, indexes, text_indexes, notations, options.missing, wanted.keep_cells)

    for row in layout.splitter.rows(sheet.head[layout.start - sheet.first :], layout.start, sheet.lines()):
        body.add(*row)
    for first, lines, block in sheet.blocks():
        if not body.add_plain(lines, block, first):
            for row in layout.splitter.rows(lines, first, sheet.lines()):
                body.add(*row)
    values = body.finish(sheet.unended_line)
    return Table(
        columns=tuple(map(layout.header.column, numeric, body.asides.units)),
        values=values,
        texts=dict(zip(text, map(tuple, body.texts), strict=True)),
        text_names={name: layout.header.column(name, "").name for name in text if position(name) is not None},
        text_headers={name: layout.header.names[i] for name, i in zip(text, text_indexes, strict=True)},
        lines=np.frombuffer(body.lines, np.int64),
        sha256="",
        comments=sheet.comments,
        ignored_lines=tuple(body.asides.ignored),
        break_lines=body.breaks,
        all_names=tuple(layout.names) if wanted.keep_cells else (),
        all_cells=body.all_cells,
    )
