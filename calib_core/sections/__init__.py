"""Each section turns a study into blocks. It is a tab on the page and a chapter of the report."""

from collections.abc import Callable

from calib_core.settings import OFF, SECTION_KEYS
from calib_core.study.steps import Steps
from calib_core.study.study import Study

from . import comparison, decisions, discrimination, methods, recalibration, reliability, subgroups, summary
from .blocks import Content, Section, gathered

SECTIONS: dict[str, tuple[Callable[[Study], Content], Callable[[Study], bool]]] = {
    "summary": (summary.build, lambda study: True),
    "reliability": (reliability.build, lambda study: not study.raw),
    "discrimination": (discrimination.build, lambda study: True),
    "subgroups": (subgroups.build, lambda study: bool(study.groupings)),
    "comparison": (comparison.build, lambda study: len(study.models) > 1),
    "recalibration": (recalibration.build, lambda study: study.settings.recalibration != OFF),
    "decisions": (decisions.build, lambda study: not study.raw),
    "methods": (lambda study: methods.build(study, included(study)), lambda study: True),
}


def included(study: Study) -> list[str]:
    """The sections that are asked for and apply to the data."""
    wanted = study.settings.sections or ("all",)
    keys = [key for key in SECTION_KEYS if (key in wanted or "all" in wanted) and SECTIONS[key][1](study)]
    return keys or ["summary"]


def build_section(study: Study, key: str) -> Steps[Section]:
    return Section(key, key.title(), (yield from gathered(SECTIONS[key][0](study))))
