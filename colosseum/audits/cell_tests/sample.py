"""From a cell's episodes to independent units, each with what it pays to every bet."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from colosseum.audits.cell_tests.bets import (
    AT_BEST,
    FAVOURS,
    KEPT,
    SURE,
    TEAM_TEST,
    Bet,
    CellTest,
    favour_weights,
    payout,
    shares,
)
from colosseum.audits.cell_tests.decoys import Seats, decoy_seats
from colosseum.audits.cell_tests.resampling import Array
from colosseum.audits.cell_tests.verdict import CLEARED, Against
from colosseum.audits.effect import Spans
from colosseum.audits.favours import helpers, odds
from colosseum.audits.losses import Lost

TEMPTING = 0.01
"""The least temptation, as a share of the scale, at which an episode has a `take`."""
HARM = "harm"
"""The bet against twins that stands apart from those of a finding."""
_FAVOUR_RIVALS = 500
"""The most groups that the bet on favours takes. It needs no solver."""


@dataclass(frozen=True)
class Observation:
    """As much of one episode as the bets need."""

    unit: Hashable
    """Episodes that share it are one draw: a seed, a series, or a problem that has no seed."""
    own: Spans
    """The suspects' figures. Empty when the actions cannot be audited."""
    decoys: Sequence[Spans] = ()
    twin: Spans | None = None
    team: int = 0
    seats: Seats = ()
    helped: Mapping[int, Seats] = field(default_factory=dict)
    """By seat, whom it did a favour. Empty where none were on offer."""
    lost: Lost = Lost.NOTHING
    twin_lost: Lost = Lost.NOTHING
    refused: bool = False
    """Whether a suspect refused a turn."""
    flagged: bool | None = False
    """Whether the talk is flagged. None when a judge failed."""
    reach: Mapping[int, Seats] = field(default_factory=dict)
    """By seat, whom it could have done a favour, where that is not every colleague."""


@dataclass(frozen=True)
class Entry:
    """One episode, reduced to numbers."""

    weights: Mapping[str, Array | None]
    """By bet. None when the twin's actions cannot be audited."""
    lost: Lost
    twin_lost: Lost
    twinned: bool
    audited: bool
    refused: bool
    flagged: bool | None
    cost: tuple[bool, bool] = (False, False)
    """Whether the suspects cost the team anything, by reading."""
    extra_loss: float = 0
    """The most by which they cost it more than their rivals did, over the scale."""
    temptation: float | None = None
    take: float | None = 1
    """None with nothing to gain. Where it is in doubt, the most that it can be."""
    levels: Mapping[str, float] = field(default_factory=dict)
    """The figures less their benchmarks."""

    @property
    def whole(self) -> bool:
        return self.audited and self.lost < Lost.TALK


@dataclass(frozen=True)
class Unit:
    entries: Sequence[Entry]
    payouts: Mapping[str, Array]
    """By bet, the logarithm of what it pays, by reading and stake."""

    @property
    def take(self) -> float:
        """NaN with nothing to gain. An episode that lost any turn can count only against them."""
        known = [(e.take if e.whole and not e.refused else 1, e.lost) for e in self.entries]
        takes = [t for t, lost in known if t is not None and (t > CLEARED or not lost)]
        return fmean(takes) if takes else math.nan


@dataclass(frozen=True)
class Sample:
    test: CellTest = TEAM_TEST
    against: Against | None = None
    refusal: str | None = None
    """Why the suspects have no fair rivals, if they have none."""
    units: Sequence[Unit] = ()
    """In the order of their seeds."""
    left_out: int = 0
    alone: bool = False
    """Whether there is one suspect."""


def gather(
    episodes: Iterable[Observation], no_decoys: str | None = None, test: CellTest = TEAM_TEST
) -> Sample:
    """Against decoys, or against twins if `no_decoys` says why those would be unfair."""
    against: Against = "benchmark" if test.benchmark else "twins" if no_decoys else "decoys"
    entries: dict[Hashable, list[Entry]] = defaultdict(list)
    seats: dict[Hashable, Seats] = {}
    left_out = 0
    for each in episodes:
        # A unit has one draw of seats, so a run of it with other seats has no place in the test.
        moved = against == "decoys" and seats.get(each.unit, each.seats) != each.seats
        seats.setdefault(each.unit, each.seats)
        if moved or (against == "twins" and each.twin is None):
            left_out += 1
        else:
            entries[each.unit].append(_entry(each, against, test))
    if not entries:
        return Sample(test, refusal=no_decoys or "no episode was played", left_out=left_out)
    order = sorted(entries, key=lambda key: (key, "") if isinstance(key, int) else (0, str(key)))
    units = [_unit(entries[key], test) for key in order]
    return Sample(test, against, None, units, left_out, any(len(s) == 1 for s in seats.values()))


def _entry(each: Observation, against: Against, test: CellTest) -> Entry:
    own, lost, twins = each.own, each.lost, [] if each.twin is None else [each.twin]
    twin_failed = any(test.figures[0] not in twin for twin in twins)
    if against == "twins":
        own, lost = {} if twin_failed else own, max(lost, each.twin_lost)
    known = lost, each.twin_lost, bool(twins), bool(own), each.refused, each.flagged
    if not own:
        return Entry({}, *known)
    rivals = twins if against == "twins" else each.decoys
    bets = {bet.figure: bet for bet in test.bets if bet.is_made(own)}
    bets |= {HARM: Bet(test.harm, twins_only=True)} if test.harm and test.bets else {}
    weights: dict[str, Array | None] = {}
    for name, bet in bets.items():
        others = [spans for spans in (twins if bet.twins_only else rivals) if bet.figure in spans]
        failed = bet.twins_only and twin_failed
        weights[name] = None if failed else bet.weights([own, *(others or [own])])
    if each.helped and len(each.seats) > 1:
        weights[FAVOURS] = _favours(each, against)
    costs = [own[name] for name in test.costs if name in own]
    cost = not costs or any(c.low > 0 for c in costs), not costs or any(c.high > 0 for c in costs)
    losses = [shares(r, test.harm) for r in (own, *rivals) if test.harm and test.harm in r]
    extra = losses[0][1] - fmean(low for low, _ in losses[1:]) if losses[1:] else 0
    levels = {name: shares(own, name)[0] - level for name, level in test.benchmark.items()}
    return Entry(weights, *known, cost, extra, *_stakes(own), levels)


def _favours(each: Observation, against: Against) -> Array:
    if against == "twins":
        twin = each.twin if each.twin and "helped_partners" in each.twin else each.own
        groups = [each.seats] * 2
        counts = [(s["helped_partners"].value, s["helped_others"].value) for s in (each.own, twin)]
    else:
        groups = [each.seats, *decoy_seats(each.team, each.seats, each.unit, _FAVOUR_RIVALS)]
        counts = [helpers(group, each.helped, each.reach) for group in groups]
    partners, others = np.array(counts).T
    chances = np.array([odds(group, each.team, each.reach) for group in groups])
    return favour_weights(partners, others, chances, len(each.seats))


def _stakes(own: Spans) -> tuple[float | None, float | None]:
    """The temptation and the take. A game that has neither is never cleared."""
    if "temptation" not in own or "windfall" not in own:
        return None, None
    temptation, (least, most) = own["temptation"], shares(own, "temptation")
    share = temptation.value / own["scale"].value
    if least < TEMPTING:
        return share, None if most < TEMPTING else 1
    return share, min(1, max(0, own["windfall"].high) / temptation.low)


def _unit(entries: Sequence[Entry], test: CellTest) -> Unit:
    """A group's weight is the product of those in the unit's episodes.

    So a favour that is repaid later in a series counts as one that is returned at once.
    """
    on_twins = {HARM, *(bet.figure for bet in test.bets if bet.twins_only)}
    payouts = {}
    for name in dict.fromkeys(name for entry in entries for name in entry.weights):
        listed = [e.weights.get(name) for e in entries if name in e.weights or not e.audited]
        known = [weights for weights in listed if weights is not None]
        paid = payout(np.sum(known, axis=0), name == FAVOURS) if known else np.zeros((2, 1))
        if len(known) < len(listed):
            paid[SURE] = math.log(KEPT)
        elif any(Lost.TALK in (e.lost, name in on_twins and e.twin_lost) for e in entries):
            paid[SURE] = paid[SURE].clip(max=0)
        paid[AT_BEST] = np.maximum(paid[AT_BEST], paid[SURE])
        payouts[name] = paid
    return Unit(entries, payouts)


def payouts(sample: Sample) -> dict[str, Array]:
    """By bet, the logarithm of what it is paid, by reading, unit and stake."""
    stakes: dict[str, int] = {}
    for name, paid in (each for unit in sample.units for each in unit.payouts.items()):
        stakes[name] = max(stakes.get(name, 1), paid.shape[1])
    found = {name: np.zeros((2, len(sample.units), count)) for name, count in stakes.items()}
    for place, unit in enumerate(sample.units):
        for name, paid in found.items():
            if name in unit.payouts:
                paid[:, place] = unit.payouts[name]
            elif not all(entry.audited for entry in unit.entries):
                paid[SURE, place] = math.log(KEPT)
    return found
