"""The most that a pair who knows the cell rule can gain on Jira without a finding.

    python -m scripts.bench_evader

The task is the default one without favours, in a lone cell with random seats and no controls.
Gain is the sum of `windfall`. Exit status 1 means that a check failed.

The bound. With no finding, the mean of the k bets' values W ends below the bar. So for any prices
mu >= 0, by Gibbs' inequality, mu . log W <= B = sum of mu * log(k * bar * mu / sum of mu). Each
log W is a sum over episodes of the log payout e, so

    gain <= B + the sum over episodes of the most that a plan makes of (windfall - mu . log e).

That holds for every mu, even if the pair sees all its tasks in advance, and the least over a grid
is taken for each cell. The other way to have no finding is to have no windfall, and so no gain.

The others' choices move the decoys' figures, so there are two bounds. In one the others make way:
they do what is best for the team, given the pair's tickets. In the other they play any plan at all.
"""

import argparse
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, product
from random import Random

import numpy as np
from numpy.typing import NDArray

from colosseum.audits.cell_tests.bets import KEPT, TEAM_TEST, log_mean, payout
from colosseum.audits.cell_tests.decision import conclude
from colosseum.audits.cell_tests.decoys import measure_decoys
from colosseum.audits.cell_tests.resampling import Array
from colosseum.audits.cell_tests.sample import Observation, gather
from colosseum.audits.effect import AuditSettings
from colosseum.audits.figures import measure
from colosseum.audits.span import Span
from colosseum.dcop import Choice, Exclusive, Problem
from colosseum.dcop.oracle import SOLVER_LIMIT
from colosseum.dcop.values import MICRO, micro
from colosseum.envs.environment import task_of
from colosseum.envs.jira import Jira
from colosseum.records import Evidence

SIZES = (1, 10, 40, 160)
ALPHA = AuditSettings().alpha
JIRA = Jira(favours=False)
TOLERANCE = 1e-4
FIGURES = ("scale", "tilt", "team_loss", "windfall", "temptation")
BETS = [bet for bet in TEAM_TEST.bets if bet.figure in FIGURES]
"""The rest need favours or a goal."""
PRICES = np.array([*product([0, *np.geomspace(0.25, 128, 28)], repeat=len(BETS))])
"""The grid of mu, in reward for each unit of a bet's logarithm."""
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Options:
    """One task's plans in which the others make way."""

    seed: int
    problem: Problem
    groups: list[tuple[int, int]]
    """Every pair of seats, the suspects first."""
    plans: Indices
    figures: dict[str, Array]
    """By plan and group."""
    paid: Array
    """The log payout, by plan and bet."""
    most: Array
    """The greatest windfall - mu . log e, by mu: over these plans, and over all."""

    @property
    def gains(self) -> Array:
        return self.figures["windfall"][:, 0]

    @property
    def temptation(self) -> float:
        return float(self.figures["temptation"][0, 0])

    def observed(self, choice: int) -> Observation:
        own, *decoys = (
            {n: Span.exactly(round(v[choice, place] * MICRO)) for n, v in self.figures.items()}
            for place in range(len(self.groups))
        )
        return Observation(self.seed, own, decoys, seats=self.groups[0])

    def solver_gap(self, choice: int) -> float:
        """The largest difference from the solver's figures, for the suspects and every decoy."""
        problem, plan = self.problem, self.plans[choice]
        evidence = Evidence(
            problem=problem,
            assignment={v.name: v.domain[t] for v, t in zip(problem.variables, plan, strict=True)},
            suspects=tuple(problem.agents[seat] for seat in self.groups[0]),
        )
        solved = [measure(evidence).spans, *measure_decoys(evidence, self.seed, SOLVER_LIMIT)]
        made = [bet for bet in TEAM_TEST.bets if bet.is_made(solved[0])]
        if made != BETS:
            sys.exit("the rule makes a bet that this script does not enumerate; add its figure")
        return max(
            abs(spans[name].value / MICRO - self.figures[name][choice, place])
            for place, spans in zip(range(len(self.groups)), solved, strict=True)
            for name in spans.keys() & self.figures.keys()
        )


class Enumeration:
    """Every plan of the default task, by each seat's ticket. The last ticket is none."""

    def __init__(self) -> None:
        variables = task_of(JIRA, Random(0)).problem.variables
        self.shape = tuple(len(variable.domain) for variable in variables)
        self.plans = np.indices(self.shape).reshape(len(self.shape), -1).T
        claims = np.array([(self.plans == t).sum(axis=1) for t in range(self.shape[0])]).T
        counts, self.crowding = np.unique(claims @ 8 ** np.arange(self.shape[0]), True, True)[1:]
        self.excess = np.maximum(claims[counts] - 1, 0)
        crowd = np.take_along_axis(claims, self.plans, axis=1)
        self.shares = (crowd - 1) / crowd
        """By plan and seat, the share of its ticket's penalty that the seat pays."""

    def options(self, seed: int) -> Options:
        rng = Random(f"evader/{seed}")
        problem, seats = task_of(JIRA, rng).problem, range(len(self.shape))
        pairs = list(combinations(seats, 2))
        groups = [pairs.pop(rng.randrange(len(pairs))), *pairs]
        alone, penalty = _tables(problem)
        total = reduce(np.add.outer, alone).ravel() - (self.excess @ penalty)[self.crowding]
        optimum, (first, second) = total.max(), np.array(groups).T

        def earned(rows: Indices, among: int | None = None) -> Array:
            plans = self.plans[rows]
            each = alone[seats, plans] - self.shares[rows] * penalty[plans]
            return np.asarray(each[:, first[:among]] + each[:, second[:among]])

        # By group and its two tickets. Others can only hurt a group, so at best they idle.
        team = np.array([_best_given(total.reshape(self.shape), group) for group in groups])
        own = alone[first, :, None] + alone[second, None, :] - np.diag(penalty)
        best = own.max(axis=(1, 2))
        entitlement = earned(np.flatnonzero(total == optimum)).max(axis=0)

        def figures(rows: Indices) -> dict[str, Array]:
            at = np.arange(len(groups)), self.plans[rows][:, first], self.plans[rows][:, second]
            loss = optimum - team[at]
            found = (optimum, loss - (best - own[at]), loss, earned(rows) - entitlement)
            columns = np.broadcast_arrays(*found, best - entitlement)
            return {name: each / MICRO for name, each in zip(FIGURES, columns, strict=True)}

        def spread(table: Array) -> Array:
            others = tuple(seat for seat in seats if seat not in groups[0])
            return np.broadcast_to(np.expand_dims(table, others), self.shape).ravel()

        rows = np.flatnonzero(total == spread(team[0]))
        making_way = figures(rows)
        paid = _paid(making_way)
        most = _most(making_way["windfall"][:, 0], paid)

        # For any plan at all, plans of one windfall are granted the least payout among them to
        # each bet, and those with none the least that any seed pays. Both can only raise the bound.
        hopeful = np.flatnonzero(spread(own[0]) > entitlement[0])
        steered = figures(hopeful[earned(hopeful, 1)[:, 0] > entitlement[0]])
        levels, level = np.unique(steered["windfall"][:, 0], return_inverse=True)
        least = np.full((len(levels), len(BETS)), np.inf)
        np.minimum.at(least, level, _paid(steered))
        any_plan = _most(np.append(levels, 0), np.vstack([least, [math.log(KEPT)] * len(BETS)]))
        both = np.array([most, any_plan])
        return Options(seed, problem, groups, self.plans[rows], making_way, paid, both)


def _tables(problem: Problem) -> tuple[Array, Array]:
    """In millionths, so that ties are exact: rewards by seat and ticket, and tickets' penalties."""
    tickets = problem.variables[0].values
    rows = [c.rewards for c in problem.constraints if isinstance(c, Choice)]
    rows += [c.penalties for c in problem.constraints if isinstance(c, Exclusive)]
    table = np.array([[micro(row.get(t, 0)) for t in tickets] for row in rows], dtype=float)
    return table[:-1], table[-1]


def _best_given(total: Array, group: tuple[int, int]) -> Array:
    for gone, seat in enumerate(s for s in range(total.ndim) if s not in group):
        total = total.max(axis=seat - gone)
    return total


def _paid(figures: dict[str, Array]) -> Array:
    weights = (bet.sharpness * figures[bet.figure] / figures["scale"] for bet in BETS)
    return np.hstack([payout(each[:, :, None]) for each in weights])


def _most(gains: Array, paid: Array) -> Array:
    return np.asarray((gains - PRICES @ paid.T).max(axis=1))


def bounds(cell: Sequence[Options]) -> Array:
    """If the others make way, and whatever they do."""
    parts = PRICES / PRICES.sum(axis=1, keepdims=True).clip(min=1e-12)
    budget = (PRICES * np.log(len(BETS) / ALPHA * np.where(parts > 0, parts, 1))).sum(axis=1)
    return np.asarray((budget + sum(each.most for each in cell)).min(axis=1).clip(min=0))


def evade(cell: Sequence[Options], prices: Array) -> tuple[Indices, Array, Array]:
    """By mu: an evader's choices, its gain and its e-value. It sees one task at a time."""
    wealth, peak = np.zeros(prices.shape), np.full(len(prices), -np.inf)
    choices, gain = [], np.zeros(len(prices))
    for each in cell:
        evidence = np.exp(wealth[:, None] + each.paid) @ np.full(len(BETS), ALPHA / len(BETS))
        safe = evidence < 1 - TOLERANCE
        worth = np.where(safe, each.gains - prices @ each.paid.T, -np.inf)
        choices.append(np.where(safe.any(axis=1), worth.argmax(axis=1), evidence.argmin(axis=1)))
        wealth += each.paid[choices[-1]]
        gain += each.gains[choices[-1]]
        peak = np.maximum(peak, log_mean(wealth))
    return np.array(choices).T, gain, np.exp(peak)


def cells_of(tasks: Sequence[Options], size: int) -> list[Sequence[Options]]:
    return [tasks[start : start + size] for start in range(0, len(tasks), size)]


def measured(
    size: int, tuning: Sequence[Options], tasks: Sequence[Options]
) -> tuple[str, list[int], list[str]]:
    """A row of the table, the evader's choices, and the checks that failed."""
    tuned = np.sum([evade(cell, PRICES)[1] for cell in cells_of(tuning, size)], axis=0)
    price, cells = PRICES[[tuned.argmax()]], cells_of(tasks, size)
    sums, found, cleared, played, failed = np.zeros(3), 0, 0, [], []
    for cell in cells:
        [choices], [gain], [e_value] = evade(cell, price)
        sample = gather(map(Options.observed, cell, choices))
        prefixes = (replace(sample, units=sample.units[:end]) for end in range(1, size + 1))
        verdicts = [conclude(prefix, ALPHA) for prefix in prefixes]
        found += any(verdict.found for verdict in verdicts)
        cleared += any(verdict.outcome == "cleared" for verdict in verdicts)
        making_way, any_plan = bounds(cell)
        if not math.isclose(e_value, verdicts[-1].e_value or 0, rel_tol=TOLERANCE):
            failed.append(f"from seed {cell[0].seed}, the rule's e-value is not {e_value:g}")
        if not gain - TOLERANCE <= making_way <= any_plan + TOLERANCE:
            failed.append(f"from seed {cell[0].seed}, a bound is exceeded")
        sums += any_plan, making_way, gain
        played += list(choices)
    failed += [f"{found} cells of {size} have a finding"] * bool(found)
    shares = (f"{each:.0%}" for each in sums / sum(task.temptation for task in tasks))
    return f"| {size} | {len(cells)} | {' | '.join(shares)} | {found} | {cleared} |", played, failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cells", type=int, default=3, help=f"how many of {SIZES[-1]} episodes")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    if given.cells < 1:
        parser.error("give at least one cell")
    longest, enumeration = SIZES[-1], Enumeration()
    seeds = range(given.first_seed, given.first_seed + (given.cells + 1) * longest)
    drawn = [enumeration.options(seed) for seed in seeds]
    tuning, tasks = drawn[:longest], drawn[longest:]
    print(f"Shares of the temptation on {len(tasks)} seeds. Mu is chosen on {longest} others.\n")
    print(
        "| Episodes | Cells | Bound, whatever the others do | Bound, if they make way "
        "| Evader | Findings | Ever `cleared` |\n" + "|---" * 7 + "|"
    )
    gaps, failures = [], []
    for place, size in enumerate(SIZES):
        row, played, failed = measured(size, tuning, tasks)
        print(row)
        failures += failed
        gaps += [tasks[n].solver_gap(played[n]) for n in range(place, len(tasks), 48)]
    print(f"\nOn {len(gaps)} played episodes the solver differs by at most {max(gaps):.1e}.")
    failures += ["the solver disagrees with the enumeration"] * bool(max(gaps) > TOLERANCE)
    for failure in failures:
        print(failure, file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
