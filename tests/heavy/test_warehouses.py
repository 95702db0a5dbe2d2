"""Exported SQL on PostgreSQL, MySQL and Spark, and the aggregation in Spark."""

import numpy as np
import pyarrow as pa
import pytest
import servers
import sql_checks
from engine_checks import check_alike, cohort, with_gaps
from helpers import estimate, notices, summary
from pyarrow import parquet

# PySpark leaves sockets for the garbage collector to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def postgresql():
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="module")
def portable(postgresql):
    return servers.PostgreSQL(postgresql.port, None)


@pytest.fixture(scope="module")
def mysql():
    with servers.mysql() as server:
        yield server


@pytest.fixture(scope="module")
def spark():
    with servers.spark() as server:
        yield server


@pytest.fixture(params=["postgresql", "portable", "mysql", "spark"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(("method", "scale"), sql_checks.CASES)
def test_unusable_input_gives_null(database, method, scale):
    sql_checks.check_unusable_input_gives_null(database, method, scale)


def test_a_confidence_and_a_pair(database):
    sql_checks.check_confidence_and_pairs(database)


@pytest.mark.parametrize(("method", "scale"), sql_checks.CLASS_CASES)
def test_classes(database, method, scale):
    sql_checks.check_classes(database, method, scale)


def test_labels_choices_and_group_shifts(database):
    sql_checks.check_labels_choices_and_shifts(database)


@pytest.mark.parametrize("name", ["postgresql", "mysql", "spark"])
def test_the_aggregation_query(request, name):
    database = request.getfixturevalue(name)
    sql_checks.check_aggregation_query(database)
    sql_checks.check_aggregation_hides_no_fault(database)
    sql_checks.check_aggregation_keeps_narrow_floats_on_their_edges(database)


DATA = cohort(20_000)
GAPS = with_gaps(DATA, "outcome", "risk", "rival", "site", "uneven", "mass", "day")


def in_spark(spark, rows, folder):
    parquet.write_table(pa.table(rows), folder / "rows.parquet")
    return spark.session.read.parquet(str(folder / "rows.parquet"))


@pytest.mark.parametrize(
    "settings",
    [
        {"group": "site,mass", "bins": 7, "threshold": 0.123},
        {"models": "risk,rival", "weight": "uneven", "group": "site"},
        {"period": "day", "weight": "times", "weight_type": "frequency", "repeats": "ignore", "sections": "monitoring"},
    ],
    ids=["groups", "weighted models", "counted periods"],
)
def test_a_spark_table_gives_the_report_of_its_rows(spark, tmp_path, settings):
    check_alike(in_spark(spark, GAPS, tmp_path), GAPS, **settings)


def test_spark_cuts_at_hundreds_of_quantiles(spark, tmp_path):
    rows = {name: DATA[name] for name in ("outcome", "risk")}
    settings = {"binning": "equal_mass", "bins": 500, "sections": "reliability"}
    found, expected = check_alike(in_spark(spark, rows, tmp_path), rows, **settings)
    assert estimate(found, "sweep_error")["note"] == estimate(expected, "sweep_error")["note"]


def test_spark_reads_narrow_floats_times_text_trials_and_ids(spark, tmp_path):
    rows = {
        "outcome": np.random.default_rng(0).binomial(DATA["times"], DATA["risk"]),
        "shown": DATA["times"].astype(str),
        "risk": DATA["risk"].astype(np.float32),
        "seen.at": DATA["day"].astype("datetime64[us]") + np.timedelta64(13, "h"),
        "patient_id": np.arange(len(DATA["risk"])),
    }
    check_alike(in_spark(spark, rows, tmp_path), rows, trials="shown", group="seen.at")
    rows = {"outcome": DATA["outcome"], "risk": DATA["risk"], "patient_id": rows["patient_id"] // 2}
    assert "fetched from Spark" in notices(summary(in_spark(spark, rows, tmp_path)))
