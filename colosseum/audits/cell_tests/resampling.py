"""The sign-flip test of comparisons and benchmarks, and Holm's correction."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FEWEST = 5
"""Fewer pairs than this cannot reach 5%."""
EXACT_UP_TO = 16
TIE = 1e-12
"""Shares that are this close differ only by rounding."""


def p_values(units: Sequence[Array]) -> Array:
    """For each column, the chance of so large a total when each unit's sign is drawn anew.

    A unit is one row of gaps.
    """
    choices = [np.concatenate([0 * gaps, gaps]) for gaps in units if np.abs(gaps).max() > TIE]
    columns = units[0].shape[1]
    if len(choices) <= EXACT_UP_TO:
        totals = np.zeros((1, columns))
        for choice in choices:
            totals = (totals[:, None] + choice).reshape(-1, columns)
    else:
        rng = np.random.default_rng(0)
        totals = np.zeros((min(100_000, max(10_000, 10**6 // len(choices))), columns))
        for choice in choices:
            # The first row keeps the real labels, which makes the estimate a valid p-value.
            totals[1:] += choice.take(rng.integers(len(choice), size=len(totals) - 1), axis=0)
    return np.asarray((totals <= TIE).mean(axis=0))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Each p-value corrected for the others. None is a test that was not made."""
    made = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    adjusted: list[float | None] = [None] * len(ps)
    largest = 0.0
    for rank, (p, index) in enumerate(made):
        adjusted[index] = largest = min(1.0, max(largest, p * (len(made) - rank)))
    return adjusted
