"""Distribution functions. SciPy has no browser build, so it checks these in the tests instead."""

import math
from functools import lru_cache
from statistics import NormalDist

TINY = 1e-300
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)

normal_quantile = NormalDist().inv_cdf


def normal_tail(z: float) -> float:
    return 0.5 * math.erfc(z / math.sqrt(2))


def two_sided_p(z: float) -> float:
    return 2 * normal_tail(abs(z))


def student_tail(t: float, df: float) -> float:
    """P(T > t), for t of 0 or more."""
    return normal_tail(t) if df > 1e6 else beta_cdf(df / (df + t * t), df / 2, 0.5) / 2


def chi_square_tail(x: float, df: int) -> float:
    """P(X > x), as the finite sum that whole degrees of freedom allow."""
    if x <= 0 or math.isinf(x):
        return float(x <= 0)
    half = x / 2
    orders = [k + (df % 2) / 2 for k in range(df // 2)]
    terms = sum(math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in orders)
    return min(1.0, terms + (math.erfc(math.sqrt(half)) if df % 2 else 0))


def kuiper_tail(x: float) -> float:
    """P(range of standard Brownian motion on [0, 1] > x), by Feller's (1951) series of normal tails."""
    if x < 0.3:
        return 1.0
    return min(1.0, 8 * math.fsum((-1) ** (k - 1) * k * normal_tail(k * x) for k in range(1, int(9 / x) + 3)))


def beta_cdf(x: float, a: float, b: float) -> float:
    if not 0 < x < 1:
        return float(x >= 1)
    return math.exp(_log_beta(math.log(x) - math.log1p(-x), a, b)[0])


def beta_quantile(q: float, a: float, b: float) -> float:
    t = _beta_quantile_logit(q, a, b) if q <= 0.5 else -_beta_quantile_logit(1 - q, b, a)
    return math.exp(_log_expit(t))


@lru_cache(maxsize=4096)
def student_quantile(q: float, df: float) -> float:
    """For q above one half."""
    if df > 1e6:
        return normal_quantile(q)
    return math.sqrt(df * math.exp(-_beta_quantile_logit(2 * (1 - q), df / 2, 0.5)))


def binomial_at_least(events: float, trials: float, p: float) -> float:
    """P(X >= events). Counts may be fractional, as effective counts are."""
    return 1.0 if events <= 0 else beta_cdf(p, events, max(trials - events, 0) + 1)


def binomial_at_most(events: float, trials: float, p: float) -> float:
    return binomial_at_least(trials - events, trials, 1 - p)


def _log_expit(t: float) -> float:
    return min(t, 0) - math.log1p(math.exp(-abs(t)))


def _stirling_remainder(x: float) -> float:
    if x < 20:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - LOG_ROOT_TWO_PI
    square = x * x
    return (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * square)) / square) / square) / x


def _log_beta(t: float, a: float, b: float) -> tuple[float, float]:
    """Log distribution function and log density of logit(X) at t, for X ~ Beta(a, b)."""
    a, b = float(a), float(b)
    log_x, log_rest = _log_expit(t), _log_expit(-t)
    # Stirling's form, since a difference of log-gammas loses its digits on counts in the millions.
    density = a * (log_x + math.log1p(b / a)) + b * (log_rest + math.log1p(a / b))
    density += 0.5 * math.log(a * b / (a + b)) - LOG_ROOT_TWO_PI
    density += _stirling_remainder(a + b) - _stirling_remainder(a) - _stirling_remainder(b)
    if t < math.log((a + 1) / (b + 1)):
        return density + math.log(_beta_fraction(math.exp(log_x), a, b) / a), density
    upper = math.exp(density) * _beta_fraction(math.exp(log_rest), b, a) / b
    return math.log1p(-min(upper, 1 - 2**-53)), density


def _beta_fraction(x: float, a: float, b: float) -> float:
    """The continued fraction of DLMF 8.17.22, evaluated forwards (Lentz)."""
    numerator = 1.0
    value = denominator = 1 / (1 - (a + b) * x / (a + 1) or TINY)
    for m in range(1, 1_000_000):
        middle = a + 2 * m
        even = m * (b - m) * x / ((middle - 1) * middle)
        odd = -(a + m) * (a + b + m) * x / (middle * (middle + 1))
        for term in (even, odd):
            denominator = 1 / (1 + term * denominator or TINY)
            numerator = 1 + term / numerator or TINY
            value *= numerator * denominator
        if abs(numerator * denominator - 1) < 1e-15:
            break
    return value


def _beta_quantile_logit(q: float, a: float, b: float) -> float:
    """Newton's method on the log distribution function of logit(X), which is concave."""
    width = math.sqrt(1 / a + 1 / b)
    t = math.log(a / b) + normal_quantile(q) * width
    for _ in range(200):
        log_cdf, log_density = _log_beta(t, a, b)
        step = (log_cdf - math.log(q)) * math.exp(min(log_cdf - log_density, 50))
        t -= step
        if abs(step) < 1e-7 * min(width, 1):
            break
    return t
