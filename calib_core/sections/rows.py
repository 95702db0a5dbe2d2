"""Tables with a row for each bin, each distinct prediction, or each confident mistake."""

from collections.abc import Sequence

from calib_core.analyses.curves import BinnedCurve, BinnedRates
from calib_core.analyses.rows import BackTest, Mistake

from .blocks import Cell, Number, Table
from .tables import only_if
from .view import View, sentences

BIN_INTERVALS = {"wilson": "Wilson", "clopper_pearson": "Clopper-Pearson", "normal": "normal", "bootstrap": "bootstrap"}


def bin_table(curves: Sequence[BinnedCurve], view: View) -> Table:
    several = len(curves) > 1
    rows = [[*only_if(several, curve.whose.name), *row] for curve in curves for row in _bin_rows(curve.bins, view)]
    sizes = only_if(not view.counting.is_plain, "Share", "Effective rows")
    columns = [*only_if(several, "Model"), "Bin", "Rows", *sizes, "Mean prediction", "Observed rate", "Gap"]
    note = f"Observed rates have {view.level} {BIN_INTERVALS[view.settings.bin_interval]} intervals."
    return Table("Bins", columns, rows, note)


def _bin_rows(bins: BinnedRates, view: View) -> list[list[Cell]]:
    filled: dict[int, list[Cell]] = {}
    for k, number in enumerate(bins.numbers.tolist()):
        if view.settings.binning == "distinct":
            label = view.show.span(bins.lowest[k], bins.highest[k])
        else:
            label = _bin_label(bins, number, view)
        sizes = Number(bins.share[k], "percent"), Number(bins.effective_rows[k], "count")
        low, high = (limit[k] for limit in bins.rate_limits) if bins.rate_limits else (None, None)
        rates = Number(bins.p[k]), Number(bins.rate[k], "share", low, high), Number(bins.gap[k])
        filled[number] = [label, Number(bins.rows[k], "count"), *only_if(not view.counting.is_plain, *sizes), *rates]
    if not view.settings.empty_bins:
        return list(filled.values())
    blanks = [None] * (3 if view.counting.is_plain else 5)
    return [
        filled.get(number) or [_bin_label(bins, number, view), Number(0, "count"), *blanks]
        for number in range(len(bins.edges) - 1)
    ]


def _bin_label(bins: BinnedRates, number: int, view: View) -> str:
    is_left_closed = view.settings.bin_closed == "left" and view.settings.binning != "equal_mass"
    opening = "[" if is_left_closed or number == 0 else "("
    closing = ")" if is_left_closed and number < len(bins.edges) - 2 else "]"
    return f"{opening}{bins.edges[number]:.6g}, {bins.edges[number + 1]:.6g}{closing}"


def back_test_table(result: BackTest, view: View) -> Table:
    rows = [
        [
            Number(value.p),
            *(Number(count, "count") for count in (value.rows, value.expected, value.observed)),
            Number(value.rate),
            *(Number(p_value, "p") for p_value in (value.binomial_p, value.jeffreys_p)),
        ]
        for value in result.values
    ]
    note = sentences(
        "One-sided: a small p-value says that the prediction is too low. Both tests assume independent events.",
        not view.counting.is_plain and "They are approximate here, being taken on effective rows.",
        view.counting.is_weighted and "Expected and observed events are sums of weights.",
    )
    columns = ["Prediction", "Rows", "Expected", "Observed", "Observed rate", "Binomial p", "Jeffreys p"]
    return Table(f"Back-test by value: {result.whose.name}", columns, rows, note)


def mistakes_table(mistakes: Sequence[Mistake], line_word: str) -> Table:
    several, has_id = mistakes[0].whose != mistakes[-1].whose, mistakes[0].id is not None
    rows: list[list[Cell]] = [
        [
            *only_if(several, mistake.whose.name),
            *only_if(has_id, mistake.id),
            str(mistake.line),
            Number(mistake.p),
            mistake.whose.nouns.of_a_row[mistake.is_event],
        ]
        for mistake in mistakes
    ]
    columns = [*only_if(several, "Model"), *only_if(has_id, "Id"), line_word.title(), "Prediction", "Outcome"]
    note = "These are your own rows, so exports leave them out unless asked (include_rows)."
    return Table("Most confidently wrong rows", columns, rows, note, row_level=True)
