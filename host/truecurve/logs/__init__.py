"""Logs: tables whose rows have times, alone or beside a reference instrument's."""

from collections.abc import Sequence

from truecurve.dataset import Dataset, column_names
from truecurve.files import StrPath
from truecurve.logs.options import LogOptions
from truecurve.table.options import TableOptions

__all__ = ["LogOptions", "read_rows"]

_ONE_TABLE, _NO_TIMES = TableOptions(), LogOptions()


def read_rows(
    path: StrPath,
    inputs: Sequence[str],
    outputs: Sequence[str],
    group: str | None = None,
    options: TableOptions = _ONE_TABLE,
    classify: bool = False,
    log: LogOptions = _NO_TIMES,
) -> Dataset:
    """`read_dataset`, with the rows in time order if `log` names a time column.

    With a reference, the outputs come from that file. The dataset's notes say what was matched.
    """
    # Imported here, so that a command's help doesn't wait for them.
    from truecurve.errors import TableError
    from truecurve.table import columns_to_read, read_dataset

    if not log.time:
        return read_dataset(path, inputs, outputs, group, options, classify)
    if classify:
        raise TableError("A classifier takes no --time. Leave it out.")
    # These bring in pandas, which a table with no times shouldn't wait for either.
    from truecurve.logs.join import join
    from truecurve.logs.log import read_log

    inputs, outputs = column_names(inputs), column_names(outputs)
    both, _, _ = columns_to_read(inputs, outputs, False)
    if log.reference is None:
        return read_log(path, both, log.time, group, options, log, inputs).dataset(len(inputs))
    sensor = read_log(path, inputs, log.time, group, options, log, inputs)
    reference_time = log.reference_time or log.time
    reference = read_log(log.reference, outputs, reference_time, None, options.for_another_file(), log)
    return join(sensor, reference, log.clock_offset)
