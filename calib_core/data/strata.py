"""A survey's strata, and the sampling units within them."""

import numpy as np

from calib_core.design.strata import Strata
from calib_core.errors import Fix, InputError, Notice, counted, listed, quoted
from calib_core.numerics.arrays import Ints
from calib_core.settings import OFF, Reading
from calib_core.sources.table import Table

from .accounting import Ledger
from .labels import read_names
from .units import is_frequency

NO_STRATA = Fix("Ignore the strata", {"stratum": OFF})


def read_strata(table: Table, settings: Reading, ids: Ints | None, ledger: Ledger) -> tuple[Ints, Strata, list[Notice]]:
    """Each row's unit, whose labels may start again in each stratum. Without ids, every row is a unit.

    The units are counted before rows are left out for missing values, as the survey drew them all.
    """
    name = settings.column("stratum")
    assert name
    if not settings.column("id") and is_frequency(settings):
        message = "Strata cannot be combined with counts, unless an id names the sampling unit of each row."
        raise InputError(message, NO_STRATA, setting="stratum")
    labels = read_names(table, name)
    ledger.leave_out(labels.codes < 0, f"missing value in column {quoted(name)}")
    within = np.arange(len(labels.codes)) if ids is None else ids
    drawn, unit = np.flatnonzero(ledger.kept), np.zeros(len(within), np.intp)
    size = int(within.max()) + 1
    pairs, unit[drawn] = np.unique(labels.codes[drawn].astype(np.int64) * size + within[drawn], return_inverse=True)
    of_id = (pairs // size).astype(np.intp)
    strata = Strata(of_id, np.bincount(of_id, minlength=len(labels.keys)).astype(float))
    if strata.units.max(initial=0) < 2:
        message = f"No stratum in {quoted(name)} has two sampling units, so the design has no variance."
        raise InputError(f"{message} Check the id, which names the units.", NO_STRATA, setting="stratum")
    lone = [quoted(labels.shown[key]) for key, units in zip(labels.keys, strata.units, strict=True) if units == 1]
    text = (
        f"{counted(len(lone), 'stratum has', 'strata have')} one sampling unit ({listed(lone)}). Such a unit is "
        "compared with the mean of the whole sample, which tends to widen intervals."
    )
    return unit, strata, [Notice("warning", text)] if lone else []
