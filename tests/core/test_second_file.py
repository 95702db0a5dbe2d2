import json

import pytest
from helpers import notices, summary, value

from calib_core import InputError
from calib_core.cli import main
from calib_core.progress import finish
from calib_core.settings import Settings
from calib_core.sources.joining import combined
from calib_core.sources.opening import open_table

PREDICTIONS = "id,risk\na,0.9\nb,0.2\nc,0.6\nd,0.3\n"
OUTCOMES = b"id,died\nd,0\nc,1\nb,0\na,1\n"
BRIER = (0.1**2 + 0.2**2 + 0.4**2 + 0.3**2) / 4


def left_out(report):
    source = report["input"]
    assert source["rows_read"] == source["rows_used"] + sum(entry["rows"] for entry in source["left_out"])
    return [entry["lines"] for entry in source["left_out"]]


def test_rows_are_joined_by_key_whatever_their_order():
    assert value(summary(PREDICTIONS, join=OUTCOMES, join_on="ID"), "brier") == pytest.approx(BRIER)


def test_keys_of_several_columns_and_large_ids_stay_apart():
    big = 2**60
    first = {"id": [big, big, big + 1, big + 1], "visit": [1, 2, 1, 2], "risk": [0.9, 0.2, 0.6, 0.3]}
    second = f"visit,id,died\n2.0,{big + 1},0\n1.0,{big + 1},1\n2.0,{big},0\n1.0,{big},1\n".encode()
    assert value(summary(first, join=second, join_on="id,visit"), "brier") == pytest.approx(BRIER)


def test_unmatched_missing_and_repeated_keys_are_accounted_for():
    first = PREDICTIONS + "e,oops\n,0.5\nf,0.5\n"
    report = summary(first, join=OUTCOMES + b"a,1\nf,0\nf,1\nz,1\n,1\n", join_on="id")
    assert value(report, "brier") == pytest.approx(BRIER)
    assert (report["input"]["rows_read"], left_out(report)) == (7, [[7], [6], [8]])
    assert "no partner in the first file (lines 9 and 10)" in notices(report)
    assert "an exact copy of an earlier row (line 6)" in notices(report)


@pytest.mark.parametrize("outcomes", [b"died\n1\n0\n1\n0\n", b"1\n0\n1\n0\n", b"yes\nno\nyes\nno\n"])
def test_single_columns_pair_by_position(outcomes):
    assert value(summary("risk\n0.9\n0.2\n0.6\n0.3\n", join=outcomes), "brier") == pytest.approx(BRIER)


@pytest.mark.parametrize(
    ("second", "keys", "words"),
    [
        (OUTCOMES, None, "would mix them up"),
        (b"died\n1\n0\n1\n", None, "4 rows and the second has 3"),
        (b"died\n1\n\n0\n1\n0\n", None, "blank line after line 2"),
        (b"id,died\n1,0\n2,1\n", "id", "keys begin 'a' and '1'"),
        (b"key,died\na,0\nb,1\n", "id", "In the second file: There is no column 'id'"),
        (None, "id", "no second file"),
    ],
)
def test_a_doubtful_pairing_is_refused(second, keys, words):
    with pytest.raises(InputError, match=words):
        summary(PREDICTIONS, join=second, join_on=keys)


def test_the_same_settings_give_the_same_table():
    first, second = open_table(PREDICTIONS.encode()), open_table(OUTCOMES)
    settings = Settings.of({"join_on": "id", "missing": "9"})
    assert finish(combined(first, settings, second)) is finish(combined(first, settings, second))
    assert finish(combined(first, Settings())) is first


def test_a_rerun_finds_the_second_file_and_notices_a_change(tmp_path, capsys):
    first, second, saved = tmp_path / "first.csv", tmp_path / "second.csv", tmp_path / "saved.json"
    first.write_text(PREDICTIONS)
    second.write_bytes(OUTCOMES)
    command = ["report", str(first), "--sections", "summary"]
    assert main([*command, "--join", str(second), "--join-on", "id", "-o", str(saved)]) == 0
    assert main([*command, "--settings", str(saved), "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(saved.read_text())
    assert main([*command, "--settings", str(saved), "-o", str(second)]) == 2
    second.write_bytes(OUTCOMES.replace(b"d,0", b"d,1"))
    main([*command, "--settings", str(saved)])
    assert "a different second file" in capsys.readouterr().err


CODED = "died,risk,weight,site\n1,0.9,9,9\n0,0.5,1,1\n9,0.6,1,2\n0,-1,2,2\n1,VOID,2,1\nvoid,0.1,1,1\n"


def test_a_code_spares_valid_predictions_weights_and_groups():
    report = summary(CODED, missing="9, 0.5, -1, VOID", weight="weight", group="site")
    assert value(report, "brier") == pytest.approx((9 * 0.1**2 + 0.5**2) / 10)
    assert left_out(report) == [[4, 7], [5, 6]]
    assert "'9' in 1 cell of 'site' was kept" in notices(report)


def test_a_code_for_one_column_applies_whatever_its_role():
    report = summary(CODED, missing="died=9, -1, VOID, Weight=9.0", weight="weight")
    assert value(report, "brier") == pytest.approx(0.5**2)


def test_a_code_applies_to_an_outcome_of_several_classes():
    rows = "label,a,b,c\na,0.5,0.3,0.2\nb,0.2,0.7,0.1\nc,0.1,0.1,0.8\nVOID,0.3,0.3,0.4\n"
    assert left_out(summary(rows, missing="VOID")) == [[5]]
