"""95% intervals for rates. Student's would have no width where an event was never seen."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pstdev

_Z = NormalDist().inv_cdf(0.975)


def rate_interval(shares: Sequence[float]) -> tuple[float, float]:
    """Wilson's. A series gives a share between 0 and 1, which varies no more than one episode."""
    count, rate = len(shares), fmean(shares)
    centre, total = count * rate + _Z**2 / 2, count + _Z**2
    half = _Z * math.sqrt(count * rate * (1 - rate) + _Z**2 / 4)
    return (centre - half) / total, (centre + half) / total


def gap_interval(gaps: Sequence[float], differences: int = 1) -> tuple[float, float]:
    """Bonett and Price's (2012) for paired rates: Wald's, with one made-up pair each way.

    An interaction is made of two `differences`, and gets those pairs for each.
    """
    padded = [*gaps, *[1.0, -1.0] * differences]
    centre, half = fmean(padded), _Z * pstdev(padded) / math.sqrt(len(padded))
    return max(centre - half, -differences), min(centre + half, differences)
