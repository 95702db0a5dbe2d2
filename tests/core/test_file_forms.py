import csv
import gzip
import io
import json
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
import text_forms
import xlwt
from helpers import CASES, study, summary, value
from hypothesis import given, settings
from hypothesis import strategies as st

from calib_core import InputError, analyze
from calib_core.sources import delimited

OUTCOMES = [("0", "1"), ("-1", "1"), ("false", "TRUE"), ("No", "yes"), ("0.0", "1.0"), ("N", "Y")]
GROUPS = ["north", "Zürich", "a, b", 'the "old" one', "x;y", "São Paulo"]
ROWS = st.lists(
    st.tuples(st.booleans(), st.integers(0, 10_000), st.sampled_from(GROUPS)), min_size=4, max_size=30
).filter(lambda rows: sum(0 < row[1] < 10_000 for row in rows) > 2)
NUMBER_FORMS = [
    lambda k: f"{k / 10_000}",
    lambda k: f"{k / 10_000:.4f}".lstrip("0"),
    lambda k: f"{k / 100:.2f}%",
    lambda k: f"{k / 100:.2f} %",
    lambda k: f"{k / 10_000:.4E}",
]


def assert_reads_back(own, rows):
    read = own.dataset.evaluation
    assert read.y.tolist() == [int(row[0]) for row in rows]
    assert read.predictions[0].tolist() == [row[1] / 10_000 for row in rows]
    assert [own.groupings[0].labels[code] for code in own.groupings[0].codes] == [row[2] for row in rows]


@settings(max_examples=400)
@given(
    rows=ROWS,
    outcomes=st.sampled_from(OUTCOMES),
    number=st.sampled_from(NUMBER_FORMS),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], [["Validation results"]], [["Model 3", "", ""], []]]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    padding=st.sampled_from(["", " "]),
    blank=st.sampled_from([None, [], ["", "", ""]]),
    zipped=st.booleans(),
    chunk=st.sampled_from([20, 500_000]),
)
def test_any_text_form_reads_back_the_same(
    rows, outcomes, number, delimiter, mark, quoting, ending, encoding, title, case, padding, blank, zipped, chunk
):
    cells = [[case(name) for name in ("actual", "probability", "group")]]
    cells += [[outcomes[y], number(k).replace(".", mark), group] for y, k, group in rows]
    cells = [[padding + cell + padding for cell in row] for row in cells]
    if blank is not None:
        cells = [*cells[:3], blank, *cells[3:], blank]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(title + cells)
    data = text.getvalue().encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK_CHARACTERS", chunk)
        assert_reads_back(study(gzip.compress(data) if zipped else data), rows)


@settings(max_examples=100)
@given(rows=ROWS, delimiter=st.sampled_from(",;\t"))
def test_no_header_loses_no_row(rows, delimiter):
    rows = [*rows, (True, 5, ""), (False, 7, "")]
    read = study("".join(f"{y:d}{delimiter}{k / 10_000:.4f}\n" for y, k, _ in rows)).dataset.evaluation
    assert list(zip(read.y.tolist(), read.predictions[0].tolist(), strict=True)) == [
        (y, k / 10_000) for y, k, _ in rows
    ]


def workbook(kind, sheets):
    content = io.BytesIO()
    if kind == "xls":
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    sheet.write(i, j, cell)
        book.save(content)
    else:
        with pd.ExcelWriter(content, engine={"xlsx": "openpyxl", "ods": "odf"}[kind]) as book:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False)
    return content.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
@settings(max_examples=8)
@given(rows=ROWS)
def test_workbooks_read_back_the_same(kind, rows):
    def sheet(own):
        return [["actual", "probability", "group"], *([int(y), k / 10_000, group] for y, k, group in own)]

    data = workbook(kind, {"Cover": [["Results"]], "All": sheet(rows), "Again": sheet(rows[::-1])})
    assert_reads_back(study(data), rows)
    assert_reads_back(study(data, sheet="Again"), rows[::-1])
    with pytest.raises(InputError, match="'Cover', 'All' and 'Again'"):
        study(data, sheet="Other")


def result_or_refusal(data):
    with suppress(InputError):
        report = json.loads(analyze(data, resamples=20).to_json())
        assert report["input"]["rows_read"] == report["input"]["rows_used"] + sum(
            entry["rows"] for entry in report["input"]["left_out"]
        )


@settings(max_examples=300)
@given(
    start=st.sampled_from([b"", b"y,p\n", b"\xff\xfe", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"]),
    rest=st.binary(),
)
def test_arbitrary_bytes_give_a_result_or_an_input_error(start, rest):
    result_or_refusal(start + rest)


SPLINTERS = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\t",
    b"\0",
    b"-",
    b"%",
    b"1e999",
    b"nan",
    b"0",
    b"1",
    b"1e-320",
    b"\xe9",
    b" ",
    b"",
]


@pytest.mark.parametrize("path", sorted(CASES.glob("*.csv")), ids=lambda path: path.stem[:2])
def test_damaged_files_give_a_result_or_an_input_error(path):
    chance = random.Random(path.name)
    for _ in range(15):
        data = bytearray(path.read_bytes())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 4])] = chance.choice(SPLINTERS)
        result_or_refusal(bytes(data))


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_damaged_workbooks_give_a_result_or_an_input_error(kind):
    chance, whole = random.Random(kind), workbook(kind, {"Data": [["y", "p"], [1, 0.7], [0, 0.2], [1, 0.4]]})
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 6)):
            data[chance.randrange(8, len(data))] = chance.randrange(256)
        result_or_refusal(bytes(data))


def test_frames_and_dicts_equal_the_file():
    path = CASES / "19-one-class-groups.csv"
    frame = pd.read_csv(path)
    for data in (
        frame,
        pl.read_csv(path),
        frame.to_dict("list"),
        frame.to_records(index=False),
        frame.convert_dtypes(),
    ):
        assert summary(data)["estimates"] == summary(path)["estimates"]
    with_gaps = {"y": [1, 0, None, 1], "p": np.array([0.9, 0.3, 0.5, np.nan])}
    for data in (with_gaps, pd.DataFrame(with_gaps).convert_dtypes(), pl.DataFrame(with_gaps)):
        assert value(summary(data), "brier") == pytest.approx(0.05)


def test_valid_utf_8_is_never_taken_for_another_encoding():
    assert text_forms.misread() == []


@pytest.mark.parametrize("data", [b"y,p,g\n1,0.5,\x81\x8d\xff\n", "y,p\n1,0.5\n".encode("utf-16-le")])
def test_text_in_no_known_encoding_is_refused(data):
    with pytest.raises(InputError, match="not text in UTF-8"):
        study(data)
