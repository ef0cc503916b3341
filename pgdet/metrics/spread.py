"""Whether a difference between variants is more than that between seeds."""

import math
from collections.abc import Sequence

import numpy as np


def difference(first: Sequence[float], second: Sequence[float]) -> tuple[float, float | None, float | None]:
    """The first mean less the second, and Welch's 95 % interval on that. Single runs have no interval."""
    from scipy.stats import t

    gain, counts = float(np.mean(first) - np.mean(second)), np.array([len(first), len(second)])
    if counts.min() < 2:
        return gain, None, None
    variances = np.array([np.var(each, ddof=1) for each in (first, second)]) / counts
    if not variances.any():
        return gain, gain, gain
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    reach = float(t.ppf(0.975, freedom)) * math.sqrt(variances.sum())
    return gain, gain - reach, gain + reach
