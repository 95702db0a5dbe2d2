"""Each model's verdict and advice, its main picture and its headline metrics."""

from dataclasses import dataclass, replace

from calib_core.cache import cached
from calib_core.metrics import Options
from calib_core.outcomes.base import VERDICT
from calib_core.progress import Steps, in_turn
from calib_core.settings import Settings

from .advice import Advice, advise
from .curves import MOST_SMALL_DIAGRAMS, CorpDiagram, CurveOptions, Line, corp_diagram
from .discrimination import roc_curves
from .estimates import Grid, grid
from .evidence import VerdictOptions
from .study import Study
from .verdicts import Finding, finding_of, hear_one

MOST_IN_ONE_DIAGRAM = 3


@dataclass(frozen=True)
class SummaryOptions:
    """Without `verdict`, this is the quick first look that the page shows while it works out the rest."""

    metrics: Options
    curves: CurveOptions
    verdict: VerdictOptions | None

    @staticmethod
    def of(settings: Settings) -> "SummaryOptions":
        return SummaryOptions(settings.options, CurveOptions.of(settings), VerdictOptions.of(settings))

    @staticmethod
    def first_look(settings: Settings) -> "SummaryOptions":
        curves = CurveOptions.of(replace(settings, resamples=0))
        return SummaryOptions(replace(settings.options, intervals=False), curves, None)


@dataclass(frozen=True)
class Assessment:
    finding: Finding
    advice: Advice


@dataclass(frozen=True)
class Summary:
    """Raw scores have `roc` curves in place of a `diagram`. Many models are drawn `apart` as well."""

    headline: Grid
    has_intervals: bool
    assessments: tuple[Assessment, ...] = ()
    diagram: CorpDiagram | None = None
    apart: tuple[CorpDiagram, ...] = ()
    roc: tuple[Line, ...] = ()


@cached(keep=4)
def summarise(study: Study, options: SummaryOptions) -> Steps[Summary]:
    models, outcome = study.models, study.outcome
    headline = yield from grid(models, outcome.headline + outcome.counts, options.metrics)
    summary = Summary(headline, options.metrics.intervals)
    if not outcome.applies(VERDICT):
        return replace(summary, roc=roc_curves(models))
    if verdict := options.verdict:
        assessments = yield from in_turn(range(len(models)), lambda model: _assess(study, model, verdict))
        summary = replace(summary, assessments=assessments)
    if len(models) > MOST_IN_ONE_DIAGRAM:
        apart = yield from in_turn(models[:MOST_SMALL_DIAGRAMS], lambda model: corp_diagram([model], options.curves))
        summary = replace(summary, apart=apart)
    return replace(summary, diagram=(yield from corp_diagram(models, options.curves)))


def _assess(study: Study, model: int, options: VerdictOptions) -> Steps[Assessment]:
    hearing = yield from hear_one(study.models[model], options)
    return Assessment(finding_of(hearing, with_rows_needed=True), (yield from advise(study, model, options)))
