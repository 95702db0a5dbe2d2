"""Stata, SAS and SPSS files, read by pyreadstat. It does not run in a browser."""

import io
from typing import Any

import numpy as np

from calib_core.errors import InputError, quoted

from .columns import Column, ColumnTable, as_objects, typed
from .limits import IN_BROWSER, MOST_ROWS

SAS = "SAS", 'proc export data=mydata outfile="data.csv" dbms=csv; run;'
SPSS = "SPSS", "SAVE TRANSLATE /OUTFILE='data.csv' /TYPE=CSV /FIELDNAMES."
# For each format: its program, and how that writes a CSV file.
PROGRAMS = {
    "dta": ("Stata", "export delimited using data.csv"),
    "sas7bdat": SAS,
    "xport": SAS,
    "sav": SPSS,
    "por": SPSS,
}


def read_statistical(content: bytes, kind: str, source: str, data: bytes) -> ColumnTable:
    program, command = PROGRAMS[kind]
    export = f"export it from {program} as CSV, with: {command}"
    if IN_BROWSER:
        raise InputError(
            f"This {program} file can be read by the calib command, but not in a browser. To use it here, {export}"
        )
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(
            f"Reading {program} files needs pyreadstat. Run `pip install pyreadstat`, or {export}"
        ) from error
    readers: dict[str, Any] = {
        "dta": pyreadstat.read_dta,
        "sas7bdat": pyreadstat.read_sas7bdat,
        "xport": pyreadstat.read_xport,
        "sav": pyreadstat.read_sav,
        "por": pyreadstat.read_por,
    }
    try:
        cells, about = readers[kind](io.BytesIO(content), output_format="dict", row_limit=MOST_ROWS + 1)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(f"This {program} file cannot be read ({quoted(error, 200)}). Instead, {export}") from error
    columns = [
        _column(name, list(values), about.readstat_variable_types[name], about.variable_value_labels.get(name, {}))
        for name, values in cells.items()
    ]
    return ColumnTable(columns, len(next(iter(cells.values()), ())), source, data)


def _column(name: str, cells: list[Any], storage: str, labels: dict[Any, str]) -> Column:
    """Value labels stand for the codes if each code has one. 0 and 1 are kept, since they say which is the event."""
    codes = {cell for cell in cells if cell is not None and cell == cell}
    if codes <= labels.keys() and not codes <= {0, 1} and len({labels[code] for code in codes}) == len(codes):
        return Column.of(name, as_objects(list(map(labels.get, cells))), [labels[code] for code in sorted(codes)])
    values = typed(cells)
    return Column.of(name, values.astype(np.float32) if storage == "float" and values.dtype.kind == "f" else values)
