"""What each edit on the page does to the user's choices."""

import io
import json

import pytest
import xlsxwriter
from page_session import Page, name, parsed, risk, role, setting, table

from app.worker.form import in_form_words, typed_settings
from calib_core.settings import SPECS

QUICK = setting(resamples="0", sections="summary,comparison")
THREE = table("y,p_a,p_b,p_c,site", lambda k: [k % 2, risk(k), risk(k, 11), risk(k, 5), "NS"[k % 3 > 0]])


@pytest.fixture
def page():
    return Page().load(THREE).do(QUICK)


def test_edits_that_come_before_any_answer_all_count(page):
    page.do(role("p_a", ""), {"kind": "drop_role", "column": "p_b", "value": "models"}, role("site", ""))
    assert page.roles == {"y": "label", "p_a": "", "p_b": "", "p_c": "models", "site": ""}
    boxes = parsed(page.fields["models"])("input")
    assert [(box["value"], box.has_attr("checked")) for box in boxes] == [("p_a", False), ("p_b", False), ("p_c", True)]


def test_names_follow_their_columns(page):
    assert page.do(name("p_b", "Old, refitted"), role("p_a", "")).models == ["Old, refitted", "p_c"]
    assert page.do(role("p_b", ""), role("p_a", "models")).models == ["p_a", "p_c"]
    assert page.do(setting(models="p_c,p_b")).models == ["p_c", "Old, refitted"]


def test_names_given_in_order_by_a_report_follow_their_columns_too(page):
    assert page.do(setting(names="A,B,C"), role("p_a", "")).models == ["B", "C"]


def test_two_columns_of_one_model_take_one_name():
    page = Page().load(table("y,prob_0,prob_1", lambda k: [k % 2, round(1 - risk(k), 2), risk(k)]))
    assert [box["data-column"] for box in page.panel.select(".names input")] == ["prob_1"]
    assert page.do(QUICK, name("prob_1", "Forest")).models == ["Forest"]


def test_the_reference_model_survives_a_new_name_and_goes_with_its_column(page):
    page.do(setting(reference_model="p_b"), name("p_b", "Old"), name("p_b", "Older"))
    assert page.report()["settings"]["reference_model"] == "Older"
    assert page.do(role("p_b", "")).report()["settings"]["reference_model"] is None


def test_a_column_has_only_the_role_picked_for_it_unless_it_is_also_a_group(page):
    settings = page.do(role("site", "fold")).report()["settings"]
    assert (settings["fold"], settings["group"]) == ("site", ["none"])
    settings = page.do({"kind": "add_role", "column": "site", "value": "group"}).report()["settings"]
    assert (settings["fold"], settings["group"]) == ("site", ["site"])


def test_without_an_outcome_the_predictions_keep_their_role(page):
    page.do(role("y", ""))
    assert page.view["state"] == "error"
    assert [page.roles[column] for column in ("y", "p_a")] == ["", "models"]
    assert page.do(role("y", "label")).view["state"] == "done"


def test_the_event_is_forgotten_with_its_outcome():
    page = Page().load(table("outcome,other,p", lambda k: [["sick", "well"][k % 2], int(k % 3 > 0), risk(k)]))
    page.do(QUICK, setting(positive="sick"))
    assert page.do(role("other", "label")).report()["settings"]["positive"] == "1"


def test_an_edited_cell_keeps_every_choice_and_an_edited_header_those_that_still_apply(page):
    page.do(setting(positive="0"), name("p_a", "A"), role("p_b", "weight"))
    page.give("data", THREE.replace("0.38", "0.39", 1))
    settings = page.do({"kind": "edited_data"}).report()["settings"]
    assert (settings["positive"], settings["names"], settings["weight"]) == ("0", ["A", ""], "p_b")
    page.give("data", THREE.replace("p_c", "other"))
    settings = page.do({"kind": "edited_data"}).report()["settings"]
    assert (settings["positive"], settings["names"], settings["weight"]) == ("0", ["A"], "p_b")


def test_new_data_forgets_what_was_about_the_old(page):
    page.do(setting(positive="0", missing="9", decimals="5"), name("p_a", "A"), role("p_b", ""))
    assert page.load(THREE).choices == {"settings": QUICK["settings"] | {"decimals": "5"}, "names": {}}


def test_another_sheet_forgets_what_was_about_the_last():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for title, header, scale in (("A", ["y", "risk"], 100), ("B", ["outcome", "p"], 1)):
            sheet = book.add_worksheet(title)
            for line, cells in enumerate([header, *([k % 2, scale * risk(k)] for k in range(40))]):
                sheet.write_row(line, 0, cells)
    page = Page().load(content.getvalue(), "book.xlsx")
    page.do(QUICK, setting(sheet="A"), setting(scale="percent", label="y"), name("risk", "Old"))
    settings = page.do(setting(sheet="B")).report()["settings"]
    assert (settings["label"], settings["scale"], settings["names"]) == ("outcome", "probability", None)


def test_a_report_with_a_second_file_is_run_again():
    first, second = table("id,p", lambda k: [k, risk(k)]), table("id,y", lambda k: [59 - k, k % 2])
    page = Page().load(first)
    page.give("join", second, "outcomes.csv")
    page.do(QUICK, setting(join="outcomes.csv"))
    assert (page.roles, page.rows[0]) == ({}, ["line 2", "0", "0.01"])
    saved = page.press("Join on 'id'").report()

    again = Page()
    again.give("join", second, "left over.csv")
    for key in ("json", "report"):
        again.give(key, json.dumps(saved), "report.json")
    again.choices["settings"] = json.loads(again.ask("open_json", role="json")["settings"]["settings"])
    again.rerun = True
    again.give("data", first)
    assert "Choose the second file, 'outcomes.csv'" in again.do().problem.text
    again.give("join", second, "outcomes.csv")
    assert again.do(setting(join="outcomes.csv")).report() == saved
    assert "except for Number of bins" in again.do(setting(bins="5")).view["notices"]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('{"settings": {"bins": 5}}', "settings"),
        ('{"kind": "calibration-map"}', "map"),
        ('[{"y": 1, "p": 0.5, "settings": {}}]', "data"),
        ('{"y": [1, 0], "p": [0.5, 0.2], "settings": {"seed": 1}}', "data"),
        ('{"y": 1, "settings": {}}\n{"y": 0, "settings": {}}', "data"),
    ],
)
def test_json_from_the_data_chooser_is_told_apart(content, kind):
    page = Page()
    page.give("unsorted", content, "file.json")
    assert page.ask("open_json", role="unsorted").keys() == {kind, "finished"}


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("threshold", "0,3", 0.3),
        ("threshold", "2,5 %", 0.025),
        ("confidence", "0,950", 0.95),
        ("resamples", "2,000", 2000),
        ("costs", "1,5", (1, 5)),
        ("costs", "1,5; 4", (1.5, 4)),
        ("bin_edges", "0, 0,25, 1", (0, 0.25, 1)),
        ("bin_edges", "0,0.25, 0.5,1", (0, 0.25, 0.5, 1)),
    ],
)
def test_numbers_may_have_a_decimal_comma(key, typed, value):
    assert getattr(typed_settings({key: typed}), key) == value


@pytest.mark.parametrize("key", [key for key, spec in SPECS.items() if spec.kind in ("int", "float", "choice")])
def test_a_mistyped_setting_is_named_by_its_label_alone(page, key):
    page.do(setting(**{key: "x"}), tab="summary")
    for message in (page.problem.p.text, parsed(page.fields[key]).select_one(".problem").text):
        assert message.startswith(f"{SPECS[key].label} must be")
        assert "_" not in message


def test_the_users_own_words_are_not_reworded():
    message = "Hold below (hold_below) doesn't suit 'bin_edges (seed)'; see bin_edges."
    assert in_form_words(message) == "Hold below doesn't suit 'bin_edges (seed)'; see Custom boundaries."


def test_stacked_models_are_picked_and_named():
    rows = table("case,kind,y,p", lambda k: [k // 2, "AB"[k % 2], k // 2 % 2, risk(k)])
    page = Page().load(rows).do(QUICK, role("case", "id"), role("kind", "model_column"))
    assert page.models == ["A", "B"]
    assert parsed(page.fields["names"]).input
    page.do(setting(names="Old, New"), setting(reference_model="New"), setting(names="Old, Newer"))
    assert page.report()["settings"]["reference_model"] == "Newer"
    assert page.do(role("kind", "group")).models == ["p"]


def test_an_id_of_two_columns_categories_and_log_probabilities_can_be_picked():
    rows = table("y,p,ward,bed,dose", lambda k: [k % 2, -risk(k), k // 10, k % 10, k % 15 * 1.5])
    page = Page().load(rows).do(QUICK, role("p", "models"), role("ward", "id"), role("bed", "id"))
    assert parsed(page.fields["scale"]).find(value="log")
    page.do(setting(scale="log"), role("dose", "categories"))
    assert page.roles == {"y": "label", "p": "models", "ward": "id", "bed": "id", "dose": "categories"}
    report = page.report()
    assert [report["settings"][key] for key in ("id", "group", "categories")] == [["ward", "bed"], ["dose"], ["dose"]]
