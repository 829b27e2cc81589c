"""The script that `workbook` runs. It writes sheets as text, and prints their names or a message as JSON.

It exits with an error if the workbook is too large. It imports nothing of truecurve, to start quickly.
"""

import contextlib
import csv
import json
import sys
from pathlib import Path

import python_calamine as calamine


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, calamine.CellError):
        return cell.value
    return str(cell).replace("\r", " ").replace("\n", " ")


def convert(
    path: str, sheet: str | None, decimal: str, max_rows: int, max_cells: int, max_bytes: int
) -> list[str] | str:
    book = calamine.load_workbook(path)
    sheets = [entry for entry in book.sheets_metadata if entry.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in sheets if entry.visible == calamine.SheetVisibleEnum.Visible]
    if sheet is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {entry.name.strip().casefold(): entry.name for entry in sheets}
        if sheet.strip().casefold() not in known:
            return f"There is no sheet {sheet!r}. Give --sheet one of {', '.join(map(repr, names))}."
        names = [known[sheet.strip().casefold()]]
    for number, name in enumerate(names):
        cells = book.get_sheet_by_name(name)
        last_row, last_column = cells.end or (0, 0)
        max_cells -= (last_row + 1) * (last_column + 1)
        if max_cells < 0 or last_row >= max_rows:
            raise MemoryError
        with open(Path(path).with_name(str(number)), "w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, delimiter="\t", lineterminator="\n")
            for row in cells.iter_rows(preserve_errors=True) if cells.end else ():
                margin = [""] * (last_column + 1 - len(row))
                max_bytes -= writer.writerow(margin + [_text(cell, decimal) for cell in row])
                if max_bytes < 0:
                    raise MemoryError
    return names


def main() -> None:
    job = json.loads(sys.argv[1])
    max_memory = job.pop("max_memory")
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError, OSError):  # a lower limit is in force already
            resource.setrlimit(resource.RLIMIT_AS, (max_memory, max_memory))
    try:
        answer = convert(**job)
    except MemoryError:
        sys.exit(1)
    except OSError as error:
        answer = f"The workbook can't be unpacked: {error}."
    except BaseException as error:  # a panic in the parser is no Exception
        if "limit exceeded" in str(error):  # the parser's own limit has no type of its own
            sys.exit(1)
        answer = f"The workbook is damaged or locked with a password ({error}). Save it again, or as CSV."
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
