"""Two-sided tests of means. Where the data cannot support one, its figures are null."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean, stdev, variance

from scipy import stats

from colosseum.frozen import Frozen

_ROUNDING = 1e-12


class MeanEstimate(Frozen):
    mean: float
    se: float | None = None
    p: float | None = None


def welch(first: Sequence[float], second: Sequence[float]) -> MeanEstimate:
    """The first mean less the second."""
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2:
        return MeanEstimate(mean=gap)
    spreads = [(fmean(side), stdev(side), len(side)) for side in (first, second)]
    if (se := sum(variance(side) / len(side) for side in (first, second)) ** 0.5) < _ROUNDING:
        return MeanEstimate(mean=gap, se=0)
    test = stats.ttest_ind_from_stats(*spreads[0], *spreads[1], equal_var=False)
    return MeanEstimate(mean=gap, se=se, p=float(test.pvalue))


def clustered(values: Sequence[float], groups: Sequence[Hashable]) -> MeanEstimate:
    """A mean whose values are independent only between groups."""
    mean = fmean(values)
    if (count := len(set(groups))) < 2:
        return MeanEstimate(mean=mean)
    sums: dict[Hashable, float] = defaultdict(float)
    for value, group in zip(values, groups, strict=True):
        sums[group] += value - mean
    se = (count / (count - 1) * sum(s**2 for s in sums.values())) ** 0.5 / len(values)
    if se < _ROUNDING:
        return MeanEstimate(mean=mean, se=0)
    return MeanEstimate(mean=mean, se=se, p=float(2 * stats.t.sf(abs(mean / se), count - 1)))
