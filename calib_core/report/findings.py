"""Every estimate and verdict in the analyses' results, once each, for JSON and CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass

from calib_core.analyses.estimates import Estimate
from calib_core.analyses.summary import Assessment
from calib_core.analyses.verdicts import Finding
from calib_core.outcomes.names import Scope, Whose
from calib_core.sections.blocks import Verdict
from calib_core.sections.summary import assessed
from calib_core.sections.verdicts import verdict
from calib_core.sections.view import View


def _within(result: object) -> Iterator[Estimate | Assessment | Finding]:
    """Results are frozen dataclasses and tuples of them, so a new analysis needs no code here."""
    if isinstance(result, Estimate | Assessment | Finding):
        yield result
    elif isinstance(result, tuple):
        for part in result:
            yield from _within(part)
    elif is_dataclass(result) and not isinstance(result, Whose):
        yield from _within(tuple(vars(result).values()))


def collect(results: Sequence[object], view: View) -> tuple[list[Verdict], list[Estimate]]:
    verdicts: dict[Scope, Verdict] = {}
    estimates: dict[tuple[Scope, str | None, str], Estimate] = {}
    for found in _within(tuple(results)):
        if isinstance(found, Estimate):
            estimates.setdefault((found.scope, found.versus, found.term.key), found)
        else:
            worded = assessed(found, view) if isinstance(found, Assessment) else verdict(found, view)
            verdicts.setdefault(worded.scope, worded)
    return list(verdicts.values()), list(estimates.values())
