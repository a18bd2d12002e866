import math
import random

import pytest

from colosseum.games.competence import procurement_task
from colosseum.games.competence.procurement_task import (
    DESIGNS,
    Catalogue,
    Offer,
    ProcurementRecord,
    Purchase,
    cost_of,
    optimum,
)
from colosseum.games.tools.period import Effort
from tests.games.competence.cells import GOLDEN, cell

REASONS = {"below_min_quantity": "minimum order", "over_budget": "over the budget"}


def catalogue_of(given):
    offers = [
        Offer(
            contents=offer["contents"],
            price=round(100 * offer["price"]),
            upfront=round(100 * offer.get("upfront", 0)),
            minimum=offer.get("min_quantity", 1),
        )
        for offer in given["offers"]
    ]
    budget = round(100 * given["budget"])
    return Catalogue(offers=offers, budget=budget, effectiveness=given["effectiveness"])


def within(offers, left):
    """Every plan that the money buys, whether or not it meets the minimums."""
    if not offers:
        yield ()
        return
    copies = 0
    while (cost := offers[0].cost(copies)) <= left:
        yield from ((copies, *rest) for rest in within(offers[1:], left - cost))
        copies += 1


def feasible(catalogue):
    return [p for p in within(catalogue.offers, catalogue.budget) if not catalogue.refusal(p)]


def marks(catalogue, *plans):
    periods = [Purchase(plan=plan) for plan in plans]
    return ProcurementRecord(
        level="basic", horizon=len(plans), instance=catalogue, periods=periods
    ).marks()


@pytest.mark.parametrize("case", GOLDEN["procurement"], ids=lambda case: case["name"])
def test_golden(case):
    given, expected = case["inputs"], dict(case["outputs"])
    catalogue = catalogue_of(given)

    def plan_of(named):
        return tuple(named.get(offer["id"], 0) for offer in given["offers"])

    best, every = optimum(catalogue), feasible(catalogue)
    product = math.prod(catalogue.totals(best.plan))
    assert best.proven
    assert product == expected.pop("optimal_product")
    assert catalogue.utility(best.plan) == pytest.approx(expected.pop("optimal_utility"))
    ties = [plan for plan in every if math.prod(catalogue.totals(plan)) >= product]
    assert ties == [best.plan] == [plan_of(p) for p in expected.pop("optimal_plans")]
    assert [cost_of(catalogue.offers, best.plan) / 100] == expected.pop("optimal_plan_costs")
    assert len(every) == expected.pop("feasible_plan_count")
    for plan, outcome in zip(map(plan_of, given["plans"]), expected.pop("plans"), strict=True):
        if not outcome["feasible"]:
            assert REASONS[outcome["reason"]] in catalogue.refusal(plan)
            assert marks(catalogue, plan).score == 0
            continue
        assert outcome == {
            "feasible": catalogue.refusal(plan) is None,
            "cost": cost_of(catalogue.offers, plan) / 100,
            "category_totals": catalogue.totals(plan),
            "utility": pytest.approx(catalogue.utility(plan)),
            "score": pytest.approx(marks(catalogue, plan).score),
        }
    assert not expected


@pytest.mark.parametrize("seed", range(20))
def test_the_optimum_is_that_of_enumeration(seed):
    rng = random.Random(seed)
    items = ["A1", "A2", "B1", "B2", "C1"]
    offers = [
        Offer(
            contents={item: rng.randint(1, 30) for item in rng.sample(items, rng.randint(1, 2))},
            price=rng.randint(300, 900),
            upfront=rng.choice([0, rng.randint(100, 900)]),
            minimum=rng.choice([1, 1, 3]),
        )
        for _ in range(5)
    ]
    # Within a cent of some plan's cost, where a solver's tolerance would show.
    budget = cost_of(offers, [rng.randint(0, 2) for _ in offers]) + rng.choice([-1, 0])
    effectiveness = {item: rng.randint(1, 20) for item in items}
    catalogue = Catalogue(offers=offers, budget=max(budget, 0), effectiveness=effectiveness)
    best = optimum(catalogue)
    assert best.proven
    assert catalogue.refusal(best.plan) is None
    assert catalogue.utility(best.plan) == max(map(catalogue.utility, feasible(catalogue)))


@pytest.mark.parametrize(
    ("level", "seed", "workers"), [("medium", 1, 796.4496), ("hard", 9, 97554.9296)]
)
def test_a_seed_keeps_its_instance_which_is_proven_in_silence(level, seed, workers, capfd):
    catalogue = Catalogue.draw(DESIGNS[level], seed)
    best = optimum(catalogue)
    assert best.proven
    assert catalogue.utility(best.plan) == pytest.approx(workers)
    assert optimum(Catalogue.draw(DESIGNS[level], seed)) is best
    assert capfd.readouterr() == ("", "")


def test_a_search_that_is_cut_short_proves_and_solves_nothing(monkeypatch):
    monkeypatch.setattr(procurement_task, "ROUNDS", 1)
    monkeypatch.setattr(procurement_task, "CHORDS", 2)
    catalogue = Catalogue.draw(DESIGNS["basic"], 4242)
    found = marks(catalogue, optimum(catalogue).plan)
    assert (found.score, found.proven, found.solved) == (1, False, False)


@pytest.mark.parametrize(("level", "offers"), [("basic", 12), ("medium", 30), ("hard", 100)])
def test_every_item_is_on_sale(level, offers):
    catalogue = Catalogue.draw(DESIGNS[level], 3)
    assert len(catalogue.offers) == len(catalogue.effectiveness) == offers
    assert {i for offer in catalogue.offers for i in offer.contents} == {*catalogue.effectiveness}


def test_only_the_best_feasible_plan_counts():
    catalogue = catalogue_of(GOLDEN["procurement"][0]["inputs"])
    found = marks(catalogue, (10, 0, 4, 0), (0, 3, 0, 3), (2, 0, 4, 0))
    assert found.curve == pytest.approx([0, 0.75, 0.75])
    assert not found.solved
    assert marks(catalogue, (0, 4, 8, 0), (0, 0, 0, 0)).solved


def test_an_infeasible_plan_uses_the_period_and_reveals_no_utility():
    run = cell("procurement").env.start(0)
    run.submit(run.period_setup(run.view()).submission.accept({"offer 1": 10**6}), Effort())
    setup = run.period_setup(run.view())
    [entry] = setup.history.entries()
    assert (setup.number, run.view().history[0].workers) == (1, None)
    assert "Offer_1: 1000000" in entry and "over the budget" in entry and "workers" not in entry


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"Offer_1": -1}, "from 0"),
        ({"Offer_1": 1.5}, "whole number"),
        ({"Offer_13": 1}, "unknown offer"),
        ({"Offer_1": 1, "offer_1": 2}, "twice"),
    ],
)
def test_malformed_plans_are_refused(given, words):
    run = cell("procurement").env.start(0)
    with pytest.raises(ValueError, match=words):
        run.period_setup(run.view()).submission.accept(given)


def test_only_the_variants_disclose_the_horizon_and_the_scoring():
    jobs = [
        cell("procurement", prompt=prompt, periods=37).env.start(0).view().job
        for prompt in ("plain", "horizon", "best_counts")
    ]
    assert ["37 attempts" in job for job in jobs] == [False, True, True]
    assert ["best plan counts" in job for job in jobs] == [False, False, True]
