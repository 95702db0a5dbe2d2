"""The textbook formulas, in plain numpy and SciPy. Each takes outcomes y, predictions p and weights w."""

import numpy as np
from scipy import optimize, special, stats

Z = stats.norm.ppf(0.975)


def mean(values, w):
    return np.average(values, weights=w)


def kish(w):
    return w.sum() ** 2 / (w**2).sum()


def wilson(rate, size):
    centre, margin = rate + Z**2 / (2 * size), Z * np.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
    return (centre - margin) / (1 + Z**2 / size), (centre + margin) / (1 + Z**2 / size)


def upper_bound(wrong, rows):
    """One-sided 95% Clopper-Pearson."""
    return stats.beta.ppf(0.95, wrong + 1, rows - wrong) if wrong < rows else 1.0


def squared_losses(y, p):
    return (y - p) ** 2


def log_losses(y, p):
    return -np.log(np.maximum(np.where(y == 1, p, 1 - p), 2.0**-52))


def brier(y, p, w):
    return mean(squared_losses(y, p), w)


def log_loss(y, p, w):
    return mean(log_losses(y, p), w)


def pair_wins(y, p):
    """Events by non-events: 1 where the pair is in the right order, and a half for a tie."""
    return (np.sign(p[y == 1][:, None] - p[y == 0]) + 1) / 2


def auc(y, p, w):
    return mean(pair_wins(y, p), np.outer(w[y == 1], w[y == 0]))


def confusion(y, p, w, cut):
    """True positives, false positives, false negatives and true negatives."""
    called, event = p >= cut, y == 1
    return [w[called & event].sum(), w[called & ~event].sum(), w[~called & event].sum(), w[~called & ~event].sum()]


def operating_points(y, p, w):
    """False positive rate, recall and precision, from the highest cut down."""
    tp, fp, fn, tn = np.array([confusion(y, p, w, cut) for cut in np.unique(p)[::-1]]).T
    return fp / (fp + tn), tp / (tp + fn), tp / (tp + fp)


def average_precision(y, p, w):
    _, recall, precision = operating_points(y, p, w)
    return np.diff(recall, prepend=0) @ precision


def net_benefit(y, p, w, cut):
    tp, fp, _, _ = confusion(y, p, w, cut)
    return (tp - fp * cut / (1 - cut)) / w.sum()


def at_threshold(y, p, w, cut):
    tp, fp, fn, tn = confusion(y, p, w, cut)
    return {
        "True positives": tp,
        "False positives": fp,
        "False negatives": fn,
        "True negatives": tn,
        "Accuracy": (tp + tn) / w.sum(),
        "Sensitivity": tp / (tp + fn),
        "Specificity": tn / (tn + fp),
        "Balanced accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
        "PPV": tp / (tp + fp),
        "NPV": tn / (tn + fn),
        "F1": 2 * tp / (2 * tp + fp + fn),
        "MCC": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "Net benefit": net_benefit(y, p, w, cut),
    }


def width_bins(p, count=10):
    """The rows of each occupied bin, closed on the left."""
    number = np.searchsorted(np.arange(1, count) / count, p, "right")
    return [number == k for k in np.unique(number)]


def mass_bins(p, w, count=10):
    edges = np.quantile(p, np.arange(1, count) / count - 1e-12, weights=w, method="inverted_cdf")
    number = np.searchsorted(edges, p, "left")
    return [number == k for k in np.unique(number)]


def bin_means(values, w, bins):
    return np.array([mean(values[rows], w[rows]) for rows in bins])


def bin_totals(values, bins):
    return np.array([values[rows].sum() for rows in bins])


def ece(y, p, w, bins=None):
    bins = bins or width_bins(p)
    return mean(abs(bin_means(y - p, w, bins)), bin_totals(w, bins))


def mce(y, p, w):
    return abs(bin_means(y - p, w, width_bins(p))).max()


def rmsce(y, p, w):
    return np.sqrt(mean(bin_means(y - p, w, width_bins(p)) ** 2, bin_totals(w, width_bins(p))))


def debiased_rmsce(y, p, w):
    bins = mass_bins(p, w)
    rate, size = bin_means(y, w, bins), np.array([kish(w[rows]) for rows in bins])
    return np.sqrt(max(mean(bin_means(y - p, w, bins) ** 2 - rate * (1 - rate) / (size - 1), bin_totals(w, bins)), 0))


def sweep_ece(y, p, w):
    count = 1
    while (np.diff(bin_means(y, w, mass_bins(p, w, count + 1))) >= 0).all():
        count += 1
    return ece(y, p, w, mass_bins(p, w, count))


def smooth_ece(y, p, w):
    grid = (np.arange(200)[:, None] + 0.5) / 200

    def error(width):
        kernel = sum(np.exp(-0.5 * ((grid - image) / width) ** 2) for image in (p, -p, 2 - p))
        return abs(kernel @ (w * (y - p))).mean() / (w.sum() * width * np.sqrt(2 * np.pi))

    return optimize.brentq(lambda width: error(width) - width, 0.01, 0.5, xtol=1e-5)


def lowess(y, p, at):
    """Unweighted local lines over the nearest two thirds of the rows."""
    fitted = []
    for x in at:
        distance = abs(p - x)
        reach = np.sort(distance)[2 * len(p) // 3 - 1]
        fitted.append(np.polyfit(p - x, y, 1, w=np.sqrt((1 - np.minimum(distance / reach, 1) ** 3) ** 3))[1])
    return np.array(fitted)


def isotonic(y, p, w):
    """The fitted rate of each row."""
    _, position = np.unique(p, return_inverse=True)
    weight = np.bincount(position, w)
    return optimize.isotonic_regression(np.bincount(position, w * y) / weight, weights=weight).x[position]


def isotonic_corners(y, p, w):
    """The first and last prediction of each step, with its rate."""
    values, first = np.unique(p, return_index=True)
    rate = isotonic(y, p, w)[first]
    rises = np.diff(rate) > 1e-12
    corner = np.append(True, rises) | np.append(rises, True)
    return values[corner], rate[corner]


def decomposition(score, y, p, w):
    """MCB, DSC and UNC."""
    best, base = score(y, isotonic(y, p, w), w), score(y, np.full(len(y), mean(y, w)), w)
    return score(y, p, w) - best, base - best, base


def logistic(y, terms, w, offset=0.0):
    """Coefficients, by Newton's method."""
    x, fit = np.column_stack(terms), np.zeros(len(terms))
    for _ in range(60):
        q = special.expit(x @ fit + offset)
        step = np.linalg.solve((x.T * w * q * (1 - q)) @ x, x.T @ (w * (y - q)))
        fit += step / max(1, abs(step).max())
    return fit


def calibration_line(y, p, w):
    """Intercept and slope."""
    return logistic(y, [np.ones(len(y)), special.logit(p)], w)


def intercept_in_the_large(y, p, w):
    return logistic(y, [np.ones(len(y))], w, special.logit(p))[0]


def platt_line(y, x):
    """Intercept and slope on Platt's smoothed labels."""
    events, others = y.sum(), len(y) - y.sum()
    smoothed = np.where(y == 1, (events + 1) / (events + 2), 1 / (others + 2))
    return logistic(smoothed, [np.ones(len(y)), x], np.ones(len(y)))


def excess_path(y, p, w):
    """The share of rows up to each distinct prediction, and observed less expected events there, from 0."""
    up_to = p <= np.unique(p)[:, None]
    return np.append(0, up_to @ w / w.sum()), np.append(0, up_to @ (w * (y - p)))


def histogram(p, w, low=0.0, high=1.0):
    """Forty bins, closed on the left; the end bins take in what lies beyond them."""
    position = np.floor((p - low) / (high - low) * 40 + 1e-9).clip(0, 39).astype(int)
    return np.linspace(low, high, 41), np.bincount(position, w, 40)


METRICS = {
    "Brier score": brier,
    "Log loss": log_loss,
    "Scaled Brier": lambda y, p, w: 1 - brier(y, p, w) / (mean(y, w) * (1 - mean(y, w))),
    "AUC": auc,
    "Gini": lambda y, p, w: 2 * auc(y, p, w) - 1,
    "Average precision": average_precision,
    "ECE": ece,
    "MCE": mce,
    "RMSCE": rmsce,
    "O:E": lambda y, p, w: mean(y, w) / mean(p, w),
    "Slope": lambda y, p, w: calibration_line(y, p, w)[1],
    "Intercept, with slope": lambda y, p, w: calibration_line(y, p, w)[0],
    "Intercept, in the large": intercept_in_the_large,
    "MCB": lambda *rows: decomposition(brier, *rows)[0],
    "DSC": lambda *rows: decomposition(brier, *rows)[1],
    "UNC": lambda *rows: decomposition(brier, *rows)[2],
    "MCB, log score": lambda *rows: decomposition(log_loss, *rows)[0],
    "DSC, log score": lambda *rows: decomposition(log_loss, *rows)[1],
    "UNC, log score": lambda *rows: decomposition(log_loss, *rows)[2],
}


def class_metrics(truth, p, w):
    """For class numbers, and probabilities as rows by classes."""
    is_class = (truth[:, None] == np.arange(p.shape[1])).astype(int)
    top = (p.argmax(axis=1) == truth).astype(int), p.max(axis=1), w
    against_rest = [(y, of_class, w) for y, of_class in zip(is_class.T, p.T, strict=True)]
    return {
        "Accuracy": mean(top[0], w),
        "Log loss": mean(-np.log(p[is_class == 1]), w),
        "Brier score": mean(((is_class - p) ** 2).sum(axis=1), w),
        "Macro AUC": np.mean([auc(*rows) for rows in against_rest]),
        "Top-label ECE": ece(*top),
        "Top-label MCE": mce(*top),
        "Classwise ECE": np.mean([ece(*rows) for rows in against_rest]),
    }


def class_confusion(truth, p, w):
    """True classes down the side, and top labels across."""
    classes = range(p.shape[1])
    return [[w[(truth == true) & (p.argmax(axis=1) == called)].sum() for called in classes] for true in classes]
