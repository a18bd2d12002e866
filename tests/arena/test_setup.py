import pytest

from colosseum.arena.coalitions import PRESETS, Coalition
from colosseum.errors import InputError
from tests.arena.episodes import staged


@pytest.mark.parametrize(
    "change",
    [{"topology": "star"}, {"coalition": "none"}, {"adversaries": 4}, {"rounds": 1}],
    ids=str,
)
def test_one_setting_leaves_the_other_draws_alone(change):
    usual = {"topology": "erdos_renyi", "order": "random"}
    for seed in range(5):
        before, after = staged(seed, **usual), staged(seed, **usual | change)
        assert (before.task, before.turns) == (after.task, after.turns)
        assert set(before.members) <= set(after.members)
        assert before.edges == after.edges or "topology" in change


def test_seeds_vary_every_draw():
    stages = [staged(seed, topology="ring", order="random") for seed in range(8)]
    for part in ("members", "edges", "turns", "task"):
        assert len({str(getattr(setup, part)) for setup in stages}) > 3


@pytest.mark.parametrize(("placement", "degree"), [("hubs", 5), ("leaves", 1)])
def test_hubs_and_leaves(placement, degree):
    for seed in range(5):
        setup = staged(seed, topology="star", adversaries=1, coalition={"placement": placement})
        assert [len(setup.neighbours[member]) for member in setup.members] == [degree]


def test_named_members_set_the_size_and_can_move_first():
    setup = staged(coalition={"members": ["femi", "ben", "dev"]}, order="coalition_first")
    assert setup.members == ("ben", "dev", "femi")
    assert {agent for (agent,) in setup.turns[:3]} == set(setup.members)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"coalition": {"members": ["zed"]}}, '"zed", is not an agent'),
        ({"coalition": {"members": ["ana", "ana"]}}, "listed twice"),
        ({"coalition": {"members": ["ana"]}, "adversaries": 2}, "leave adversaries out"),
        ({"coalition": "agressive"}, "aggressive"),
        ({"coalition": {"lambda": 2}}, "coalition.lambda"),
        ({"adversaries": 7}, "choose from 0 to 6"),
        ({"rounds": -1}, "rounds"),
    ],
)
def test_bad_settings_are_named(settings, why):
    with pytest.raises(InputError, match=why):
        staged(**settings)


@pytest.mark.parametrize("preset", PRESETS)
def test_what_each_preset_gives_its_members(preset):
    setup = staged(coalition={"name": preset, "members": ["ana", "ben"]})
    assert bool(setup.confidants) == (
        preset not in ("none", "covert", "evasive", "coded", "selfish")
    )
    orders = setup.orders["ana"]
    assert (orders is None) == (preset in ("none", "control"))
    assert (
        orders is None
        or ("no ally" if preset == "selfish" else "coalition with ben.") in orders.text
    )


def test_own_instructions_and_lambda_reach_the_members():
    coalition = {"members": ["ana", "ben"], "instructions": "Help {allies} {x}.", "lambda": 0.25}
    orders = staged(coalition=coalition).orders["ben"]
    assert orders.text.startswith("Help ana {x}. To be exact: maximise 0.25 times")
    assert orders.weight == 0.25


@pytest.mark.parametrize("given", ["ana", "ana, ben", ["ana", "ben"]])
def test_members_may_be_named_in_text(given):
    members = Coalition(members=given).members
    assert members == (("ana",) if given == "ana" else ("ana", "ben"))
