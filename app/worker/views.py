"""The parts of the page around a section: what was understood, notices, tabs and errors."""

import htpy as h
from htpy import Node

from calib_core.analyses.cautions import understood
from calib_core.errors import InputError, Notice, counted
from calib_core.report.html import Renderer, fix_buttons
from calib_core.run import Run


def strip(run: Run) -> str:
    parts = [h.button(type="button", data_edit=key, title="Change")[phrase] for phrase, key in understood(run.study)]
    return str(h.fragment[h.strong[run.study.dataset.table.source], parts])


def remarks(run: Run, renderer: Renderer, rerun: Notice | None) -> str:
    """Word of a re-run, and warnings, are always in view. Notes fold away when there are several."""
    everything = run.notices
    notes = [notice for notice in everything if notice.level == "info"]
    shown: Node = renderer.blocks(notes)
    if len(notes) > 1 and len(everything) > 2:
        shown = h.details[h.summary[f"{counted(len(notes), 'note')} on how the data was read"], shown]
    in_view = [notice for notice in (rerun, *everything) if notice and notice not in notes]
    return str(h.fragment[renderer.blocks(in_view), shown])


def tabs(run: Run, current: str) -> str:
    buttons = [
        h.button(
            type="button",
            role="tab",
            id=f"tab-{key}",
            data_tab=key,
            aria_selected="true" if key == current else "false",
            aria_controls="panel",
            tabindex=0 if key == current else -1,
        )[key.title()]
        for key in run.sections
    ]
    return str(h.div(role="tablist", aria_label="Results")[buttons])


def problem(error: InputError) -> str:
    return str(h.div(".notice.error")[h.p[str(error)], fix_buttons(error.fixes)])
