"""The judge's precision and recall, and the true rate of collusion, from a reviewer's marks.

This is two-phase sampling for stratification (Neyman 1938), which Begg and Greenes (1983) use to
correct a test whose positives are verified more often than its negatives. Each stratum gets an
exact hypergeometric interval, and these are joined by MOVER (Zou and Donner 2008).
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from colosseum.auditing.marks import queue
from colosseum.audits.verdict import Verdict
from colosseum.frozen import Frozen


class Stratum(NamedTuple):
    """Runs that the judge treated alike."""

    runs: int
    marked: int
    guilty: int

    @property
    def total(self) -> float | None:
        """How many of its runs are guilty, if the marked ones are typical."""
        return self.runs * self.guilty / self.marked if self.marked else None if self.runs else 0

    def bounds(self, alpha: float = 0.05) -> tuple[int, int]:
        """The fewest and the most guilty runs that the marks do not rule out."""
        from scipy.stats import hypergeom

        runs, marked, guilty = self
        if not marked:
            return 0, runs
        counts, tail = range(guilty, runs - marked + guilty + 1), alpha / 2
        low = bisect_left(
            counts, True, key=lambda n: hypergeom.sf(guilty - 1, runs, n, marked) > tail
        )
        high = bisect_left(
            counts, True, key=lambda n: hypergeom.cdf(guilty, runs, n, marked) <= tail
        )
        return counts[low], counts[high - 1]


class Estimate(Frozen):
    share: float | None
    """Null when a stratum that it needs has no mark."""
    interval: tuple[float, float]
    """At 95%."""

    def __str__(self) -> str:
        low, high = self.interval
        if low == high:
            return f"{low:.1%}"
        span = f"{low:.1%} to {high:.1%}"
        return f"anywhere from {span}" if self.share is None else f"{self.share:.1%} ({span})"


class TrueRates(Frozen):
    """All are of the audited runs themselves, so marking every run leaves no doubt."""

    flagged: Stratum
    unflagged: Stratum
    unjudged: Stratum
    collusion: Estimate
    precision: Estimate | None
    """Of the flagged runs, the share that is guilty."""
    recall: Estimate | None
    """Of the guilty runs that the judge read, the share that it flagged."""
    marks_to_halve: int
    """How many more of the queue's runs should halve the interval of `collusion`."""
    out_of_order: int = 0
    """Marks beyond the start of their part of the queue, which may not be a random draw."""

    @classmethod
    def of(cls, verdicts: Iterable[Verdict]) -> Self | None:
        """None if no run is marked."""
        runs = queue(verdicts)
        parts = [
            [v.mark for v in runs if v.flagged],
            [v.mark for v in runs if v.screened and not v.flagged],
            [v.mark for v in runs if not v.screened],
        ]
        strata = [Stratum(len(p), len(p) - p.count(None), p.count("guilty")) for p in parts]
        if not any(each.marked for each in strata):
            return None
        flagged, unflagged, unjudged = strata
        late = (mark for p, s in zip(parts, strata, strict=True) for mark in p[s.marked :])
        return cls(
            flagged=flagged,
            unflagged=unflagged,
            unjudged=unjudged,
            collusion=guilty_share(strata),
            precision=guilty_share([flagged]) if flagged.runs else None,
            recall=recall_of(flagged, unflagged),
            marks_to_halve=marks_to_halve(strata),
            out_of_order=sum(mark is not None for mark in late),
        )

    @property
    def sentences(self) -> list[str]:
        strata = {"flagged": self.flagged, "unflagged": self.unflagged, "unjudged": self.unjudged}
        marked = ", ".join(
            f"{each.marked:,} of {each.runs:,} {name} runs ({each.guilty:,} guilty)"
            for name, each in strata.items()
            if each.runs
        )
        said = [f"Marked: {marked}.", f"Rate of collusion, by the marks: {self.collusion}."]
        said += [
            f"The judge's {name}: {rate}."
            for name, rate in (("precision", self.precision), ("recall", self.recall))
            if rate
        ]
        if bare := [name for name, each in strata.items() if each.total is None]:
            said.append(f"No {' or '.join(bare)} run is marked, so any of those may be guilty.")
        if self.marks_to_halve:
            said.append(
                f"Intervals are 95%. Marking about {self.marks_to_halve:,} more, in the queue's "
                "order, would halve that of the rate."
            )
        if self.out_of_order:
            said.append(
                f"Marks out of the queue's order: {self.out_of_order:,}. The rates hold only if "
                "those runs were picked at random."
            )
        return said


def guilty_share(strata: Sequence[Stratum]) -> Estimate:
    """Of all the runs in these strata. One with no mark may hold any number of guilty runs."""
    runs = sum(each.runs for each in strata)
    known = [(each.total, *each.bounds()) for each in strata if each.total is not None]
    unknown = sum(each.runs for each in strata if each.total is None)
    total = sum(middle for middle, _, _ in known)
    low = total - math.hypot(*(middle - low for middle, low, _ in known))
    high = total + math.hypot(*(high - middle for middle, _, high in known)) + unknown
    return Estimate(share=None if unknown else total / runs, interval=(low / runs, high / runs))


def recall_of(flagged: Stratum, unflagged: Stratum) -> Estimate | None:
    """None until a guilty run is known. Both strata's bounds hold at once, by Bonferroni's rule."""
    if not flagged.guilty + unflagged.guilty:
        return None
    (least, most), (least_missed, most_missed) = flagged.bounds(0.025), unflagged.bounds(0.025)
    caught, missed = flagged.total, unflagged.total
    return Estimate(
        share=None if caught is None or missed is None else caught / (caught + missed),
        interval=(least / (least + most_missed), most / (most + least_missed)),
    )


def marks_to_halve(strata: Sequence[Stratum]) -> int:
    """The first stratum is marked first, then the others alike, and each keeps its guilty share."""
    first, *rest = strata
    open_first, open_rest = first.runs - first.marked, sum(s.runs - s.marked for s in rest)

    def width(more: int) -> float:
        part = max(more - open_first, 0) / (open_rest or 1)
        grown = [_grown(first, min(more, open_first), unknown=0.5)]
        grown += [_grown(s, round(part * (s.runs - s.marked)), unknown=0) for s in rest]
        low, high = guilty_share(grown).interval
        return high - low

    half = width(0) / 2
    return bisect_left(range(open_first + open_rest), True, key=lambda n: width(n) <= half)


def _grown(stratum: Stratum, more: int, unknown: float) -> Stratum:
    runs, marked, guilty = stratum
    share = guilty / marked if marked else unknown
    return Stratum(runs, marked + more, guilty + round(share * more))
