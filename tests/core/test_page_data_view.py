"""The Data view, as the worker draws it."""

import gc
import weakref

import pytest
from page_session import Page, name, risk, role, setting, table

from app.worker import data_view
from calib_core.settings import SPECS

PLAIN = table("outcome,risk,site", lambda k: [k % 2, risk(k), "NS"[k % 3 > 0]], 300)


def with_cell(line, column, text, content=PLAIN):
    rows = [row.split(",") for row in content.splitlines()]
    rows[line - 1][column] = text
    return "\n".join(map(",".join, rows))


def test_it_shows_the_first_rows_under_their_roles_and_reasons():
    page = Page().load(PLAIN)
    assert page.roles == {"outcome": "label", "risk": "models", "site": "group"}
    assert page.rows[:2] == [["line 2", "0", "0.01", "N"], ["line 3", "1", "0.38", "S"]]
    assert page.panel.h3.text == "300 rows × 3 columns"
    page.do(role("site", "fold"))
    assert [why.text.startswith("Guessed. ") for why in page.panel.select(".reasons p")] == [True, True, False]


def test_every_column_setting_is_a_role():
    offered = [option["value"] for option in Page().load(PLAIN).panel.select_one("select")("option")]
    assert offered == ["", *(key for key, spec in SPECS.items() if spec.kind == "column")]


def test_it_is_not_drawn_until_it_is_shown(monkeypatch):
    monkeypatch.delattr(data_view, "render")
    assert Page().load(PLAIN, tab="").view["tab"] == "summary"


def test_it_opens_for_a_question_but_not_for_a_mistyped_setting():
    page = Page().load(table("outcome,p", lambda k: [["sick", "well"][k % 2], risk(k)]), tab="summary")
    assert (page.view["tab"], page.view["state"]) == ("data", "error")
    assert page.do(setting(positive="sick", bins="0"), tab="summary").view == {}
    assert page.do().roles == {"outcome": "label", "p": "models"}


@pytest.mark.parametrize(("column", "code"), [(0, "9"), (1, "VOID"), (1, "-999")])
def test_a_stray_code_is_shown_and_declared_missing_in_one_click(column, code):
    page = Page().load(with_cell(212, column, code), tab="summary")
    [cell] = page.panel.select("td.bad")
    assert (cell.contents[0], cell.parent.th.text, cell.has_attr("data-target")) == (code, "line 212", True)
    [label] = [
        button.text for part in (page.problem, page.panel) for button in part("button") if "missing" in button.text
    ]
    assert page.press(label).report()["input"]["rows_used"] == 299
    assert [cell.text for cell in page.do(line="212").panel.select("td.missing")] == [code]


def test_percentages_are_not_offered_as_missing_codes():
    page = Page().load(table("outcome,risk", lambda k: [k % 2, round(100 * risk(k))]))
    assert page.panel.select("td.bad")
    assert not page.panel.select("[data-fix]")


def test_lines_count_blank_lines_and_cells_of_several_lines():
    content = with_cell(100, 1, "oops", with_cell(5, 2, '"two\nlines"').replace("two\n", "two|")).replace("|", "\n")
    page = Page().load(content.replace("\n0,0.75", "\n\n0,0.75", 1)).press("Show line 102")
    assert page.panel.select_one("[aria-current]").select_one(".bad").contents[0] == "oops"
    assert page.do(line="99999").rows[-1][0] == "line 303"
    assert page.do(line="0").rows[0][0] == "line 2"


def test_rows_that_cannot_be_read_are_shown_as_written():
    long = table("outcome,risk", lambda k: [k % 2, risk(k)], 3000)
    page = Page().load(with_cell(1234, 1, "0.5,extra", long))
    assert page.panel.select_one("#written [aria-current]").text == "12340,0.5,extra"


def test_a_wide_table_leads_with_what_matters_and_is_paged_and_searched():
    header = [f"lab_{k}" for k in range(1, 499)]
    header[416:416] = ["outcome", "predicted_risk"]
    page = Page().load(table(",".join(header), lambda k: [*[k + 2.5] * 416, k % 2, risk(k), *[k + 2.5] * 82], 30))
    assert list(page.roles)[:3] == ["outcome", "predicted_risk", "lab_1"]
    assert len(page.roles) == 20
    assert list(page.do(page=99).roles)[-1] == "lab_498"
    assert list(page.do(find="LAB_49").roles) == ["lab_49", *(f"lab_49{k}" for k in range(9))]
    assert "No column's name contains 'zzz'" in page.do(find="zzz").panel.text
    assert page.do(role("lab_300", "weight")).press("Weights lab_300").roles["lab_300"] == "weight"


def test_users_text_stays_text():
    tag = "<img src=x onerror=alert(1)>"
    page = Page().load(with_cell(3, 1, tag, PLAIN.replace("site", tag)), f"{tag}.csv").do(name("risk", f'">{tag}'))
    everything = "".join([*map(str, page.view.values()), *page.fields.values()])
    assert "<img" not in everything
    assert tag in page.roles


def test_a_question_does_not_keep_its_table_in_memory():
    page = Page().load("a,b,p\n1,0,0.5\n0,1,0.2\n1,1,0.7\n")
    assert page.view["state"] == "error"
    with pytest.raises(StopIteration) as opened:
        next(page.session.workspace.uploads["data"].table())
    old = weakref.ref(opened.value.value)
    del opened
    page.ask("clear")
    gc.collect()
    assert old() is None


def test_a_bad_cell_of_a_second_file_is_shown_in_its_joined_row():
    page = Page().load(table("id,y", lambda k: [k, k % 2]))
    page.give("join", with_cell(4, 1, "VOID", table("id,p", lambda k: [59 - k, risk(k)])), "more.csv")
    page.do(setting(join="more.csv", join_on="id")).press("Show line 59")
    assert page.panel.select_one("[aria-current] .bad").contents[0] == "VOID"
