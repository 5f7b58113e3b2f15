"""What sweeps share: 95% intervals that count channels as independent, and a curve's crossings."""

import numpy as np
from scipy.special import betaincinv

_RESAMPLES = 1000


def bootstrap(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The 95% interval [2, ...] of the weighted mean of `values` [channels, ...]."""
    rng, count = np.random.default_rng(0), len(values)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) * weights
        for _ in range(_RESAMPLES)
    )
    return np.percentile([draw @ values / draw.sum() for draw in draws], [2.5, 97.5], axis=0)


def mean_variance(values: np.ndarray, clusters: np.ndarray) -> float:
    """The variance of the mean of `values`, of which those with one cluster number are dependent.

    It is never less than for independent values.
    """
    deviations, count = values - values.mean(dtype=float), len(np.unique(clusters))
    between = np.sum(np.bincount(clusters, deviations) ** 2) * count / max(count - 1, 1)
    return float(max(between, np.sum(deviations**2)) / len(values) ** 2)


def proportion_interval(
    events: np.ndarray, clusters: np.ndarray, *others: np.ndarray
) -> tuple[float, float]:
    """The 95% interval of the share of true `events`, by Korn and Graubard's method.

    That is Clopper and Pearson's interval for as many independent trials as would have the same
    variance. Unlike a bootstrap, it holds where a few clusters have all the events. `others` are
    further ways to cluster them, and the largest variance counts.
    """
    share, count, trials = float(events.mean()), len(np.unique(clusters)), float(len(events))
    if 0 < share < 1:
        trials = share * (1 - share) / max(mean_variance(events, x) for x in (clusters, *others))
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if misses else 1.0
    # However many trials there are, a kind of cluster as rare as this may not have been drawn.
    unseen = 1 - 0.025 ** (1 / count) if count > 1 else 0
    return float(min(low, 1 - unseen)), float(max(high, unseen))


def crossing(x: np.ndarray, y: np.ndarray, target: float) -> float | None:
    """Where `y` last falls through `target`, on a log scale, or None if it never does."""
    crossings = np.flatnonzero((y[:-1] > target) & (y[1:] <= target))
    if not len(crossings):
        return None
    around = [crossings[-1] + 1, crossings[-1]]
    return float(np.interp(np.log(target), np.log(y[around]), x[around]))
