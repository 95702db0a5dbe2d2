from pathlib import Path

import numpy as np

from calib_core import analyze
from calib_core.numerics.arrays import expit
from calib_core.production.fitting import final_map
from calib_core.progress import finish
from calib_core.run import open_run

ROOT = Path(__file__).parents[2]
REFERENCE, CASES = ROOT / "tests" / "reference", ROOT / "tests" / "cases"
SCOPE = ("class", "group", "recalibration", "versus")


def forecasts(rows=400, slope=1.0, centre=0.0, seed=0):
    random = np.random.default_rng(seed)
    odds = random.normal(centre, 1.5, rows)
    return (random.random(rows) < expit(odds)).astype(int), expit(odds / slope)


def class_forecasts(rows=600, classes="abc", sharpness=1.0, seed=0):
    random = np.random.default_rng(seed)
    scores = 1.5 * random.standard_normal((len(classes), rows))
    truth = (scores + random.gumbel(size=scores.shape)).argmax(axis=0)
    p = np.exp(sharpness * scores)
    return {"label": np.array(list(classes))[truth], **dict(zip(classes, p / p.sum(axis=0), strict=True))}


def summary(data, **settings):
    return analyze(
        data.encode() if isinstance(data, str) else data, **{"sections": "summary", "resamples": 0} | settings
    ).to_dict()


def run(data, **settings):
    return finish(open_run(data.encode() if isinstance(data, str) else data, settings))


def study(data, **settings):
    return run(data, **settings).study


def saved_map(method, data, **settings):
    opened = run(data, **settings)
    return final_map(opened.study, 0, method, opened.settings.fit_options)


def estimate(report, metric, **scope):
    wanted = dict.fromkeys(SCOPE) | {key.rstrip("_"): value for key, value in scope.items()} | {"metric": metric}
    (found,) = [entry for entry in report["estimates"] if wanted.items() <= entry.items()]
    return found


def value(report, metric, **scope):
    return estimate(report, metric, **scope)["value"]


def notices(report):
    return " ".join(notice["text"] for notice in report["notices"])


def table(report, section, title):
    return next(block for block in report["sections"][section] if block.get("title", "").startswith(title))
