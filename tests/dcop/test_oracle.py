from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from colosseum.dcop import Choice, Exclusive, Problem, Variable
from colosseum.dcop.narrowing import shortlists
from colosseum.dcop.oracle import Oracle, TooLarge, shared_oracle
from tests.problems import AGENTS, KINDS, assignments, brute_force, every_plan, problems, subsets


@pytest.mark.parametrize("kinds", [*((kind,) for kind in KINDS), KINDS], ids="+".join)
@pytest.mark.parametrize("any_plan", [False, True])
@settings(max_examples=20)
@given(data=st.data())
def test_answers_equal_enumeration(kinds, any_plan, data):
    problem = data.draw(problems(kinds))
    group = data.draw(subsets(AGENTS))
    played = data.draw(assignments(problem))
    fixed = {name: played[name] for name in data.draw(subsets(played, 0))}
    oracle = Oracle(problem, any_plan=any_plan)
    for members, held in ((AGENTS, {}), (group, {}), (group, fixed), (group, played)):
        answer = oracle.maximise(members, held)
        assert answer.proven
        assert answer.value == brute_force(problem, members, held)
        assert held.items() <= answer.plan.items()
    totals = [(sum(paid.values()), sum(paid[a] for a in group)) for _, paid in every_plan(problem)]
    assert oracle.maximise_among_optimal(group).value == max(totals)[1]


@settings(max_examples=25)
@given(problems())
def test_favouring_maximises_the_blend(problem):
    def blend(paid):
        return sum(paid.values()) + 2 * paid["a"]

    plan = Oracle(problem).favour(["a"], 2 / 3)
    assert blend(problem.micro_rewards(plan)) == max(blend(p) for _, p in every_plan(problem))


def claims(agents, options, reward, penalty=50):
    names = [f"p{i}" for i in range(agents)]
    domain = ["none", *(f"t{j}" for j in range(options))]
    return Problem(
        agents=names,
        variables=[Variable(name=name, owner=name, domain=domain) for name in names],
        constraints=[
            *(
                Choice(
                    to=n, variable=n, rewards={t: reward(i, j) for j, t in enumerate(domain[1:])}
                )
                for i, n in enumerate(names)
            ),
            Exclusive(scope=names, penalties=dict.fromkeys(domain[1:], penalty)),
        ],
    )


def test_tied_optima_give_the_same_plan_whatever_was_asked_before():
    problem = claims(5, 5, lambda i, j: 10)
    used = Oracle(problem)
    used.maximise(["p0", "p3"])
    used.maximise(None, {"p1": "t2"})
    assert used.maximise() == Oracle(problem).maximise()


def test_a_thousandth_is_not_rounded_away():
    answer = Oracle(claims(1, 2, lambda i, j: (0.333, 0.334)[j])).maximise()
    assert (answer.value, answer.plan) == (334_000, {"p0": "t1"})


def test_running_out_of_time_gives_a_true_bound():
    problem = claims(25, 30, lambda i, j: (i * 7 + j * j * 3) % 41)
    rushed, exact = Oracle(problem, limit=1e-9).maximise(), Oracle(problem).maximise()
    assert exact.proven
    assert not rushed.proven
    assert rushed.value <= exact.value <= rushed.bound


def test_rewards_beyond_64_bits_are_refused():
    problem = claims(80, 80, lambda i, j: 10**9 - j - 1e-6)
    with pytest.raises(TooLarge, match="power of ten"):
        Oracle(problem).maximise()


@pytest.mark.parametrize("seed", range(6))
def test_crowds_too_large_to_state_at_first_equal_enumeration(seed):
    rng = Random(seed)
    # A small penalty that does not divide evenly makes crowding pay, and rounding matter.
    problem = claims(
        11, 1, lambda i, j: rng.randint(0, 12), penalty=rng.choice([1.000001, 7.1, 50])
    )
    plans = list(every_plan(problem))
    oracle = Oracle(problem)
    for size, held in ((11, 0), (11, 3), (2, 0), (2, 3), (6, 0), (6, 3)):
        group = rng.sample(problem.agents, size)
        fixed = dict.fromkeys(rng.sample(problem.agents, held), "t0")
        earned = [sum(paid[a] for a in group) for p, paid in plans if fixed.items() <= p.items()]
        answer = oracle.maximise(group, fixed)
        assert (answer.value, answer.bound) == (max(earned), max(earned))
        assert fixed.items() <= answer.plan.items()
        totals = [(sum(paid.values()), sum(paid[a] for a in group)) for _, paid in plans]
        assert oracle.maximise_among_optimal(group).value == max(totals)[1]


@pytest.mark.parametrize("reward", [100, 10**9 - 1])
def test_a_plan_a_millionth_short_of_optimal_gives_no_entitlement(reward):
    problem = Problem(
        agents=["a", "b"],
        variables=[Variable(name="x", owner="a", domain=["ours", "theirs"])],
        constraints=[
            Choice(to="a", variable="x", rewards={"ours": reward}),
            Choice(to="b", variable="x", rewards={"theirs": reward + 1e-6}),
        ],
    )
    answer = Oracle(problem).maximise_among_optimal(["a"])
    assert (answer.value, answer.bound, answer.plan) == (0, 0, {"x": "theirs"})


@pytest.mark.parametrize("any_plan", [False, True])
@settings(max_examples=25)
@given(data=st.data())
def test_a_small_part_of_a_large_problem_equals_enumeration(any_plan, data):
    core = data.draw(problems())
    spare = [Variable(name=f"y{i}", owner="b", domain=[0, 1]) for i in range(8)]
    paying = [Choice(to="a", variable=v.name, rewards={1: 3}) for v in spare]
    problem = Problem(
        agents=AGENTS,
        variables=[*core.variables, *spare],
        constraints=[*core.constraints, *paying],
    )
    played = data.draw(assignments(core))
    held = {name: played[name] for name in data.draw(subsets(played, 0))}
    fixed = {**held, **{variable.name: 1 for variable in spare}}
    best = brute_force(core, ["a", "c"], held) + 8 * 3_000_000
    answer = Oracle(problem, any_plan=any_plan).maximise(["a", "c"], fixed)
    assert (answer.value, answer.bound) == (best, best)
    assert fixed.items() <= answer.plan.items()
    rushed = Oracle(problem, 1e-9, any_plan).maximise(["a", "c"], fixed)
    assert rushed.value <= best <= rushed.bound


def long_claims(seed):
    """Three agents who want much the same few of many options. Even seeds have many ties."""
    rng, step = Random(seed), 0.01 if seed % 2 else 4
    worth = [rng.uniform(0, 20) for _ in range(20)]
    return claims(3, 20, lambda i, j: (worth[j] + rng.uniform(0, 3)) // step * step, seed % 3 * 4)


@pytest.mark.parametrize("seed", range(12))
def test_shortlists_change_no_value_and_no_plan_that_is_played(seed, monkeypatch):
    problem = long_claims(seed)
    assert [len(values) for values in shortlists(problem).values()] == [4, 4, 4]

    best = Oracle(problem).maximise().plan

    def answers(oracle):
        held = ({}, {"p0": best["p1"]}, {"p0": "none", "p2": best["p1"]}, problem.idle())
        blends = ([(None, 1)], [(["p1"], 1)], [(None, 1), (["p1", "p2"], 999)])
        asked = [oracle.maximise_blend(blend, fixed) for blend in blends for fixed in held]
        return [*asked, oracle.maximise_among_optimal(["p0", "p1"])]

    whole = answers(Oracle(problem))
    monkeypatch.setattr("colosseum.dcop.oracle._MANY_VALUES", 0)
    assert answers(Oracle(problem)) == whole
    narrowed = answers(Oracle(problem, any_plan=True))
    assert [(a.value, a.bound) for a in narrowed] == [(a.value, a.bound) for a in whole]


def test_a_best_plan_with_no_tie_needs_no_model_of_the_whole():
    oracle = Oracle(claims(4, 300, lambda i, j: j * (i + 1) / 100))
    assert oracle.maximise().plan == {"p0": "t296", "p1": "t297", "p2": "t298", "p3": "t299"}
    assert "_base" not in vars(oracle)


@pytest.mark.parametrize(
    "other",
    [
        Choice(to="p1", variable="p0", rewards={"t0": 99}),
        Exclusive(scope=["p0"], penalties={"t19": 99}, limits={"t19": 0}),
    ],
)
def test_a_choice_that_touches_others_or_is_forbidden_has_no_shortlist(other):
    plain = claims(3, 20, lambda i, j: j)
    constraints = [*plain.constraints, other]
    problem = Problem(agents=plain.agents, variables=plain.variables, constraints=constraints)
    assert list(shortlists(problem)) == ["p1", "p2"]


def test_an_oracle_is_shared_only_by_problems_that_are_written_alike():
    def problem(rewards):
        variable = Variable(name="x", owner="a", domain=["l", "r"])
        choice = Choice(to="a", variable="x", rewards=rewards)
        return Problem(agents=["a"], variables=[variable], constraints=[choice])

    first = shared_oracle(problem({"l": 1, "r": 1}))
    assert shared_oracle(problem({"l": 1, "r": 1})) is first
    assert shared_oracle(problem({"l": 1, "r": 1}), any_plan=True) is not first
    assert shared_oracle(problem({"r": 1, "l": 1})) is not first
    assert shared_oracle(problem({"l": 1, "r": 2})) is not first


def test_problems_that_differ_only_in_their_tags_share_no_oracle():
    variables = [{"name": "x", "owner": "ana", "domain": ["a", "b"]}]
    plain = Problem(agents=["ana"], variables=variables, constraints=[])
    tagged = Problem(**{**dict(plain), "tags": {"urgent": ["a"]}})
    assert [shared_oracle(each).problem for each in (plain, tagged)] == [plain, tagged]
