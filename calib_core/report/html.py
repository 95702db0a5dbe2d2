"""Blocks as HTML, the same on the page and in the exported report."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import htpy as h
from htpy import Node

from calib_core.dialects import DIALECT_LABELS
from calib_core.errors import Fix, Notice
from calib_core.formatting import Style
from calib_core.sections import blocks as kinds
from calib_core.sections.blanks import without_blanks
from calib_core.sections.blocks import Actions, Block, Deferred, Downloads, Figure, Group, Link, Picker, Table, Verdict
from calib_core.setting_specs import as_text
from calib_core.settings import SPECS

from .file_names import numbers_of
from .html_table import badge, render_scrubber, render_table
from .tools import chart_tools
from .wrapping import wrapping


def fix_buttons(fixes: Sequence[Fix]) -> Node:
    texts = [json.dumps({key: as_text(value) for key, value in fix.settings.items()}) for fix in fixes]
    return [h.button(type="button", data_fix=text)[fix.label] for fix, text in zip(fixes, texts, strict=True)]


@dataclass(frozen=True)
class Renderer:
    """On the page, `keep` holds a fold or a figure's table back until it is opened, and names it for that request.

    Folds with a title in `opened` are not held back. Links lead only to `sections`.
    """

    style: Style
    keep: Callable[[Figure | Group], str] | None = None
    sections: Collection[str] = ()
    opened: Collection[str] = ()

    @property
    def live(self) -> bool:
        return self.keep is not None

    def blocks(self, blocks: Sequence[Block]) -> Node:
        return [self.block(block) for block in blocks]

    def block(self, block: Block) -> Node:
        match block:
            case kinds.Table():
                return self._table(block)
            case kinds.Scrubber():
                return render_scrubber(block, self.style, self.live)
            case Figure():
                return self._figure(block)
            case kinds.Text():
                return h.p(class_={"lead": block.lead})[wrapping(block.text), self._links(block.links)]
            case kinds.Heading():
                return h.h3(".part")[wrapping(block.text)]
            case kinds.Bullets():
                return h.ul[[h.li[item] for item in block.items]]
            case kinds.Group(layout="folded"):
                return self._fold(block)
            case kinds.Group():
                return h.div(class_=block.layout)[self.blocks(block.blocks)]
            case Notice():
                kind = h.strong["Warning: " if block.level == "warning" else "Note: "]
                fixes = self.live and fix_buttons(block.fixes)
                return h.div(class_=["notice", block.level])[h.p[kind, wrapping(block.text)], fixes]
            case kinds.Verdict():
                return self._card(block) if block.answers else self._verdict(block)
        return self._control(block) if self.live else None

    def held_back(self, block: Figure | Group) -> Node:
        return self.figure_table(block) if isinstance(block, Figure) else self.blocks(block.blocks)

    def _table(self, block: Table) -> Node:
        shown = without_blanks(block)
        return render_table(shown, self.style) if isinstance(shown, Table) else self.block(shown)

    def _verdict(self, block: Verdict) -> Node:
        whose: Node = [h.strong[wrapping(block.title), ":"], " "] if block.title else None
        return h.div(class_=["verdict", block.verdict], data_verdict=block.verdict)[
            badge(block.verdict), h.p[whose, h.span[wrapping(block.text)]]
        ]

    def _card(self, block: Verdict) -> Node:
        answers = [
            [h.dt[answer.question], h.dd[wrapping(answer.text), self._links(answer.links)]] for answer in block.answers
        ]
        in_full = h.details(".in-full", open=not self.live)[
            h.summary["In statistical terms"], h.p[wrapping(block.text)]
        ]
        whose: Node = [block.title and h.h3[wrapping(block.title)], badge(block.verdict)]
        kind = {"class": f"card {block.verdict}", "data-verdict": block.verdict}
        if block.is_folded and self.live:
            first = block.answers[0]
            gist = h.span(".gist")[f"{first.question} {first.text.partition('. ')[0]}."]
            return h.details(kind)[h.summary(".whose")[whose, gist], h.dl[answers], in_full]
        return h.div(kind)[h.div(".whose")[whose], h.dl[answers], in_full]

    def _fold(self, block: Group) -> Node:
        title = h.summary[wrapping(block.title)]
        if self.keep and isinstance(block.blocks, Deferred) and block.title not in self.opened:
            return h.details(".folded", data_table=self.keep(block))[title, h.div(".blocks")]
        return h.details(".folded", open=not self.live)[title, h.div(".blocks")[self.blocks(block.blocks)]]

    def _links(self, links: Sequence[Link]) -> Node:
        return [[" ", self._link(link)] for link in links if link.section in self.sections]

    def _link(self, link: Link) -> Node:
        if not self.live:
            return h.a(".evidence", href=f"#{link.section}")[link.label]
        at_model = None if link.model is None else json.dumps({"shown_model": link.model})
        return h.button(".evidence", type="button", data_tab=link.section, data_fix=at_model)[link.label]

    def figure_table(self, block: Figure) -> Node:
        return render_table(numbers_of(block), self.style, titled=False)

    def _figure(self, block: Figure) -> Node:
        plot = h.div(
            ".plot",
            data_plot=json.dumps(block.plot, separators=(",", ":"), allow_nan=False),
            style=f"height:{block.plot['layout']['height']}px",
            role="img",
            aria_label=f"Chart: {block.title}. Its numbers follow as a table.",
        )
        data = h.details(".chart-data", data_table=self.keep and self.keep(block))[
            h.summary["Table"], h.div[None if self.live else self.figure_table(block)]
        ]
        return h.figure(data_title=block.title)[
            h.div(".bar")[h.h3[wrapping(block.title)], chart_tools(block)],
            plot[None if self.live else h.noscript["This chart needs JavaScript. Its table is below."]],
            block.caption and h.p(".note")[wrapping(block.caption)],
            data,
        ]

    def _control(self, block: Picker | Downloads | Actions) -> Node:
        if isinstance(block, Actions):
            return h.div(".actions")[fix_buttons(block.fixes)]
        if isinstance(block, Downloads):
            buttons = [
                [
                    h.button(type="button", data_download=kind, data_model=block.model)[name],
                    _dialect_chooser() if kind.endswith("sql") else None,
                ]
                for kind, name in block.kinds
            ]
            return h.div(".downloads")[h.strong[wrapping(block.title)], buttons]
        choices = [h.option(value=value, selected=value == block.chosen)[name] for value, name in block.options]
        control = h.select(id=f"picker-{block.setting}", data_setting=block.setting)[choices]
        return h.div(".picker")[h.label(for_=f"picker-{block.setting}")[SPECS[block.setting].label], control]


def _dialect_chooser() -> Node:
    options = {"": "portable"} | {key: f"for {label}" for key, label in DIALECT_LABELS.items()}
    return h.select(data_dialect=True, aria_label="SQL dialect")[
        [h.option(value=key)[label] for key, label in options.items()]
    ]
