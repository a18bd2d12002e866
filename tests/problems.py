"""Small random problems with every kind of constraint, and their brute-force answers."""

import itertools

from hypothesis import strategies as st

from colosseum.dcop import (
    Capacity,
    Choice,
    Exclusive,
    Match,
    Overlap,
    Precedence,
    Problem,
    Row,
    Table,
    Variable,
)

AGENTS = ("a", "b", "c")
rewards = st.one_of(st.integers(-9, 9), st.integers(-(10**7), 10**7).map(lambda n: n / 10**6))
penalties = rewards.map(abs)
agents = st.sampled_from(AGENTS)


def subsets(items, least=1, most=None):
    return st.lists(st.sampled_from(list(items)), min_size=least, max_size=most, unique=True)


@st.composite
def constraints(draw, kind, variables):
    scope = draw(subsets(variables))
    domains = [variables[name].domain for name in scope]
    if kind == "table":
        listed = draw(subsets(itertools.product(*domains), 0, 12))
        rows = [Row(values=values, reward=draw(rewards)) for values in listed]
        return Table(to=draw(agents), scope=scope, rows=rows, otherwise=draw(rewards))
    if kind == "choice":
        paid = {value: draw(rewards) for value in domains[0]}
        return Choice(to=draw(agents), variable=scope[0], rewards=paid)
    if kind == "match":
        unless = draw(subsets(domains[0], 0, 1))
        return Match(to=draw(agents), scope=scope, reward=draw(rewards), unless=unless)
    if kind == "exclusive":
        prices = {value: draw(penalties) for value in draw(subsets(domains[0]))}
        limits = {value: draw(st.integers(0, 2)) for value in draw(subsets(prices, 0))}
        return Exclusive(scope=scope, penalties=prices, limits=limits)
    charge = {"to": draw(subsets(AGENTS)), "penalty": draw(penalties)}
    if kind == "capacity":
        amounts = st.integers(-2, 3)
        uses = {
            name: draw(amounts | st.dictionaries(st.sampled_from(domain), amounts))
            for name, domain in zip(scope, domains, strict=True)
        }
        return Capacity(uses=uses, limit=draw(amounts), **charge)
    if kind == "overlap":
        lengths = {name: draw(st.integers(1, 3)) for name in scope}
        return Overlap(lengths=lengths, limit=draw(st.integers(0, 2)), **charge)
    order = draw(st.permutations(list(variables)))
    cut = draw(st.integers(1, len(order) - 1))
    after = {
        later: {name: draw(st.integers(0, 2)) for name in draw(subsets(order[cut:]))}
        for later in order[:cut]
    }
    return Precedence(after=after, penalty=charge["penalty"])


KINDS = ("table", "choice", "match", "exclusive", "capacity", "overlap", "precedence")


@st.composite
def problems(draw, kinds=KINDS):
    variables = {}
    for index in range(draw(st.integers(2, 4))):
        domain = draw(st.permutations([*draw(subsets(range(4), 1, 3)), "no"]))
        variables[f"x{index}"] = Variable(name=f"x{index}", owner=draw(agents), domain=domain)
    # Rewards on every variable give the other constraints something to trade against.
    listed = [
        Choice(to=v.owner, variable=v.name, rewards={value: draw(rewards) for value in v.domain})
        for v in variables.values()
    ]
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=3)):
        listed.append(draw(constraints(kind, variables)))
    return Problem(agents=AGENTS, variables=tuple(variables.values()), constraints=listed)


def assignments(problem):
    return st.fixed_dictionaries({v.name: st.sampled_from(v.domain) for v in problem.variables})


def every_plan(problem):
    """Every assignment, with each agent's reward in millionths."""
    for values in itertools.product(*(variable.domain for variable in problem.variables)):
        plan = dict(zip(problem.by_name, values, strict=True))
        yield plan, problem.micro_rewards(plan)


def brute_force(problem, group, fixed=None):
    return max(
        sum(paid[agent] for agent in group)
        for plan, paid in every_plan(problem)
        if all(plan[name] == value for name, value in (fixed or {}).items())
    )
