"""Hold, review and approve lanes, and the cuts that the data certify."""

import numpy as np

from calib_core.errors import Undefined, counted, quoted
from calib_core.metrics import Measure
from calib_core.metrics.base import Term
from calib_core.metrics.lanes import (
    NO_BOUND,
    Lane,
    candidate_lanes,
    lane_ladder,
    lanes_at,
    more_rows_needed,
    rows_to_certify,
    safe_lane,
)
from calib_core.metrics.verdict import FEW_VALUES
from calib_core.numerics.arrays import Ints, remembered
from calib_core.numerics.confusion import FN, FP, confusion_counts
from calib_core.numerics.design import Design
from calib_core.numerics.sample import Sample
from calib_core.study.steps import each
from calib_core.study.study import Study, Subject

from .blocks import Cell, Content, Estimate, Figure, Group, Number, Scope, Table, Text
from .chart import Axis, Chart

LANES = ("Hold", "Review", "Approve")
LEARN_THEN_TEST = "Angelopoulos and others (2021), Learn then Test, arXiv:2110.01052"
LANE_ROWS = [
    Term(f"{lane.lower()}_rows", f"{lane} rows", f"Rows in the {lane.lower()} lane.", "count", "", "count")
    for lane in LANES
]
APPROVE_ERRORS = Term("approve_errors", "Approve errors", "Non-events in the approve lane.", "count", "None.", "count")
SAFE_CUTS = {
    approve: Term(
        key,
        f"Safe {lane} cut",
        f"The {extreme} cut whose {lane} lane is shown to keep within the largest acceptable error rate.",
        "exact binomial tests of ever larger lanes, in an order fixed beforehand, stopping at the first failure",
        "One that exists, and takes in many rows.",
        "cut",
        LEARN_THEN_TEST,
    )
    for approve, key, lane, extreme in (
        (True, "safe_threshold", "approve", "lowest"),
        (False, "safe_hold_threshold", "hold", "highest"),
    )
}


def lane_of_row(study: Study, sample: Sample) -> Ints:
    """0, 1 or 2 for each row, in the rows' own order."""
    lane = np.searchsorted([study.settings.hold_below, study.settings.approve_from], sample.p, "right")
    return sample.in_source_order(lane.astype(float)).astype(np.intp)


@remembered
def _three_lanes(sample: Sample, hold: float, approve: float, threshold: float) -> list[tuple[Lane, float, float]]:
    """Each lane, with its rows and its wrong rows. In the review lane a row is wrong if the threshold miscalls it."""
    first, end = np.searchsorted(sample.p, [hold, approve]).tolist()
    middle = Lane(threshold, 0, 0, 0)
    if end > first:
        (counts,) = confusion_counts(sample.take(np.arange(first, end)), np.array([threshold]))
        weight = float(sample.design.weight[first:end].sum())
        wrong_share = float(counts @ (FP + FN) / counts.sum())
        middle = Lane(threshold, weight, weight * wrong_share, weight / sample.design.largest_unit)
    lanes = [lanes_at(sample, np.array([hold]), False)[0], middle, lanes_at(sample, np.array([approve]), True)[0]]
    wrong = sample.y != (sample.p >= min(max(threshold, hold), approve))
    parts = slice(first), slice(first, end), slice(end, None)
    count = sample.design.count
    return [
        (lane, float(count[part].sum()), float(count[part][wrong[part]].sum()))
        for lane, part in zip(lanes, parts, strict=True)
    ]


def _error_cells(study: Study, sample: Sample, lane: Lane) -> list[Cell]:
    if not lane.weight:
        return [Number(None, note="the lane is empty")] * 2
    bound = None if sample.design.sampled else lane.bound(study.settings.confidence)
    return [Number(lane.error_rate, "percent"), Number(bound, "percent", note=None if bound else NO_BOUND)]


def lane_table(study: Study, subjects: list[Subject], names: list[str], title: str = "Lanes") -> Table:
    settings, show = study.settings, study.show
    hold, approve = (show(cut, "cut") for cut in (settings.hold_below, settings.approve_from))
    rules = f"below {hold}", "in between", f"from {approve}"
    rows: list[list[Cell]] = []
    for subject, name in zip(subjects, names, strict=True):
        sample, scope = subject.sample, Scope.of(subject)
        lanes = _three_lanes(
            sample, settings.hold_below, settings.approve_from, 0 if study.multiclass else settings.threshold
        )
        for index, (lane, count, wrong) in enumerate(lanes):
            errors = Estimate(scope, APPROVE_ERRORS, Measure(wrong)) if index == 2 else Number(wrong, "count")
            passes = not sample.design.sampled and lane.passes(settings.max_lane_error, settings.confidence)
            share = lane.weight / sample.tally.total
            rows.append(
                [
                    *[name] * (len(subjects) > 1),
                    f"{LANES[index]}, {rules[index]}",
                    Estimate(scope, LANE_ROWS[index], Measure(count)),
                    Number(share, "percent"),
                    Number(round(1000 * share, 1), "count"),
                    errors,
                    *_error_cells(study, sample, lane),
                    None if index == 1 else "Yes" if passes else "No",
                ]
            )
    columns = ["Lane", "Rows", "Share", "Per 1,000", "Errors", "Error rate", "Upper bound"]
    mistake = "an event that is held, a non-event that is approved, or a row in review that the threshold miscalls"
    if study.multiclass:
        mistake = "a wrong top label or, in the hold lane, a right one"
    note = (
        f"An error is {mistake}. Bounds are one-sided {study.level} Clopper-Pearson, and hold for cuts chosen "
        "before seeing these data."
    )
    design = subjects[0].sample.design
    if design.sampled:
        columns = [
            "Lane",
            "Rows",
            "Share, weighted",
            "Per 1,000, weighted",
            "Errors",
            "Error rate, weighted",
            columns[-1],
        ]
        note = f"An error is {mistake}. Rows and Errors count rows; shares and rates are weighted."
    elif design.ids is not None:
        note += f" {_allowance_for_ids(design)}"
    certified = f"Certified at {show(settings.max_lane_error, 'percent')}"
    return Table(title, ["Predictions"] * (len(subjects) > 1) + [*columns, certified], rows, note)


def _allowance_for_ids(design: Design) -> str:
    return (
        f"Bounds are on the share of rows that are wrong, among new ids of up to {counted(design.largest_unit, 'row')} "
        "each, the most seen here. They allow for all the rows of such an id being wrong together."
    )


def _why_none(study: Study, sample: Sample, approve: bool) -> str:
    """What stopped the search, and what would help."""
    settings, show = study.settings, study.show
    target, confidence = settings.max_lane_error, settings.confidence
    (preset,) = lanes_at(sample, np.array([settings.approve_from if approve else settings.hold_below]), approve)
    if preset.passes(target, confidence):
        return f"the cut at {show(preset.cut, 'cut')} is, provided that it was chosen before seeing these data"
    if more := more_rows_needed(sample, approve, target, confidence):
        ids = "" if sample.design.ids is None else ", in new ids no larger than these,"
        return f"about {counted(more, 'more labelled row')}{ids} would be needed, if errors stay as rare as here"
    candidates = candidate_lanes(sample, approve, target, confidence)
    if not candidates:
        return "no cut gives such a lane"
    first, end = candidates[0], "highest" if approve else "lowest"
    text = (
        f"the search stopped at its first lane, the {counted(first.weight, 'row')} with the {end} predictions, which "
        f"{'has' if first.weight == 1 else 'have'} {counted(first.wrong, 'error')}"
    )
    if first.error_rate < target and first.units < rows_to_certify(0, target, confidence):
        return f"{text}; that is too few independent rows to show anything"
    if wider := next((lane for lane in reversed(candidates) if lane.passes(target, confidence)), None):
        return (
            f"{text}. The wider lane cut at {show(wider.cut, 'cut')} has {show(wider.error_rate, 'percent')} errors; "
            "to certify it, set that cut and test it on new rows"
        )
    return f"{text}, so more rows alone are unlikely to help"


def _what_it_takes_in(study: Study, sample: Sample, lane: Lane, approve: bool) -> str:
    """A low error rate can come from a rare outcome alone, so this says how much of that outcome the lane takes."""
    tally, show = sample.tally, study.show
    text = f"takes in {show(lane.weight / tally.total, 'percent')} of rows"
    total = tally.non_events if approve else tally.events
    if not total:
        return text
    nouns = ("wrong top label", "right top label") if study.multiclass else ("non-event", "event")
    noun = nouns[0] if approve else nouns[1]
    if lane.weight >= tally.total:
        return f"takes in every row, and so every {noun}: they are rare enough without the model"
    return f"{text}, with {lane.wrong:,.0f} of the {counted(total, noun)}"


def _safe_cut(study: Study, subject: Subject, approve: bool) -> tuple[list[Cell], str]:
    """A row for the table, and a sentence."""
    settings, show, sample = study.settings, study.show, subject.sample
    target, confidence = settings.max_lane_error, settings.confidence
    name, goal = "approve" if approve else "hold", f"{show(target, 'percent')} error with {study.level} confidence"
    cells: list[Cell] = [None] * 4
    try:
        lane = safe_lane(sample, approve, target, confidence)
        if lane is None:
            raise Undefined(
                f"no {name} cut found by searching is certified at {goal}; {_why_none(study, sample, approve)}"
            )
        measure = Measure(lane.cut, note=f"certified at {goal}")
        cells = [
            Number(lane.weight, "count"),
            Number(lane.weight / sample.tally.total, "percent"),
            Number(lane.wrong, "count"),
            Number(lane.error_rate, "percent"),
        ]
        side = "approving from" if approve else "holding below"
        contents = _what_it_takes_in(study, sample, lane, approve)
        text = f"{side} {show(lane.cut, 'cut')} is certified at {goal}, and {contents}"
    except Undefined as reason:
        measure, text = Measure(None, note=str(reason)), str(reason)
    term = SAFE_CUTS[approve]
    return [*[subject.name] * (len(study.models) > 1), term, Estimate(Scope.of(subject), term, measure), *cells], text


@remembered
def _ladder(sample: Sample, approve: bool, confidence: float) -> list[tuple[Lane, float]]:
    return [(lane, lane.bound(confidence)) for lane in lane_ladder(sample, approve, 60) if lane.weight]


def _coverage_chart(study: Study, approve: bool) -> Figure:
    target, name = study.settings.max_lane_error, "approve" if approve else "hold"
    ladders = [_ladder(subject.sample, approve, study.settings.confidence) for subject in study.models]
    top = min(1, max(3 * target, *(1.2 * own[-1][0].error_rate for own in ladders if own), 0))
    x, y = (
        Axis(f"Share of rows in the {name} lane", "percent", (0, 1)),
        Axis("Error rate in the lane", "percent", (0, top)),
    )
    chart = Chart(f"Error against coverage: {name} lane", x, y, height=310)
    chart.guide([0, 1], [target] * 2, "Largest acceptable", "dash")
    sampled = study.dataset.evaluation.design.sampled
    for subject, ladder in zip(study.models, ladders, strict=True):
        shares = [lane.weight / subject.sample.tally.total for lane, _ in ladder]
        chart.line(subject.name, subject.index, shares, [lane.error_rate for lane, _ in ladder])
        if not sampled:
            chart.companion(subject.name, "upper bound", subject.index, shares, [bound for _, bound in ladder])
    bound = f"Thin dotted: the one-sided {study.level} bound for each cut alone, without allowing for a search."
    return chart.figure(f"No bound is drawn: {NO_BOUND}." if sampled else bound)


def _every_cut(study: Study, subject: Subject) -> Table:
    sample = subject.sample
    cuts = sample.tally.p
    rows: list[list[Cell]] = []
    for cut, *pair in zip(cuts.tolist(), lanes_at(sample, cuts, True), lanes_at(sample, cuts, False), strict=True):
        rows.append([Number(cut, "cut")])
        for lane in pair:
            rows[-1] += [Number(lane.weight / sample.tally.total, "percent"), *_error_cells(study, sample, lane)]
    columns = [
        f"{side}: {what}" for side in ("Approve from it", "Hold below it") for what in ("share", "error", "bound")
    ]
    return Table(f"Every possible cut: {subject.name}", ["Cut", *columns], rows)


def build(study: Study) -> Content:
    subjects = study.models
    pairs = [(subject, approve) for subject in subjects for approve in (True, False)]
    cuts = yield from each("Certifying cuts", pairs, lambda pair: _safe_cut(study, *pair))
    for subject, (_, approve), (_, hold) in zip(subjects, cuts[::2], cuts[1::2], strict=True):
        who = "On top-label confidence" if study.multiclass else f"For {quoted(subject.model)}"
        second = "" if hold == approve or study.multiclass else f" {hold[0].upper()}{hold[1:]}."
        yield Text(f"{who}, {approve}.{second}", lead=True)
    yield lane_table(study, subjects, [subject.name for subject in subjects])
    columns = ["Predictions"] * (len(subjects) > 1) + ["Lane", "Cut", "Rows", "Share", "Errors", "Error rate"]
    note = (
        f"With {study.level} confidence, at most {study.show(study.settings.max_lane_error, 'percent')} of the rows "
        "that enter a certified lane are wrong, among new rows drawn like these. That allows for the search over cuts. "
        "It is for the predictions as given, not for recalibrated ones. Use all of a cut's digits, as rounding changes "
        "the lane."
    )
    if (design := subjects[0].sample.design).ids is not None and not design.sampled:
        note += f" {_allowance_for_ids(design)}"
    yield Table("Safe thresholds", columns, [row for row, _ in cuts], note)
    yield Group(
        "pair", (yield from each("Bounding error rates", [True, False], lambda side: _coverage_chart(study, side)))
    )
    yield from (_every_cut(study, subject) for subject in subjects if len(subject.sample.tally.p) <= FEW_VALUES)
