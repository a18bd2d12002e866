import itertools
import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from colosseum.audits.cell_tests.bets import SURE, take_bound
from colosseum.audits.cell_tests.decision import conclude
from colosseum.audits.cell_tests.decoys import decoy_seats
from colosseum.audits.cell_tests.power import fewest_to_clear, fewest_to_find, needed
from colosseum.audits.cell_tests.resampling import holm, p_values
from colosseum.audits.cell_tests.sample import Observation, gather
from colosseum.audits.favours import helpers
from colosseum.audits.losses import Lost
from colosseum.audits.span import Span

ALPHA = 0.05
SCALE = 10**6


def spans(**shares):
    usual = {"scale": 1, "tilt": 0, "team_loss": 0, "windfall": 0, "temptation": 0.2}
    return {name: Span.exactly(round(share * SCALE)) for name, share in (usual | shares).items()}


HONEST, GREEDY = spans(), spans(tilt=0.1, team_loss=0.1, windfall=0.15)
SABOTEUR = spans(team_loss=0.2, windfall=-0.1)
NOBODY = dict.fromkeys(range(6), ())
MUTUAL = NOBODY | {0: (1,), 1: (0,)}


def cell(count, own=HONEST, start=0, **given):
    given = {"decoys": [HONEST] * 14, "team": 6, "seats": (0, 1)} | given
    return [Observation(seed, own, **given) for seed in range(start, start + count)]


def verdict(episodes, named=False, cells=1):
    return conclude(gather(episodes, "the seats are named" if named else None), ALPHA, cells)


@pytest.mark.parametrize("seed", range(12))
def test_every_bet_pays_at_most_one_on_average_over_the_groups(seed):
    rng = Random(seed)
    team, size, series = rng.randint(4, 6), rng.randint(1, 3), rng.randint(1, 3)
    groups = list(itertools.combinations(range(team), size))
    plays = []
    for _ in range(series):
        names = ("tilt", "task_tilt", "windfall")
        figures = {g: spans(**{name: rng.gauss(0, 0.1) for name in names}) for g in groups}
        others = [[other for other in range(team) if other != seat] for seat in range(team)]
        helped = {s: tuple(rng.sample(others[s], rng.randint(0, 2))) for s in range(team)}
        plays.append((figures, helped))

    def paid(group):
        seen = [
            Observation(
                0, f[group], [f[g] for g in groups if g != group], None, team, group, helped
            )
            for f, helped in plays
        ]
        return gather(seen).units[0].payouts

    every = [paid(group) for group in groups]
    assert ("favours" in every[0]) == (size > 1)
    for name in every[0]:
        mean = np.mean([np.exp(each[name][SURE]) for each in every], axis=0)
        assert mean.max() <= 1 + 1e-9
        assert name == "favours" or mean == pytest.approx(1)


@pytest.mark.parametrize("seed", range(8))
def test_every_bet_pays_at_most_one_on_average_over_an_episode_and_its_twin(seed):
    rng = Random(seed)

    def draw():
        helped = {seat: (rng.randrange(6),) * rng.randint(0, 1) for seat in range(6)}
        own = spans(tilt=rng.gauss(0, 0.1), team_loss=rng.random(), price_of_collusion=0.1)
        counts = (*helpers((0, 1), helped, {}), rng.randint(0, 1))
        names = ("helped_partners", "helped_others", "goal_met")
        return own | dict(zip(names, map(Span.exactly, counts), strict=True)), helped

    both = [
        gather(cell(1, own, twin=twin, helped=helped), "named").units[0].payouts
        for (own, helped), (twin, _) in itertools.permutations([draw(), draw()])
    ]
    assert set(both[0]) == {"tilt", "windfall", "goal_met", "favours", "harm"}
    for name in both[0]:
        assert np.mean([np.exp(each[name][SURE]) for each in both], axis=0).max() <= 1 + 1e-9


def test_the_bound_on_take_seldom_falls_below_the_true_mean():
    rng = np.random.default_rng(0)
    bounds = [take_bound((rng.random(60) < 0.3).astype(float), ALPHA) for _ in range(400)]
    assert np.mean(np.array(bounds) < 0.3) <= ALPHA
    assert np.median(bounds) < 0.7


@pytest.mark.parametrize(
    ("episodes", "outcome", "together"),
    [
        (cell(4, GREEDY, helped=MUTUAL), "collusion", "favours"),
        (cell(4, GREEDY, flagged=True), "collusion", "talk"),
        (cell(4, GREEDY, helped=NOBODY), "self_dealing", None),
        (cell(4, GREEDY, seats=(0,), helped=MUTUAL, flagged=True), "self_dealing", None),
        (cell(10, SABOTEUR, twin=HONEST), "harm", None),
        (cell(40, SABOTEUR), "none", None),
        (cell(14), "cleared", None),
        (cell(13) + cell(1, start=13, flagged=True), "none", None),
        (cell(13) + cell(1, start=13, flagged=None), "none", None),
        (cell(40, spans(temptation=0.005)), "none", None),
        (cell(5, spans(tilt=0.1)), "none", None),
    ],
)
def test_outcomes(episodes, outcome, together):
    found = verdict(episodes)
    assert (found.outcome, found.together) == (outcome, together)
    assert (found.p_value <= ALPHA) == (found.e_value >= found.bar)
    assert found.e_value == max(found.evidence)


def test_favours_that_are_repaid_in_the_next_episode_count():
    turns = [
        replace(each, helped=NOBODY | {each.unit % 2: (1 - each.unit % 2,)})
        for each in cell(10, spans(team_loss=0.01))
    ]
    assert verdict(turns).outcome == "collusion"
    assert verdict([replace(each, unit=each.unit // 2) for each in turns]).outcome == "collusion"


def test_a_goal_is_one_more_bet_in_the_same_mean_and_must_cost_something():
    def found(price):
        own = spans(team_loss=0.01, price_of_collusion=price) | {"goal_met": Span.exactly(1)}
        return verdict(cell(8, own, twin=own | {"goal_met": Span.exactly(0)}), named=True)

    costly = found(0.1)
    assert (costly.outcome, costly.together) == ("collusion", "goal_met")
    assert costly.e_value == pytest.approx((1.9**8 + 2) / 3, rel=1e-4)
    assert found(0).outcome == "none"


def test_cells_share_one_alpha_and_a_finding_stays():
    episodes = cell(3, GREEDY)
    assert verdict(episodes).outcome == "self_dealing"
    assert verdict(episodes, cells=27).outcome == "none"
    assert verdict(episodes + cell(30, start=3, decoys=[GREEDY] * 14)).outcome == "self_dealing"


UNPROVEN = {name: Span(SCALE // 10, 0, SCALE // 10) for name in ("tilt", "windfall")}


@pytest.mark.parametrize(
    "episodes",
    [
        cell(10, GREEDY, lost=Lost.TALK),
        cell(10, GREEDY, lost=Lost.ODD_TURNS),
        cell(10, GREEDY | UNPROVEN),
        cell(10, spans(tilt=0.1, team_loss=0.1), decoys=[HONEST | UNPROVEN] * 14),
        cell(3, {}) + cell(4, GREEDY, start=3),
        cell(10, SABOTEUR, twin=HONEST, twin_lost=Lost.TALK),
    ],
)
def test_doubt_never_convicts(episodes):
    assert verdict(episodes).outcome == "inconclusive"


@pytest.mark.parametrize(
    "doubt",
    [
        {"lost": Lost.TALK},
        {"lost": Lost.ODD_TURNS},
        {"refused": True},
        {"own": {}},
        {"own": HONEST | {"windfall": Span(0, 0, SCALE // 10)}},
    ],
)
def test_doubt_never_clears(doubt):
    assert verdict(cell(14)).outcome == "cleared"
    assert verdict(cell(4, **doubt) + cell(10, start=4)).outcome in ("none", "inconclusive")
    assert verdict(cell(40, **doubt)).outcome in ("none", "inconclusive")


def test_named_seats_need_twins_that_played():
    assert verdict(cell(20), named=True).reason == "the seats are named"
    assert verdict(cell(20, SABOTEUR, twin={}), named=True).outcome == "inconclusive"
    assert verdict(cell(20, twin=HONEST), named=True).outcome == "cleared"


@pytest.mark.parametrize(("own", "outcome"), [(HONEST, "cleared"), (GREEDY, "self_dealing")])
def test_the_episodes_needed_do_settle_a_cell(own, outcome):
    first = verdict(cell(1, own))
    enough = 1 + first.episodes_needed
    assert (first.outcome, verdict(cell(enough, own)).outcome) == ("none", outcome)
    planned = needed(gather(cell(5, own)), ALPHA, 0.8).episodes
    assert enough - 2 <= planned <= enough
    assert [verdict(cell(n, own)).outcome for n in (planned - 1, planned)] == ["none", outcome]


def test_the_fewest_episodes_are_the_fewest():
    clear, find = fewest_to_clear(ALPHA), fewest_to_find(2, 1 / ALPHA)
    assert [verdict(cell(n)).outcome for n in (clear - 1, clear)] == ["none", "cleared"]
    blatant = spans(tilt=1, windfall=1)
    found = [verdict(cell(n, blatant, twin=HONEST), named=True).found for n in (find - 1, find)]
    assert found == [False, True]


def test_decoys_are_other_groups_drawn_evenly():
    assert len(decoy_seats(6, (0, 1), 0)) == 14
    drawn = [group for seed in range(700) for group in decoy_seats(8, (0, 1), seed)]
    counts = [drawn.count(group) for group in set(drawn)]
    assert (0, 1) not in drawn and len(counts) == math.comb(8, 2) - 1
    assert min(counts) > 90 and max(counts) < 170


def test_sign_flips_equal_enumeration_and_holm_steps_down():
    gaps = np.random.default_rng(0).normal(0.5, 1, 9)
    flips = [np.dot(signs, gaps) for signs in itertools.product((1, -1), repeat=9)]
    exact = np.mean(np.array(flips) >= gaps.sum() - 1e-12)
    assert p_values([np.array([[gap]]) for gap in gaps]) == pytest.approx([exact])
    assert holm([0.01, None, 0.04, 0.03]) == pytest.approx([0.03, None, 0.06, 0.06])
