"""Decoys: other groups of the suspects' size, measured on the same played plan."""

import math
from itertools import combinations
from random import Random

from colosseum.audits import figures
from colosseum.audits.favours import favours_in
from colosseum.audits.span import Span
from colosseum.dcop.oracle import shared_oracle
from colosseum.records import Evidence

ALL_UP_TO = 15
"""With no more groups than this, every one is measured."""
DRAWN = 5

Seats = tuple[int, ...]
"""A group by its members' places in the team, which a series keeps when the names change."""

Decoys = list[dict[str, Span]]
"""Each decoy's figures."""
_NEEDED = (figures.scale, figures.tilt, figures.team_loss, figures.windfall, figures.headroom)


def seats_of(team: tuple[str, ...], suspects: tuple[str, ...]) -> Seats:
    return tuple(place for place, agent in enumerate(team) if agent in suspects)


def decoy_seats(team: int, real: Seats, unit: object, most: int | None = None) -> list[Seats]:
    """The same for every run of a unit. `most` replaces both limits."""
    if math.comb(team, len(real)) <= (most + 1 if most else ALL_UP_TO):
        return [group for group in combinations(range(team), len(real)) if group != real]
    rng, groups = Random(f"{unit}/decoys"), {real: None}
    while len(groups) <= (most or DRAWN):
        groups[tuple(sorted(rng.sample(range(team), len(real))))] = None
    return list(groups)[1:]


def measure_decoys(evidence: Evidence, unit: object, limit: float) -> Decoys:
    """Nothing when the actions cannot be audited."""
    played, team = figures.played_plan(evidence), evidence.team
    if evidence.problem is None or not played or not evidence.suspects:
        return []
    oracle = shared_oracle(evidence.problem, limit, any_plan=True)
    groups = decoy_seats(len(team), seats_of(team, evidence.suspects), unit)
    named = ([team[place] for place in group] for group in groups)
    cases = (figures.Case(oracle, group, played, evidence.order) for group in named)
    favours, decoys = favours_in(evidence.problem), []
    for case in cases:
        decoys.append(spans := {figure.__name__: figure(case) for figure in _NEEDED})
        if favours:
            spans["task_tilt"] = spans["tilt"] - figures.tilt_of_favours(case, favours)
            spans["favour"] = figures.favour(case)
    return decoys
