"""Small, lopsided data sets, in which a swap or a transpose changes the numbers."""

from dataclasses import dataclass, field
from functools import cache

import by_hand
import numpy as np
from reading import read
from scipy import special

DESIGNS = ("plain", "sampling", "frequency", "ids")
LANES = {"threshold": 0.35, "hold_below": 0.15, "approve_from": 0.7, "max_lane_error": 0.25}
SITES, CLASSES = ("east", "north", "west"), ("ant", "bee", "cat")


@dataclass(frozen=True, eq=False)
class Study:
    """`w` weighs each row, and `count` is how many rows it counts as."""

    y: np.ndarray
    p: dict
    design: str
    w: np.ndarray
    count: np.ndarray
    columns: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)

    def rows(self, model, chosen=slice(None)):
        return self.y[chosen], self.p[model][chosen], self.w[chosen]

    def metric(self, label, model, chosen=slice(None)):
        counts = {"Rows": self.count[chosen].sum(), "Events": self.count[chosen] @ self.y[chosen]}
        return counts[label] if label in counts else by_hand.METRICS[label](*self.rows(model, chosen))

    def metric_rows(self, labels):
        return [[label, *(self.metric(label, model) for model in self.p)] for label in labels]

    def effective_rows(self, chosen):
        """For independent rows."""
        return by_hand.kish(self.w[chosen]) if self.design == "sampling" else self.count[chosen].sum()

    def read(self, section, **settings):
        return _read(self, section, **settings)


@cache
def _read(study, section, **settings):
    usual = {"label": "y", "models": list(study.p), "group": "none", "fold": "none", "axes": "full"}
    return read({"y": study.y, **study.p, **study.columns}, section, **usual | study.settings | settings)


def _designed(y, p, design, random, columns):
    ones = np.ones(len(y))
    if design == "sampling":
        w = random.uniform(2, 9, len(y)).round(2)
        return Study(y, p, design, w, ones, columns | {"w": w}, {"weight": "w", "weight_type": design})
    if design == "frequency":
        w = random.randint(1, 5, len(y)).astype(float)
        # Counts drawn after the outcomes would rightly be taken for repeats.
        settings = {"weight": "w", "weight_type": design, "repeats": "ignore"}
        return Study(y, p, design, w, w, columns | {"w": w}, settings)
    if design == "ids":
        return Study(y, p, design, ones, ones, columns | {"patient": np.arange(len(y)) // 2}, {"id": "patient"})
    return Study(y, p, design, ones, ones, columns)


def _hundredths(log_odds):
    return special.expit(log_odds).round(2).clip(0.01, 0.99)


@cache
def binary(design="plain", models=("old", "new"), rows=240):
    """The model `old` is too high and too extreme, and `new` a little too low."""
    # Unlike Generator's, RandomState's streams are the same in every release of numpy.
    random = np.random.RandomState(3)
    truth = random.normal(-0.7, 1.5, rows)
    y = (random.random_sample(rows) < special.expit(truth)).astype(int)
    p = {
        "old": _hundredths(1.5 * truth + 1.3 + random.normal(0, 0.9, rows)),
        "new": _hundredths(0.9 * truth - 0.25),
        "noisy": _hundredths(0.5 * truth + random.normal(0, 1, rows)),
        "timid": _hundredths(0.4 * truth),
    }
    columns = {"site": random.choice(SITES, rows, p=[0.45, 0.3, 0.25]), "part": np.arange(rows) // 2 % 3}
    return _designed(y, {name: p[name] for name in models}, design, random, columns)


@cache
def scores():
    """Raw scores, far outside 0 to 1."""
    source = binary()
    p = {name: (10 * special.logit(values) + 50).round(1) for name, values in source.p.items()}
    return Study(source.y, p, "plain", source.w, source.count, source.columns, {"scale": "score"})


@cache
def grades():
    """Four predictions, each for many cases: the second is too low, and the last too high."""
    p, trials, events = np.array([0.06, 0.21, 0.52, 0.87]), np.array([400, 300, 250, 200]), np.array([22, 96, 135, 158])
    w = np.concatenate([events, trials - events]).astype(float)
    settings = {"weight": "w", "weight_type": "frequency"}
    return Study(np.repeat([1, 0], 4), {"grade": np.tile(p, 2)}, "frequency", w, w, {"w": w}, settings)


@dataclass(frozen=True, eq=False)
class Classes:
    """`p` is rows by classes."""

    truth: np.ndarray
    p: np.ndarray
    study: Study

    def facet(self, name, chosen=slice(None)):
        truth, p, w = self.truth[chosen], self.p[chosen], self.study.w[chosen]
        if name == "(top label)":
            return (p.argmax(axis=1) == truth).astype(int), p.max(axis=1), w
        return (truth == CLASSES.index(name)).astype(int), p[:, CLASSES.index(name)], w

    def read(self, section, **settings):
        return self.study.read(section, **settings)


@cache
def classes(design="plain", rows=300):
    """Overconfident, and too fond of the last class."""
    random = np.random.RandomState(5)
    strength = 1.3 * random.standard_normal((rows, 3)) + [0.6, 0, -0.5]
    truth = (strength + random.gumbel(size=(rows, 3))).argmax(axis=1)
    p = special.softmax(2.2 * strength + [0, 0, 1.5], axis=1)
    columns = {"site": random.choice(SITES, rows, p=[0.45, 0.3, 0.25]), "part": np.arange(rows) % 3}
    return Classes(
        truth, p, _designed(np.array(CLASSES)[truth], dict(zip(CLASSES, p.T, strict=True)), design, random, columns)
    )
