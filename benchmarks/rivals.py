"""Seconds for the standard job in two native rivals, as JSON: python benchmarks/rivals.py FILE.csv DRAWS.

The job is to read the file; give Brier, log loss, AUC, ECE, O:E, slope and MCB with 1,000-resample intervals; and give
the CORP curve with a 1,000-draw consistency band. Two shorter runs are timed, and extended to 1,000 draws.
"""

import json
import sys
from collections.abc import Callable
from timeit import timeit
from typing import Any

import calibre
import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit
from sklearn import linear_model, metrics

RESAMPLES = 1000


def estimates(y: Any, p: Any) -> list[Any]:
    return [
        *(score(y, p) for score in (metrics.brier_score_loss, metrics.log_loss, metrics.roc_auc_score)),
        calibre.metrics.expected_calibration_error(y, p, n_bins=10),
        calibre.score_decomposition(y, p),
        linear_model.LogisticRegression(alpha=0.0).fit(logit(p).reshape(-1, 1), y).coef_,
        y.mean() / p.mean(),
    ]


def libraries(y: Any, p: Any, draws: int) -> None:
    """scikit-learn and calibre, called once for each resample."""
    random = np.random.default_rng(0)
    for rows in (random.integers(len(y), size=len(y)) for _ in range(draws)):
        estimates(y[rows], p[rows])
    calibre.consistency_bands(p, n_resamples=draws)


def expert(y: Any, p: Any, draws: int) -> list[Any]:
    """One sort; resamples as counts; two Newton steps for the slope; SciPy's compiled isotonic regression."""
    random, size, rising = np.random.default_rng(0), len(y), np.argsort(p)
    y, p = y[rising], p[rising]
    features, bins = np.array([np.ones(size), logit(p)]), (10 * p).astype(int).clip(max=9)
    per_row = np.array([(y - p) ** 2, -np.log(np.where(y == 1, p, 1 - p)), y, p])
    results = []
    for _ in range(draws):
        count = np.bincount(random.integers(size, size=size), minlength=size).astype(float)
        line = np.array([0, 0.8])
        for _ in range(2):
            fitted = expit(line @ features)
            information = (features * (count * fitted * (1 - fitted))) @ features.T
            line += np.linalg.solve(information, features @ (count * (y - fitted)))
        drawn = count > 0
        refit = isotonic_regression(y[drawn], weights=count[drawn]).x
        pairs, gaps = (count * y) @ np.cumsum(count * (1 - y)), np.bincount(bins, count * (y - p))
        curve = isotonic_regression((random.random(size) < p).astype(float)).x
        results.append(
            (per_row @ count, line, count[drawn] @ (refit - y[drawn]) ** 2, pairs, abs(gaps).sum(), curve[0])
        )
    return results


def at_full_length(job: Callable[[Any, Any, int], object], y: Any, p: Any, draws: int) -> float:
    fewer = max(draws // 10, 2)
    short, long = timeit(lambda: job(y, p, fewer), number=1), timeit(lambda: job(y, p, draws), number=1)
    return short + (long - short) / (draws - fewer) * (RESAMPLES - fewer)


def main(path: str, draws: int) -> None:
    reading = timeit(lambda: pd.read_csv(path), number=1)
    y, p = pd.read_csv(path).to_numpy(float).T.copy()
    estimates(y[:200], p[:200])
    points = reading + timeit(lambda: estimates(y, p), number=1)
    seconds = {"libraries": points + at_full_length(libraries, y, p, draws), "points": points}
    print(json.dumps(seconds | {"expert": reading + at_full_length(expert, y, p, 5 * draws)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
