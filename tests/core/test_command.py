import csv
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from helpers import CASES, REFERENCE, ROOT, class_forecasts, notices
from pandas import DataFrame

from calib_core import InputError, analyze, load_map
from calib_core.cli import commands, console, main

CANCER, CALIBRATED = REFERENCE / "breast_cancer.csv", REFERENCE / "synthetic_calibrated.csv"


@pytest.fixture
def calib(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def test_the_command_equals_the_api(calib):
    status, output, _ = calib("report", CANCER, "--format", "json", "--bins", 7, "--empty-bins", "--names", "NB")
    assert (status, output) == (0, analyze(CANCER, bins=7, empty_bins=True, names=["NB"]).to_json())


def test_bad_input_exits_with_2_and_gives_the_fix_as_flags(calib):
    status, output, error = calib("report", CASES / "15-percentages-without-sign.csv")
    assert (status, output) == (2, "")
    assert "--scale=percent" in error
    assert calib("report", "absent.csv")[0] == calib("report", CANCER, "-o", "absent/out.html")[0] == 2


@pytest.mark.parametrize(
    ("path", "verdict", "status"),
    [(CANCER, "miscalibrated", 1), (CALIBRATED, "miscalibrated", 0), (CANCER, "inconclusive", 1)],
)
def test_fail_on(calib, path, verdict, status):
    assert calib("report", path, "--fail-on", verdict, "--sections", "methods")[0] == status


def test_rerun_from_a_report(calib, tmp_path):
    calib("report", CANCER, "-o", "first.json", "--seed", 9, "--binning", "equal_mass", "--split", "none")
    _, output, error = calib("report", CANCER, "--settings", "first.json", "--format", "json")
    assert output == (tmp_path / "first.json").read_text()
    assert error == "calib: Re-run on the same data (its SHA-256 hash matches), with the saved report's settings.\n"
    assert "except for seed" in calib("report", CANCER, "--settings", "first.json", "--seed", 1)[2]
    (tmp_path / "other.csv").write_text(CANCER.read_text() + "1,0.5,9999,test\n")
    _, output, error = calib("report", "other.csv", "--settings", "first.json", "--format", "json")
    assert "different file" in notices(json.loads(output))
    assert json.loads((tmp_path / "first.json").read_text())["input"]["sha256"] in error
    assert "same data" not in error


def test_the_input_is_never_overwritten(calib, tmp_path):
    (tmp_path / "data.csv").write_bytes(CANCER.read_bytes())
    assert calib("report", "data.csv", "-o", "data.csv")[0] == 2
    assert (tmp_path / "data.csv").read_bytes() == CANCER.read_bytes()


@pytest.mark.parametrize(
    ("content", "delimiter"),
    [
        ("gaussian_nb\n0.25\nNA\n1\n", ","),
        ("gaussian_nb\n0,25\nNA\n1\n", ";"),
        ("who;Gaussian_NB\n=a;0,25\nb;\nc;1\n", ";"),
    ],
)
def test_fit_then_apply_to_unlabelled_rows(calib, tmp_path, content, delimiter):
    assert calib("fit", CANCER, "-o", "map.json", "--recalibration", "platt_raw")[0] == 0
    (tmp_path / "new.csv").write_text(content)
    _, output, error = calib("apply", "map.json", "new.csv")
    header, *rows = csv.reader(output.splitlines(), delimiter=delimiter)
    fit = json.loads((tmp_path / "map.json").read_text())["parameters"]
    expected = 1 / (1 + np.exp(-fit["slope"] * np.array([0.25, np.nan, 1]) - fit["intercept"]))
    assert header[-1] == "gaussian_nb_recalibrated"
    assert [float(row[-1].replace(",", ".") or "nan") for row in rows] == pytest.approx(expected, nan_ok=True)
    assert load_map("map.json").apply([0.25, np.nan, 1]) == pytest.approx(expected, nan_ok=True)
    assert "1 row has no prediction" in error
    assert [row[:-1] for row in rows] == list(csv.reader(content.splitlines()[1:], delimiter=delimiter))


def test_a_calibrated_model_gets_a_map_that_changes_nothing(calib):
    assert "No recalibration is recommended" in calib("fit", CALIBRATED, "-o", "map.json")[2]
    assert load_map("map.json").apply([0.3]).tolist() == [0.3]


@pytest.mark.parametrize("method", ["temperature", "matrix", "isotonic"])
def test_maps_of_several_classes_match_columns_by_name(calib, method):
    data = DataFrame(class_forecasts(sharpness=2))
    data.to_csv("data.csv", index=False)
    calib("fit", "data.csv", "-o", "map.json", "--recalibration", method)
    q = load_map("map.json").apply(data[["c", "a", "b"]])
    assert q.sum(axis=1) == pytest.approx(1)
    assert q == pytest.approx(load_map("map.json").apply(data[["a", "b", "c"]].to_numpy()))
    assert q.max(axis=1).mean() < data[["a", "b", "c"]].max(axis=1).mean() - 0.05


@pytest.mark.parametrize(
    "damage", [{"schema": 99}, {"method": "other"}, {"parameters": {"slope": -1, "intercept": 0}}, {"parameters": {}}]
)
def test_a_damaged_or_newer_map_is_refused(calib, tmp_path, damage):
    saved = json.loads(calib("fit", CANCER, "--recalibration", "platt")[1])
    (tmp_path / "map.json").write_text(json.dumps(saved | damage))
    with pytest.raises(InputError, match=r"damaged|newer"):
        load_map("map.json")


def test_files_saved_in_the_first_formats_still_open(calib):
    saved = ROOT / "tests" / "saved"
    again = json.loads(calib("report", CANCER, "--settings", saved / "report-1.json", "--format", "json")[1])
    first = json.loads((saved / "report-1.json").read_text())
    assert first["settings"].items() <= again["settings"].items()
    assert again["input"]["sha256"] == first["input"]["sha256"]
    assert load_map(saved / "map-1.json").apply(1.0) == pytest.approx(0.9406, abs=1e-4)


def test_progress_shows_on_a_terminal_only(calib, monkeypatch):
    monkeypatch.setattr(console, "QUIET_SECONDS", 0)
    assert calib("report", CANCER)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Opening the file" in calib("report", CANCER)[2]


def test_output_is_utf_8_whatever_the_locale():
    command = [sys.executable, "-m", "calib_core.cli", "report", "-"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        command, input=CANCER.read_bytes(), capture_output=True, env=environment, cwd=ROOT, check=True
    )
    assert "MCB − DSC" in done.stdout.decode()


COMMAND, MAP = [sys.executable, "-m", "calib_core.cli"], ROOT / "tests" / "saved" / "map-1.json"


@pytest.mark.parametrize("command", [["report"], ["apply", MAP]])
def test_standard_input_is_never_overwritten(tmp_path, command):
    path = tmp_path / "t.csv"
    path.write_bytes(CANCER.read_bytes())
    with path.open("rb") as source, path.open("ab") as appended:
        for arguments, streams in (
            (["-", "-o", path], {"stdin": source}),
            (["-", "-o", path], {"input": CANCER.read_bytes()}),
            ([path], {"stdout": appended}),
        ):
            assert subprocess.run([*COMMAND, *command, *arguments], cwd=ROOT, **streams).returncode == 2
    assert path.read_bytes() == CANCER.read_bytes()


@pytest.mark.parametrize("command", ["report", "fit"])
def test_the_settings_are_never_overwritten(calib, tmp_path, command):
    calib("report", CANCER, "-o", "first.json", "--sections", "methods")
    first = (tmp_path / "first.json").read_bytes()
    (tmp_path / "link.json").symlink_to("first.json")
    for output in ("first.json", "link.json"):
        assert calib(command, CANCER, "--settings", "first.json", "-o", output, "--seed", 3)[0] == 2
    assert (tmp_path / "first.json").read_bytes() == first


@pytest.mark.parametrize("command", ["report", "fit"])
@pytest.mark.parametrize("name", ["x.docx", "x.pdf", "x.json.gz", "x.jsonl"])
def test_an_extension_that_cannot_be_written_is_refused(calib, tmp_path, command, name):
    status, _, error = calib(command, CANCER, "-o", name)
    assert (status, "cannot be written" in error, list(tmp_path.iterdir())) == (2, True, [])


def test_a_named_format_overrides_the_extension(calib, tmp_path):
    assert calib("report", CANCER, "-o", "x.dat", "--format", "json", "--sections", "methods")[0] == 0
    assert json.loads((tmp_path / "x.dat").read_text())["schema"]


@pytest.mark.parametrize(
    ("crash", "words"), [(MemoryError, "out of memory"), (KeyError, "fault"), (BaseException, "fault")]
)
def test_a_crash_is_not_taken_for_a_failed_verdict(calib, monkeypatch, crash, words):
    def build_report(study):
        raise crash

    monkeypatch.setattr(commands, "build_report", build_report)
    status, _, error = calib("report", CANCER, "--fail-on", "miscalibrated")
    assert (status, words in error, error.count("\n")) == (3, True, 1)


STALLED = """
import sys
from calib_core.cli import main
from calib_core.production import scored_rows
def write_scored(saved, table, name, write):
    write(b"private rows")
    print("writing", flush=True)
    sys.stdin.read()
scored_rows.write_scored = write_scored
main(sys.argv[1:])
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_rows_behind(tmp_path, name):
    number = getattr(signal, name)
    command = [sys.executable, "-c", STALLED, "apply", MAP, CANCER, "-o", tmp_path / "out.csv"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # Under nohup, the child would inherit an ignored SIGHUP.
    with subprocess.Popen(
        command, cwd=ROOT, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL), **pipes
    ) as child:
        assert child.stdout.readline() == b"writing\n"
        assert list(tmp_path.iterdir())
        child.send_signal(number)
        assert child.wait() == 128 + number
    assert not list(tmp_path.iterdir())
