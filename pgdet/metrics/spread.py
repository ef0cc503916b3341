"""Whether a difference between variants is more than that between seeds."""

import math
from collections.abc import Sequence

import numpy as np


def difference(first: Sequence[float], second: Sequence[float]) -> tuple[float, float | None, float | None]:
    """The first mean less the second, and Welch's 95 % interval on that. Single runs have no interval."""
    from scipy.stats import ttest_ind

    gain = float(np.mean(first) - np.mean(second))
    if min(len(first), len(second)) < 2:
        return gain, None, None
    if math.isclose(np.ptp(first) + np.ptp(second), 0, abs_tol=1e-9):
        return gain, gain, gain
    low, high = ttest_ind(first, second, equal_var=False).confidence_interval()
    return gain, float(low), float(high)
