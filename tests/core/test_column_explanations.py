from calib_core.roles.explanation import MOST_BAD_CELLS, bad_cells, explain_columns
from calib_core.roles.guess import guess_roles
from calib_core.settings import Settings
from calib_core.sources.opening import open_table


def table_of(*lines):
    return open_table("\n".join(lines).encode(), None)


def test_each_column_has_its_role_and_whether_it_was_guessed():
    table, given = table_of("note,y,p,site", "a,1,0.9,N", "b,0,0.2,S", "c,0,0.4,N"), Settings.of({"label": "Y"})
    readings = explain_columns(table, given, guess_roles(table, given))
    assert [(reading.name, reading.role, reading.is_guessed) for reading in readings] == [
        ("note", None, True),
        ("y", "label", False),
        ("p", "models", True),
        ("site", "group", True),
    ]
    assert all(reading.reason.endswith(".") for reading in readings)


def test_bad_cells_are_found_in_each_role():
    table = table_of("y,p,w", "1,0.9,1", "0,1.7,1", "9,0.4,1", "0,abc,1", "1,0.5,-2", "0,,1", "NA,0.2,1")
    found = bad_cells(table, Settings.of({"label": "y", "models": "p", "weight": "w"}))
    assert [(cell.column, cell.row, cell.text) for cell in found] == [
        ("p", 1, "1.7"),
        ("y", 2, "9"),
        ("p", 3, "abc"),
        ("w", 4, "-2"),
    ]


def test_bad_cells_follow_the_scale_and_are_capped():
    table = table_of("y,p", *["1,70", "0,20"] * 300)
    assert len(bad_cells(table, Settings.of({"models": "p"}))) == MOST_BAD_CELLS
    assert bad_cells(table, Settings.of({"models": "p", "scale": "percent"})) == []
