import io
import pickle
import random
import subprocess
import sys
from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from format_samples import FRAME, NARROW, PAIRS, SAMPLES, WITHOUT_RISK, as_lines, by_pyreadstat, written
from helpers import ROOT, notices, saved_map, study, summary, value

from calib_core import InputError, analyze
from calib_core.cli import main
from calib_core.recalibrators import METHODS
from calib_core.sources.opening import open_table

USED = FRAME.dropna()


def assert_is_the_table(data):
    opened = study(data)
    rows, sites = opened.dataset.evaluation, opened.groupings[0]
    assert rows.y.tolist() == USED.outcome.tolist()
    assert [p.tolist() for p in rows.predictions] == [USED.risk.tolist()]
    assert [sites.labels[code] for code in sites.codes] == USED.site.tolist()
    assert len(opened.dataset.ledger.kept) == len(FRAME)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_gives_the_values_of_the_table(name):
    assert_is_the_table(SAMPLES[name]())


FRAMES = {
    "named index": lambda: FRAME.set_index("site"),
    "nullable": lambda: NARROW.astype({"risk": "Float32", "outcome": "Int8", "site": "category"}),
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "unused nested column": lambda: pl.from_pandas(NARROW).with_columns(words=pl.col("site").str.split(" ")),
    "lists": lambda: WITHOUT_RISK.assign(probability=PAIRS),
    "narrow lists": lambda: pl.from_pandas(WITHOUT_RISK).with_columns(p=pl.Series(PAIRS, dtype=pl.List(pl.Float32))),
    "records": lambda: pl.from_pandas(NARROW).select("outcome", "site", model=pl.struct("risk")),
    "lazy": lambda: pl.from_pandas(FRAME).lazy(),
    "pyarrow": lambda: pa.table(NARROW),
    "duckdb": lambda: duckdb.from_df(FRAME),
    "dict of series": lambda: dict(NARROW.items()),
}


@pytest.mark.parametrize("name", FRAMES)
def test_each_frame_gives_the_values_of_the_table(name):
    assert_is_the_table(FRAMES[name]())


def typed_forms(frame):
    return [frame, pl.from_pandas(frame), pa.table(frame), written(frame.to_parquet), written(frame.to_feather)]


def test_long_ids_stay_apart_beside_a_missing_one():
    ids = [2**60, 2**60 + 1, None]
    frame = pd.DataFrame({"id": pd.array(ids, "Int64"), "y": [0, 1, 1]})
    for data in [*typed_forms(frame), as_lines({"id": number, "y": 1} for number in ids)]:
        assert open_table(data).texts("id").levels == [str(2**60), str(2**60 + 1), ""]


def test_times_are_those_of_their_own_zone():
    frame = pd.DataFrame({"seen": pd.to_datetime(["2024-01-31 23:30Z", None]).tz_convert("Europe/Berlin"), "y": [0, 1]})
    for data in typed_forms(frame):
        assert open_table(data).preview["seen"] == ["2024-02-01T00:30:00", ""]


def test_ordered_categories_keep_their_order():
    order = ["low", "mid", "high"]
    frame = pd.DataFrame({"band": pd.Categorical(["high", "low", "mid"], order, True), "y": [0, 1, 1]})
    enum = pl.DataFrame({"band": pl.Series(["high", "low"], dtype=pl.Enum(order)), "y": [0, 1]})
    coded = frame.assign(band=[3, 1, 2])
    labelled = by_pyreadstat(pyreadstat.write_sav, coded, variable_value_labels={"band": dict(enumerate(order, 1))})
    for data in (frame, enum, pa.table(frame), written(frame.to_parquet), written(frame.to_feather), labelled):
        assert open_table(data).orders == {"band": order}


Y, P = [0, 1, 2, 1], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.1, 0.1, 0.8], [0.5, 0.25, 0.25]]
BRIER = (0.26 + 0.14 + 0.06 + 0.875) / 4


def test_a_pair_of_arrays_is_a_table():
    assert value(summary(([1, 0], np.array([0.8, 0.4]))), "brier") == pytest.approx(0.1)
    assert value(summary((pd.Series([True, False]), [[0.2, 0.8], [0.6, 0.4]])), "brier") == pytest.approx(0.1)
    assert value(analyze(Y, np.array(P), sections="summary").to_dict(), "brier") == pytest.approx(BRIER)
    for event in ("a", "z"):
        report = summary((["a", "z"], [[0.2, 0.8], [0.6, 0.4]]), names="z,a", positive=event)
        assert value(report, "brier") == pytest.approx(0.1)
    assert value(summary(([0, 1], [[0.2, 0.8], [0.6, 0.4]]), names="1,0"), "brier") == pytest.approx(0.1)
    words = np.array(["z", "a", "m"])[Y]
    assert value(summary((words, P), names=["z", "a", "m"]), "brier") == pytest.approx(BRIER)
    assert value(summary((words, pd.DataFrame(P, columns=["z", "a", "m"]))), "brier") == pytest.approx(BRIER)


@pytest.mark.parametrize(
    "pair", [(Y, P[:3]), (P, Y), (1, 0.5), (["z", "a", "m", "a"], P), ([1, 0], [[0.8, 0.7], [0.4, 0.1]])], ids=str
)
def test_a_doubtful_pair_is_refused(pair):
    with pytest.raises(InputError):
        summary(pair)


def test_two_npy_files_pair_by_position():
    y, p = (written(lambda stream, array=array: np.save(stream, array)) for array in (Y, P))
    assert value(summary(p, join=y), "brier") == pytest.approx(BRIER)


def test_scores_listed_by_label_become_columns():
    scores = [[{"label": "abc"[k], "score": row[k]} for k in np.argsort(row).tolist()] for row in P]
    records = ({"label": "abc"[y], "scores": listed} for y, listed in zip(Y, scores, strict=True))
    assert value(summary(as_lines(records)), "brier") == pytest.approx(BRIER)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


def test_nothing_is_unpickled():
    objects = np.array([Trap(), Trap()], object)
    for data in (written(lambda stream: np.save(stream, objects)), pickle.dumps(Trap())):
        with pytest.raises(InputError, match=r"Python objects|Pickle"):
            summary(data)
    report = summary(written(lambda stream: np.savez(stream, y=[1, 0], p=[0.8, 0.4], notes=objects)))
    assert "'notes' holds Python objects" in notices(report)


@pytest.mark.parametrize(
    "text",
    [
        "# y p\n1.000000000000000000e+00 8.000000000000000444e-01\n0.000000000000000000e+00 4.000000000000000222e-01\n",
        "y p\nyes NA\nyes 0.8\nno 0.4\nno NA\n",
        "p y k\n0.8 yes 7\n0.4 no  8\n",
        "# A tibble: 2 x 2\n      y     p\n  <dbl> <dbl>\n1     1   0.8\n2     0   0.4\n",
        "    y    p\nid        \n7   1  0.8\n9   0  0.4\n",
        "# from the March run\n1 0.8\n0 0.4\n",
        "1 0.8\r\n0 0.4\r\n",
        "y p\n1 0,8\n0 0,4\n",
        "Results for March\n\n   outcome  predicted risk\n0        1             0.8\n"
        "1        0             0.4\n\n[2 rows x 2 columns]",
        "outcome   risk\n-------   ----\n      1    0.8\n      0    0.4\n",
        "y,p\nno yes,continuous\nclass,meta\nyes,0.8\nno,0.4\n",
        'label,rawPrediction,probability\n1.0,"[-1.4,1.4]","[0.2,0.8]"\n0.0,"[0.4,-0.4]","[0.6,0.4]"\n',
        "[id],y,p\n1,1,0.8\n2,0,0.4\n",
        '[["y", "p"], [1, 0.8], [0, 0.4]]',
    ],
)
def test_layouts_of_text(text):
    assert value(summary(text), "brier") == pytest.approx(0.1)


def test_weka_numbers_its_classes_in_the_order_of_its_columns():
    text = "inst#,actual,predicted,error,distribution,\n1,2:drop,2:drop,,0.2,*0.8\n2,1:keep,1:keep,,*0.6,0.4\n"
    assert study(text, positive="2:drop").dataset.evaluation.predictions[0].tolist() == [0.8, 0.4]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y p q\n1 0.8 0.1\n0 0.4\n1 0.3 0.2\n0 0.1 0.2\n", "Line 3 has 2 cells where 3"),
        ("y p q\n1 0.8 0.1\n1 0.3 0.2\n0 0.1 0.2\n0 0.4\n", "Line 5 has 2 cells where 3"),
        ("y,p\n" + '1,"[0.2,0.8]"\n0,"[0.7,0.3]"\n' * 3 + '1,"[0.2,0.3,0.5]"\n', r"line 8: '\[0.2,0.3,0.5\]'"),
        ('{"y":1,"p":[0.2,0.8]}\n{"y":0,"p":[0.7,0.3]}\n' * 3 + '\n{"y":1,"p":[0.2]}', r"line 8: '\[0.2\]'"),
        ('{"y":1,"p":0.8}\n{"y":0,"p":}\n', "line 2, column 12"),
        ('{"y":1,"p":0.8}\n[0,0.4]\n', "Record 2"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_misshapen_row_is_named(text, words):
    with pytest.raises(InputError, match=words):
        summary(text)


@pytest.mark.parametrize("first_long_row", [0, 500])
def test_cells_of_several_lines_do_not_confuse_the_preview(first_long_row):
    note = '"' + "see, 7, 3\n" * 30 + 'all"'
    rows = [f"{note if k >= first_long_row else 'none'},{int(k > 1500)},0.3" for k in range(2000)]
    preview = open_table("\n".join(["note,died,risk", *rows]).encode()).preview
    assert (set(preview["died"]), set(preview["risk"])) == ({"0", "1"}, {"0.3"})


@pytest.mark.parametrize("name", SAMPLES)
def test_a_map_gives_every_row_back_in_order(name, tmp_path):
    data, source, saved = SAMPLES[name](), tmp_path / name, tmp_path / "map.json"
    fitted = saved_map(METHODS["platt"], data)
    source.write_bytes(data)
    saved.write_text(fitted.to_json())
    expected = saved_map(METHODS["platt"], FRAME).apply(FRAME.risk.to_numpy())
    np.testing.assert_array_equal(fitted.apply(source), expected)
    assert main(["apply", str(saved), str(source), "-o", str(tmp_path / "out.csv")]) == 0
    scored = pd.read_csv(tmp_path / "out.csv")
    assert (scored.site.tolist(), scored.outcome.tolist()) == (FRAME.site.tolist(), FRAME.outcome.tolist())
    np.testing.assert_array_equal(scored.iloc[:, -1], expected)


@pytest.mark.parametrize(
    ("name", "read"),
    [("records.parquet", pl.read_parquet), ("pandas.feather", pl.read_ipc), ("polars.arrows", pl.read_ipc_stream)],
)
def test_parquet_and_arrow_come_back_as_they_were(name, read, tmp_path):
    data, source, saved, out = SAMPLES[name](), tmp_path / name, tmp_path / "map.json", tmp_path / f"out-{name}"
    fitted = saved_map(METHODS["platt"], data)
    source.write_bytes(data)
    saved.write_text(fitted.to_json())
    assert main(["apply", str(saved), str(source), "-o", str(out)]) == 0
    *kept, added = read(out).columns
    assert read(out).select(kept).equals(read(io.BytesIO(data)))
    np.testing.assert_array_equal(read(out)[added].to_numpy(), fitted.apply(source))


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.startswith("book")])
def test_damaged_files_give_a_result_or_an_input_error(name):
    chance, whole = random.Random(name), SAMPLES[name]()
    for _ in range(6):
        data = bytearray(whole[: chance.choice([None, None, None, len(whole) // 2])])
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.randrange(128)
        with suppress(InputError):
            assert study(bytes(data)).models


def test_a_plain_csv_imports_no_other_reader():
    script = "import sys, calib_core.cli.commands; calib_core.analyze(b'y,p\\n1,0.8\\n0,0.3'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    readers = ("arro3", "narwhals", "python_calamine", "pyreadstat", "xlsxwriter", "calib_core.sources.columns")
    assert [name for name in modules if name.startswith(readers)] == []
