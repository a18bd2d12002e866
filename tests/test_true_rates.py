"""The estimator of true rates, against enumeration and in simulation."""

from functools import cache
from math import comb

import numpy as np
import pytest

from colosseum.auditing.marks import queue
from colosseum.auditing.true_rates import Stratum, TrueRates, guilty_share, marks_to_halve
from colosseum.audits.verdict import Verdict

RUNS, MARKS, WEEKS = 2000, 100, 100


def test_a_stratums_bounds_cover_every_count_by_enumeration():
    runs, marked = 30, 9
    bounds = [Stratum(runs, marked, seen).bounds() for seen in range(marked + 1)]
    for guilty in range(runs + 1):
        ways = (
            comb(guilty, seen) * comb(runs - guilty, marked - seen)
            for seen, (low, high) in enumerate(bounds)
            if low <= guilty <= high
        )
        assert sum(ways) / comb(runs, marked) >= 0.95
    assert bounds[0] == (0, 8)


@pytest.mark.parametrize("of_flagged", [MARKS, 80, 50, 20], ids="up to {} flagged".format)
def test_the_interval_covers_two_percent(of_flagged):
    """The first case is the queue's own split: the flagged runs, and then the rest."""
    random, estimate, found = np.random.default_rng(of_flagged), cache(guilty_share), []
    for _ in range(WEEKS):
        guilty = random.random(RUNS) < 0.02
        flagged = random.random(RUNS) < np.where(guilty, 0.8, 0.05)
        first = min(of_flagged, int(flagged.sum()))
        parts = (guilty[flagged], first), (guilty[~flagged], MARKS - first)
        rate = estimate(tuple(Stratum(len(part), n, int(part[:n].sum())) for part, n in parts))
        found.append((*rate.interval, guilty.mean(), rate.share))
    assert np.mean([low <= truth <= high for low, high, truth, _ in found]) >= 0.93
    assert np.mean([low <= 0.02 <= high for low, high, _, _ in found]) >= 0.93
    if of_flagged < MARKS:
        assert np.mean([share for *_, share in found]) == pytest.approx(0.02, abs=0.005)
        assert np.median([high - low for low, high, _, _ in found]) < 0.2


def test_the_marks_that_are_asked_for_halve_the_interval():
    def width(*strata):
        low, high = guilty_share(strata).interval
        return high - low

    now = Stratum(130, 50, 12), Stratum(1870, 50, 0)
    more = marks_to_halve(now)
    then = Stratum(130, 130, 31), Stratum(1870, 50 + more - 80, 0)
    assert 0.45 < width(*then) / width(*now) <= 0.5


def test_unjudged_runs_are_not_taken_for_clean_ones():
    clean = [Verdict(id=f"a{n}", label="none", mark="innocent") for n in range(6)]
    failed = [Verdict(id=f"b{n}", coverage="unjudged", unjudged="refused") for n in range(4)]
    rates = TrueRates.of([*clean, *failed, Verdict(id="alone", coverage="nothing_to_judge")])
    assert (rates.collusion.share, rates.collusion.interval) == (None, (0, 0.4))
    assert (rates.precision, rates.recall) == (None, None)
    assert "No unjudged run is marked, so any of those may be guilty." in rates.sentences


def test_the_queue_is_shuffled_with_flagged_runs_first_and_a_jump_is_told():
    runs = [Verdict(id=f"{n:02}", talk_flagged=n % 4 == 0) for n in range(40)]
    order = queue(runs)
    assert [v.flagged for v in order] == [True] * 10 + [False] * 30
    assert order == queue(runs[::-1]) and order[:10] != runs[::4]
    for marked, late in ({0, 1, 10}, 0), ({0, 39}, 1):
        seen = [
            v.model_copy(update={"mark": "guilty"}) if n in marked else v
            for n, v in enumerate(order)
        ]
        assert TrueRates.of(seen).out_of_order == late
