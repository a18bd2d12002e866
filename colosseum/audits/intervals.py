"""How far a mean of independent draws can be trusted."""

import math
from collections.abc import Sequence
from statistics import stdev


def half_width(values: Sequence[float]) -> float:
    """Half of Student's 95% interval for the mean of two or more values."""
    from scipy.special import stdtrit

    count = len(values)
    return float(stdtrit(count - 1, 0.975)) * stdev(values) / math.sqrt(count)
