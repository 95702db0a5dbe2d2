"""The verdict, the reliability diagram and the headline metrics."""

from dataclasses import replace

from calib_core.errors import Notice
from calib_core.metrics.corp_noise import band
from calib_core.study.advice import advise
from calib_core.study.steps import Steps, each
from calib_core.study.study import Study, Subject

from . import advice, wording
from .blocks import Content, Group, Text
from .chart import SMALL
from .diagrams import MOST_SMALL_DIAGRAMS, corp_diagram, series_of
from .discrimination import RANKING, roc_chart
from .tables import interval_note, metric_table

BINARY = ("brier", "log_loss", "auc", "ece", "oe_ratio", "slope", "mcb")
MOST_BESIDE_TABLE = 3
COUNTS = ("n", "events")
CLASSES = ("accuracy", "log_loss", "brier", "auc", "ece", "mce", "classwise_ece")


def headline_keys(study: Study) -> tuple[str, ...]:
    return CLASSES if study.multiclass else BINARY


def compute_bands(study: Study, subjects: list[Subject]) -> Steps[None]:
    if study.resampled:
        yield from each(
            "Simulating bands", subjects, lambda own: band(own.sample, study.settings.band, study.options.resampling)
        )


def build(study: Study) -> Content:
    if study.raw:
        yield Text(
            "These are raw scores, so there is no verdict on calibration. See Recalibration for probabilities.", True
        )
        table = yield from metric_table(study, "Ranking", RANKING + COUNTS, study.models, interval_note(study))
        yield Group("pair", [roc_chart(study, study.models), table])
        return
    if study.estimates_only:
        yield Text("Working out the verdict and the intervals…", True)
    else:
        yield from _verdicts(study)
    yield from compute_bands(study, study.models)
    keys = headline_keys(study) + (("n",) if study.multiclass else COUNTS)
    title = "Top-label reliability (CORP)" if study.multiclass else "Reliability (CORP)"
    table = yield from metric_table(study, "Headline metrics", keys, study.models, interval_note(study, True))
    series = series_of(study.models)
    if len(series) <= MOST_BESIDE_TABLE:
        yield Group("pair", [corp_diagram(study, series, title), table])
        return
    apart = [replace(corp_diagram(study, [own], own.name, SMALL), caption="") for own in series[:MOST_SMALL_DIAGRAMS]]
    yield from (Group("pair", [corp_diagram(study, series, title, 640), Group("grid", apart)]), table)


def _verdicts(study: Study) -> Content:
    notices: list[Notice] = []
    for subject in study.models:
        advised = yield from advise(study, subject)
        verdict = wording.verdict(study, advised.finding)
        if advised.finding.is_miscalibrated:
            verdict = replace(verdict, text=f"{verdict.text} {advice.remedy(advised)}")
        yield verdict
        notices += advice.group_notices(study, advised)
    yield from {notice.text: notice for notice in notices}.values()
