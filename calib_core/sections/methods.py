"""What was done, written from the settings used, and what is needed to do it again."""

from calib_core.errors import Undefined, listed
from calib_core.metrics import METRICS, multiclass
from calib_core.metrics.lanes import NO_BOUND
from calib_core.recalibrators import METHODS
from calib_core.settings import SPECS, as_text
from calib_core.study.cautions import understood
from calib_core.study.held_out import make_plan
from calib_core.study.recommendation import methods_to_try
from calib_core.study.steps import Steps
from calib_core.study.study import Study
from calib_core.version import VERSION

from .blocks import Bullets, Cell, Content, Group, Heading, Number, Table, Text
from .lanes import LEARN_THEN_TEST
from .reliability import BIN_INTERVALS

HOLM = "Holm (1979), Scandinavian Journal of Statistics 6:65"
WILSON = "Wilson (1927), JASA 22:209"
MURPHY = "Ehm, Gneiting, Jordan and Krüger (2016), JRSS B 78:505"


def build(study: Study, included: list[str]) -> Content:
    references = {metric.term.reference for metric in METRICS.values() if metric.ranking_only or not study.raw}
    paragraphs = [_data(study)] + ([] if study.raw else [_calibration(study), _uncertainty(study), _verdict(study)])
    references |= set() if study.raw else {WILSON, HOLM}
    if study.multiclass:
        references |= {metric.term.reference for metric in multiclass.METRICS.values()}
    if "comparison" in included:
        paragraphs.append("Models were compared on the same rows by paired differences, with DeLong's method for AUC.")
        references |= set() if study.raw else {MURPHY}
    if "recalibration" in included:
        paragraphs.append((yield from _recalibration(study)))
        references |= {method.reference for method in methods_to_try(study)}
    if "decisions" in included:
        paragraphs.append(_decisions(study))
        references.add(LEARN_THEN_TEST)
    yield from map(Text, paragraphs)
    yield Group("pair", [Group("stack", [_rows_table(study), _provenance(study)]), _settings_table(study)])
    yield Group("folded", [_definitions(study)], "Definitions")
    yield Heading("References")
    yield Bullets(sorted(references - {""}))


def _data(study: Study) -> str:
    design = study.dataset.evaluation.design
    text = f"Calibration Calculator {VERSION} analysed {'; '.join(phrase for phrase, _ in understood(study))}."
    if design.sampled:
        text += " Estimates are weighted, and their uncertainty follows the rows (sandwich errors, effective sizes)."
        if any(subject.sample.outcome_weights for subject in study.models):
            text += " The weights depend on the outcome, as in a case-control sample; variances allow for that."
    if design.frequency:
        text += " Each row counts as many cases as its frequency."
    if design.ids is not None:
        text += " Rows that share an id were treated as one unit in intervals, tests, bounds and folds."
    return f"{text} Discrimination was measured by AUC, with a {study.level} DeLong interval on the logit scale."


def _calibration(study: Study) -> str:
    settings = study.settings
    bins = {
        "equal_width": f"{settings.bins} bins of equal width, closed on the {settings.bin_closed}",
        "equal_mass": f"up to {settings.bins} bins of equal mass that keep ties together",
        "custom": f"bins with edges {as_text(settings.bin_edges)}, closed on the {settings.bin_closed}",
        "distinct": "one bin for each distinct prediction",
    }[settings.binning]
    merged = f", merging those under {settings.min_bin_size:,} rows" if settings.min_bin_size > 1 else ""
    notion = "for the top label and for each class against the rest " if study.multiclass else ""
    return (
        f"Calibration was assessed {notion}by isotonic regression (CORP), by a lowess curve of span 2/3, by logistic "
        f"regression on the logit of the predictions, and on {bins}{merged}. Log loss clips probabilities at 2^-52."
    )


def _uncertainty(study: Study) -> str:
    settings = study.settings
    text = (
        f"Intervals are {study.level}. Scores, O:E, slope and intercepts have closed-form sandwich "
        "intervals; bin rates "
        f"have {BIN_INTERVALS[settings.bin_interval]} intervals, and rates at the threshold Wilson intervals."
    )
    if not settings.resamples:
        return f"{text} Resampling was off, so there are no bands and no intervals for calibration errors."
    return (
        f"{text} The pointwise {settings.band} band, the noise floors and the intervals for calibration errors use "
        f"{settings.resamples:,} resamples of pooled cells (seed {settings.seed}). Those intervals allow for the "
        "upward bias of the errors, and are for the population value of the same bins or curve."
    )


def _verdict(study: Study) -> str:
    tolerance = study.settings.tolerance
    limit = "a tenth of the rarer outcome's share" if tolerance is None else f"{tolerance:g}"
    families = listed(["groups"] * bool(study.groupings) + ["classes"] * study.multiclass)
    local = "" if tolerance is None else ", and by more than the tolerance"
    return (
        "The verdict combines the Kuiper test and the score test for slope 1, each at half the level, with a check "
        f"that no range of predictions is off by more than 0.10 or by a factor of two in odds{local}. It is within "
        f"tolerance when that check passes and the whole interval for the mean gap is below {limit}."
    ) + (f" P-values across {families} were adjusted by Holm's method." if families else "")


def _recalibration(study: Study) -> Steps[str]:
    if study.settings.recalibration == "prevalence":
        return "Predictions were shifted in log-odds from the source to the target event rate. Nothing was fitted."
    try:
        plan = yield from make_plan(study)
    except Undefined as reason:
        return f"Recalibration was not assessed: {reason}."
    text = f"Recalibration ({listed((method.label for method in methods_to_try(study)), 20)}) was {plan.description}."
    if study.settings.recalibration in METHODS:
        return f"{text} The method was chosen by the user."
    if study.raw:
        return f"{text} Of the methods with rows enough, the simplest of the near-equals was recommended."
    return (
        f"{text} A method was recommended only if miscalibration was found and not confined to some groups, there were "
        "rows enough for it, and held-out log loss fell by more than chance; among near-equals, the simplest."
    )


def _decisions(study: Study) -> str:
    settings = study.settings
    safe = (
        f"Safe thresholds for an error rate of {settings.max_lane_error:g} were sought by exact binomial tests "
        "in a fixed sequence"
    )
    if study.dataset.evaluation.design.sampled:
        safe = f"No threshold was certified, as {NO_BOUND}"
    cuts = f"{settings.hold_below:g} and {settings.approve_from:g}"
    return f"Lanes were cut at {cuts}. {safe}. Net benefit has a pointwise band."


def _rows_table(study: Study) -> Table:
    ledger = study.dataset.ledger
    rows: list[list[Cell]] = [["Read", Number(len(ledger.kept), "count"), None]]
    rows += [[f"Left out: {own.reason}", Number(own.rows, "count"), ledger.lines_text(own)] for own in ledger.left_out]
    rows.append(["Used", Number(int(ledger.kept.sum()), "count"), None])
    return Table("Rows", ["Rows", "Count", "Where"], rows)


def _definitions(study: Study) -> Table:
    terms = [metric.term for metric in multiclass.METRICS.values() if study.multiclass]
    terms += [metric.term for metric in METRICS.values() if metric.ranking_only or not study.raw]
    rows: dict[str, list[Cell]] = {}
    for term in terms:
        rows.setdefault(term.label, [term.label, term.meaning, term.formula, term.good])
    return Table("Metrics", ["Metric", "Meaning", "Formula", "What is good"], [*rows.values()])


def _provenance(study: Study) -> Table:
    dataset = study.dataset
    facts = [("Input", dataset.table.source), ("SHA-256", dataset.table.sha256)]
    if dataset.calibration_table:
        facts.append(("Calibration file's SHA-256", dataset.calibration_table.sha256))
    return Table("Provenance", ["Item", "Value"], [*facts, ("Version", VERSION), ("Seed", str(study.settings.seed))])


def _settings_table(study: Study) -> Table:
    rows = [(key, as_text(value)) for key, value in study.settings.to_dict().items() if value is not None]
    return Table("Settings", ["Setting", "Key", "Value"], [(SPECS[key].label, key, text) for key, text in rows])
