"""Hold, review and approve lanes, and the cuts that the data certify."""

from collections.abc import Sequence

from calib_core.analyses.certificates import NO_BOUND
from calib_core.analyses.decisions import Decisions
from calib_core.analyses.lanes import Coverage, CutSide, EveryCut, PresetLane, PresetLanes
from calib_core.analyses.safe_cuts import SafeCut
from calib_core.errors import counted

from .axis import Axis
from .blocks import Blocks, Cell, Figure, Group, Number, Table, Text
from .chart import Chart
from .tables import only_if
from .view import View, capitalised, sentences

LANE_NAMES = ("Hold", "Review", "Approve")
CERTIFIED = {True: "Yes", False: "No", None: None}


def describe(result: Decisions, view: View) -> Blocks:
    yield from (Text(_lead(approve, hold, view), lead=True) for approve, hold in result.safe_cuts)
    yield lane_table(result.lanes, [lanes.whose.name for lanes in result.lanes], view)
    yield _safe_table([cut for cuts in result.safe_cuts for cut in cuts], view)
    approve, hold = result.approve_coverage, result.hold_coverage
    yield Group("pair", [_coverage_figure(approve, "approve", view), _coverage_figure(hold, "hold", view)])
    yield from map(_every_cut_table, result.every_cut)


def _lead(approve: SafeCut, hold: SafeCut, view: View) -> str:
    first, second = _finding(approve, view), _finding(hold, view)
    opening = view.nouns.lanes_of.format(approve.whose.phrase)
    return sentences(
        f"{opening}, {first}.", view.nouns.holding_is_useful and second != first and f"{capitalised(second)}."
    )


def _finding(safe: SafeCut, view: View) -> str:
    """A low error rate can come from a rare outcome alone, so this says how much of it the lane takes."""
    cut, note = safe.cut.measure.value, safe.cut.measure.note or ""
    if cut is None or safe.contents is None:
        return note
    noun = view.nouns.non_event if safe.approves else view.nouns.event
    contents = f"{view.show(safe.contents.share.measure.value or 0, 'percent')} of rows"
    if safe.mistakable and safe.takes_every_row:
        contents = f"every row, and so every {noun}: they are rare enough without the model"
    elif safe.mistakable:
        contents += f", with {safe.contents.errors.measure.value:,.0f} of the {counted(safe.mistakable, noun)}"
    side = "approving from" if safe.approves else "holding below"
    return f"{side} {view.show(cut, 'cut')} is {note}, and takes in {contents}"


def _allowance_for_ids(view: View) -> str:
    if view.counting.ids is None or view.counting.is_weighted:
        return ""
    largest = counted(view.counting.largest_id, "row")
    return (
        f"Bounds are on the share of rows that are wrong, among new ids of up to {largest} "
        "each, the most seen here. They allow for all the rows of such an id being wrong together."
    )


def lane_table(models: Sequence[PresetLanes], names: Sequence[str], view: View, title: str = "Lanes") -> Table:
    settings, several = view.settings, len(models) > 1
    hold, approve = (view.show(cut, "cut") for cut in (settings.hold_below, settings.approve_from))
    labels = f"Hold, below {hold}", "Review, in between", f"Approve, from {approve}"
    rows = [
        [*only_if(several, name), label, *_lane_cells(lane)]
        for model, name in zip(models, names, strict=True)
        for label, lane in zip(labels, model.lanes, strict=True)
    ]
    weighted = ", weighted" if view.counting.is_weighted else ""
    columns = ["Lane", "Rows", f"Share{weighted}", f"Per 1,000{weighted}", "Errors", f"Error rate{weighted}"]
    columns += ["Upper bound", f"Certified at {view.show(settings.max_lane_error, 'percent')}"]
    how = f"Bounds are one-sided {view.level} Clopper-Pearson, and hold for cuts chosen before seeing these data."
    if weighted:
        how = "Rows and Errors count rows; shares and rates are weighted."
    note = sentences(f"An error is {view.nouns.lane_error}.", how, _allowance_for_ids(view))
    return Table(title, [*only_if(several, "Predictions"), *columns], rows, note)


def _lane_cells(lane: PresetLane) -> list[Cell]:
    contents = lane.contents
    per_thousand = Number(round(1000 * (contents.share.measure.value or 0), 1), "count")
    errors = contents.errors, contents.error_rate, lane.bound
    return [contents.rows, contents.share, per_thousand, *errors, CERTIFIED[lane.is_certified]]


def _safe_table(cuts: list[SafeCut], view: View) -> Table:
    several = cuts[0].whose != cuts[-1].whose

    def cells(safe: SafeCut) -> list[Cell]:
        lane = safe.contents
        contents = [lane.rows, lane.share, lane.errors, lane.error_rate] if lane else [None] * 4
        return [*only_if(several, safe.whose.name), safe.cut.term, safe.cut, *contents]

    note = sentences(
        f"With {view.level} confidence, at most {view.show(view.settings.max_lane_error, 'percent')} of the rows "
        "that enter a certified lane are wrong, among new rows drawn like these. That allows for the search over cuts. "
        "It is for the predictions as given, not for recalibrated ones. Use all of a cut's digits, as rounding changes "
        "the lane.",
        _allowance_for_ids(view),
    )
    columns = [*only_if(several, "Predictions"), "Lane", "Cut", "Rows", "Share", "Errors", "Error rate"]
    return Table("Safe thresholds", columns, list(map(cells, cuts)), note)


def _coverage_figure(models: Sequence[Coverage], lane: str, view: View) -> Figure:
    target = view.settings.max_lane_error
    top = min(1, max([3 * target, *(1.2 * float(model.errors.y[-1]) for model in models if len(model.errors.y))]))
    x, y = (
        Axis(f"Share of rows in the {lane} lane", "percent", (0, 1)),
        Axis("Error rate in the lane", "percent", (0, top)),
    )
    chart = Chart(f"Error against coverage: {lane} lane", x, y, height=310)
    chart.guide([0, 1], [target, target], "Largest acceptable", "dash")
    for model in models:
        whose = model.errors.whose
        chart.line(whose.name, whose.index, model.errors.x, model.errors.y)
        if model.bounds:
            chart.companion(whose.name, "upper bound", whose.index, model.bounds.x, model.bounds.y)
    bound = f"Thin dotted: the one-sided {view.level} bound for each cut alone, without allowing for a search."
    return chart.figure(bound if models[0].bounds else f"No bound is drawn: {NO_BOUND}.")


def _every_cut_table(result: EveryCut) -> Table:
    def cells(side: CutSide) -> list[Cell]:
        share = Number(side.share, "percent")
        if side.error_rate is None:
            return [share, Number(None, note="the lane is empty"), Number(None, note="the lane is empty")]
        bound = Number(side.bound, "percent", note=NO_BOUND if side.bound is None else None)
        return [share, Number(side.error_rate, "percent"), bound]

    rows = [[Number(cut, "cut"), *cells(approve), *cells(hold)] for cut, approve, hold in result.cuts]
    sides = ("Approve from it", "Hold below it")
    columns = [f"{side}: {what}" for side in sides for what in ("share", "error", "bound")]
    return Table(f"Every possible cut: {result.whose.name}", ["Cut", *columns], rows)
