"""Every public name explains itself with an example that runs, and refuses options that make no sense."""

import doctest
import importlib
import inspect
import math
import pkgutil
import pydoc
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, forecasts

import calib_core
from calib_core import InputError, metrics, recalibrators
from calib_core.help import metric_help

Y, P = forecasts(50)
MODULES = [
    "calib_core",
    *(
        found.name
        for found in pkgutil.walk_packages(calib_core.__path__, "calib_core.")
        if "__main__" not in found.name
    ),
]
EXPORTED = {
    f"{module.__name__}.{name}": value
    for module in (calib_core, metrics, recalibrators)
    for name, value in inspect.getmembers(module)
    if (callable(value) or isinstance(value, recalibrators.Method)) and not name.startswith("_")
}
ENTRIES = {name: value for name, value in EXPORTED.items() if isinstance(value, metrics.Metric | recalibrators.Method)}
# These take or give the package's inner types, which no user has.
INNER_METHODS = {
    "Metric": {"evaluate"},
    "Method": {"fit_scored"},
    "Map": {"transform"},
    "SavedMap": {"new_columns", "for_table"},
    "Resampling": {"generator", "normals", "upper", "limits"},
}
METHODS = {
    f"{name}.{attribute}": member
    for name, value in EXPORTED.items()
    if inspect.isclass(value)
    for attribute, member in vars(value).items()
    if inspect.isfunction(member) and attribute[0] != "_" and attribute not in INNER_METHODS.get(value.__name__, ())
}


@pytest.fixture(scope="module")
def folder_with_map(tmp_path_factory):
    """The odds of an event are 1 to 3 at a risk of 0.5, and 1 to 1 at 0.75."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "risks.csv").write_text("outcome,risk\n" + "1,0.5\n0,0.5\n0,0.5\n0,0.5\n1,0.75\n0,0.75\n" * 5)
    arguments = ["fit", folder / "risks.csv", "--recalibration", "intercept", "-o", folder / "map.json"]
    subprocess.run([sys.executable, "-m", "calib_core.cli", *arguments], cwd=ROOT, check=True)
    return folder


def failures(examples):
    runner, output = doctest.DocTestRunner(verbose=False), []
    for example in examples:
        runner.run(example, out=output.append)
    return "".join(output)


def test_every_docstring_example_runs(folder_with_map, monkeypatch):
    modules = list(map(importlib.import_module, MODULES))
    finder, public = doctest.DocTestFinder(), {"load_map": calib_core.load_map}
    found = [test for module in modules for test in finder.find(module, extraglobs=public) if test.examples]
    monkeypatch.chdir(folder_with_map)
    assert {"calib_core.production.map_files.load_map", "calib_core.metrics.base.Options"} <= {t.name for t in found}
    assert failures(found) == ""


@pytest.mark.parametrize("name", ENTRIES)
def test_help_gives_the_shapes_and_an_example_that_runs(name):
    entry = ENTRIES[name]
    example = doctest.DocTestParser().get_doctest(entry.__doc__, {}, name, None, None)
    shown = pydoc.render_doc(entry, renderer=pydoc.plaintext)
    assert "y : shape (n,)" in shown
    assert example.examples[-1].source in shown
    assert name.removeprefix("calib_core.") in example.examples[-1].source
    assert failures([example]) == ""


def test_every_entry_of_the_registries_is_exported():
    assert {*metrics.METRICS.values(), *recalibrators.METHODS.values()} <= set(ENTRIES.values())


def test_no_public_name_lacks_an_example():
    docs = {name: value.__doc__ or "" for name, value in (EXPORTED | METHODS).items()}
    assert "calib_core.SavedMap.to_sql" in docs
    assert [name for name, doc in docs.items() if ">>> " not in doc] == []


def test_a_metric_cannot_be_declared_without_an_example():
    with pytest.raises(LookupError, match="needs an example"):
        metric_help("unheard_of", "", ["binary"])


BAD_OPTIONS = {
    metrics.Options: {
        "binning": ["equal_mass", 15, None],
        "resampling": [200, None, metrics.Binning()],
        "threshold": [-0.1, 50, "0.5", math.nan, None, True],
        "intervals": ["no", None, 2],
    },
    metrics.Resampling: {
        "confidence": [95, 0.05, 1, math.nan, "0.9"],
        "resamples": [-1, 2.5, 10_001, None],
        "seed": [-1, 2**32, 0.5, None],
    },
    metrics.Binning: {
        "scheme": ["quantile", None, "custom"],
        "count": [0, 2.5, 1001],
        "edges": [[0, 1]],
        "closed": ["both"],
        "min_rows": [0],
    },
    recalibrators.FitOptions: {
        "hal_order": [2, "1", None],
        "hal_penalty": ["off", 0.1, None],
        "seed": [-1, 0.5],
        "source_rate": [0, 1, "0.1", math.nan],
        "target_rate": [0, 10],
    },
}


@pytest.mark.parametrize(
    ("options", "name", "value"),
    [(kind, name, value) for kind, bad in BAD_OPTIONS.items() for name, values in bad.items() for value in values],
    ids=lambda part: part.__name__ if inspect.isclass(part) else repr(part),
)
def test_a_bad_option_is_refused(options, name, value):
    with pytest.raises(InputError):
        options(**{name: value})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recalibrators.platt.fit(Y, P, smoothing=1), "no option 'smoothing'"),
        (lambda: recalibrators.monotonic_hal.fit(Y, P, hal_order=3), "hal_order must be"),
        (lambda: recalibrators.prevalence.fit(Y, P), "needs a source rate"),
        (lambda: recalibrators.matrix.fit(Y, P), "three or more classes"),
        (lambda: metrics.ece(Y, P, bins=15), "no option 'bins'"),
        (lambda: metrics.ece.measure(Y, P, sample_weight=P), "no option 'sample_weight'"),
        (lambda: metrics.ece(Y, P, options=metrics.Binning()), "instance of Options"),
        (lambda: metrics.ece.measure(Y, P, options={"bins": 5}), "instance of Options"),
        (lambda: metrics.ece(Y, P, frequency="yes"), "frequency must be"),
        (lambda: metrics.slope(Y, np.column_stack([1 - P, P])), "for one event"),
        (lambda: metrics.classwise_ece(Y, P), "for classes"),
        (lambda: calib_core.analyze({"y": Y, "p": P}, binz=5), "no setting called 'binz'"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_bad_call_says_what_is_wrong(call, message):
    with pytest.raises(InputError, match=message):
        call()


def modules_after(script):
    shown = subprocess.check_output([sys.executable, "-c", f"{script}\nimport sys; print(*sys.modules)"], cwd=ROOT)
    return set(shown.decode().splitlines()[-1].split())


def test_the_registries_need_no_import_of_their_own_and_load_no_report():
    modules = modules_after("import calib_core; calib_core.metrics.brier; calib_core.recalibrators.platt")
    assert not modules & {"calib_core.run", "calib_core.report", "calib_core.sources"}


def test_a_misspelt_name_is_an_attribute_error():
    assert not hasattr(calib_core, "analyse")


def test_a_report_by_the_command_loads_no_writer_of_html_or_maps_and_collects_garbage():
    command = "main(['report', 'examples/judge.csv', '--format', 'json', '--sections', 'summary'])"
    modules = modules_after(f"import gc; from calib_core.cli import main; {command}; assert gc.isenabled()")
    assert "calib_core.sections.summary" in modules
    assert not modules & {"htpy", "calib_core.production"}


def test_the_command_leaves_garbage_collection_off_if_it_was():
    command = "main(['report', 'no such file.csv'])"
    script = f"import gc; from calib_core.cli import main; gc.disable(); {command}; assert not gc.isenabled()"
    assert "calib_core.cli.statuses" in modules_after(script)
